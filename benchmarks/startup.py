"""Commands that only look, beside the import of LangGraph."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from tests.support.scripted import TOY

from .figures import Figure
from .processes import STABLE, cost_of, search


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    run = folder / "run"
    search(TOY, run, model="offline", evaluations=16 if quick else 150, repeats=1)
    commands = {
        "import": (sys.executable, "-c", "import langgraph.graph"),
        "stable --help": (STABLE, "--help"),
        "stable show": (STABLE, "show", run),
    }
    rounds = [
        {name: cost_of(folder, *command).wall for name, command in commands.items()}
        for _ in range(3 if quick else 7)
    ]
    seconds = {name: median(times[name] for times in rounds) for name in commands}
    yardstick = seconds.pop("import")
    for name, ours in seconds.items():
        yield Figure(
            f"Speed of `{name}`, over `import langgraph.graph`",
            yardstick / ours,
            "x",
            ("over", 1),
            f"{ours:.2f} s against {yardstick:.2f} s",
        )
