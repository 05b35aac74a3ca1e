"""The 38 benchmark problems, as pymoo problems with reference fronts."""

from ...core.errors import unknown
from . import ctp, dtlz, mw, uf
from .benchmark import Benchmark

__all__ = ["SUITES", "Benchmark", "get_problem", "is_benchmark"]

_BY_SUITE = {"mw": mw.PROBLEMS, "ctp": ctp.PROBLEMS, "dtlz": dtlz.PROBLEMS, "uf": uf.PROBLEMS}
_BY_NAME = {kind.__name__: kind for kinds in _BY_SUITE.values() for kind in kinds}
_KINDS = frozenset(_BY_NAME.values())

SUITES: dict[str, tuple[str, ...]] = {
    suite: tuple(kind.__name__ for kind in kinds) for suite, kinds in _BY_SUITE.items()
}


def get_problem(name: str) -> Benchmark:
    """The problem of this name, in any letter case."""
    if name.upper() not in _BY_NAME:
        raise unknown("problem", name, _BY_NAME)
    return _BY_NAME[name.upper()]()


def is_benchmark(problem: object) -> bool:
    """False for a user's subclass of a benchmark problem, whose front may be anywhere."""
    return type(problem) in _KINDS
