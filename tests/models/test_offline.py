import random
from pathlib import Path

import pytest

import stable_aad.tasks
from stable_aad.core.algorithm import Algorithm, Candidate, Component, Evaluation
from stable_aad.core.code.constants import constants
from stable_aad.core.questions import (
    CountClusters,
    Crossover,
    Infer,
    Mutate,
    PromptContext,
    Recommend,
    Repair,
    Select,
    Write,
)
from stable_aad.core.task_info import ComponentInfo, TaskInfo
from stable_aad.models.offline.designer import answer_by_rules

NAMES = ("pick", "vary")
SEEDS = range(20)
PLAIN = "def pick(xs):\n    return xs[0]\n"
LOOP = "def pick(xs):\n    for x in sorted(xs):\n        if x:\n            yield abs(x)\n"


def pick(rate):
    return f"RATE = {rate}  # tuned\n\n\ndef pick(xs):\n    return xs[0]  *  RATE\n"


def vary(steps):
    return f"def vary(x, steps={steps}):\n    return x + steps\n"


def algorithm(*codes):
    parts = (Component(code=code, idea="A design.") for code in codes)
    return Algorithm(components=dict(zip(NAMES, parts, strict=True)))


def candidate(number, *codes, scores=(), **fields):
    made = algorithm(*codes)
    fixed = {"phase": 0, "slot": number, "level": "initial", "operator": "start"}
    fields = {"source": "measured", "result": Evaluation(by_instance=scores), **fixed, **fields}
    return Candidate(id=f"A{number}", algorithm=made, code_hash=made.code_hash, **fields)


def context(seed=0, starters=(), maximize=False):
    task_info = TaskInfo(
        name="toy",
        description="A toy.",
        components=tuple(
            ComponentInfo(name=name, signature=f"{name}(x)", purpose="") for name in NAMES
        ),
        starters={f"start{n}": starter for n, starter in enumerate(starters)},
        train=("dtlz1", "dtlz2", "dtlz3"),
        maximize=maximize,
        fingerprint="",
    )
    return PromptContext(task_info, time_limit=60, insights=True, seed=seed)


def values(component):
    return [constant.value for constant in constants(component.code)]


FIRST, SECOND = candidate(1, pick(0.2), vary(10)), candidate(2, pick(0.8), vary(40))
CLONES = tuple(candidate(n, pick(n / 100), vary(10)) for n in range(1, 71))


@pytest.mark.parametrize(("size", "count"), [(0, 2), (1, 3), (5, 1), (5, 3), (5, 9), (70, 65)])
def test_selection_gives_enough_distinct_ids_with_the_best_first(size, count):
    ids = answer_by_rules(Select(context(), CLONES[:size], count, lower=False))
    assert len(ids) == len(set(ids)) == min(size, count)
    assert set(ids) <= {member.id for member in CLONES[:size]}
    assert ids[:1] == ["A1"][:size]


def test_selection_prefers_a_different_design_to_a_slightly_better_copy_and_shuns_the_worst():
    other = candidate(99, LOOP, "vary = lambda x: -x\n")
    archive = (*CLONES[:4], other, *CLONES[4:11])
    for seed in SEEDS:
        ids = answer_by_rules(Select(context(seed), archive, 4, lower=False))
        assert ids[:2] == ["A1", "A99"]
        assert set(ids[2:]) <= {"A2", "A3", "A4", "A5"}


def test_clusters_are_counted_by_silhouette():
    similarity = [[1.0 if i // 2 == j // 2 else 0.1 for j in range(6)] for i in range(6)]
    assert answer_by_rules(CountClusters(context(), CLONES[:6], None, similarity, 5)) == 3


def test_the_host_is_the_best_one_that_makes_something_new():
    archive = (FIRST, candidate(3, pick(0.8), vary(10)), candidate(4, pick(0.5), vary(7)))

    def host(code, archive=archive):
        return answer_by_rules(Recommend(context(), archive, "pick", Component(code=code), ()))

    assert host(PLAIN) == "A1"
    assert host(pick(0.8)) == "A4"
    assert host(pick(0.8), archive[:2]) == "A1"


def test_crossover_takes_some_components_from_each_parent():
    drafts = [answer_by_rules(Crossover(context(seed), NAMES, FIRST, SECOND)) for seed in SEEDS]
    codes = {tuple(part.code for part in draft.components.values()) for draft in drafts}
    assert codes == {(pick(0.2), vary(40)), (pick(0.8), vary(10))}
    ideas = {part.idea for draft in drafts for part in draft.components.values()}
    assert ideas == {"A design.", "A design. Offline rule: taken as it was from A2."}


def test_crossover_of_one_component_blends_its_constants():
    for seed in SEEDS:
        draft = answer_by_rules(Crossover(context(seed), ("pick",), FIRST, SECOND))
        assert list(draft.components) == ["pick"]
        (rate,) = values(draft.components["pick"])
        assert 0.2 < rate < 0.8
        assert f"to {rate}." in draft.components["pick"].idea


@pytest.mark.parametrize("wanted", [NAMES, ("pick",)])
@pytest.mark.parametrize("code", [pick(0.2), PLAIN], ids=["equal", "nothing shared"])
def test_crossover_with_nothing_to_blend_still_makes_something_new(code, wanted):
    partner = candidate(2, code, vary(10))
    for seed in SEEDS:
        draft = answer_by_rules(Crossover(context(seed), wanted, partner, FIRST))
        child = FIRST.algorithm.replacing(draft.components)
        assert child.code_hash not in (FIRST.code_hash, partner.code_hash)


def test_mutation_changes_a_number_and_says_so():
    draft = answer_by_rules(Mutate(context(), ("pick",), FIRST))
    (rate,) = values(draft.components["pick"])
    assert rate != 0.2
    idea = f"A design. Offline rule: changed RATE from 0.2 to {rate}."
    assert draft.components == {"pick": Component(code=pick(rate), idea=idea)}


def test_a_component_without_constants_comes_back_unchanged():
    parent = candidate(1, PLAIN, vary(10))
    for seed in SEEDS:
        draft = answer_by_rules(Mutate(context(seed), NAMES, parent))
        assert draft.components["pick"] == parent.algorithm.components["pick"]
        assert values(draft.components["vary"]) != [10]
    alone = answer_by_rules(Mutate(context(), ("pick",), parent))
    assert alone.components == {"pick": parent.algorithm.components["pick"]}


def test_ideas_do_not_grow_over_generations():
    parent = FIRST
    for seed in range(60):
        mutation = Mutate(context(seed), NAMES, parent)
        draft = answer_by_rules(
            Crossover(context(seed), NAMES, parent, SECOND) if seed % 3 else mutation
        )
        parent = parent.model_copy(update={"algorithm": Algorithm(components=draft.components)})
        for part in draft.components.values():
            assert part.idea.startswith("A design.")
            assert len(part.idea) < 120


def test_only_the_seed_decides():
    state = random.getstate()
    drafts = [answer_by_rules(Mutate(context(seed), NAMES, FIRST)) for seed in (1, 1, 2)]
    assert drafts[0] == drafts[1] != drafts[2]
    assert random.getstate() == state


def test_writing_mixes_and_tunes_the_starters():
    starters = [algorithm(PLAIN, vary(10)), algorithm(LOOP, vary(40))]
    drafts = [answer_by_rules(Write(context(seed, starters), NAMES, 1, 1)) for seed in SEEDS]
    assert {draft.components["pick"].code for draft in drafts} == {PLAIN, LOOP}
    assert len({draft.components["vary"].code for draft in drafts}) > 10


def test_what_rules_cannot_do_is_a_problem():
    written = answer_by_rules(Write(context(), NAMES, 1, 1))
    repaired = answer_by_rules(Repair(context(), NAMES, FIRST.algorithm, "NameError"))
    assert written.components == repaired.components == {}
    assert "starting algorithm" in written.problem
    assert "cannot repair" in repaired.problem


def insights(child, parents=(), best=None, maximize=False):
    found = answer_by_rules(Infer(context(maximize=maximize), child, parents, best))
    assert tuple(found) == NAMES
    assert "dtlz" not in str(found)
    return found


CHILD = candidate(5, pick(0.2), vary(40), scores=(1.0, 5.0, 2.0))


def test_each_component_is_compared_with_the_algorithm_that_differs_in_it():
    parent = candidate(1, pick(0.2), vary(10), scores=(1.5, 4.0, 4.0))
    best = candidate(2, pick(0.8), vary(40), scores=(1.0, 1.0, 1.999999))
    found = insights(CHILD, (parent,), best)
    against = "Against A1, which differs only in vary, the algorithm is "
    assert found["vary"].strength == (
        against + "better on 2 of 3 instances, most on instance 3 (2 against 4)."
    )
    assert found["vary"].drawback == against + "worse on instance 2 (5 against 4) only."
    assert found["pick"].strength.startswith("Against A2, which differs only in pick")
    assert found["pick"].strength.endswith("better on no instance.")


def test_higher_is_better_when_the_task_maximises():
    parent = candidate(1, pick(0.2), vary(10), scores=(1.0, 4.99999, 2.0))
    found = insights(CHILD, (parent,), maximize=True)
    assert found["vary"].strength.endswith("better on instance 2 (5 against 4.99999) only.")
    assert "which has the same pick" in found["pick"].strength


@pytest.mark.parametrize(("maximize", "best", "worst"), [(False, 1, 2), (True, 2, 1)])
def test_with_no_measured_algorithm_to_compare_its_own_extremes_are_named(maximize, best, worst):
    heir = candidate(1, PLAIN, vary(10), source="inherited")
    found = insights(CHILD, (heir,), maximize=maximize)["pick"]
    assert found.strength.endswith(f"instance {best}.")
    assert found.drawback.endswith(f"instance {worst}.")


def test_nothing_is_claimed_for_an_heir():
    heir = candidate(6, PLAIN, vary(10), source="inherited", same_as="A5")
    found = insights(heir, (CHILD,), CHILD)["pick"]
    assert "not measured; its fitness is inherited from A5" in found.strength
    assert found.drawback.startswith("Unknown")


def test_the_built_in_components_keep_their_lines_and_compile_after_mutation():
    paths = sorted(Path(stable_aad.tasks.__file__).parent.glob("*/pieces/*/*.py"))
    changed = 0
    for seed, path in enumerate(paths):
        before = path.read_text()
        draft = answer_by_rules(Mutate(context(seed), ("pick",), candidate(1, before, vary(2))))
        after = draft.components["pick"].code
        compile(after, path.name, "exec")
        lines = zip(before.split("\n"), after.split("\n"), strict=True)
        assert sum(old != new for old, new in lines) <= 3
        changed += after != before
    assert changed > len(paths) / 2
