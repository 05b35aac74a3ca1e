"""What a run's report says was learned, and the evidence that it shows."""

import re

import pytest
from stored_runs import audited, call, charts, made, scores, standing, stored, words

from stable_aad import api
from stable_aad.core.algorithm import Component, Diagnostics, Evaluation, Race
from stable_aad.core.audit import Contest, Standing
from stable_aad.core.code.constants import constants, rewrite, rewritten


def section(page, start, end):
    return re.search(f"{start}(.*?){end}", words(page).partition("Set-up")[2])[1]


def with_seeds(candidate, *by_seed, **fields):
    return candidate.model_copy(update={"result": scores(by_seed).model_copy(update=fields)})


def test_the_changes_that_made_the_champion_come_in_order_with_their_gains(tmp_path):
    def parts(f, g):
        return {
            name: Component(code=f"x = {n}", idea=f"Idea {n}.") for name, n in (("f", f), ("g", g))
        }

    heir = {"source": "inherited", "evaluated": False, "same_as": "A3"}
    family = [
        made(1, 9.0, [], parts(1, 1)),
        made(2, 9.5, [], parts(2, 2)),
        made(3, 7.0, [2], parts(3, 1), space="f", host="A1"),
        made(4, 8.0, [3], parts(4, 1)),
        made(5, 7.0, [3], parts(3, 5), **heir),
        made(6, 6.5, [4, 5], parts(3, 6)),
        made(7, 6.75, [6], parts(7, 6)),
        made(8, 8.5, [1], parts(8, 1)),
    ]
    page = api.report(stored(tmp_path / "run", family))
    path = section(page, "in order", "Tried, and")
    assert re.findall(r"(A\d) ([+-][\d.]+) over (A\d)", path) == [
        ("A3", "+2.0", "A1"),
        ("A6", "+0.50", "A3"),
    ]
    assert re.findall(r"Idea \d", path) == ["Idea 3", "Idea 6"]
    in_vain = section(page, "did not help", "Convergence")
    assert re.findall(r"(A\d) ([+-][\d.]+) over", in_vain) == [("A7", "-0.25")]


def test_a_long_path_has_its_largest_gains_in_full(tmp_path):
    steps = [made(n, 100.0 - n * n, [n - 1], change=f"Step {n}.") for n in range(2, 10)]
    path = section(
        api.report(stored(tmp_path / "run", [made(1, 99.0), *steps])), "in order", "Conv"
    )
    assert re.findall(r"Step (\d)\. Diff", path) == list("56789")
    assert re.findall(r"Idea and diff Step (\d)", path) == list("234")


def test_a_race_decides_what_helped_and_gives_the_gain(tmp_path):
    def race(gain, won):
        return Race(rival="A1", seeds=4, gain=gain, standard_error=0.1, won=won)

    family = [
        made(1, 5.0),
        made(2, 1.0, [1], race=race(0.05, False), change="Lucky."),
        made(3, 6.0, [1], race=race(0.5, True), change="Sound."),
    ]
    page = api.report(stored(tmp_path / "run", family, method="stable-plus"))
    margin = "0.32"  # 0.1 times Student's t of 3.182, for 4 seeds
    assert f"A3 +0.50 ± {margin} over A1" in section(page, "in order", "Tried")
    assert "did not win on 4 fresh seeds Lucky." in section(page, "did not help", "Convergence")
    assert f"A3 A1 mutation won 4 +0.50 ± {margin}" in section(page, "1 of 2 won", "Failures")


def test_fitness_is_drawn_against_tokens_and_cpu_time_with_the_hints(tmp_path):
    family = [
        with_seeds(made(1, 5.0), 5.0, cpu_seconds=0.5),
        with_seeds(made(2, 3.0, [1]), 3.0, cpu_seconds=2.0),
        made(3, None, [1], cause="time"),
    ]
    calls = [call("A2/mutate", "x" * 300, "y" * 30), call("A3/mutate", "x" * 600, "")]
    page = api.report(stored(tmp_path / "run", family, calls=calls, hint="Sort first."))
    drawn = charts(page)
    assert drawn["Convergence by tokens"]["Upper level"][0][:2] == [110, 3.0]
    assert drawn["Convergence by tokens"]["Failed"][0][:2] == [310, None]
    assert drawn["Fitness against CPU time"]["Upper level"][0][:2] == [2.0, 3.0]
    assert drawn["Convergence"]["Hint"] == [[0]]
    assert "From phase 1 Sort first." in words(page)


def test_the_champions_metrics_stand_beside_the_starts(tmp_path):
    def told(fitness, **diagnostics):
        return {"by_instance": (fitness,), "diagnostics": (Diagnostics(**diagnostics),)}

    family = [
        with_seeds(made(1, 5.0), 5.0, **told(5.0, metrics={"routes": 14})),
        with_seeds(made(2, 3.0, [1]), 3.0, **told(3.0, metrics={"routes": 12}, feedback="Full.")),
    ]
    said = words(api.report(stored(tmp_path / "run", family)))
    assert "Instance Score routes one 3 5 12 14 Feedback one Full." in said


@pytest.mark.parametrize(
    ("task", "said"),
    [
        (
            {"score_name": "delay, in minutes"},
            "The score is delay, in minutes. Fitness is its mean",
        ),
        ({"description": "Pack. Minimise waste. Go."}, "says: “Minimise waste.”"),
        ({"description": "Score bins. The score is\nwaste. Go."}, "says: “The score is waste.”"),
        ({}, "The task does not say what its score measures."),
    ],
)
def test_the_top_says_what_is_measured(tmp_path, task, said):
    assert said in words(api.report(stored(tmp_path / "run", task_info=task)))


@pytest.mark.parametrize(
    ("noise", "gains", "confirmed"),
    [
        (0.0, [1] * 10, True),
        (0.0, [3, -1], True),
        (0.1, [1] * 10, True),
        (0.1, [1] * 8 + [-1] * 2, False),
        (0.1, [1] * 5, False),
    ],
)
def test_one_held_out_seed_is_enough_without_noise_or_if_the_instances_agree(
    tmp_path, noise, gains, confirmed
):
    def finisher(name, train, held_out):
        rows = tuple((value,) for value in train)
        mean = sum(held_out) / len(held_out)
        return Standing(
            id=name,
            train=scores(train).model_copy(update={"scores": rows}),
            holdout=Evaluation(seeds=(0,), fitness=mean, by_seed=(mean,), by_instance=held_out),
        )

    audit = audited(
        finisher("A2", [1.0, 1.0 + noise, 1.0], [9.0 - gain for gain in gains]),
        finisher("A1", [5.0] * 3, [9.0] * len(gains)),
    )
    names = {"holdout": tuple(map(str, range(len(gains))))}
    said = words(
        api.report(
            stored(tmp_path / "run", [made(1, 5.0), made(2, 3.0, [1])], audit, task_info=names)
        )
    )
    assert ("not confirmed" not in said) == confirmed
    assert (f"ahead on {sum(gain > 0 for gain in gains)} of them" in said) == confirmed


def test_the_gain_shown_is_the_difference_of_the_figures_shown(tmp_path):
    audit = audited(standing("A2", [-0.5154, -0.4954]), standing("A1", [-0.4676, -0.4456]))
    said = words(api.report(stored(tmp_path / "run", [made(1, 5.0), made(2, 3.0, [1])], audit)))
    found = re.search(r"Champion A2 (\S+) .*? start-1 (\S+) .*? Gain (\S+)", said)
    champion, start, gain = map(float, found.groups())
    assert start - champion == pytest.approx(gain, abs=1e-9)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "def f(é1, k=3):\n    return é1[0] * .5 + 1e-3 * k + 2.5"),
        ("cpp", "int size = 3;\ndouble f(double x1) { return x1 * .5 + 1e-3 * size + 2.5f; }"),
    ],
)
def test_tuned_constants_are_read_back_from_the_code(language, code):
    found = constants(code, language, ones=True)
    new = {3: 1, 0.5: 1e-05, 2.5: 12.25}
    moved = rewritten(
        code, rewrite(code, {c: new[c.value] for c in found if c.value in new}), language
    )
    assert {c.value: float(text.rstrip("f")) for c, text in moved} == new


def test_the_answer_has_the_cpu_times_and_the_gain_that_decided(tmp_path):
    def timed(name, seconds):
        return Standing(id=name, train=scores([1.0]).model_copy(update={"cpu_seconds": seconds}))

    contest = Contest(challenger="A2", seeds=20, finding="better", gain=0.7, margin=0.19)
    audit = audited(
        timed("A2", 20.5), timed("A1", 0.3), contest=contest, finalists={"A2": scores([2.0])}
    )
    said = words(api.report(stored(tmp_path / "run", [made(1, 5.0), made(2, 3.0, [1])], audit)))
    assert "takes the champion up to 20 CPU seconds, and the best start 0.3." in said
    assert "A2 was better than the best start. Its gain there was +0.70 ± 0.19" in said


def test_a_change_is_told_by_what_is_new_in_its_idea(tmp_path):
    family = [
        made(1, 5.0, [], {"f": Component(code="x = 1", idea="Sort. Then pack.")}),
        made(2, 3.0, [1], {"f": Component(code="x = 2", idea="Sort. Then swap pairs.")}),
    ]
    assert "(f) Then swap pairs. Diff" in words(api.report(stored(tmp_path / "run", family)))
