"""PartEvo's own steps. Each of its operators is one phase, so a generation is four."""

from collections.abc import Sequence

from ...checkpoints.place import Place
from ...core import archive
from ...core.algorithm import Candidate
from ...core.code.similarity import structure_matrix
from ...core.methods import partevo
from ...core.questions import Critique, Summarise
from ...core.seeds import draws
from ..offspring import place_of
from ..runtime.context import RunContext
from ..state import NicheState, OffspringState, OffspringUpdate, SearchState
from ..update_archive import end_phase
from .plans import planned
from .rewrite import rewritten


def operator_of(state: NicheState) -> str:
    return partevo.OPERATORS[(state["turn"] - 1) % len(partevo.OPERATORS)]


async def partition(state: NicheState, run: RunContext) -> NicheState:
    """Cluster the first population. Only algorithms that a fork adds make it happen again."""
    phase, placed = state["phase"], [name for niche in state["niches"] for name in niche]
    members = archive.ranked(run.candidates([*placed, *state["unplaced"]]))
    seed = draws(run.settings(phase).seed, phase, 0, "partition").getrandbits(31)

    def labelled() -> dict[str, int]:
        matrix = structure_matrix(
            [member.algorithm.text() for member in members], run.task_info.language()
        )
        return dict(zip([m.id for m in members], partevo.niche_labels(matrix, seed), strict=True))

    labels = await run.compute(Place(phase, "partition"), "clusters", labelled)
    niches: dict[int, list[str]] = {}
    for name, label in labels.items():
        niches.setdefault(label, []).append(name)
    return {"niches": list(niches.values()), "unplaced": []}


async def summarise(state: NicheState, run: RunContext) -> NicheState:
    """The text stays in the record, where `_summary` finds it."""
    place = Place(state["phase"], "summarise")
    entries = partevo.evenly_spaced(run.candidates(state["archive"]))
    await run.ask(
        place, Summarise(run.prompt_context(place, state), entries, _summary(place.phase, run))
    )
    return {}


async def draw_parents(state: NicheState, run: RunContext) -> SearchState:
    operator, (best,) = operator_of(state), run.candidates(state["archive"][:1])
    rng = draws(run.settings(state["phase"]).seed, state["phase"], 0, "parents")
    matings = partevo.matings(operator, _niches(state, run), best, rng)
    return planned(state, run, [(operator, [c.id for c in parents]) for parents in matings])


async def critique(state: OffspringState, run: RunContext) -> OffspringUpdate:
    await _critique(state, run)
    return {}


async def rewrite(state: OffspringState, run: RunContext) -> OffspringUpdate:
    if state["operator"] == "re":
        return await rewritten(state, run, await _critique(state, run))
    if state["operator"] == "se":
        return await rewritten(state, run, _summary(state["phase"], run))
    return await rewritten(state, run)


async def update_archive(state: NicheState, run: RunContext) -> SearchState:
    phase, niches, unplaced = state["phase"], state.get("niches", []), state.get("unplaced", [])

    def survive(offspring: Sequence[Candidate]) -> NicheState:
        members = archive.updated(run.candidates(state["archive"]), offspring, partevo.ARCHIVE_SIZE)
        update: NicheState = {"archive": [member.id for member in members]}
        if state["level"] == "initial":
            newcomers = [child.id for child in archive.ranked(offspring)]
            return update | {"niches": niches, "unplaced": unplaced + newcomers}
        rng = draws(run.settings(phase).seed, phase, 0, "survival")
        renewed = (partevo.renewed(niche, offspring, rng) for niche in _niches(state, run))
        return update | {"niches": [[member.id for member in niche] for niche in renewed]}

    return end_phase(state, run, survive)


def _niches(state: NicheState, run: RunContext) -> Sequence[partevo.Niche]:
    """Without the members that failed when the run was measured again."""
    working = (archive.ranked(run.candidates(niche)) for niche in state["niches"])
    size = run.settings(state["phase"]).population
    return list(filter(None, working)) or [run.candidates(state["archive"][:size])]


async def _critique(state: OffspringState, run: RunContext) -> str:
    """Asked once, and from then on read from the record."""
    place = place_of(state, "critique")
    parent, best = run.candidates([state["parents"][0], state["archive"][0]])
    return await run.ask(place, Critique(run.prompt_context(place, state), parent, best))


def _summary(phase: int, run: RunContext) -> str:
    """The latest from before a phase."""
    stored = (run.record.get(Place(p, "summarise")) for p in reversed(range(phase)))
    return next((record["answer"] for record in stored if record), "")
