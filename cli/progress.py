"""A run's progress on stderr: a live view on a terminal, and plain lines elsewhere."""

import time
from collections import Counter
from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..checkpoints.calls import Usage
from ..core.algorithm import Candidate
from ..core.archive import best_measured
from ..core.forecast import Range, Use, corrected, estimate
from ..core.program import UNPROTECTED
from ..core.settings import STEPS
from ..nodes.events import Busy, Delivered, Event, NodeRan, Opened, Pausing
from .text import duration, err, number, one_line, plain, say, usage_line

_BLOCKS = "▁▂▃▄▅▆▇█"
_TREND_WIDTH = 24


class Progress:
    """A listener, and a context manager that ends the live view."""

    def __init__(self, announce: bool = False) -> None:
        self._announce = announce
        self._live: Live | None = None
        self._began = time.monotonic()
        self._budget = self._used = self._used_at_start = 0
        self._doing = "starting"
        self._busy = Busy(0, 0)
        self._usage = Usage()
        self._run: Opened | None = None
        self._forecast = ""
        self._best: Candidate | None = None
        self._trend: list[float] = []
        """The best loss after each measured candidate."""
        self._fates: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._live.stop()

    def __call__(self, event: Event) -> None:
        match event:
            case Opened():
                self._open(event)
            case Pausing():
                say(event.reason, "yellow", console=err)
            case Busy():
                self._busy = event
            case Delivered():
                if self._count(event.candidate):
                    self._tell_best(event.candidate)
                elif event.candidate.name and (error := event.candidate.error):
                    last = error.strip().splitlines()[-1]
                    say(
                        f"The algorithm {event.candidate.name} fails: {last}", "yellow", console=err
                    )
            case NodeRan():
                self._node_ran(event)

    def _open(self, event: Opened) -> None:
        self._budget, self._usage = event.settings.evaluations, event.usage
        for candidate in event.candidates:
            self._count(candidate)
        self._used_at_start, self._began = self._used, time.monotonic()
        for line in introduction(event, self._announce):
            _tell(line)
        self._run = event
        self._correct_forecast(under_way=True)
        if self._forecast and not self._announce and event.usage.calls:
            _tell(f"So far {usage_line(self._usage)}. {self._forecast}.")
        if err.is_terminal and not err.is_dumb_terminal:
            self._live = Live(console=err, get_renderable=self._view, transient=True)
            self._live.start()

    def _correct_forecast(self, *, under_way: bool) -> None:
        run, usage = self._run, self._usage
        self._forecast = ""
        if run and not run.settings.offline and self._used < self._budget:
            spent = Use(usage.calls, usage.input_tokens, usage.output_tokens, usage.cost)
            expected = corrected(
                run.task_info,
                run.settings,
                self._used,
                spent,
                usage.cached_tokens,
                under_way=under_way,
            )
            self._forecast = f"Expect in all {expected}"

    def _count(self, candidate: Candidate) -> bool:
        """Whether it is the best measured one so far."""
        self._used += candidate.evaluated
        self._fates[candidate.source] += 1
        if candidate.source != "measured" or candidate.loss is None:
            return False
        better = not self._best or best_measured([self._best, candidate]) is candidate
        self._trend.append(candidate.loss if better else self._trend[-1])
        self._best = candidate if better else self._best
        return better

    def _tell_best(self, best: Candidate) -> None:
        parts = best.algorithm.components
        # By idea, since a baseline gives one for all of its components.
        ideas = {part.idea: name for name, part in parts.items() if best.space in (None, name)}
        named = len(ideas) > 1 or best.space
        about = (
            best.name
            or best.change
            or "; ".join(f"{n}: {idea}" if named else idea for idea, n in ideas.items())
        )
        text = f"New best {best.id}, {number(best.fitness)}. {about}"
        _tell(one_line(text, 2 * err.width - 16), "green")

    def _node_ran(self, event: NodeRan) -> None:
        self._usage = event.usage
        if event.node in ("initialize", "upper", "lower"):
            level = "starting algorithms" if event.node == "initialize" else f"{event.node} level"
            self._doing = f"phase {event.phase}, {level}"
        elif self._doing == "starting" and event.phase:  # resumed inside a phase
            self._doing = f"phase {event.phase}"
        if event.node == "update_archive":
            if "used" in event.changes:  # twins within the phase give their evaluations back
                self._used = int(str(event.changes["used"][1]))
            best = f", best {number(self._best.fitness)}" if self._best else ""
            self._correct_forecast(under_way=False)
            if not self._live:
                say(f"{self._doing}: {self._used}/{self._budget} evaluations{best}", console=err)
                if self._forecast:
                    say(f"  So far {usage_line(self._usage)}. {self._forecast}.", console=err)
        if self._used >= self._budget and event.node in ("start", "update_archive"):
            self._doing = "audit, on fresh seeds"
            if not self._live:
                say("The budget is spent. Choosing the champion.", console=err)

    def _view(self) -> RenderableType:
        elapsed, done = time.monotonic() - self._began, self._used - self._used_at_start
        clock = duration(elapsed)
        if done and self._used < self._budget:
            clock += f", about {duration(elapsed / done * (self._budget - self._used))} left"
        budget = Table.grid(padding=(0, 1))
        bar = ProgressBar(self._budget, self._used, width=_TREND_WIDTH)
        budget.add_row(bar, Text(f"{self._used}/{self._budget} evaluations, {clock}"))
        busy, best = self._busy, self._best
        lines = [
            f"{self._doing}; in flight: {busy.calls} calls, {busy.measurements} candidate runs",
            f"{trend(self._trend)} best measured {number(best.fitness)} ({best.id})"
            if best
            else "",
            ", ".join(f"{n} {fate}" for fate, n in list(self._fates.items())),
            usage_line(self._usage) if self._usage.calls else "",
        ]
        rows = (Text(line, no_wrap=True, overflow="ellipsis") for line in lines if line)
        return Group(Text(), budget, *rows, *([Text(self._forecast)] if self._forecast else []))


def _tell(text: str, style: str | None = None) -> None:
    """A terminal would break a long line within a word."""
    err.print(plain(text), style=style, soft_wrap=not err.is_terminal)


def trend(losses: list[float]) -> str:
    """A line of blocks that rises as the best gets better."""
    worst, span = max(losses), max(losses) - min(losses)
    points = (losses[i * (len(losses) - 1) // (_TREND_WIDTH - 1)] for i in range(_TREND_WIDTH))
    return "".join(_BLOCKS[round((worst - loss) / span * 7) if span else 0] for loss in points)


def introduction(event: Opened, with_estimate: bool) -> list[str]:
    settings, task_info = event.settings, event.task_info
    models = dict.fromkeys(str(settings.for_step(step).model) for step in STEPS)
    designer = "the offline designer (rules, no model)" if settings.offline else ", ".join(models)
    confinement = f"confined by {event.confinement}" if event.confinement else "NOT confined"
    lines = [
        f"{settings.method} on {task_info.name}, with {designer}",
        f"Run: {event.folder}",
        f"Candidates are {confinement}.",
    ]
    if task_info.program and not task_info.program.protected:
        lines.append(UNPROTECTED)
    if with_estimate:
        guess = estimate(task_info, settings)
        seeds = f"{settings.repeats} seed{'s' * (settings.repeats > 1)}"
        audit = f", and an audit worth up to {guess.audit_evaluations} more"
        lines.append(
            f"Expect {guess.evaluations} evaluations of {seeds}, about"
            f" {guess.trials} short trials{audit if guess.audit_evaluations else ''}."
        )
        if settings.tokens and guess.calls:
            lines.append(f"The search ends sooner if it has used {settings.tokens:,} tokens.")
        if guess.extra_work:
            lines.append(guess.extra_work)
        if guess.calls:
            lines.append(f"Expect {Range(guess.low, guess.high)}.")
    return lines
