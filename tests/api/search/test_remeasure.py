"""A run whose task has changed goes on with all that it has paid for, on one scale."""

import shutil
from collections import Counter

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from scripted import SMALL, ScriptedModel, block, course, reply, search, sql, step_of, toy_copy

from stable_aad import api

pytestmark = pytest.mark.long

SHIFTED = ("** 2 - 10", "** 2 + 1000")


def resumed(run, answer=reply, **options):
    return api.resume(run, model=ScriptedModel(answer=answer), **options)


def lineage(summary):
    return [(row.id, row.name, row.parents, row.host, row.code_hash) for row in summary.candidates]


def fitness(summary):
    return [row.fitness for row in summary.candidates if row.fitness is not None]


def calls(run):
    return sql(run, "SELECT place, attempt, reply FROM calls ORDER BY rowid")


@pytest.mark.parametrize("until", ["recommend_clusters", "recommend_algorithm", "infer", None])
def test_a_changed_task_is_refused_and_then_measured_again_wherever_the_run_stands(tmp_path, until):
    run = search(tmp_path / "run", task=toy_copy(tmp_path), evaluations=9, until="upper").folder
    before, paid = resumed(run, until=until), calls(run)
    toy_copy(tmp_path, *SHIFTED)
    with pytest.raises(api.StableError, match=r"change in toy\.py.*resume .* --remeasure"):
        resumed(run)
    assert course(api.show(run)) == course(before)

    after = resumed(run, remeasure=True)
    assert (after.status, after.evaluations.used) == ("finished", 9)
    assert min(fitness(after)) >= 1000 and after.champion.audit_fitness >= 1000
    assert lineage(after)[: len(before.candidates)] == lineage(before)
    assert calls(run)[: len(paid)] == paid and after.baseline.name == "line-add"
    assert after.remeasured[0] in api.report(run).read_text()
    assert api.replay(run).matches


def test_a_mended_score_keeps_the_replies_of_the_phase_that_it_stopped(tmp_path):
    task = toy_copy(tmp_path, "def score(x, y):\n", "def score(x, y):\n    assert int(y) != 77\n")
    asked = Counter()

    def answer(prompt):
        asked[step_of(prompt)] += 1
        if step_of(prompt) == "mutate":
            return block("shift", f"def shift(y):\n    return 77 + 0 * {len(prompt)}")
        return reply(prompt)

    with pytest.raises(api.RunPaused, match="AssertionError"):
        search(tmp_path / "run", answer, task=task, evaluations=8, method="stable-fitness")
    assert asked["mutate"] + asked["crossover"] == 4
    toy_copy(tmp_path)
    summary = resumed(tmp_path / "run", answer, remeasure=True)
    assert summary.status == "finished" and asked["mutate"] + asked["crossover"] == 4
    assert [row.source for row in summary.candidates] == ["measured"] * 8
    assert api.replay(summary.folder).matches


@pytest.mark.parametrize("method", ["stable", "eoh", "partevo", "sample"])
def test_the_archive_is_ranked_anew_without_those_that_now_fail(tmp_path, method):
    options = SMALL | {"model": "offline", "method": method, "evaluations": 12, "audit": "off"}
    run = api.run(toy_copy(tmp_path), tmp_path / "run", until="upper", **options).folder
    api.resume(run, until="evaluate")
    task = toy_copy(tmp_path, "score=score,", "score=score, maximize=True,")
    refusal = "    assert algorithm.shape(1) != 1.5\n    return float("
    task.write_text(task.read_text().replace("    return float(", refusal))
    summary = api.resume(run, remeasure=True)
    rows = {row.id: row for row in summary.candidates}
    assert {row.name for row in rows.values() if row.source == "failed"} >= {
        "line-add",
        "line-grow",
    }
    archive = [rows[name].fitness for name in summary.archive]
    assert archive == sorted(archive, reverse=True) and archive[0] == max(fitness(summary))
    assert summary.status == "finished" and api.replay(run).matches


def test_new_wording_reaches_the_prompts_and_nothing_is_measured_again(tmp_path):
    search(tmp_path / "run", task=toy_copy(tmp_path), until="upper")
    toy_copy(tmp_path, "from x.", "from x. It is nearly linear.")
    prompts = []
    summary = resumed(tmp_path / "run", lambda p: prompts.append(p) or reply(p), until="lower")
    assert not summary.remeasured and all("nearly linear" in p for p in prompts[1:])
    assert len(prompts) > 4 and api.replay(tmp_path / "run").matches


def test_a_change_that_no_file_shows_is_noticed_through_the_noise(tmp_path, monkeypatch):
    system = "__import__('os')"
    extra = f"+ float({system}.environ.get('OFFSET', 0)) + {system}.urandom(1)[0] / 1000"
    task = toy_copy(tmp_path, "- 10", extra)
    run = search(tmp_path / "run", task=task, until="upper").folder
    assert not resumed(run, until="select").remeasured
    monkeypatch.setenv("OFFSET", "1000")
    with pytest.raises(api.StableError, match=r"that A1's score depends on.*--remeasure"):
        resumed(run)
    assert min(fitness(resumed(run, remeasure=True, until="cluster"))) >= 1000
    assert len(resumed(run, until="trial").remeasured) == 1


def test_a_task_that_was_broken_by_the_edit_leaves_the_old_scores(tmp_path):
    before = search(tmp_path / "run", task=toy_copy(tmp_path), until="upper")
    toy_copy(tmp_path, "algorithm.shape(x)", "algorithm.shape(x, 1)")
    with pytest.raises(api.RunPaused, match=r"(?s)keeps its old scores.*TypeError"):
        resumed(tmp_path / "run", remeasure=True)
    toy_copy(tmp_path, '"shift(y) -> y"', '"move(y) -> y"').write_text(
        (tmp_path / "toy.py").read_text().replace("shift", "move")
    )
    with pytest.raises(api.UsageError, match="now has shape, move"):
        resumed(tmp_path / "run", remeasure=True)
    toy_copy(tmp_path)
    assert course(resumed(tmp_path / "run", until="select")) == course(before)


@pytest.mark.parametrize(
    "mistake", [("shape(x)))", "shape(x, 1)))"), ("def shape(x)", "def shape()")]
)
def test_a_run_in_which_no_start_worked_goes_on_once_the_loop_or_the_start_is_mended(
    tmp_path, mistake
):
    with pytest.raises(api.RunPaused, match="--remeasure"):
        search(tmp_path / "run", task=toy_copy(tmp_path, *mistake), evaluations=9, audit="off")
    toy_copy(tmp_path)
    summary = resumed(tmp_path / "run", remeasure=True)
    assert summary.status == "finished" and api.replay(summary.folder).matches
    assert (
        sum(row.operator == "start" and row.source == "measured" for row in summary.candidates) == 4
    )


def test_a_copied_project_uses_the_task_beside_its_run_and_its_fork_keeps_the_past(tmp_path):
    before = search(tmp_path / "v1" / "run", task=toy_copy(tmp_path / "v1"), until="lower")
    copy = shutil.copytree(tmp_path / "v1", tmp_path / "v2")
    toy_copy(copy, *SHIFTED)
    with pytest.raises(api.StableError, match="has changed"):
        resumed(copy / "run")
    api.fork(copy / "run", copy / "fork", remeasure=True, repeats=2)
    after = resumed(copy / "fork", until="select")
    assert lineage(after) == lineage(before) and min(fitness(after)) >= 1000

    api.fork(copy / "fork", copy / "earlier", at=3)  # from before the scores were renewed
    assert min(fitness(resumed(copy / "earlier", until="upper"))) >= 1000


def test_a_checkpoint_of_your_own_from_before_cannot_bring_old_scores_back(tmp_path):
    graph = api.build_graph(InMemorySaver(), stop_before=["infer"])
    thread, model = {"configurable": {"thread_id": "1"}}, ScriptedModel()
    with api.new_run(toy_copy(tmp_path), tmp_path / "run", model=model, **SMALL) as context:
        graph.invoke({}, thread, context=context)
    toy_copy(tmp_path, *SHIFTED)
    with (
        api.open_run(tmp_path / "run", model=model, remeasure=True) as context,
        pytest.raises(api.UsageError, match="measured again after this checkpoint"),
    ):
        graph.invoke(None, thread, context=context)


def test_an_experiment_measures_its_runs_again_too(tmp_path):
    options = SMALL | {"model": "offline", "evaluations": 5, "audit": "off", "runs": 1}
    api.experiment(toy_copy(tmp_path), tmp_path / "out", methods="stable", **options)
    task = toy_copy(tmp_path, *SHIFTED)
    result = api.experiment(task, tmp_path / "out", methods="eoh", remeasure=True, **options)
    runs = [run for method in result.tasks[0].methods for run in method.runs]
    assert len(runs) == 2 and all(run.finished and run.search_fitness >= 1000 for run in runs)
