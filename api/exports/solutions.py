"""`export --solutions`: the best solution that a run has seen for each instance."""

import json
from pathlib import Path
from typing import Any

from ...checkpoints.run_view import RunView
from ...checkpoints.solutions import Found
from ...checkpoints.store import RunStore
from ...core.algorithm import Value
from ...core.errors import UsageError
from ...core.task_info import Split


class ExportedSolutions(Value):
    file: Path
    count: int
    not_kept: list[str]
    """The instances whose best solution was too large, or could not be written as JSON."""


def export_solutions(run: str | Path, out: str | Path) -> ExportedSolutions:
    """Write them to `out`, a new JSON file. It needs no task, and runs nothing."""
    file = Path(out).expanduser()
    with RunStore.open(Path(run)) as store, store.atomic():
        view = RunView(store)
        info, scale = view.task_info, len(view.remeasurements)
        splits: dict[Split, tuple[str, ...]] = {"train": info.train, "holdout": info.holdout}
        authors = {c.code_hash: c.id for c in reversed(view.candidates.values())}
        entries = [
            _entry(split, names[found.solution.number], found, authors.get(found.code_hash))
            for split, names in splits.items()
            for found in store.solutions.best(scale, split)
        ]
    if not entries:
        raise UsageError(f"{run} has kept no solution. `stable resume --remeasure` finds some.")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8") as text:
            text.write("[\n" + ",\n".join(map(json.dumps, entries)) + "\n]\n")
    except FileExistsError:
        raise UsageError(f"{file} already exists. Choose a new file.") from None
    not_kept = [entry["instance"] for entry in entries if "solution" not in entry]
    return ExportedSolutions(file=file, count=len(entries) - len(not_kept), not_kept=not_kept)


def _entry(split: Split, name: str, found: Found, author: str | None) -> dict[str, Any]:
    solution = found.solution
    about = {"split": split, "instance": name, "score": solution.score, "seed": found.seed}
    kept = {} if solution.text is None else {"solution": json.loads(solution.text)}
    return about | {"candidate": author} | kept
