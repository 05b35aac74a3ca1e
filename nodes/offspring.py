"""What the nodes of an offspring's subgraph share: its plan, its draft, and its delivery."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..checkpoints.place import Place
from ..checkpoints.records import pack
from ..core.algorithm import Algorithm, Candidate, Evaluation, Insight
from ..core.evaluator import STARTER_TIME_LIMIT
from .events import Delivered
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate, Plan, SearchState


def new_plan(
    state: SearchState,
    slot: int,
    operator: str,
    *,
    parents: Sequence[str] = (),
    space: str | None = None,
    name: str | None = None,
    draft: Mapping[str, str] | None = None,
) -> Plan:
    return {
        "id": f"A{state['made'] + slot + 1}",
        "slot": slot,
        "operator": operator,
        "name": name,
        "parents": list(parents),
        "space": space,
        "draft": dict(draft or {}),
    }


NEW_OFFSPRING: OffspringUpdate = {
    "written": [],
    "host": None,
    "repairs": 0,
    "must_measure": False,
    "source": None,
    "evaluated": False,
    "result": {},
    "same_as": None,
    "change": "",
    "stated": {},
    "race": None,
    "tuning_passes": 0,
    "offspring": [],
}


def initial_state(plan: Plan, state: Mapping[str, Any]) -> dict[str, Any]:
    """The state that an offspring's subgraph begins with."""
    shared = ("phase", "level", "archive", "used", "default_time_limit", "scale")
    return {**NEW_OFFSPRING, **plan, **{key: state[key] for key in shared if key in state}}


def place_of(state: OffspringState, node: str, detail: object = "") -> Place:
    return Place(state["phase"], node, state["id"], str(detail))


def draft_of(state: OffspringState, run: RunContext) -> Algorithm:
    return run.record.algorithm(state["draft"])


def limit_of(state: OffspringState, run: RunContext) -> float:
    """Its CPU seconds for one pass over the training instances."""
    if state["operator"] != "start":
        return run.design_time_limit(state)
    # The first starting algorithms set the default limit, so they cannot be held to it.
    default = state["default_time_limit"] or STARTER_TIME_LIMIT
    return run.time_limit({**state, "default_time_limit": default})


def result_of(state: Mapping[str, Any]) -> Evaluation:
    return Evaluation.model_validate(state["result"])


def as_result(result: Evaluation) -> OffspringUpdate:
    return {"result": result.model_dump(mode="json", exclude_defaults=True)}


def as_candidate(
    state: Mapping[str, Any], run: RunContext, insights: Mapping[str, Insight] | None = None
) -> Candidate:
    algorithm, fitness = run.record.algorithm(state["draft"]), result_of(state).fitness
    return Candidate(
        **{name: state[name] for name in Candidate.model_fields if name in state},
        algorithm=algorithm,
        code_hash=algorithm.code_hash,
        loss=None if fitness is None else run.task_info.loss(fitness),
        insights=dict(insights or state["stated"]),
    )


def deliver(
    state: OffspringState,
    run: RunContext,
    update: OffspringUpdate,
    insights: Mapping[str, Insight] | None = None,
) -> OffspringUpdate:
    """End the subgraph: store the offspring as `update` leaves it, for the archive's update."""
    candidate = as_candidate({**state, **update}, run, insights)
    run.record.settle(place_of(state, "outcome"), "outcome", pack(candidate))
    if run.listener:
        run.listener(Delivered(candidate))
    return update | {"offspring": [state["id"]]}


def fail(state: OffspringState, run: RunContext, result: Evaluation) -> OffspringUpdate:
    return deliver(state, run, as_result(result) | {"source": "failed"})
