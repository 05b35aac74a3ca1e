"""The STABLE graph. Its four ablations are settings of this one graph."""

from langgraph.graph import END

from ..core.operator import CROSSOVERS, MUTATION
from ..nodes.audit import audit
from ..nodes.cluster import cluster
from ..nodes.evaluate import evaluate
from ..nodes.infer import infer
from ..nodes.initialize import initialize
from ..nodes.phases import lower, start, upper
from ..nodes.recommend_algorithm import recommend_algorithm
from ..nodes.recommend_clusters import recommend_clusters
from ..nodes.select import select
from ..nodes.trial import repair, trial
from ..nodes.update_archive import update_archive
from ..nodes.variation import crossover, mutate, write
from .wiring import Builder, Wiring, fan_out, onward

_SEARCH_STEPS = (
    start, initialize, upper, lower, select, recommend_clusters, cluster, update_archive, audit,
)  # fmt: skip
_OFFSPRING_STEPS = (write, crossover, mutate, recommend_algorithm, trial, repair, evaluate, infer)


def _connect(main: Builder, offspring: Builder) -> None:
    main.add_edge("upper", "select")
    main.add_edge("lower", "select")
    main.add_edge("select", "recommend_clusters")
    main.add_edge("recommend_clusters", "cluster")
    fan_out(main, "cluster")

    onward(offspring, "crossover", "trial", space="recommend_algorithm")
    onward(offspring, "mutate", "trial", space="recommend_algorithm")
    offspring.add_edge("recommend_algorithm", "trial")
    onward(offspring, "evaluate", "infer", error="repair")
    offspring.add_edge("infer", END)


STABLE = Wiring(
    "stable",
    search_steps=_SEARCH_STEPS,
    offspring_steps=_OFFSPRING_STEPS,
    first_node={MUTATION: "mutate"} | dict.fromkeys(CROSSOVERS, "crossover"),
    connect=_connect,
)
