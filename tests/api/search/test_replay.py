import json

import pytest
from scripted import ScriptedModel, contents, run_copy, search, sql, toy_copy

from stable_aad import api
from stable_aad.prompts import rendering


def edit(run, place, change):
    ((place, value),) = sql(run, "SELECT place, value FROM records WHERE place LIKE ?", place)
    sql(
        run,
        "UPDATE records SET value = ? WHERE place = ?",
        json.dumps(change(json.loads(value))),
        place,
    )
    return place


def test_a_run_replays_with_its_server_gone_and_is_left_untouched(finished):
    before = contents(finished.folder)
    result = api.replay(finished.folder)
    assert result.matches and result.finished and result.reworded == []
    assert result.steps > 4 * len(finished.summary.candidates)
    assert contents(finished.folder) == before


def test_a_replay_starts_from_any_checkpoint(finished):
    points = api.history(finished.folder)[:10]
    results = [api.replay(finished.folder, start=point.id) for point in points]
    assert all(result.matches and result.finished for result in results)
    steps = [result.steps for result in results]
    assert steps == sorted(set(steps), reverse=True)


def test_a_changed_answer_is_found_at_the_first_step_that_it_changes(finished, tmp_path):
    run = run_copy(finished.folder, tmp_path)
    edit(run, "phase3/select", lambda value: value | {"answer": value["answer"][::-1]})
    result = api.replay(run)
    assert not result.matches and result.difference.place == "phase3/cluster"


def test_a_changed_score_is_found(finished, tmp_path):
    run = run_copy(finished.folder, tmp_path)
    place = edit(run, "A3/evaluate/%", lambda value: value | {"scores": [-99, -99]})
    difference = api.replay(run).difference
    assert difference.place == "A3/outcome" and "fitness" in difference.what
    assert api.replay(run, reevaluate=True).difference.place == place


def test_a_missing_step_is_a_mismatch(finished, tmp_path):
    run = run_copy(finished.folder, tmp_path)
    sql(run, "DELETE FROM records WHERE place = 'A2/infer'")
    assert api.replay(run).difference.place == "A2/infer"


def test_reevaluating_runs_every_candidate_again(finished):
    result = api.replay(finished.folder, reevaluate=True)
    ((stored,),) = sql(finished.folder, "SELECT count(*) FROM records WHERE kind = 'measurement'")
    assert result.matches and result.reevaluated >= stored


def test_a_reworded_prompt_is_a_notice(finished, monkeypatch):
    monkeypatch.setitem(rendering.TEMPLATES.filters, "number", "{:.2f}".format)
    monkeypatch.setattr(rendering.TEMPLATES, "cache", {})
    result = api.replay(finished.folder)
    assert result.matches and "mutate" in result.reworded


def test_a_paused_run_replays_as_far_as_its_record_goes_without_its_task(tmp_path):
    task = toy_copy(tmp_path)
    search(tmp_path / "run", task=task, until="recommend_algorithm")
    task.unlink()
    result = api.replay(tmp_path / "run")
    assert result.matches and not result.finished and result.steps > 20


@pytest.mark.parametrize("until", [None, "audit", "evaluate", "upper"])
@pytest.mark.long
def test_a_run_that_gets_a_larger_budget_goes_on_is_audited_and_replays(tmp_path, until):
    first = search(tmp_path / "run", evaluations=7, until=until)
    summary = api.resume(tmp_path / "run", model=ScriptedModel(), evaluations=12)
    assert (summary.status, summary.evaluations.used) == ("finished", 12)
    assert summary.candidates[: len(first.candidates)] == first.candidates
    assert summary.champion.audit_fitness is not None
    assert api.replay(tmp_path / "run").matches
    audits = [point for point in api.history(tmp_path / "run") if point.node == "audit"]
    assert len(audits) == (2 if until is None else 1)
    assert api.replay(tmp_path / "run", start=audits[0].number - 1).matches


def test_an_audit_that_lacks_one_of_its_finalists_does_not_match(finished, tmp_path):
    run, summary = run_copy(finished.folder, tmp_path), finished.summary

    def without_a_loser(audit):
        kept = (summary.champion.id, summary.baseline.id)
        del audit["finalists"][next(name for name in audit["finalists"] if name not in kept)]
        return audit

    place = edit(run, f"%/audit/{summary.settings.audit}", without_a_loser)
    assert api.replay(run).difference.place == place
