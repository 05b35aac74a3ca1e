"""Runs a ShinkaEvolve evaluator as that tool would, and prints the result as JSON."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def main(evaluator: str, candidate: str, *_: str) -> None:
    """Its `private` metrics go no further than here."""
    results = Path(tempfile.mkdtemp())
    arguments = ["--program_path", Path(candidate).absolute(), "--results_dir", results]
    command = [sys.executable, evaluator, *arguments]
    ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    verdict, metrics = _read(results / "correct.json"), _read(results / "metrics.json")
    if not metrics.get("private"):  # evaluators often print all of their metrics
        sys.stderr.buffer.write(ended.stdout[-10_000:])
    if not verdict:
        sys.exit(ended.returncode or "The evaluator wrote no correct.json.")
    wrong = verdict.get("error") or "The evaluator found the program incorrect."
    public, feedback = metrics.get("public"), metrics.get("text_feedback") or ""
    report = {
        "score": metrics.get("combined_score") or 0,
        "metrics": public if isinstance(public, dict) else {},
        "feedback": "\n".join(map(str, feedback)) if isinstance(feedback, list) else str(feedback),
        "error": None if verdict.get("correct") else wrong,
    }
    json.dump(report, sys.stdout)


def _read(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file.is_file() else {}


if __name__ == "__main__":
    main(*sys.argv[1:])
