"""A run's report, made from its record alone. No code in the run is run."""

from collections import Counter
from pathlib import Path

from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore
from ...core.paired import Estimate, Paired
from ...core.program import UNPROTECTED
from ..html.charts import Chart
from ..html.gains import gain_chart, interval
from ..html.pack import Pack
from ..html.page import write_page
from ..html.text import Cleaner, cleaner, direction, sparing
from . import accounts, answer, changes, words
from .convergence import convergence, cpu_time
from .details import pack_details
from .fronts import fronts
from .instances import InstanceTable, instance_table
from .lineage import lineage, lineage_chart
from .routes import routes


def write_run_report(store: RunStore, watched: bool = False) -> Path:
    """Write `report.html` in the run's folder, whatever state the run is in."""
    with store.atomic():  # one moment of a run that another process may be writing
        return _write(store, RunView(store), watched)


def run_charts(store: RunStore) -> list[Chart]:
    """Those for a paper."""
    with store.atomic():
        run = RunView(store)
        sketches = [*(chart for chart, _ in fronts(run)), *routes(run)]
        return [*convergence(run), *filter(None, [cpu_time(run)]), *sketches]


def _write(store: RunStore, run: RunView, watched: bool) -> Path:
    clean, every = _cleaner(store, run), changes.changes(run)
    pack, path = Pack(clean), changes.path(run, every)
    index, clusters = pack_details(store, run, every, pack), run.clusters()
    usage, by_step, models = store.calls.total(), store.calls.by_step(), store.calls.models()
    steps = dict(sorted(by_step.items(), key=lambda s: -s[1].input_tokens - s[1].output_tokens))
    program = run.task_info.program
    traces, contributions = lineage(run), answer.contributions(run)
    phases = {int(name.removeprefix("phase")) for name in index if name not in run.candidates}
    return write_page(
        store.folder,
        "run.html",
        clean,
        watched=watched,
        run=run,
        words=words,
        direction=direction(run.task_info.maximize),
        sources=Counter(candidate.source for candidate in run.candidates.values()),
        answer=answer.answer(run),
        about_the_score=answer.about_the_score(run.task_info),
        changes=every,
        path=path,
        largest=changes.largest(path),
        in_vain=changes.in_vain(run, every),
        few=changes.FEW,
        instances=_instances(run),
        cpu_time=cpu_time(run),
        badges=answer.BADGES,
        gain_chart=gain_chart,
        interval=interval,
        Estimate=Estimate,
        convergence=convergence(run),
        traces=traces,
        lineage_chart=lineage_chart(run, traces),
        contributions=contributions,
        gains={name: pair for name, pair in contributions.items() if isinstance(pair, Paired)},
        patch=program.patch(run.leader.algorithm.code) if program and run.leader else "",
        unprotected=UNPROTECTED if program and not program.protected else "",
        fronts=fronts(run),
        routes=routes(run),
        payoff=accounts.payoff(run),
        phases=sorted(phases | clusters.keys()),
        clusters=clusters,
        failures=accounts.failures(run),
        usage=usage,
        steps=steps,
        token_chart=accounts.token_chart(steps),
        models=models,
        index=index,
        blocks=pack.blocks(),
    )


def _cleaner(store: RunStore, run: RunView) -> Cleaner:
    task = Path(run.header.task.source)
    clean = cleaner([store.folder, Path.home(), *([task.parent] if task.is_absolute() else [])])
    everyone = run.candidates.values()
    return sparing((part for c in everyone for part in c.algorithm.components.values()), clean)


def _instances(run: RunView) -> InstanceTable | None:
    """The leader beside the best start, if the task says more than a score."""
    if run.audit and run.audit.audited and run.audit.audited.train.diagnostics:
        results = [s.train for s in (run.audit.audited, run.audit.baseline) if s]
    else:
        results = [c.result for c in (run.leader, run.starter) if c]
    if not results or not any(d.metrics or d.feedback for d in results[0].diagnostics):
        return None
    return instance_table(run.task_info, *results[: 1 if run.leader is run.starter else 2])
