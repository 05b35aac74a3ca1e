"""A run that is bound by evaluation, with two workers beside one."""

from collections.abc import Iterator
from pathlib import Path

from stable_aad import api
from tests.support.scripted import course

from .figures import Figure
from .processes import search


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    size = {"population": 2, "evaluations": 3} if quick else {"evaluations": 40}
    one, two = (
        search("constrained", folder / str(n), model="offline", audit="off", workers=n, **size)
        for n in (1, 2)
    )
    assert course(api.show(folder / "1")) == course(api.show(folder / "2")), "The runs differ."
    yield Figure(
        "Speed with two workers, over one",
        one.wall / two.wall,
        "x",
        ("at least", 1.8),
        f"{two.wall:.1f} s against {one.wall:.1f} s; CPU {two.cpu:.1f} s against {one.cpu:.1f} s",
    )
