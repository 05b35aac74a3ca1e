"""`experiment`, from Python and the command line."""

import csv
import itertools
import json
import shutil
import signal
import subprocess
from statistics import fmean, stdev

import pytest
from scripted import STABLE, TOY, ScriptedModel, contents, flags, sql, step_of, toy_copy
from scripted_baselines import reply
from typer.testing import CliRunner

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.cli.main import app
from stable_aad.models.providers.chat import CHECK_PROMPT
from stable_aad.reports.experiment.data import read_experiment

pytestmark = pytest.mark.long

SETTINGS = {"population": 5, "evaluations": 7, "repeats": 1, "audit": "off", "seed": 10}


def experiment(folder, answer=reply, task=TOY, **changes):
    options = {"methods": "stable,eoh", "runs": 2, "model": ScriptedModel(answer=answer)}
    return api.experiment(task, folder, workers=1, **SETTINGS | options | changes)


def tokens(usage):
    return usage.input_tokens + usage.output_tokens


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """One run of one method; then more of both, up to a limit; then the rest."""
    folder, prompts, count = tmp_path_factory.mktemp("grown") / "out", [], itertools.count()

    def fickle(prompt):  # like a model, it never answers the same way twice
        prompts.append(prompt)
        return reply(f"{next(count)}\n{prompt}")

    first = experiment(folder, fickle, methods=["STABLE"], runs=1)
    before = contents(folder / "toy_task-stable-1")
    limit = tokens(first.tasks[0].methods[0].runs[0].usage) + 1000
    with pytest.raises(api.RunPaused, match=r"The experiment has used .* Raise --token-limit"):
        experiment(folder, fickle, token_limit=limit)
    paused = read_experiment(folder)
    result = experiment(folder, fickle, concurrency=2)
    assert contents(folder / "toy_task-stable-1") == before
    return folder, result, paused, prompts


def test_a_limit_holds_for_all_runs_together_and_the_pause_is_saved(grown):
    paused = grown[2]
    assert paused.status == "paused" and paused.reason.startswith("toy_task-eoh-1: The experiment")
    ours, eoh = paused.tasks[0].methods
    assert (ours.finished, len(eoh.runs), eoh.finished, eoh.search) == (1, 1, 0, None)


def test_runs_of_one_number_share_their_seed_and_even_what_the_model_wrote(grown):
    folder, _, _, prompts = grown
    starts = []
    for number in (1, 2):
        ours, eoh = (api.show(folder / f"toy_task-{m}-{number}") for m in ("stable", "eoh"))
        assert ours.settings.seed == eoh.settings.seed == 9 + number
        assert ours.candidates[:5] == eoh.candidates[:5] and eoh.candidates[4].operator == "write"
        assert "write" in eoh.model.by_step and "infer" not in eoh.model.by_step
        starts.append(eoh.candidates[4].code_hash)
    assert starts[0] != starts[1]
    assert [step_of(prompt) for prompt in prompts].count("write") == 2
    assert api.replay(folder / "toy_task-eoh-1").matches


def test_the_figures_are_those_of_the_runs(grown):
    folder, result, _, _ = grown
    assert result == read_experiment(folder) and (result.status, result.offline) == (
        "finished",
        False,
    )
    with (folder / "table.csv").open() as file:
        table = {row["method"]: row for row in csv.DictReader(file)}
    for method in result.tasks[0].methods:
        runs = [api.show(folder / run.folder) for run in method.runs]
        best = [min(c.fitness for c in run.candidates if c.evaluated) for run in runs]
        row = table[method.method]
        assert (float(row["search_mean"]), float(row["search_sd"])) == (fmean(best), stdev(best))
        assert float(row["calls_mean"]) == fmean(run.model.calls for run in runs)
        assert float(row["tokens_mean"]) == fmean(tokens(run.model) for run in runs)
        assert float(row["cpu_seconds_mean"]) == fmean(run.cpu_seconds for run in method.runs) > 0
        assert method.by_evaluations[-1] == (7, pytest.approx(fmean(best)))
        most = max(tokens(run.model) for run in runs)
        assert method.by_tokens[-1] == (most, pytest.approx(fmean(best)))
    assert "used no model" not in (folder / "table.md").read_text()


def test_changed_settings_are_refused_and_nothing_is_touched(grown):
    before = contents(grown[0])
    with pytest.raises(api.UsageError, match="has --evaluations 7, and this command has 8"):
        experiment(grown[0], evaluations=8)
    assert contents(grown[0]) == before


def test_a_changed_task_is_refused(grown, tmp_path):
    task = toy_copy(tmp_path, "2.5 * x + 4.0", "2.5 * x + 5.0").rename(tmp_path / TOY.name)
    with pytest.raises(api.UsageError, match=r"The task toy_task has changed.*--remeasure"):
        experiment(grown[0], task=task, runs=3)


def test_a_run_that_was_given_more_budget_on_its_own_is_refused(grown, tmp_path):
    folder = shutil.copytree(grown[0], tmp_path / "copy")
    with RunStore.open(folder / "toy_task-eoh-2", write=True) as store:
        store.change_settings(9, store.settings().model_copy(update={"evaluations": 9}))
    with pytest.raises(api.UsageError, match="toy_task-eoh-2 has --evaluations 9"):
        experiment(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": "stable,parevo"}, "Did you mean 'partevo'"),
        ({"methods": ","}, "names none"),
        ({"model": None}, "No model is named"),
        ({"runs": 0}, "--runs must be"),
        ({"method": "eoh"}, "takes `methods`"),
        ({"task": [TOY, "constraned"]}, "Did you mean 'constrained'"),
    ],
)
def test_a_wrong_argument_is_refused_before_the_folder_is_made(tmp_path, changes, message):
    with pytest.raises(api.UsageError, match=message):
        experiment(tmp_path / "out", **changes)
    assert not (tmp_path / "out").exists()


def test_other_files_are_not_overwritten_and_two_tasks_cannot_share_a_name(tmp_path):
    tasks = [toy_copy(tmp_path / "a"), toy_copy(tmp_path / "b")]
    with pytest.raises(api.UsageError, match="neither empty nor an experiment"):
        experiment(tmp_path)
    with pytest.raises(api.UsageError, match="both be called toy"):
        experiment(tmp_path / "out", task=tasks)


def offline(methods):
    options = flags(model="offline", population=4, evaluations=6, repeats=1, audit="off", runs=1)
    return ["experiment", str(TOY), f"--methods={methods}", "--out=out", *options]


@pytest.mark.slow
def test_ctrl_c_pauses_and_the_same_command_goes_on_to_the_audit(tmp_path):
    command = [*STABLE, *offline("eoh,sample"), "--audit=quick", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen(command, **pipes) as process:
        next(line for line in process.stderr if line.startswith("New best"))
        process.send_signal(signal.SIGINT)
        said, shown = process.stderr.read(), process.stdout.read()
    assert process.returncode == 130 and "same command again" in said and "Traceback" not in said
    assert json.loads(shown)["status"] == "paused"
    assert not (tmp_path / "out" / "toy_task-sample-1").exists()

    late = subprocess.run([*command, "--minute-limit=0.0001"], check=False, **pipes)
    assert late.returncode == 1 and "--minute-limit" in late.stderr

    (task,) = json.loads(subprocess.run(command, check=True, **pipes).stdout)["tasks"]
    for method in task["methods"]:
        summary = api.show(tmp_path / "out" / method["runs"][0]["folder"])
        assert method["audited"]["mean"] == summary.champion.audit_fitness is not None
        assert method["holdout"]["mean"] == summary.champion.holdout_fitness
        assert task["start"]["audited"]["mean"] == summary.baseline.audit_fitness


def test_the_baselines_run_offline_and_the_result_says_that_it_used_no_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(app, [*offline("eoh,partevo,sample"), "--workers=1"])
    assert done.exit_code == 0, done.output
    result = read_experiment(tmp_path / "out")
    assert result.offline and result.status == "finished" and len(result.tasks[0].methods) == 3
    for method in result.tasks[0].methods:
        folder = tmp_path / "out" / method.runs[0].folder
        summary = api.show(folder)
        assert any(row.level == "upper" and row.evaluated for row in summary.candidates)
        assert summary.evaluations.used == 6 and not sql(folder, "SELECT * FROM calls")
        assert f"{method.search.mean:.5g}" in done.stdout and method.by_tokens == ()
    for name in ("table.md", "table.csv", "curves.csv", "report.html"):
        assert "no model" in (tmp_path / "out" / name).read_text()
    assert "used no model" in done.stdout


def test_the_total_counts_each_paid_call_once(grown):
    folder, result, _, prompts = grown
    paid = [prompt for prompt in prompts if CHECK_PROMPT not in prompt]
    rows = sum(run.usage.calls for method in result.tasks[0].methods for run in method.runs)
    assert result.spent.calls == len(paid) < rows
    assert f"has used {len(paid)} calls" in (folder / "table.md").read_text()


def test_the_limits_and_the_forecast_count_a_shared_start_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("STABLE_TOKEN_LIMIT", "1")
    caplog.set_level("INFO", "stable_aad")
    options = {"runs": 1, "population": 2, "evaluations": 2, "from_scratch": True}
    options |= {"input_price": 1, "output_price": 1}
    once = experiment(tmp_path / "a", methods="eoh", token_limit="none", **options).spent
    caplog.clear()
    limits = {"token_limit": tokens(once) + 1, "cost_limit": once.cost * 1.01}
    assert experiment(tmp_path / "b", methods="eoh,sample", **limits, **options).spent == once
    assert "2 new runs to take 2 calls" in caplog.text


def test_the_races_of_a_first_population_count_for_no_other_method(tmp_path):
    result = experiment(tmp_path / "out", methods="stable-plus,greedy", runs=1)
    plus, greedy = (api.show(tmp_path / "out" / m.runs[0].folder) for m in result.tasks[0].methods)
    assert plus.evaluations.race_runs > 0 == greedy.evaluations.race_runs
