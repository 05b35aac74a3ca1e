"""The graphs of EoH, PartEvo and plain sampling."""

from langgraph.graph import END

from ..core.archive import ranked
from ..core.baselines.eoh import OPERATORS as EOH_OPERATORS
from ..core.baselines.eoh import survivors
from ..core.baselines.partevo import ARCHIVE_SIZE
from ..core.baselines.partevo import OPERATORS as PARTEVO_OPERATORS
from ..nodes.audit import audit
from ..nodes.baselines import eoh, partevo, sample
from ..nodes.baselines.rewrite import rewrite
from ..nodes.evaluate import evaluate
from ..nodes.initialize import initialize
from ..nodes.phases import start, upper
from ..nodes.state import NicheState
from ..nodes.trial import repair, trial
from ..nodes.update_archive import update_archive
from ..nodes.variation import write
from .wiring import Builder, Wiring, fan_out, onward

_SEARCH = (start, initialize, upper, audit)
_OFFSPRING = (write, trial, repair, evaluate)


def _connect_rewrites(main: Builder, offspring: Builder) -> None:
    fan_out(main, "draw_parents")
    onward(offspring, "rewrite", "trial")
    onward(offspring, "evaluate", END, error="repair")


def _connect_plainly(main: Builder, offspring: Builder) -> None:
    main.add_edge("upper", "draw_parents")
    _connect_rewrites(main, offspring)


def _connect_partevo(main: Builder, offspring: Builder) -> None:
    main.add_conditional_edges("upper", _prepare, ["partition", "summarise", "draw_parents"])
    main.add_conditional_edges("partition", _prepare, ["summarise", "draw_parents"])
    main.add_edge("summarise", "draw_parents")
    offspring.add_edge("critique", "rewrite")
    _connect_rewrites(main, offspring)


def _prepare(state: NicheState) -> str:
    if state["unplaced"]:
        return "partition"
    return "summarise" if partevo.operator_of(state) == PARTEVO_OPERATORS[0] else "draw_parents"


EOH = Wiring(
    "eoh",
    search_steps=(*_SEARCH, eoh.draw_parents, eoh.update_archive),
    offspring_steps=(*_OFFSPRING, rewrite),
    first_node=dict.fromkeys(EOH_OPERATORS, "rewrite"),
    connect=_connect_plainly,
    archive_of=survivors,
)
PARTEVO = Wiring(
    "partevo",
    search_steps=(
        *_SEARCH,
        partevo.partition,
        partevo.summarise,
        partevo.draw_parents,
        partevo.update_archive,
    ),
    offspring_steps=(*_OFFSPRING, partevo.critique, partevo.rewrite),
    first_node=dict.fromkeys(PARTEVO_OPERATORS, "rewrite") | {"re": "critique"},
    connect=_connect_partevo,
    state=NicheState,
    archive_of=lambda candidates, _: ranked(candidates)[:ARCHIVE_SIZE],
)
SAMPLE = Wiring(
    "sample",
    search_steps=(*_SEARCH, sample.draw_parents, update_archive),
    offspring_steps=(*_OFFSPRING, rewrite),
    first_node={"sample": "rewrite"},
    connect=_connect_plainly,
)
