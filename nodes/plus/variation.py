"""Where the code of stable-plus comes from: one call, or the winners of the last phase."""

from ...core.methods.ledger import ledger
from ...core.methods.plus import recombined
from ...core.questions import Improve
from ..offspring import place_of
from ..runtime.context import RunContext
from ..state import OffspringState, OffspringUpdate
from ..variation import draft


async def improve(state: OffspringState, run: RunContext) -> OffspringUpdate:
    place, (incumbent, *others) = place_of(state, "improve"), run.candidates(state["parents"])
    question = Improve(
        run.prompt_context(place, state),
        (state["space"],) if state["space"] else run.task_info.names,
        operator=state["operator"],
        incumbent=incumbent,
        partner=next(iter(others), None),
        ledger=ledger(run.before(state["phase"]), run.task_info.maximize),
        tunes=run.settings(place.phase).tuning > 0,
        number=int(state["id"][1:]),
    )
    update = await draft(state, run, place, question, incumbent.algorithm)
    return update | {"host": incumbent.id} if state["space"] and "draft" in update else update


async def recombine(state: OffspringState, run: RunContext) -> OffspringUpdate:
    host, *donors = run.candidates(state["parents"])
    algorithm = recombined(host, donors, run.before(state["phase"]))
    return {
        "draft": run.record.keep(algorithm, place_of(state, "recombine")),
        "change": f"The changes of {' and '.join(donor.id for donor in donors)}, put in {host.id}.",
    }
