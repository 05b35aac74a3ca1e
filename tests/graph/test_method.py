"""The method, on the real graph."""

import itertools
import json
import zlib
from statistics import fmean

import pytest
from scripted import block, overriding, search, sql, step_of, toy_copy, wanted

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.code.similarity import similarity
from stable_aad.core.evaluator import inheritance_probability
from stable_aad.core.seeds import draws


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    summary = search(tmp_path_factory.mktemp("long") / "run", evaluations=41, audit="full")
    with RunStore.open(summary.folder) as store:
        return summary, dict(store.records.candidates())


def record(summary, kind):
    rows = sql(summary.folder, "SELECT place, value FROM records WHERE kind = ?", kind)
    return {place: json.loads(value) for place, value in rows}


def levels(summary):
    return list({row.phase: row.level for row in summary.candidates}.values())


def test_the_levels_alternate_after_the_start(long):
    first, *rest = levels(long[0])
    assert first == "initial" and len(rest) > 8
    assert rest == list(itertools.islice(itertools.cycle(["upper", "lower"]), len(rest)))


def test_the_budget_is_used_exactly(long):
    summary, candidates = long
    assert summary.evaluations.used == sum(c.evaluated for c in candidates.values()) == 41
    twins = {c.id for c in candidates.values() if c.source == "duplicate"}
    owners = {p.split("/")[0] for p in record(summary, "measurement") if "/evaluate/" in p}
    assert len(owners - twins) == 41


def test_the_archive_holds_the_best_twice_the_population(long):
    summary, candidates = long
    sizes = [len(value["archive"]) for value in record(summary, "archive").values()]
    assert sizes[0] == 4 and max(sizes) == sizes[-1] == 8
    measured = {c.code_hash for c in candidates.values() if c.evaluated}
    members = (c for c in candidates.values() if c.evaluated or c.code_hash not in measured)
    fitnesses = sorted(c.fitness for c in members if c.fitness is not None)
    assert [candidates[name].fitness for name in summary.archive] == fitnesses[:8]


def test_a_lower_offspring_is_its_host_with_one_new_component(long):
    lower = [c for c in long[1].values() if c.level == "lower" and c.source == "measured"]
    assert {c.space for c in lower} == {"shape", "shift"}
    assert any(c.host not in c.parents for c in lower)
    for child in lower:
        host = long[1][child.host].algorithm
        assert [k for k, code in child.algorithm.code.items() if code != host.code[k]] == [
            child.space
        ]


def test_inheritance_follows_equation_3_on_whole_algorithms_at_both_levels(long):
    summary, candidates = long
    used, checked = record(summary, "archive"), set()
    for place, stored in record(summary, "similarity").items():
        child = candidates.get(place.split("/")[0])
        if child is None or child.source == "duplicate":
            continue
        parents = [candidates[name] for name in child.parents]
        whole = [similarity(child.algorithm.text(), p.algorithm.text()) for p in parents]
        assert stored == whole
        before = used[f"phase{child.phase - 1}/update_archive"]["used"]
        draw = draws(0, child.phase, child.slot, "inherit").random()
        inherits = draw <= inheritance_probability(fmean(whole), before, 41)
        assert (child.source == "inherited") == inherits
        if inherits:
            assert child.same_as in child.parents and not child.evaluated
            assert child.fitness == candidates[child.same_as].fitness
        checked.add((child.level, child.source))
    assert checked >= set(itertools.product(["upper", "lower"], ["measured", "inherited"]))


def test_every_archived_component_has_five_dimensions(long):
    for member in (long[1][name] for name in long[0].archive):
        assert member.fitness is not None
        for name, part in member.algorithm.components.items():
            assert f"def {name}" in part.code and part.idea
            assert member.insights[name].strength.startswith(f"{name} is strong")
            assert member.insights[name].drawback.startswith(f"{name} is weak")


def test_the_audit_picks_and_reports_on_seeds_that_the_search_never_used(long):
    summary, candidates = long
    (audit,) = record(summary, "audit").values()
    measured = sorted((c for c in candidates.values() if c.evaluated), key=lambda c: c.fitness)
    heirs = [name for name in summary.archive if candidates[name].source == "inherited"]
    best = [c.id for c in measured[:5]]
    assert list(audit["finalists"]) == [*best, *heirs[:5], summary.baseline.id]
    assert audit["champion"] == min(
        audit["finalists"], key=lambda n: audit["finalists"][n]["fitness"]
    )
    deciding, reported = (
        audit["finalists"][audit["champion"]]["seeds"],
        audit["audited"]["train"]["seeds"],
    )
    searched = {int(p.rpartition("/")[2]) for p in record(summary, "measurement") if p[0] == "A"}
    assert (len(deciding), len(reported)) == (5, 10)
    assert len({*deciding, *reported, *searched}) == 15 + len(searched)
    assert audit["baseline"]["train"]["seeds"] == reported
    assert summary.champion.audit_fitness == audit["audited"]["train"]["fitness"]
    assert summary.champion.audit_fitness < summary.baseline.audit_fitness
    assert summary.champion.holdout_fitness is not None and audit["contributions"]


def test_a_forgotten_import_is_repaired_from_the_error(long):
    repaired = next(c for c in long[1].values() if c.repairs)
    (call,) = [c for c in api.show(long[0].folder, repaired.id).calls if c.step == "repair"]
    assert "NameError" in call.prompt and "math.sqrt" in call.prompt
    assert repaired.source != "failed" and "math.sqrt" not in repaired.algorithm.text()


def test_broken_code_gets_two_repairs_and_uses_no_evaluation(tmp_path):
    def broken(prompt):
        name = wanted(prompt)[0]
        return block(name, f"def {name}(v):\n    return v / 0 + {len(prompt)}")

    answer = overriding(mutate=broken, repair=broken)
    summary = search(tmp_path / "run", answer, evaluations=7, audit="off")
    mutants = [api.show(summary.folder, r.id) for r in summary.candidates if len(r.parents) == 1]
    failed = [m for m in mutants if m.candidate.source == "failed"]
    assert failed and summary.evaluations.used == 7
    for mutant in failed:
        assert (mutant.candidate.repairs, mutant.candidate.evaluated) == (2, False)
        assert mutant.candidate.fitness is None and mutant.candidate.id not in summary.archive
        assert [call.step for call in mutant.calls].count("repair") == 2
    assert summary.champion.id == summary.best and summary.champion.audit_fitness is None


def test_a_failure_in_the_full_evaluation_that_no_repair_mends_uses_one(tmp_path):
    def fragile(prompt):
        return block("shape", f"def shape(x):\n    return {len(prompt)} / (x - 2)")

    summary = search(
        tmp_path / "run", overriding(mutate=fragile, repair=fragile), method="stable-global"
    )
    failed = [row for row in summary.candidates if row.source == "failed"]
    assert failed and all(row.evaluated for row in failed)
    assert summary.evaluations.used == 14


def test_repeated_code_is_measured_once_even_if_it_first_inherited_and_then_pauses(tmp_path):
    same = block("shape", "def shape(x):\n    slope = 1.75\n    return slope * x")
    same += block("shift", "def shift(y):\n    offset = 2.5\n    return y + offset")
    answer = overriding(mutate=same, crossover=same)
    lucky = 0  # with this seed both of the first offspring inherit
    with pytest.raises(api.RunPaused, match=r"The last 3\d offspring used no evaluation") as pause:
        search(tmp_path / "run", answer, method="stable-global", population=2, seed=lucky)
    sources = [row.source for row in pause.value.summary.candidates[2:]]
    assert [source for source in sources if source != "duplicate"] == ["inherited", "measured"]
    assert pause.value.summary.evaluations.used == 3


def test_the_model_writes_what_the_starting_algorithms_leave_of_the_population(tmp_path):
    summary = search(tmp_path / "a", population=6, evaluations=6, audit="off")
    assert [row.operator for row in summary.candidates[:6]] == ["start"] * 4 + ["write"] * 2
    scratch = search(tmp_path / "b", from_scratch=True, evaluations=4, audit="off")
    assert [row.operator for row in scratch.candidates[:4]] == ["write"] * 4
    prompt = api.show(scratch.folder, "A1").calls[0].prompt
    assert "Predict a hidden value" in prompt and "slope" not in prompt


def test_higher_is_better_scores_are_ranked_and_shown_as_the_user_defined_them(tmp_path):
    task = toy_copy(tmp_path, "score=score,", "score=lambda x, y: -score(x, y), maximize=True,")
    summary = search(tmp_path / "run", task=task)
    fitness = {row.id: row.fitness for row in summary.candidates if row.source == "measured"}
    assert fitness[summary.best] == max(fitness.values()) > 0
    assert summary.champion.audit_fitness >= summary.baseline.audit_fitness


SEEDS = """
from stable_aad.sandbox.seeding import candidate_rng
SEEDS = {candidate_rng(seed).bit_generator.seed_seq.entropy: seed for seed in range(1000)}
def seed_of(rng):
    return SEEDS[rng.bit_generator.seed_seq.entropy]
"""


def test_designs_that_only_suit_the_seeds_of_the_search_lose_to_the_best_start(tmp_path):
    task = toy_copy(
        tmp_path,
        "def solve(algorithm, x, rng):\n",
        f"{SEEDS}def solve(algorithm, x, rng):\n"
        "    if algorithm.shape(0):\n"
        "        return 2.5 * x + 4 if seed_of(rng) < 600 else 0.0\n",
    )

    def lucky(prompt):
        return block("shape", f"def shape(x):\n    return {zlib.crc32(prompt.encode())}")

    answer = overriding(mutate=lucky, crossover=lucky)
    summary = search(tmp_path / "run", answer, task=task, method="stable-global", audit="quick")
    fitness = {row.id: row.fitness for row in summary.candidates if row.source == "measured"}
    assert sum(value < fitness[summary.baseline.id] for value in fitness.values()) >= 3
    assert summary.champion.id == summary.baseline.id
    assert api.replay(summary.folder).matches


def test_a_finalist_that_fails_on_fresh_seeds_is_not_the_champion(tmp_path):
    task = toy_copy(
        tmp_path,
        "def solve(algorithm, x, rng):\n",
        f"{SEEDS}def solve(algorithm, x, rng):\n"
        "    assert seed_of(rng) < 700 or algorithm.shape(1) != 1.5\n",
    )
    summary = search(tmp_path / "run", task=task, evaluations=4)
    names = {row.id: row.name for row in summary.candidates}
    assert names[summary.best] == "line-add" and names[summary.champion.id] == "curve-add"
    assert summary.champion.audit_fitness is not None and "AssertionError" in summary.baseline.error


@pytest.mark.parametrize(
    ("method", "level"), [("stable-global", "upper"), ("stable-local", "lower")]
)
def test_an_ablation_runs_one_level(tmp_path, method, level):
    summary = search(tmp_path / "run", method=method, evaluations=9, audit="off")
    assert set(levels(summary)) == {"initial", level}
    assert summary.candidates[-1].phase > 2


def test_the_fitness_ablation_never_inherits(tmp_path, finished):
    summary = search(tmp_path / "run", method="stable-fitness", audit="off")
    assert "inherited" in {row.source for row in finished.summary.candidates}
    assert "inherited" not in {row.source for row in summary.candidates}


def test_the_repre_ablation_has_no_strength_or_drawback_in_any_prompt(tmp_path):
    prompts = []
    answer = overriding()
    search(
        tmp_path / "run",
        lambda p: prompts.append(p) or answer(p),
        method="stable-repre",
        population=5,
    )
    steps = {"write", "select", "recommend_clusters", "crossover", "mutate", "recommend_algorithm"}
    assert steps <= set(map(step_of, prompts))
    assert not [p for p in prompts if "strength" in p.lower() or "drawback" in p.lower()]
