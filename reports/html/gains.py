"""Estimates and paired gains, as text and as a chart."""

from collections.abc import Mapping

from ...core.paired import Estimate, Paired
from .charts import BLUE, GREY, INK, Chart, chart, dots, rules, spans
from .text import number, rounded_to


def interval(estimate: Estimate, resolution: float | None = None, *, signed: bool = False) -> str:
    mean, margin = estimate.mean, estimate.margin
    resolution = estimate.resolution if resolution is None else resolution
    centre = ("+" if signed and mean > 0 else "") + rounded_to(mean, resolution)
    return f"{centre} ± {rounded_to(margin, min(resolution, 10 * margin))}" if margin else centre


def gain_chart(title: str, label: str, rows: Mapping[str, Paired], unit: str = "seed") -> Chart:
    """Each row's gains, under their mean and its interval."""
    singles, means, intervals = [], [], []
    for y, pair in enumerate(rows.values()):
        centre, margin = pair.gain.mean, pair.gain.margin
        singles += [(gain, y + 0.15, f"One {unit}: {number(gain, 4)}") for gain in pair.gains]
        means.append((centre, y - 0.12, f"Mean: {interval(pair.gain, signed=True)}"))
        intervals += [(centre - margin, centre + margin, y - 0.12)] if margin else []
    layers = [
        rules("", [0]),
        dots(f"One {unit}", singles, GREY, hollow=True, size=3),
        spans("95% interval", intervals, BLUE, 3),
        dots("Mean", means, INK, "diamond", size=4.5),
    ]
    return chart(title, layers, {"label": label}, {"names": list(rows)}, row=48)
