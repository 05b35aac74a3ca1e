"""The surrogate-assisted task: an algorithm for expensive objectives in five components."""

from functools import partial
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ...core.errors import UsageError
from .. import indicators
from ..moea import adapter, diagnostics, problem_sets, results
from ..moea.calibration import fix_box, run_trusted
from ..problems import is_benchmark
from ..task import ComponentSpec, Oracle, Score, Task
from .cases import MARGIN, Case, benchmark_box, prepare
from .loop import solve

HERE = Path(__file__).parent

COMPONENTS = (
    ComponentSpec("sample(ctx) -> X", "Chooses the starting points, before anything is known."),
    ComponentSpec(
        "surrogate(X, F, ctx) -> predict",
        "Fits a model to the evaluated points, and gives a function that predicts the objectives "
        "and their uncertainty.",
    ),
    ComponentSpec(
        "reproduce(X, F, S, ctx) -> X",
        "Chooses parents and varies them into children for the model to judge.",
    ),
    ComponentSpec(
        "survive(X, F, S, ctx) -> indices",
        "Ranks parents and children by their predictions, balancing convergence and spread.",
    ),
    ComponentSpec(
        "infill(X, F, S, ctx) -> X",
        "Decides which points are worth a true evaluation, weighing predicted gain against "
        "uncertainty and what is already known.",
    ),
)

SCORES = {
    "hv": "A problem's score is minus their hypervolume, as a share of a fixed box that you cannot "
    "see, which reaches well beyond the ends of the best known front. So it runs from 0, the "
    "worst, towards -1, which even a perfect result does not reach. A point outside the box adds "
    "nothing.",
    "own": "A problem's score is minus their hypervolume, as a share of a fixed box that you "
    "cannot see. A point beyond its far corner adds nothing, and 0 is the worst score. With one "
    "objective, the best value alone decides.",
    "igd+": "A problem's score is their IGD+ against the true front, in the objectives' own units, "
    "where 0 is perfect.",
}


def _pieces(**files: str) -> dict[str, Path]:
    return {name: HERE / "pieces" / name / f"{file}.py" for name, file in files.items()}


CHAMPION = _pieces(
    **dict.fromkeys(("sample", "surrogate", "reproduce", "survive", "infill"), "champion")
)
STARTERS = {
    f"{survive}-{model}": _pieces(
        sample="latin", surrogate=model, reproduce=reproduce, survive=survive, infill="best"
    )
    for survive, reproduce in {
        "nsga2": "tournament",
        "moead": "neighbours",
        "ibea": "tournament",
    }.items()
    for model in ("kriging", "rbf", "prs", "ann", "svr")
}
CALIBRATORS = ("ibea-kriging", "moead-rbf", "nsga2-prs")


def make_task(
    train: problem_sets.Entries = ("DTLZ1", "DTLZ2", "DTLZ4", "DTLZ7"),
    holdout: problem_sets.Entries | None = None,
    evaluations: int = 60,
    initial: int | None = None,
    indicator: str = "hv",
) -> Task:
    """The task, with `evaluations` of each problem, of which `initial` are the starting sample.

    `train` and `holdout` list benchmark names, suite names, Python files or pymoo problems.
    `initial` is by default a third of the evaluations, and at most 50. `indicator` is `hv`, under
    which the benchmarks in `train` are relaxed and disguised, or `igd+`.
    """
    problem_sets.check_count("evaluations", evaluations, 3)
    initial = min(max(evaluations // 3, 2), 50) if initial is None else initial
    problem_sets.check_count("initial", initial, 2)
    problem_sets.check_count("evaluations", evaluations, initial + 1)
    training, held_out = problem_sets.split(train, holdout, spare=["dtlz", "uf"])
    named = [*training.items(), *held_out.items()]
    problem_sets.check_indicator(indicator, named)
    for name, problem in named:
        if problem.n_constr:
            raise UsageError(
                f"{name} has constraints, which the surrogate task does not handle. Use the "
                "constrained task, or add a penalty to the objectives."
            )
    own = not all(is_benchmark(problem) for _, problem in named)
    return Task(
        description=Template((HERE / "description.md").read_text("utf-8")).substitute(
            budget=evaluations,
            n_init=initial,
            n_var=problem_sets.span(adapter.n_free(problem) for _, problem in named),
            n_obj=problem_sets.span(problem.n_obj for _, problem in named),
            score=SCORES["own" if own else indicator],
            metrics=diagnostics.LEGEND,
        ),
        components=COMPONENTS,
        train={
            name: Case(problem, altered=indicator == "hv" and is_benchmark(problem))
            for name, problem in training.items()
        },
        holdout={name: Case(problem) for name, problem in held_out.items()},
        solve=solve,
        context=(),  # the description has the loop, in fewer words
        score=partial(_hypervolume if indicator == "hv" else _igd_plus, budget=evaluations),
        score_name=results.SCORE_NAMES[indicator],
        oracle=Oracle(_answer, budget=evaluations, batch=True),
        preload=(
            "moocore",
            "scipy.interpolate",
            "scipy.optimize",
            "scipy.spatial.distance",
            "scipy.stats",
            "sklearn.cluster",
            "sklearn.ensemble",
            "sklearn.gaussian_process",
            "sklearn.neural_network",
            "sklearn.svm",
        ),
        starters=STARTERS,
        named={"champion": CHAMPION},
        prepare=prepare,
        reveal=partial(_reveal, n_init=initial, budget=evaluations),
        calibrate=partial(_calibrate, n_init=initial, budget=evaluations) if own else None,
        sketch=partial(_sketch, budget=evaluations),
    )


def _reveal(case: Case, *, n_init: int, budget: int) -> dict[str, Any]:
    n_var, n_obj = adapter.n_free(case.problem), int(case.problem.n_obj)
    return {"n_var": n_var, "n_obj": n_obj, "n_init": n_init, "budget": budget}


def _answer(case: Case, query: object) -> Any:
    n_var = adapter.n_free(case.problem)
    return case.evaluate(results.read_query(query, np.zeros(n_var), np.ones(n_var)))


def _hypervolume(
    case: Case,
    solution: object,
    history: results.History,
    *,
    budget: int,
    box: Any = None,
    **_: Any,
) -> Score:
    def score(points: np.ndarray) -> float:
        return 0.0 - indicators.box_share(points, *corners)  # never -0.0

    points = results.read_result(solution, history, budget)
    box = benchmark_box(case) if is_benchmark(case.problem) else box
    corners = box["ideal"], box["reference"]
    return diagnostics.explained(points, solution, history, score, case.variables, corners)


def _igd_plus(case: Case, solution: object, history: results.History, *, budget: int) -> Score:
    points = results.read_result(solution, history, budget)
    score = partial(indicators.igd_plus, front=results.true_front(type(case.problem)))
    return diagnostics.explained(points, solution, history, score, case.variables)


def _sketch(
    case: Case, solution: object, history: results.History, *, budget: int, **fixed: Any
) -> dict[str, Any]:
    points = results.read_result(solution, history, budget)
    return results.drawing(points, case.problem, fixed.get("penalties"))


def _calibrate(case: Case, *, n_init: int, budget: int) -> dict[str, Any]:
    if is_benchmark(case.problem):
        return {}
    revealed = _reveal(case, n_init=n_init, budget=budget)
    runs = [
        partial(run_trusted, solve, STARTERS[name], revealed, seed=seed)
        for seed, name in enumerate(CALIBRATORS)
    ]
    return fix_box(case.problem, runs, partial(_answer, case), MARGIN)
