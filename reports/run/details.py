"""What opens on a click: a candidate in full, or the model calls of a phase."""

from collections import defaultdict
from typing import Any

from ...checkpoints.calls import Call
from ...checkpoints.run_view import RunView
from ...checkpoints.store import RunStore
from ...core.algorithm import Candidate
from ..html.pack import Pack
from .words import leader_title, level_name, operator_name, outcome, title


def pack_details(store: RunStore, run: RunView, pack: Pack) -> dict[str, int]:
    """Give each page's number in the pack, by its id: `A17` or `phase3`."""
    children, index = defaultdict(list), {}
    for candidate in run.candidates.values():
        for relative in run.relatives(candidate):
            children[relative.id].append(candidate.id)
    for name, candidate in run.candidates.items():
        page = _candidate(run, candidate, pack) | {"children": children[name]}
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


def _candidate(run: RunView, c: Candidate, pack: Pack) -> dict[str, Any]:
    parts = [
        {
            "name": name,
            "idea": part.idea,
            "code": pack.code(part.code),
            "against": [c.host] if c.host and c.space != name else list(dict.fromkeys(c.parents)),
            **(c.insights[name].model_dump() if name in c.insights else {}),
        }
        for name, part in c.algorithm.components.items()
    ]
    return {
        "title": title(c),
        "role": leader_title(run) if c is run.leader else "Best start" if c is run.starter else "",
        "source": c.source,
        "fitness": outcome(c),
        "made": f"Phase {c.phase}, {level_name(run, c.level).lower()}: {operator_name(c.operator)}",
        "scores": list(zip(run.task_info.train, c.result.by_instance, strict=False)),
        "parts": parts,
        **c.model_dump(include={"parents", "host", "space", "same_as", "repairs", "error"}),
    }


def _call(call: Call, pack: Pack) -> dict[str, Any]:
    return call.model_dump() | {"prompt": pack.text(call.prompt), "reply": pack.text(call.reply)}
