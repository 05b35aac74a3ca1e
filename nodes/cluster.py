"""K-means on the parents' CodeBLEU matrix, and from the clusters, each offspring's operator."""

from ..checkpoints.place import Place
from ..core import clustering
from ..core.archive import ranked
from ..core.code.similarity import similarity_matrix
from ..core.methods.operator import choose_partner, deal_slots
from ..core.seeds import draws
from .offspring import new_plan
from .phases import evaluations_left
from .recommend_clusters import code_hash, spaces
from .runtime.context import RunContext
from .state import SearchState


async def cluster(state: SearchState, run: RunContext) -> SearchState:
    phase, parents = state["phase"], run.candidates(state["parents"])
    places = {parent.id: rank for rank, parent in enumerate(ranked(parents))}
    ranks = [places.get(parent.id, len(places)) for parent in parents]
    clusters = {
        space: await _clusters(state, run, space, k)
        for space, k in zip(spaces(state, run), state["cluster_counts"], strict=True)
    }
    plans = []
    slots = deal_slots(len(parents), list(clusters), evaluations_left(state))
    for slot, (parent, space) in enumerate(slots):
        codes = [code_hash(other, space) for other in parents]
        rng = draws(run.settings(phase).seed, phase, slot, "operator")
        branch, partner = choose_partner(parent, clusters[space], codes, ranks, rng)
        ids = [parents[index].id for index in (parent, partner) if index is not None]
        plans.append(new_plan(state, slot, branch, parents=ids, space=space))
    return {"plans": run.record.settle(Place(phase, "cluster"), "plans", plans)}


async def _clusters(state: SearchState, run: RunContext, space: str | None, k: int) -> list[int]:
    phase, parents = state["phase"], run.candidates(state["parents"])
    seed = draws(run.settings(phase).seed, phase, 0, f"cluster/{space}").getrandbits(31)
    place = Place(phase, "cluster", detail=f"labels/{space}" if space else "labels")

    def labelled() -> dict[str, int]:
        matrix = similarity_matrix(
            [parent.algorithm.text(space) for parent in parents], run.task_info.language(space)
        )
        return dict(zip(state["parents"], clustering.cluster(matrix, k, seed), strict=True))

    return list((await run.compute(place, "clusters", labelled)).values())
