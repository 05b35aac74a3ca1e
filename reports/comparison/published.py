"""The paper's tables II-V, and the protocol under which it measured them."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import UsageError
from ...tasks.registry import PROTOCOLS
from .data import Conditions, Figure

PAPER = "Semantics-Aware Bilevel Co-Evolution: Towards Automated Multicomponent Algorithm Design"


def figures(protocol: Conditions, problems: Sequence[str]) -> tuple[Figure, ...]:
    """Refuses a protocol or a problem for which the paper's figures would mislead."""
    if protocol.indicator != "igd+":
        raise UsageError("--published has figures for mw, ctp, dtlz and uf, and none for a file.")
    paper = PROTOCOLS[protocol.task]
    for name, value in paper.defaults.items():
        if (own := getattr(protocol, name)) != value:
            raise UsageError(
                f"--published needs the paper's protocol, in which --{name} is {value}, not {own}."
            )
    lines = Path(__file__).with_name("published.csv").read_text("utf-8").splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    found = []
    for problem in problems:
        own = [r for r in rows if r["problem"] == problem and r["table"] in paper.tables]
        if not own:
            raise UsageError(
                f"--published has no figures for {problem} with algorithms of the {protocol.task}"
                " task. The paper ran constrained ones on mw and ctp, and surrogate ones on dtlz"
                " and uf."
            )
        found += map(_figure, own)
    return tuple(found)


def _figure(row: dict[str, str]) -> Figure:
    mean, sd = (float(row[key]) if row[key] else None for key in ("mean", "sd"))
    return Figure(algorithm=row["algorithm"], problem=row["problem"], mean=mean, sd=sd)
