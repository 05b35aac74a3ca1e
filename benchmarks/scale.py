"""A run of 1,500 evaluations beside one of 150: time, disk and memory."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from tests.support.model_server import ModelServer
from tests.support.scripted import TOY, reply

from .figures import Figure
from .processes import megabytes, search

TARGETS = {
    "Time": (" s", 12),
    "Disk at the end": (" MB", 12),
    "Disk at the peak": (" MB", 12),
    "Memory": (" MB", 1.5),
}


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    few, many = (20, 60) if quick else (150, 1500)
    small, large = (_costs(folder / str(budget), budget) for budget in (few, many))
    for what, (unit, most) in TARGETS.items():
        yield Figure(
            f"{what}, {many:,} evaluations over {few}",
            large[what] / small[what],
            "x",
            ("at most", most),
            f"{large[what]:.1f}{unit} against {small[what]:.1f}{unit}",
        )


def _sampled() -> Callable[[str], str]:
    """Like a model's, the reply to a repeated prompt differs, or a long run would stall."""
    asked: Counter[str] = Counter()

    def answer(prompt: str) -> str:
        asked[prompt] += 1
        return reply(f"{asked[prompt]}\n{prompt}")

    return answer


def _costs(run: Path, budget: int) -> dict[str, float]:
    peak = 0.0
    with ModelServer(_sampled()) as server, ThreadPoolExecutor(1) as thread:
        model = {"model": "scripted", "base_url": server.url}
        running = thread.submit(search, TOY, run, **model, evaluations=budget, repeats=1)
        while wait([running], timeout=0.1).not_done:
            peak = max(peak, megabytes(run))
    cost = running.result()
    return dict(zip(TARGETS, (cost.wall, megabytes(run), peak, cost.memory_mb), strict=True))
