"""A run's report, made from its record alone. No code in the run is run."""

from collections import Counter
from pathlib import Path

from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore
from ...core.paired import Paired
from ...core.program import UNPROTECTED
from ..html.gains import gain_chart, interval
from ..html.pack import Pack
from ..html.page import write_page
from ..html.text import cleaner, direction
from . import accounts, answer, words
from .convergence import convergence
from .details import pack_details
from .fronts import fronts
from .lineage import lineage, lineage_chart


def write_run_report(store: RunStore) -> Path:
    """Write `report.html` in the run's folder, whatever state the run is in."""
    with store.atomic():  # one moment of a run that another process may be writing
        run = RunView(store)
        task = Path(run.header.task.source)
        clean = cleaner([store.folder, Path.home(), *([task.parent] if task.is_absolute() else [])])
        pack = Pack(clean)
        index = pack_details(store, run, pack)
        clusters = run.clusters()
        usage, by_step, models = store.calls.total(), store.calls.by_step(), store.calls.models()
    steps = dict(sorted(by_step.items(), key=lambda s: -s[1].input_tokens - s[1].output_tokens))
    program = run.task_info.program
    traces, contributions = lineage(run), answer.contributions(run)
    phases = {int(name.removeprefix("phase")) for name in index if name not in run.candidates}
    return write_page(
        store.folder,
        "run.html",
        clean,
        run=run,
        words=words,
        direction=direction(run.task_info.maximize),
        sources=Counter(candidate.source for candidate in run.candidates.values()),
        answer=answer.answer(run),
        badges=answer.BADGES,
        gain_chart=gain_chart,
        interval=interval,
        convergence=convergence(run),
        traces=traces,
        lineage_chart=lineage_chart(run, traces),
        contributions=contributions,
        gains={name: pair for name, pair in contributions.items() if isinstance(pair, Paired)},
        patch=program.patch(run.leader.algorithm.code) if program and run.leader else "",
        unprotected=UNPROTECTED if program and not program.protected else "",
        fronts=fronts(run),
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
