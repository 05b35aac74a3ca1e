"""The audit's sketches, where they are routes: `{"points": points, "routes": routes}`."""

from ...checkpoints.run_view import RunView
from ...core.audit import Standing
from ..html.charts import INK, PALE, SERIES, Chart, chart, dots, lines
from .fronts import point_of

MOST_INSTANCES = 6
MOST_STOPS = 5000


def routes(run: RunView) -> list[Chart]:
    """For each instance with such a sketch, the champion's and the best start's."""
    if not (run.audit and run.audit.audited):
        return []
    ours, theirs = run.audit.audited, run.audit.baseline
    both = {"champion": ours} | ({"best start": theirs} if theirs and theirs.id != ours.id else {})
    found = (
        _map(f"{name}, {who}", standing, index)
        for index, name in enumerate(run.task_info.train[:MOST_INSTANCES])
        for who, standing in both.items()
    )
    return list(filter(None, found))


def _map(title: str, standing: Standing, index: int) -> Chart | None:
    match standing.sketches[index : index + 1]:
        case [{"points": list(rows), "routes": list(given)}] if 0 < len(rows) <= MOST_STOPS:
            points = list(map(point_of, rows))
        case _:
            return None
    paths = [
        [points[stop] for stop in route if type(stop) is int and 0 <= stop < len(points)]
        for route in given
        if isinstance(route, list)
    ]
    if any(len(point) != 2 for point in points) or sum(map(len, paths)) > MOST_STOPS:
        return None
    depot, paths = points[0], list(filter(None, paths))
    layers = [
        lines("", [[depot, path[end]] for path in paths for end in (0, -1)], PALE, width=1),
        *(lines("", paths[n :: len(SERIES)], colour, width=1.6) for n, colour in enumerate(SERIES)),
        dots("Customer", points[1:], INK, size=1.8),
        dots("Depot", [depot], INK, "square", size=5),
    ]
    return chart(title, layers, {"hidden": True}, {"hidden": True, "to_scale": True}, height=340)
