"""Results as text."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from .text import command, number, one_line, out, plain, say, usage_line

if TYPE_CHECKING:
    from ..api.search.outcomes import Stepped
    from ..api.search.summary import Detail, Finisher, Row, Summary
    from ..checkpoints.calls import Call
    from ..core.algorithm import Candidate, Diagnostics, Race
    from ..nodes.events import NodeRan

NO_MODEL = """This run used no model: the offline designer only recombines components and
perturbs their constants. To have a model write them, name one, such as
  --model deepseek:deepseek-flash   with DEEPSEEK_API_KEY set
  --model ollama:NAME               for a local model
  --model relay:DIR                 to answer through files, with no key"""


def as_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(headings), *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for index, row in enumerate(cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        say(line.rstrip(), None if index else "dim")


def result(summary: "Summary", wants_json: bool, resume: str) -> None:
    """How a `run` or a `resume` ended."""
    if wants_json:
        return as_json(summary)
    say()
    _outcome(summary)
    if summary.status != "finished":
        say(f"Go on with `{resume}`, or by one node with `step` in place of `resume`.")
    elif summary.settings.offline and not summary.model.calls:
        say(f"\n{NO_MODEL}")


def overview(summary: "Summary") -> None:
    if point := getattr(summary, "checkpoint", None):
        say(f"Checkpoint {point.number} of {summary.folder}, after {point.node}", "bold")
        for key, value in getattr(summary, "state", {}).items():
            say(f"  {key}: {json.dumps(value)}")
    else:
        _outcome(summary)
    if summary.model.by_step and not point:
        say()
        table(["step", "use"], ([k, usage_line(v)] for k, v in summary.model.by_step.items()))
    rows = {row.id: row for row in summary.candidates}
    say(f"\nArchive, best first ({'higher' if summary.maximize else 'lower'} is better)", "bold")
    members = (rows[name] for name in summary.archive)
    table(
        ["id", "fitness", "source", "level", "origin"],
        ([m.id, number(m.fitness), m.source, m.level, origin(m)] for m in members),
    )
    if raced := [row for row in summary.candidates if row.race]:
        say("\nRaces, oldest first. The latest winner leads the archive.", "bold")
        table(
            ["id", "race", "change"],
            ([r.id, race(r.race), one_line(r.change or origin(r), 100)] for r in raced if r.race),
        )


def race(result: "Race") -> str:
    error = f" (standard error {result.standard_error:.2g})" if result.standard_error else ""
    seeds = f"{result.seeds} fresh seeds" if result.seeds else "the shared seeds"
    verb = "beat" if result.won else "did not beat"
    return f"{verb} {result.rival}: gain {result.gain:+.3g}{error} on {seeds}"


def origin(c: "Row | Candidate") -> str:
    from ..core.methods.operator import CROSSOVERS

    if not c.parents:
        return c.name or "made for the first population"
    how = "crossover" if c.operator in CROSSOVERS else c.operator
    made = f"{how} of {' and '.join(c.parents)}"
    return f"{c.space}: {made}, put in {c.host or 'none'}" if c.space else made


def detail(found: "Detail") -> None:
    from rich.syntax import Syntax

    c = found.candidate
    say(f"{c.id}: {origin(c)} (phase {c.phase}, {c.level} level)", "bold")
    fate = {"inherited": f"inherited from {c.same_as}", "duplicate": f"a duplicate of {c.same_as}"}
    say(f"Fitness {number(c.fitness)}, {fate.get(c.source, c.source)}; {c.repairs} repairs")
    if c.change:
        say(f"Change: {c.change}")
    if c.race:
        say(f"It {race(c.race)}.")
    if c.error:
        say(c.error, "red")
    if c.result.by_instance:
        cpu_time(c.result.cpu_seconds, c.result.component_seconds)
        instances(found.instances, c.result.by_instance, c.result.diagnostics)
    for name, part in c.algorithm.components.items():
        _heading(name)
        say(f"Idea: {part.idea}")
        if insight := c.insights.get(name):
            say(f"Strength: {insight.strength}\nDrawback: {insight.drawback}")
        code = Syntax("", part.language, theme="ansi_dark").highlight(plain(part.code))
        out.print(code)
    _calls(found.calls)


def cpu_time(seconds: float, by_component: Mapping[str, float]) -> None:
    parts = ", ".join(f"{name} {_seconds(own)}" for name, own in by_component.items())
    say(f"CPU time of one pass: {_seconds(seconds)}{f' ({parts})' if parts else ''}")


def instances(
    names: Iterable[str], scores: Iterable[float], diagnostics: Iterable["Diagnostics"]
) -> None:
    from ..core.algorithm import Diagnostics
    from ..prompts.evidence import listed

    known = chain(diagnostics, repeat(Diagnostics()))
    for name, score, about in zip(names, scores, known, strict=False):
        say(f"Instance {name}{f' ({about.size})' if about.size else ''}: {number(score)}")
        printed = about.printed and f"Printed: {about.printed}"
        for text in filter(None, [listed(about.metrics, 10_000), about.feedback, printed]):
            say(textwrap.indent(text, "  "))


def _seconds(value: float) -> str:
    return f"{value:.2f} s" if value < 100 else f"{value:,.0f} s"


def stepped(step: "Stepped", slot: int | None, wants_json: bool) -> None:
    shown = [event for event in step.ran if slot is None or event.slot in (None, slot)]
    if wants_json:
        return as_json(replace(step, ran=shown))
    for event in shown:
        node(event)
    if len(shown) < len(step.ran):
        others = sorted({event.slot for event in step.ran} - {None, slot}, key=lambda s: s or 0)
        say(f"Also advanced: slots {', '.join(map(str, others))}.", "dim")
    say()
    if step.next:
        say(f"Next: {', '.join(step.next)}", "bold")
    else:
        _outcome(step.summary)


def node(event: "NodeRan") -> None:
    whose = f"{event.candidate}, slot {event.slot}" if event.candidate else "main graph"
    _heading(f"{event.node} ({whose}, phase {event.phase})")
    _calls(event.calls)
    for key, (before, after) in event.changes.items():
        say(f"  {key}: {_value(before)} -> {_value(after)}")
    if not event.changes:
        say("  The state is unchanged.")


def _value(value: Any) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict):  # plans, one to a line
        items = ({k: v for k, v in item.items() if v or v == 0} for item in value)
        return "".join(f"\n    {json.dumps(item)}" for item in items)
    return json.dumps(value)


def _heading(text: str) -> None:
    say(f"\n== {text} ==", "bold")


def _calls(calls: Iterable["Call"]) -> None:
    for call in calls:
        say(f"\n-- Prompt: {call.place}, try {call.attempt} --", "cyan")
        say(call.prompt, "dim")
        say(f"\n-- Reply from {call.model}{', cut off' if call.cut_off else ''} --", "cyan")
        say(call.reply)


def _outcome(summary: "Summary") -> None:
    spent, account = summary.evaluations, summary.model
    say(f"{summary.folder}: {summary.settings.method} on {summary.task}, {summary.status}", "bold")
    if summary.reason:
        say(summary.reason, "yellow")
    fates = Counter(row.source for row in summary.candidates)
    more = {"race": spent.race_runs, "tuning": spent.tuning_runs}
    budget = summary.settings.tokens
    used = account.input_tokens + account.output_tokens
    tokens = f" and {used:,} of {budget:,} tokens" if budget else ""
    say(
        f"{spent.used} of {spent.budget} evaluations{tokens};"
        f" outside the budget, {spent.trials} trial runs"
        + "".join(f", {count} {kind} runs" for kind, count in more.items() if count)
        + f" and {spent.audit_runs} audit runs"
    )
    if fates:
        say(f"{fates.total()} candidates: {', '.join(f'{n} {fate}' for fate, n in fates.items())}")
    for sentence in summary.remeasured:
        say(sentence)
    for phase, hint in summary.hints.items():
        say(f"Hint from phase {phase}: {hint or 'none'}")
    for row in summary.candidates:
        if row.name and row.source == "failed":
            look = command("show", summary.folder, row.id)
            say(f"The algorithm {row.name} failed ({row.cause}). See `{look}`.", "yellow")
    if account.calls:
        say(f"{', '.join(account.models)}: {usage_line(account)}")
    if account.fallbacks:
        say(f"Rules gave {account.fallbacks} answers, because the model's were unusable.", "yellow")
    if summary.champion:
        _champion(summary, summary.champion)
    elif best := next((row for row in summary.candidates if row.id == summary.best), None):
        say(f"Best measured so far: {best.id}, {number(best.fitness)} (unaudited)")


def _champion(summary: "Summary", champion: "Finisher") -> None:
    def row(title: str, who: "Finisher") -> list[str]:
        search = number(who.fitness) + (" (inherited)" if who.source == "inherited" else "")
        label = f"{title} {who.id}" + (f" ({who.name})" if who.name else "")
        return [label, number(who.audit_fitness), number(who.holdout_fitness), search]

    better = "higher" if summary.maximize else "lower"
    finishers = [("Champion", champion), ("Best start", summary.baseline)]
    say()
    table(
        [f"fitness ({better} is better)", "audited", "held-out", "in search"],
        (row(title, who) for title, who in finishers if who),
    )
    if cpu := summary.cpu_seconds:
        start = "" if cpu.baseline is None else f", {_seconds(cpu.baseline)} for the best start"
        say(f"CPU time of one pass: {_seconds(cpu.champion)} for the champion{start}")
    if champion.audit_fitness is None:
        off = summary.settings.audit == "off"
        why = "the audit was off" if off else "every finalist failed on fresh seeds"
        say(f"Unaudited: {why}. This is the best measured algorithm.", "yellow")
    elif summary.baseline and summary.baseline.id == champion.id:
        say("No new design beat the best starting algorithm on fresh seeds.")
        if summary.contest:
            say(summary.contest.text)
    elif summary.baseline and (start := summary.baseline.audit_fitness) is not None:
        gain = (champion.audit_fitness - start) * (1 if summary.maximize else -1)
        if gain <= 0:
            say("In the audit the champion did no better than the best starting algorithm.")
    for _, who in finishers:
        if who and who.error:
            say(f"{who.id} failed in the audit: {who.error.strip().splitlines()[-1]}", "yellow")
    say()
    if summary.code:
        say(f"Code:    {summary.code}")
    if summary.is_program and champion.name != "start":
        say(f"Patch:   {command('export', summary.folder, '--out', 'best.patch')}")
    page = summary.folder / "report.html"
    say(f"Report:  {page if page.exists() else command('report', summary.folder)}")
    say(f"Details: {command('show', summary.folder, champion.id)}")
