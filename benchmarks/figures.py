"""A benchmark is a module whose `measure(folder, quick)` yields figures."""

import operator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Literal

HEADING = "| Benchmark | What | Figure | Target | Met | From |\n|---|---|---|---|---|---|"

_TESTS = {
    "at least": operator.ge,
    "at most": operator.le,
    "over": operator.gt,
    "under": operator.lt,
}


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    target: tuple[Literal["at least", "at most", "over", "under"], float] | None
    basis: str
    """The measurements behind the value."""

    def row(self, benchmark: str) -> str:
        target = met = ""
        if self.target:
            relation, bound = self.target
            target = f"{relation} {bound:g}{self.unit}"
            met = "yes" if _TESTS[relation](self.value, bound) else "**no**"
        cells = (f"`{benchmark}`", self.what, f"{self.value:.3g}{self.unit}", target, met)
        return f"| {' | '.join(cells)} | {self.basis} |"


def measured(name: str, folder: Path, quick: bool) -> list[Figure]:
    return list(import_module(f".{name}", __package__).measure(folder, quick))
