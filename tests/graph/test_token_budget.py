"""`--tokens`: a search ends, and is audited, when its tokens are spent."""

import pytest
from scripted import SMALL, TOY, ScriptedModel, course, overriding, search
from scripted_baselines import reply

from stable_aad import api

pytestmark = pytest.mark.long
TOKENS = 30_000


def used(summary):
    return summary.model.input_tokens + summary.model.output_tokens


def test_every_method_of_an_experiment_ends_within_a_tenth_of_the_same_tokens(tmp_path):
    methods, model = "stable,stable-plus,greedy,sample,eoh,partevo", ScriptedModel(answer=reply)
    settings = SMALL | {"evaluations": 500, "tokens": TOKENS, "tuning": 0.2}
    result = api.experiment(TOY, tmp_path / "out", methods=methods, runs=1, model=model, **settings)
    for method in result.tasks[0].methods:
        assert method.tokens.mean == pytest.approx(TOKENS, rel=0.1), method.method
        assert method.audited
    assert (
        "30,000 tokens and at most 500 evaluations" in (tmp_path / "out" / "table.md").read_text()
    )


def test_such_a_run_ends_with_tuning_replays_and_goes_on_with_more_tokens(tmp_path):
    first = search(
        tmp_path / "run", method="stable-plus", evaluations=500, tokens=10_000, repeats=2
    )
    assert first.status == "finished"
    assert first.candidates[-1].operator == "tune"
    api.replay(first.folder)
    assert course(api.resume(first.folder, model=ScriptedModel())) == course(first)
    more = api.resume(first.folder, model=ScriptedModel(), tokens=20_000)
    assert more.candidates[: len(first.candidates)] == first.candidates
    assert used(more) == pytest.approx(20_000, rel=0.1)


def test_the_evaluations_still_end_it_and_the_first_population_is_always_made(tmp_path):
    assert search(tmp_path / "few", evaluations=6, tokens=10**9).evaluations.used == 6
    tiny = search(tmp_path / "tiny", tokens=1)
    assert [row.level for row in tiny.candidates] == ["initial"] * SMALL["population"]
    assert tiny.champion.audit_fitness is not None


def test_a_dearer_lower_level_ends_within_an_offspring_of_the_budget(tmp_path):
    """An offspring takes about 3,000 tokens at the upper level, and 5,000 at the lower."""
    answer = overriding(recommend_algorithm=lambda prompt: "Hmm. " * 1000 + reply(prompt))
    summary = search(tmp_path / "run", answer, evaluations=500, tokens=20_000, audit="off")
    assert any(row.level == "lower" for row in summary.candidates)
    assert used(summary) == pytest.approx(20_000, abs=5000)
