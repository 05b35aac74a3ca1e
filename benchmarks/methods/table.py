"""The ranking as Markdown tables."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from stable_aad.core.paired import paired

from .results import SearchResult

Methods = Mapping[str, Sequence[SearchResult]]
OURS = "stable-plus"


def ranking(methods: Methods) -> str:
    rows = [
        [
            method,
            _mean_and_sd([r.held_out.gap for r in results]),
            ", ".join(f"{r.held_out.gap:.2f}" for r in results),
            f"{fmean(r.run.usage.calls for r in results):.0f}",
            f"{fmean(r.tokens for r in results) / 1000:.0f}k",
            f"{fmean(r.run.cpu_seconds or 0 for r in results) / 60:.1f}",
            f"{fmean(r.held_out.seconds for r in results):.2f}",
        ]
        for method, results in methods.items()
    ]
    headings = ["Method", "Held-out gap, %", "Each search", "Calls", "Tokens"]
    return _markdown(
        [*headings, "CPU minutes a search", "Champion's CPU seconds an instance"], rows
    )


def leads(tasks: Mapping[str, Methods]) -> str:
    """Ours against each other method, over the pairs of searches with one task and seed."""
    pairs: dict[str, list[tuple[float, float]]] = {}
    for methods in tasks.values():
        ours = {r.run.seed: r.held_out.gap for r in methods.get(OURS, ())}
        for r in (r for method in methods if not method.startswith(OURS) for r in methods[method]):
            if r.run.seed in ours:
                pairs.setdefault(r.method, []).append((ours[r.run.seed], r.held_out.gap))
    rows = []
    for method, gaps in sorted(pairs.items()):
        lead = paired([own for own, _ in gaps], [other for _, other in gaps], maximize=False)
        margin = "" if lead.gain.margin is None else f" ± {lead.gain.margin:.2f}"
        rows.append([method, f"{lead.wins} of {len(gaps)}", f"{lead.gain.mean:+.2f}{margin}"])
    return _markdown([f"{OURS} against", "Pairs in which it is ahead", "Its lead, in points"], rows)


def _mean_and_sd(values: Sequence[float]) -> str:
    return f"{fmean(values):.2f}" + (f" ({stdev(values):.2f})" if values[1:] else "")


def _markdown(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (f"| {' | '.join(line)} |" for line in (headings, *rows))
    return "\n".join([next(lines), "|---" * len(headings) + "|", *lines])
