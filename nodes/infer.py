"""The designer infers each component's strength and drawback within the new algorithm."""

from ..core.archive import best_measured
from ..core.questions import Infer
from .offspring import as_candidate, deliver, place_of
from .runtime.context import RunContext
from .state import OffspringState, OffspringUpdate


async def infer(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place = place_of(state, "infer")
    relatives = dict.fromkeys(name for name in [*state["parents"], state["host"]] if name)
    question = Infer(
        run.prompt_context(place, state),
        as_candidate(state, run),
        run.candidates(relatives),
        best_measured(run.candidates(state["archive"])),
    )
    return deliver(state, run, {}, await run.ask(place, question))
