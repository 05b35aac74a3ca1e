"""CPU time per candidate with an instant model and a trivial task, beside OpenEvolve's."""

import json
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from stable_aad import api
from tests.support.model_server import ModelServer
from tests.support.scripted import TOY, reply

from .figures import Figure
from .processes import cost_of, search
from .rival.installing import COMMAND, install

_PROGRAM = "def predict(x):\n    y = 1.5 * x + 2.5\n    return y\n"
_EVALUATOR = """import runpy

def evaluate(path):
    predict = runpy.run_path(path)["predict"]
    return {"combined_score": -sum((predict(x) - (2.5 * x + 4.0)) ** 2 for x in (1.0, 2.0))}
"""

Side = Callable[[Path, str, int], tuple[float, int]]
"""Given a folder, the server's address and a budget, the CPU seconds and the candidates made."""


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    install()
    # The short run has phases of both levels, so it pays for every import.
    budgets = (20, 40) if quick else (50, 350)
    with ModelServer(_reply) as server:
        ours, theirs = (
            _per_candidate(side, folder, server.url, budgets) for side in (_ours, _openevolve)
        )
    for kind, our_ms, their_ms in zip(
        ("each further", "whole run, per"), ours, theirs, strict=True
    ):
        yield Figure(
            f"CPU time over OpenEvolve's, {kind} candidate",
            our_ms / their_ms,
            "x",
            ("at most", 10),
            f"{our_ms:.1f} ms against {their_ms:.1f} ms",
        )


def _per_candidate(
    side: Side, folder: Path, url: str, budgets: tuple[int, int]
) -> tuple[float, float]:
    """Milliseconds without the start-up, which the short run cancels out, and with it."""
    (short, few), (long, many) = (side(folder / f"{side.__name__}{n}", url, n) for n in budgets)
    return 1000 * (long - short) / (many - few), 1000 * long / many


def _ours(run: Path, url: str, budget: int) -> tuple[float, int]:
    model = {"model": "scripted", "base_url": url}
    cost = search(TOY, run, **model, evaluations=budget, repeats=1, audit="off")
    return cost.cpu, len(api.show(run).candidates)


def _openevolve(folder: Path, url: str, budget: int) -> tuple[float, int]:
    """With its defaults, except that it writes no checkpoint."""
    folder.mkdir()
    model = {"api_base": url, "api_key": "none", "models": [{"name": "scripted"}]}
    config = {"llm": model, "checkpoint_interval": budget + 1}
    files = {"program.py": _PROGRAM, "evaluator.py": _EVALUATOR, "config.yaml": json.dumps(config)}
    for name, text in files.items():
        (folder / name).write_text(text)
    options = ("--config=config.yaml", "--output=out", f"--iterations={budget}")
    cost = cost_of(folder, COMMAND, "program.py", "evaluator.py", *options)
    (log,) = folder.glob("out/logs/*.log")
    made = log.read_text().count(" completed in ")
    assert made == budget, f"OpenEvolve completed {made} of {budget} iterations."
    return cost.cpu, made


def _reply(prompt: str) -> str:
    if "<<<<<<< SEARCH" not in prompt:
        return reply(prompt)
    current = prompt.rpartition("# Current Program")[2]
    old = next(line for line in current.splitlines() if line.startswith("    y = "))
    rng = random.Random(prompt)
    new = f"    y = {rng.uniform(0.5, 4):.3f} * x + {rng.uniform(0, 3):.3f}"
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"
