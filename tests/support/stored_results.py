"""An experiment's and a comparison's saved results, made from given values."""

from statistics import fmean, median, stdev

from stable_aad.checkpoints.calls import Usage
from stable_aad.core.settings import Settings
from stable_aad.reports.comparison import data as comparison_data
from stable_aad.reports.experiment import data as experiment_data


def _method(name, values):
    curve = ((1, 1000.0), (15, 9.0), (80, fmean(values or [0])), (150, fmean(values or [0])))
    runs = [
        experiment_data.RunResult(
            number=number,
            seed=number,
            folder=f"{name}-{number}",
            finished=True,
            search_fitness=value,
            audit_fitness=value,
            holdout_fitness=None,
            usage=Usage(calls=700),
            fallbacks=0,
            by_evaluations=curve,
            by_tokens=[(50_000 * x, y) for x, y in curve],
        )
        for number, value in enumerate(values, 1)
    ]
    if not runs:
        return experiment_data.MethodResult(method=name)
    sd = stdev(values) if len(values) > 1 else None
    spread = experiment_data.Spread(mean=fmean(values), sd=sd, count=len(values))
    return experiment_data.MethodResult(
        method=name,
        runs=runs,
        search=spread,
        audited=spread,
        by_evaluations=curve,
        by_tokens=[(50_000 * x, y) for x, y in curve],
    )


def experiment(folder, values, maximize=False, task="toy", offline=False):
    """`values` holds each method's fitness, run by run."""
    methods = [_method(name, own) for name, own in values.items()]
    found = experiment_data.TaskResult(
        name=task, maximize=maximize, fingerprint="", methods=methods
    )
    result = experiment_data.ExperimentResult(
        status="finished", designer="scripted", offline=offline, settings=Settings(), tasks=[found]
    )
    (folder / experiment_data.EXPERIMENT_FILE).write_text(result.model_dump_json())
    return folder


def _cell(name, problem, values, mark):
    scored = [value for value in values if value is not None]
    return comparison_data.Cell(
        algorithm=name,
        problem=problem,
        trained=False,
        outcomes=[
            {"seed": seed, "status": "infeasible" if value is None else "scored", "value": value}
            for seed, value in enumerate(values)
        ],
        mean=fmean(scored) if scored else None,
        sd=stdev(scored) if len(scored) > 1 else None,
        median=median(scored) if scored else None,
        infeasible=len(values) - len(scored),
        failed=0,
        p_value=None,
        mark=mark,
        best=mark is None and bool(scored),
    )


def comparison(folder, first="ours"):
    """On MW1 the first is better than `theirs`. On MW2 neither finds a feasible point."""
    sizes = {"runs": 5, "evaluations": 1000, "population": 50, "seed": 0, "time_limit": 60}
    result = comparison_data.Comparison(
        protocol={"task": "constrained", "indicator": "igd+", **sizes},
        problems=["MW1", "MW2"],
        algorithms=[
            {
                "name": n,
                "source": f"{folder}/a",
                "code_hash": "",
                "population": 50,
                "trained_on": [],
            }
            for n in (first, "theirs")
        ],
        cells=[
            _cell(first, "MW1", [1.0, 2.0, 3.0, 4.0, 5.0], None),
            _cell("theirs", "MW1", [6.0, 7.0, 8.0, 900.0, None], "-"),
            _cell(first, "MW2", [None] * 5, None),
            _cell("theirs", "MW2", [None] * 5, "="),
        ],
        totals={"theirs": {"+": 0, "-": 1, "=": 1}},
    )
    (folder / comparison_data.COMPARISON).write_text(result.model_dump_json())
    return folder
