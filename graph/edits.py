"""Edits that people make to the graph's state, with `update_state` or in Studio.

Each node seals the state that it leaves. The next one stores what differs from the seal in the
record, so that a resume or a replay takes the same course.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import astuple, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from ..checkpoints.place import BETWEEN_PHASES, Place, tick
from ..core.errors import UsageError
from ..core.methods.method import FIRST_OPERATORS
from ..core.methods.operator import CROSSOVERS, MUTATION
from ..nodes.phases import evaluations_left
from ..nodes.recommend_clusters import spaces
from ..nodes.runtime.context import RunContext
from ..nodes.state import Plan, Seal, SearchState

State = Mapping[str, Any]
Update = dict[str, Any]
"""These two are of either graph, for the code that runs any node."""
_UNSEALED = ("node", "offspring", "seal", "edited_search")
_PARENTS = {MUTATION: 1} | dict.fromkeys(CROSSOVERS, 2)


class WrongState(UsageError):
    """The graph was given a state that the run cannot go on from."""


class Editable(TypedDict, total=False):
    archive: list[str]
    parents: list[str]
    cluster_counts: list[int]
    plans: list[Plan]
    niches: list[list[str]]
    must_measure: bool


def seal(state: State, place: Place) -> Seal:
    sums = {key: _checksum(value) for key, value in state.items() if key not in _UNSEALED}
    return {"place": list(astuple(place)), "checksums": sums}


def edited(state: State) -> Update:
    """The values that differ from the seal."""
    sums = state["seal"]["checksums"] if "seal" in state else {}
    return {k: v for k, v in state.items() if k in sums and _checksum(v) != sums[k]}


def origin(state: State) -> Place:
    """The node that ran last. The subgraphs count as one node of the main graph."""
    place = Place(*state["seal"]["place"])
    return Place(place.phase, "offspring") if state["offspring"] and "id" not in state else place


def stored_edit(after: Place, scale: int, run: RunContext) -> dict[str, Any]:
    """Its `values`, and the node that ran `next`."""
    return run.store.records.get(_place(after, scale)) or {"values": {}, "next": None}


def was_skipped(node: str, state: State, run: RunContext) -> bool:
    """Whether an edit stood in for this node, as with `update_state(..., as_node=node)`."""
    if "id" in state or "seal" not in state or origin(state).node in BETWEEN_PHASES:
        return False
    following = stored_edit(origin(state), state["scale"], run)["next"]
    return following is not None and tick(0, node) < tick(0, following)


def store_edit(state: State, node: str, run: RunContext) -> None:
    """`node` is the one that is about to run. A wrong edit is refused, and leaves no trace."""
    if not (values := edited(state)):
        return
    after, records = origin(state), run.store.records
    if values == stored_edit(after, state["scale"], run)["values"]:
        return
    if problem := _too_late(after, node, run) or _mistake(values, state, run):
        raise WrongState(f"The edit of {', '.join(values)} before {node} cannot be used. {problem}")
    with run.store.atomic():
        records.remove(place := _place(after, state["scale"]))
        records.put(place, "edit", {"values": values, "next": node})
        if after.candidate is None:
            run.store.set_stale_from(after.tick)


def _place(after: Place, scale: int) -> Place:
    node = "update_archive" if after.phase and after.node in BETWEEN_PHASES else after.node
    return replace(after, node=node, detail="/".join(filter(None, [after.detail, f"edit/{scale}"])))


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value, sort_keys=True, default=repr).encode())


def _too_late(after: Place, node: str, run: RunContext) -> str | None:
    records = run.store.records
    if after.candidate:
        stored = (Place(after.phase, name, after.candidate) for name in (node, "outcome"))
        passed = any(records.get(place) is not None for place in stored)
    else:
        passed = records.last_tick() > after.tick
    if passed:
        return "The run's record goes on from here. Fork the run at this point, and edit the fork."
    preparing = not after.candidate and after.node not in (*BETWEEN_PHASES, "offspring")
    if preparing and not after.tick < tick(after.phase, node) <= tick(after.phase, "offspring"):
        return "It can stand in for nodes up to the offspring, but not go back or past them."
    return None


def _mistake(values: Any, state: Any, run: RunContext) -> str | None:
    if others := [key for key in values if key not in Editable.__annotations__]:
        editable = ", ".join(Editable.__annotations__)
        return f"{others[0]} follows from the record. These can be edited: {editable}."
    try:
        TypeAdapter(Editable).validate_python(values, strict=True)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        return f"{'.'.join(map(str, error['loc']))}: {error['msg']}."
    if empty := [key for key, value in values.items() if value == []]:
        return f"{empty[0]} cannot be empty."
    known = {c.id for c in run.before(state["phase"] + 1) if c.loss is not None}
    lists = [values.get("archive", []), values.get("parents", []), *values.get("niches", [])]
    plans = [state] if "id" in state else values.get("plans", [])
    for names in [*lists, *(plan["parents"] for plan in plans)]:
        if strangers := [name for name in names if name not in known]:
            return f"{strangers[0]} is not a candidate with a fitness."
    if any(len(set(names)) < len(names) for names in lists):
        return "A candidate is named twice."
    if "cluster_counts" in values and len(values["cluster_counts"]) != len(spaces(state, run)):
        return f"cluster_counts needs {len(spaces(state, run))} numbers."
    if "plans" in values and (problem := _misnumbered(plans, state)):
        return problem
    return next(filter(None, (_misplanned(plan, run) for plan in plans)), None)


def _misnumbered(plans: list[Plan], state: SearchState) -> str | None:
    first, left = state["made"] + 1, evaluations_left(state)
    if len({plan["id"] for plan in plans} & {f"A{first + n}" for n in range(left)}) < len(plans):
        return f"Each plan needs an id of its own, from A{first} to A{first + left - 1}."
    return None


def _misplanned(plan: Plan, run: RunContext) -> str | None:
    operators = [*FIRST_OPERATORS, *run.settings(0).method_info.operators]
    operator, count = plan["operator"], len(plan["parents"])
    if operator not in operators:
        return f"The operator of {plan['id']} must be one of {', '.join(operators)}."
    if count != _PARENTS.get(operator, 0 if operator in FIRST_OPERATORS else count or 1):
        return f"{plan['id']} has the wrong number of parents for {operator}."
    if plan["space"] not in (None, *run.task_info.names):
        return f"The space of {plan['id']} must be a component's name."
    return None
