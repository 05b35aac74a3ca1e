"""An algorithm's scores, metrics and feedback, instance by instance."""

from typing import TypedDict

from ...core.algorithm import Diagnostics, Evaluation
from ...core.task_info import TaskInfo
from ..html.text import number

MOST_INSTANCES = 50


class InstanceTable(TypedDict):
    headings: list[str]
    rows: list[list[tuple[str, str]]]
    """Each cell's text, and that of the algorithm beside it, if there is one."""
    remarks: list[tuple[str, str]]
    """Each instance's feedback, and what the algorithm printed there."""
    left_out: int


def instance_table(
    task: TaskInfo, result: Evaluation, beside: Evaluation | None = None
) -> InstanceTable:
    ours, theirs = _figures(result), _figures(beside or Evaluation())
    columns = list(dict.fromkeys(name for figures in ours for name in figures))
    others = [*theirs, *[{}] * len(ours)]
    rows = [
        [(instance, ""), *((own.get(name, ""), other.get(name, "")) for name in columns)]
        for instance, own, other in zip(task.train, ours, others, strict=False)
    ]
    remarks = [
        (label, text)
        for instance, found in zip(task.train[:MOST_INSTANCES], result.diagnostics, strict=False)
        for label, text in ((instance, found.feedback), (f"{instance}, printed", found.printed))
        if text
    ]
    return {
        "headings": ["Instance", *(name or "Score" for name in columns)],
        "rows": rows,
        "remarks": remarks,
        "left_out": len(result.by_instance) - len(rows),
    }


def _figures(result: Evaluation) -> list[dict[str | None, str]]:
    """By instance. The score has the key None, which no metric has."""
    scores = result.by_instance[:MOST_INSTANCES]
    diagnostics = result.diagnostics or [Diagnostics()] * len(scores)
    return [
        {None: number(score, 5)}
        | {name: v if isinstance(v, str) else number(v, 4) for name, v in found.metrics.items()}
        for score, found in zip(scores, diagnostics, strict=False)
    ]
