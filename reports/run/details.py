"""What opens on a click: a candidate in full, or the model calls of a phase."""

from collections import defaultdict
from typing import Any

from ...checkpoints.calls import Call
from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore
from ...core.algorithm import Candidate
from ..html.gains import interval
from ..html.pack import Pack
from ..html.text import number
from .answer import answer
from .changes import Change
from .instances import instance_table
from .words import level_name, operator_name, outcome, race_outcome, role, title


def pack_details(
    store: RunStore, run: RunView, changes: dict[str, Change], pack: Pack
) -> dict[str, int]:
    """Give each page's number in the pack, by its id: `A17` or `phase3`."""
    children, index = defaultdict(list), {}
    for candidate in run.candidates.values():
        for relative in run.relatives(candidate):
            children[relative.id].append(candidate.id)
    for name, candidate in run.candidates.items():
        page = _candidate(run, candidate, changes.get(name), pack) | {"children": children[name]}
        index[name] = pack.value(
            page | {"calls": [_call(c, pack) for c in store.calls.under(name)]}
        )
    for phase, owners in _other_callers(store, run).items():
        calls = [_call(call, pack) for owner in owners for call in store.calls.under(owner)]
        index[f"phase{phase}"] = pack.value({"title": f"Phase {phase}", "calls": calls})
    return index


def _other_callers(store: RunStore, run: RunView) -> dict[int, dict[str, None]]:
    """By phase: the phase itself, and its offspring while it is under way."""
    found: dict[int, dict[str, None]] = defaultdict(dict)
    for charge in store.calls.charges():
        if charge.owner not in run.candidates:
            found[charge.phase][charge.owner] = None
    return found


def _candidate(run: RunView, c: Candidate, change: Change | None, pack: Pack) -> dict[str, Any]:
    parts = [
        {
            "name": name,
            "idea": part.idea,
            "code": pack.text(part.code),
            "against": [c.host] if c.host and c.space != name else list(dict.fromkeys(c.parents)),
            **(c.insights[name].model_dump() if name in c.insights else {}),
        }
        for name, part in c.algorithm.components.items()
    ]
    return {
        "title": title(c),
        "role": role(run, c),
        "source": c.source,
        "fitness": outcome(c),
        "made": f"Phase {c.phase}, {level_name(run, c.level).lower()}: {operator_name(c.operator)}",
        "facts": _facts(run, c, change),
        "instances": instance_table(run.task_info, c.result),
        "constants": change.constants if change else [],
        "parts": parts,
        **c.model_dump(include={"parents", "host", "space", "same_as", "repairs", "error"}),
    }


def _facts(run: RunView, c: Candidate, change: Change | None) -> list[tuple[str, str]]:
    """Those that are plain text."""
    facts = []
    for split in answer(run).splits if role(run, c) else ():
        if result := split.champion if c is run.leader else split.baseline:
            name = "Audited" if split.name == "training" else "Held out"
            facts.append((name, split.result(result)))
    if change and change.gain:
        race = f"; it {race_outcome(c.race)}" if c.race else ""
        facts.append(("Gain", f"{interval(change.gain, signed=True)} over {change.base.id}{race}"))
    if c.source == "measured" and c.result.cpu_seconds:
        parts = c.result.component_seconds.items()
        shares = "".join(f", {number(seconds, 2)} s in {name}" for name, seconds in parts)
        facts.append(("CPU time", f"{number(c.result.cpu_seconds, 2)} s for a pass{shares}"))
    hints = [hint for phase, hint in run.hints.items() if phase <= c.phase and c.parents]
    return [*facts, ("Change", c.change), ("Hint", "".join(filter(None, hints[-1:])))]


def _call(call: Call, pack: Pack) -> dict[str, Any]:
    return call.model_dump() | {"prompt": pack.text(call.prompt), "reply": pack.text(call.reply)}
