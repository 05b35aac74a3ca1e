"""The offline designer's offspring: components recombined, and their numbers tuned."""

from collections.abc import Mapping, Sequence
from random import Random

from ...core.algorithm import Algorithm, Component
from ...core.code.constants import Constant, blended, constants, perturbed, rewrite
from ...core.questions import Crossover, Draft, Improve, Mutate, Write

MARK = "Offline rule:"
"""Begins the last sentence of an idea, which each generation replaces."""

NAMED_WEIGHT = 6
"""How much likelier a number is to be changed if its author gave it a name."""

MOST_CHANGES = 3
"""In one mutation."""


def mutate(question: Mutate, rng: Random) -> Draft:
    return Draft(components=_perturb(_wanted(question.parent.algorithm, question.wanted), rng))


def write(question: Write, rng: Random) -> Draft:
    starters = list(question.context.task_info.starters.values())
    if not starters:
        return Draft(problem="The offline designer needs a starting algorithm to work from.")
    mixed = {name: rng.choice(starters).components[name] for name in question.wanted}
    return Draft(components=_perturb(mixed, rng))


def crossover(question: Crossover, rng: Random) -> Draft:
    ours = _wanted(question.parent.algorithm, question.wanted)
    theirs = _wanted(question.partner.algorithm, question.wanted)
    differing = [name for name in ours if ours[name].code_hash != theirs[name].code_hash]
    if len(differing) > 1:
        taken = rng.sample(differing, rng.randrange(1, len(differing)))
        note = f"taken as it was from {question.partner.id}"
        return Draft(components=ours | {name: _noted(theirs[name], note) for name in taken})
    for name in differing:
        pair = rng.sample([ours[name], theirs[name]], 2)
        frame, other = sorted(pair, key=lambda component: not _constants(component))
        child = _blend(frame, other, rng)
        if child.code_hash not in (frame.code_hash, other.code_hash):
            return Draft(components=ours | {name: child})
        ours[name] = frame
    return Draft(components=_perturb(ours, rng))


def improve(question: Improve, rng: Random) -> Draft:
    """It reads no results, and no ledger."""
    context, wanted, incumbent = question.context, question.wanted, question.incumbent
    if question.partner:
        return crossover(Crossover(context, wanted, incumbent, question.partner), rng)
    return mutate(Mutate(context, wanted, incumbent), rng)


def _constants(component: Component) -> list[Constant]:
    return constants(component.code, component.language)


def _wanted(algorithm: Algorithm, names: Sequence[str]) -> dict[str, Component]:
    return {name: algorithm.components[name] for name in names}


def _perturb(components: Mapping[str, Component], rng: Random) -> dict[str, Component]:
    """The components with a few of all their constants changed."""
    pool = [(name, c) for name, part in components.items() for c in _constants(part)]
    weights = [NAMED_WEIGHT if constant.name else 1 for _, constant in pool]
    drawn = rng.choices(pool, weights, k=rng.randint(1, MOST_CHANGES)) if pool else []
    values = {(name, constant): perturbed(constant.value, rng) for name, constant in drawn}
    return {
        name: _tuned(part, {c: v for (owner, c), v in values.items() if owner == name}, "changed")
        for name, part in components.items()
    }


def _blend(frame: Component, other: Component, rng: Random) -> Component:
    theirs = {constant.key: constant.value for constant in _constants(other)}
    shared = [c for c in _constants(frame) if theirs.get(c.key, c.value) != c.value]
    values = {c: blended(c.value, theirs[c.key], rng) for c in shared}
    changed = {c: value for c, value in values.items() if value != c.value}
    return _tuned(frame, changed, "blended with the other parent, moving")


def _tuned(component: Component, values: Mapping[Constant, int | float], verb: str) -> Component:
    if not values:
        return component
    changes = [f"{c.label[:60]} from {c.value} to {value}" for c, value in values.items()]
    if len(changes) > MOST_CHANGES:
        changes[MOST_CHANGES:] = [f"and {len(changes) - MOST_CHANGES} more"]
    tuned = component.changed(code=rewrite(component.code, values))
    return _noted(tuned, f"{verb} {', '.join(changes)}")


def _noted(component: Component, note: str) -> Component:
    design = component.idea.partition(MARK)[0].strip()
    return component.changed(idea=f"{design} {MARK} {note}.".lstrip())
