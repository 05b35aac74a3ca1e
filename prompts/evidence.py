"""Choosing what a prompt says of an algorithm's results, so that it stays short on any task."""

import difflib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import stdev

from ..core.algorithm import Algorithm, Diagnostics, Evaluation
from ..core.evaluator import mean_metrics
from ..core.methods.ledger import Attempt
from ..core.paired import ROUNDING
from ..core.task_info import TaskInfo

NEGLIGIBLE_SECONDS = 0.1
"""Times below this are not given, so that a quick task's prompts do not vary with the clock."""
LONG_LINES = 50
"""A component of more lines may be changed by edits."""
SIDE_CODE_CHARS = 6000
"""Of code that a prompt shows only for comparison."""
_MOST_GAINS = 8
_MOST_MOVES = 5
_LEAST_MOVE = 0.02
_TEXT_CHARS = 300


@dataclass(frozen=True)
class InstanceResult:
    number: int
    """From 1."""
    score: float
    diagnostics: Diagnostics


def instance_results(result: Evaluation, task_info: TaskInfo, most: int) -> list[InstanceResult]:
    """All of them, or the worst and a few from across the rest."""
    diagnostics = result.diagnostics or [Diagnostics()] * len(result.by_instance)
    pairs = enumerate(zip(result.by_instance, diagnostics, strict=True), 1)
    rows = [InstanceResult(number, *pair) for number, pair in pairs]
    if len(rows) <= most:
        return rows
    rows.sort(key=lambda row: -task_info.loss(row.score))
    spaced = most // 3
    worst, rest = rows[: most - spaced], rows[most - spaced :]
    return worst + [rest[len(rest) * (n + 1) // spaced - 1] for n in range(spaced)]


def listed(metrics: Mapping[str, float | str], limit: int = 1200) -> str:
    """As many as fit, whole."""
    text = ""
    for name, value in metrics.items():
        item = f"{' '.join(name.split())} {value if isinstance(value, str) else figure(value)}"
        if len(text) + len(item) > limit:
            break
        text += f", {item}" if text else item
    return text


def figure(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def overall_metrics(result: Evaluation) -> dict[str, float]:
    """The numbers' means over all instances."""
    means = mean_metrics(result.diagnostics)
    return {name: value for name, value in means.items() if not isinstance(value, str)}


def noise(result: Evaluation) -> str:
    """Words on the fitness's standard error, if it has one."""
    if len(set(result.by_seed)) < 2:
        return ""
    return f" (standard error {stdev(result.by_seed) / math.sqrt(len(result.by_seed)):.2g})"


def cpu_time(result: Evaluation, limit: float) -> str:
    """A sentence on one pass, or nothing if it is too quick to matter."""
    within = sum(result.component_seconds.values())
    if within < NEGLIGIBLE_SECONDS and result.cpu_seconds < min(limit, 1) / 4:
        return ""
    parts = [f"{name} {seconds:.2f} s" for name, seconds in result.component_seconds.items()]
    parts += [f"the fixed code {max(result.cpu_seconds - within, 0):.2f} s"] if parts else []
    whole = f"CPU time of one pass: {result.cpu_seconds:.2f} s of the {limit:g} allowed"
    return f"{whole} ({', '.join(parts)})." if parts else f"{whole}."


def latest(attempts: Sequence[Attempt], components: Sequence[str], most: int) -> list[Attempt]:
    """The last measured attempts at these components."""
    found = [a for a in attempts if a.effect and set(a.changed) & set(components)]
    return found[::-1][:most]


def contrast(ours: Evaluation, theirs: Evaluation, task_info: TaskInfo) -> Iterator[str]:
    """Sentences on how one algorithm's results differ from another's."""
    pairs = zip(ours.by_instance, theirs.by_instance, strict=False)
    gains = {
        number: task_info.loss(b - a) for number, (a, b) in enumerate(pairs, 1) if _differ(a, b)
    }
    if gains and len(ours.by_instance) > 1:
        largest = sorted(sorted(gains, key=lambda number: -abs(gains[number]))[:_MOST_GAINS])
        which = "Gain by instance" if len(largest) == len(gains) else "Largest gains and losses"
        yield f"{which}: {', '.join(f'{n}: {gains[n]:+.2g}' for n in largest)}."
    now, before = overall_metrics(ours), overall_metrics(theirs)
    moves = {
        name: abs(now[name] - old) / max(abs(now[name]), abs(old))
        for name, old in before.items()
        if _differ(now.get(name, old), old)
    }
    moved = sorted((n for n in moves if moves[n] > _LEAST_MOVE), key=lambda name: -moves[name])
    if changes := [f"{n} {figure(before[n])} to {figure(now[n])}" for n in moved[:_MOST_MOVES]]:
        yield f"Mean metrics: {', '.join(changes)}."
    slower = ours.cpu_seconds / max(theirs.cpu_seconds, NEGLIGIBLE_SECONDS)
    if slower > 2 and sum(ours.component_seconds.values()) > NEGLIGIBLE_SECONDS:
        yield f"It takes {slower:.0f} times as long."
    both = list(enumerate(zip(ours.diagnostics, theirs.diagnostics, strict=False), 1))
    both.sort(key=lambda entry: -abs(gains.get(entry[0], 0)))
    yield from [
        f"Feedback on instance {n}: {a.feedback[:_TEXT_CHARS]}"
        for n, (a, b) in both
        if a.feedback not in ("", b.feedback)
    ][:1]
    yield from [
        f"Printed on instance {n}: {a.printed[-_TEXT_CHARS:]}"
        for n, (a, b) in both
        if a.printed not in ("", b.printed)
    ][:1]


def _differ(a: float, b: float) -> bool:
    return not math.isclose(a, b, rel_tol=ROUNDING, abs_tol=ROUNDING)


def other_code(other: Algorithm, best: Algorithm, wanted: Sequence[str]) -> dict[str, str]:
    """The `other` algorithm's versions of these components, shortest first, while there is room."""
    names = (name for name in other.differences(best) if name in wanted)
    texts = {name: _against(other.code[name], best.code[name]) for name in names}
    order = sorted(texts, key=lambda name: len(texts[name]))
    totals = accumulate(len(texts[name]) for name in order)
    fitting = [name for name, total in zip(order, totals, strict=True) if total <= SIDE_CODE_CHARS]
    return {name: texts[name] for name in fitting or order[:1]}


def _against(code: str, other: str) -> str:
    """The code or, if that is shorter, how it differs from the other."""
    diff = difflib.unified_diff(other.splitlines(), code.splitlines(), lineterm="", n=2)
    text = "\n".join(["# As a diff from the best algorithm's:", *list(diff)[2:]])
    return text if len(text) < 0.8 * len(code) else code


def long_components(algorithm: Algorithm) -> list[str]:
    return [name for name, code in algorithm.code.items() if code.count("\n") > LONG_LINES]
