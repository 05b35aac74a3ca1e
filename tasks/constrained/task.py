"""The constrained task: a multi-objective evolutionary algorithm in three components."""

from functools import partial
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from pymoo.core.problem import Problem

from .. import indicators
from ..moea import adapter, diagnostics, problem_sets, results
from ..moea.calibration import fix_box, run_trusted
from ..problems import is_benchmark
from ..task import ComponentSpec, InvalidSolution, Oracle, Score, Task
from .loop import solve

HERE = Path(__file__).parent

COMPONENTS = (
    ComponentSpec(
        "reproduce(population, ctx) -> X",
        "Chooses parents and varies them into the decision vectors to evaluate next.",
    ),
    ComponentSpec(
        "handle_constraints(pool, ctx) -> objectives, violation",
        "Decides how much feasibility counts against the objectives at this stage of the run, by "
        "giving the values on which the pool's points are compared.",
    ),
    ComponentSpec(
        "survive(pool, objectives, violation, ctx) -> Points",
        "Selects the next population, best first, balancing convergence and spread. Its last "
        "selection is the result.",
    ),
)

SCORES = {
    "hv": "A problem's score is minus their hypervolume, as a share of a fixed box that you cannot "
    "see, which reaches a little beyond the ends of the best known front. So it runs from 0, the "
    "worst, towards -1, which even a perfect result does not reach. A point outside the box adds "
    "nothing, and a result with no feasible point scores 0.",
    "own": "A problem's score is minus their hypervolume, as a share of a fixed box that you "
    "cannot see. A point beyond its far corner adds nothing, and a result with no feasible point "
    "scores 0, the worst. With one objective, the best feasible value alone decides.",
    "igd+": "A problem's score is their IGD+ against the true front, in the objectives' own units, "
    "where 0 is perfect. A result with no feasible point fails the algorithm.",
}


def _pieces(reproduce: str, handle_constraints: str, survive: str) -> dict[str, Path]:
    files = {"reproduce": reproduce, "handle_constraints": handle_constraints, "survive": survive}
    return {name: HERE / "pieces" / name / f"{file}.py" for name, file in files.items()}


STARTERS = {
    f"{survive}-{handler}": _pieces(reproduce, handler, survive)
    for survive, reproduce in {
        "nsga2": "tournament",
        "moead": "neighbours",
        "ibea": "tournament",
    }.items()
    for handler in ("cdp", "objective", "epsilon", "penalty", "ranking")
}
CALIBRATORS = ("nsga2-cdp", "ibea-epsilon", "moead-objective")


def make_task(
    train: problem_sets.Entries = ("MW4", "MW5", "MW9", "MW10"),
    holdout: problem_sets.Entries | None = None,
    evaluations: int = 10_000,
    indicator: str = "hv",
    size: int = 100,
) -> Task:
    """The task, with `evaluations` of each problem and a population of `size`.

    `train` and `holdout` list benchmark names, suite names, Python files or pymoo problems.
    `indicator` is `hv` or `igd+`.
    """
    problem_sets.check_count("size", size, 2)
    problem_sets.check_count("evaluations", evaluations, size + 1)
    training, held_out = problem_sets.split(train, holdout, spare="mw")
    problem_sets.check_indicator(indicator, [*training.items(), *held_out.items()])
    problems = [*training.values(), *held_out.values()]
    own = not all(map(is_benchmark, problems))
    return Task(
        description=Template((HERE / "description.md").read_text("utf-8")).substitute(
            budget=evaluations,
            size=size,
            n_var=problem_sets.span(map(adapter.n_free, problems)),
            n_obj=problem_sets.span(problem.n_obj for problem in problems),
            n_constr=problem_sets.span(problem.n_constr for problem in problems),
            score=SCORES["own" if own else indicator],
            metrics=diagnostics.LEGEND + diagnostics.CONSTRAINED_LEGEND,
        ),
        components=COMPONENTS,
        train=training,
        holdout=held_out,
        solve=solve,
        context=(),  # the description has the loop, in fewer words
        score=partial(_hypervolume if indicator == "hv" else _igd_plus, size=size),
        score_name=results.SCORE_NAMES[indicator],
        oracle=Oracle(_answer, budget=evaluations, batch=True),
        preload=("moocore", "scipy.spatial.distance", "scipy.special"),
        starters=STARTERS,
        named={"ccmo": _pieces("ccmo", "cdp", "ccmo"), "champion": _pieces(*["champion"] * 3)},
        reveal=partial(_reveal, size=size, budget=evaluations),
        calibrate=partial(_calibrate, size=size, budget=evaluations) if own else None,
        sketch=partial(_sketch, size=size),
    )


def _reveal(problem: Problem, *, size: int, budget: int) -> dict[str, Any]:
    lower, upper = adapter.bounds(problem)
    return {
        "lower": lower.tolist(),
        "upper": upper.tolist(),
        "n_obj": int(problem.n_obj),
        "n_constr": int(problem.n_constr),
        "size": size,
        "budget": budget,
    }


def _answer(problem: Problem, query: object) -> Any:
    X = results.read_query(query, *adapter.bounds(problem))
    if not is_benchmark(problem):
        return adapter.evaluate(problem, X)
    # A benchmark gives plain floats and has no equalities, so it is spared the conversions.
    with np.errstate(all="ignore"):
        out = problem.do(adapter.with_fixed(problem, X), ["F", "G"])
    return out["F"], out["G"]


def _hypervolume(
    problem: Any,
    solution: object,
    history: results.History,
    *,
    size: int,
    box: Any = None,
    **_: Any,
) -> Score:
    def score(points: np.ndarray) -> float:
        if not len(points):
            return 0.0
        if is_benchmark(problem):
            return 0.0 - indicators.hypervolume(points, problem.front_max)  # never -0.0
        return 0.0 - indicators.box_share(points, *corners)

    corners = (
        (0, 1.1 * np.asarray(problem.front_max))
        if is_benchmark(problem)
        else (box["ideal"], box["reference"])
    )
    points, variables = results.read_result(solution, history, size), partial(_variables, problem)
    return diagnostics.explained(points, solution, history, score, variables, corners)


def _igd_plus(problem: Any, solution: object, history: results.History, *, size: int) -> Score:
    points = results.read_result(solution, history, size)
    if not len(points):
        raise InvalidSolution("no feasible point")
    score = partial(indicators.igd_plus, front=results.true_front(type(problem)))
    return diagnostics.explained(points, solution, history, score, partial(_variables, problem))


def _variables(problem: Problem, X: np.ndarray) -> np.ndarray:
    return adapter.with_fixed(problem, X.clip(*adapter.bounds(problem)))


def _sketch(
    problem: Problem, solution: object, history: results.History, *, size: int, **fixed: Any
) -> dict[str, Any]:
    points = results.read_result(solution, history, size)
    return results.drawing(points, problem, fixed.get("penalties"))


def _calibrate(problem: Problem, *, size: int, budget: int) -> dict[str, Any]:
    if is_benchmark(problem):
        return {}
    revealed = _reveal(problem, size=size, budget=budget)
    runs = [
        partial(run_trusted, solve, STARTERS[name], revealed, seed=seed)
        for seed, name in enumerate(CALIBRATORS)
    ]
    return fix_box(problem, runs, partial(_answer, problem), margin=1.1)
