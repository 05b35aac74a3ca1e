"""Commands on a real Dask cluster give what they give on the local pool."""

import json
import shutil
import sys

import pytest
from clusters import Cluster
from programs import needs, write_program
from scripted import SMALL, TOY, contents, flags, run_copy, sql, stable
from task_files import algorithm, body, eventually, write_task

from stable_aad import api
from stable_aad.api.resources import Resources
from stable_aad.core.settings import Settings
from stable_aad.evaluation.client import task_ref

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc"),
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running


def task_with_data(home):
    folder = home / "task"
    (folder / "tables").mkdir(parents=True)
    for name, text in {
        "task/helpers.py": "FACTOR = 10",
        "task/train.txt": "1 2",
        "task/tables/a.txt": "100",
        "task/simulate": "#!/bin/sh\necho 20000",
        "task/late.py": "BONUS = 300000",
        "elsewhere.txt": "4000",
    }.items():
        (home / name).write_text(text)
    (folder / "simulate").chmod(0o755)
    return write_task(
        folder,
        """
        import pathlib, subprocess, helpers
        HERE = pathlib.Path(__file__).parent
        def score(instance, solution):
            import late
            simulated = float(subprocess.check_output([HERE / "simulate"]))
            return helpers.FACTOR * instance + solution + simulated + late.BONUS
        """,
        train="[float(word) for word in open('train.txt').read().split()]",
        files=f"['tables', '{home}/elsewhere.txt']",
        score="score",
    )


def test_a_tasks_files_reach_the_workers_and_only_the_declared_reach_candidates(cluster, tmp_path):
    settings, ref = Settings(dask=cluster.address), task_ref(task_with_data(tmp_path / "home"))
    with Resources() as resources:
        ready = resources.client(ref, settings, trusted=False)
        task_info = resources.wait(ready.describe())
        shutil.rmtree(tmp_path / "home")

        def run(text):
            return resources.wait(ready.measure(task_info, algorithm(body(text)), "train", 0, 20))

        reading = "return int(open('tables/a.txt').read()) + int(open('elsewhere.txt').read())"
        assert run(reading).scores == (324110, 324120)
        beside = "import os\nreturn len(open(os.path.realpath('tables') + '/../train.txt').read())"
        assert "PermissionError" in run(beside).error
        assert "PermissionError" in run("import socket\nsocket.socket()").error
        assert run("import os\nos._exit(3)").cause == "crash"
        assert any(worker.started() and worker.leftovers() for worker in cluster.workers.values())
    for worker in cluster.workers.values():
        eventually(lambda worker=worker: not worker.started() and not worker.leftovers())


@pytest.mark.slow
def test_a_file_that_is_not_sent_is_named_before_a_run_is_made(cluster, tmp_path):
    (tmp_path / "outside.txt").write_text("1")
    path = write_task(tmp_path / "task", train="[float(open('../outside.txt').read())]")
    with pytest.raises(api.UsageError, match=r"(?s)Dask worker.*outside\.txt.*docs/scaling\.md"):
        api.run(path, tmp_path / "run", model="offline", dask=cluster.address)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_evaluate_gives_the_local_scores(cluster):
    options = {"train": "mw2", "repeats": 2}
    here = api.evaluate("constrained", "nsga2-cdp", workers=1, **options)
    done = stable(
        "evaluate", "constrained", "nsga2-cdp", "--json", *flags(**options, dask=cluster.address)
    )
    assert "Threads of the Dask cluster: 2." in done.stderr
    assert list(json.loads(done.stdout)["by_seed"].values()) == list(here.by_seed.values())


@pytest.mark.slow
def test_compare_runs_competitors_and_problem_files_on_the_workers(cluster, tmp_path):
    (tmp_path / "own.py").write_text(
        "import os\n"
        "from pymoo.problems.multi import BNH\n"
        "class Noting(BNH):\n"
        "    def _evaluate(self, *arguments, **options):\n"
        f"        open('{tmp_path}/by-' + os.environ.get('TEST_NODE', 'client'), 'w').close()\n"
        "        super()._evaluate(*arguments, **options)\n"
        "problem = Noting()\n"
    )

    def values(out, **where):
        size = {"runs": 4, "evaluations": 60, "population": 20}
        api.compare(["nsga2", "nsga2-cdp"], tmp_path / "own.py", tmp_path / out, **size, **where)
        return next((tmp_path / out).glob("*.md")).read_text()

    assert values("there", dask=cluster.address) == values("here", workers=1)
    assert {path.name for path in tmp_path.glob("by-*")} == {
        f"by-{name}" for name in ["client", *cluster.workers]
    }


@pytest.mark.slow
def test_an_experiment_goes_to_the_cluster_and_keeps_no_address(cluster, tmp_path):
    def fitness(out, **where):
        options = SMALL | {"model": "offline", "evaluations": 6} | where
        result = api.experiment(TOY, tmp_path / out, methods="stable,eoh", runs=1, **options)
        return [run.search_fitness for row in result.tasks[0].methods for run in row.runs]

    def visits():
        return sum(worker.log().count("'introduce'") for worker in cluster.workers.values())

    before = visits()
    assert fitness("there", dask=cluster.address) == fitness("here")
    assert visits() - before == 2 * 3  # on each worker: the task's check, and both runs
    assert not any(b"127.0.0.1" in data for data in contents(tmp_path / "there").values())


@pytest.mark.slow
def test_the_printed_command_repeats_the_address_even_from_a_file(cluster, tmp_path):
    (tmp_path / "s.toml").write_text(f"dask = '{cluster.address}'")
    options = flags(model="offline", out=tmp_path / "run", config=tmp_path / "s.toml", **SMALL)
    done = stable("run", TOY, "--paused", *options)
    assert f"stable resume {tmp_path / 'run'} --dask {cluster.address}`" in done.stdout
    assert "Threads of the Dask cluster: 2, of which --workers allows 1." in done.stderr
    assert "Dask cluster" in stable("step", tmp_path / "run", "--dask", cluster.address).stderr


def test_a_run_cannot_bring_an_address_or_leave_to_run_unconfined(finished, tmp_path):
    run, opened = run_copy(finished.folder, tmp_path), []
    planted = "json_set(value, '$.dask', 'no address', '$.unconfined', json('true'))"
    sql(run, f"UPDATE settings SET value = {planted}")
    with api.open_run(run, listener=opened.append):
        assert (opened[0].settings.dask, opened[0].settings.unconfined) == (None, False)


@needs("cc")
def test_a_program_is_sent_without_its_secrets_and_is_built_on_the_workers(cluster, tmp_path):
    source = (
        '#include <stdio.h>\nint f() {\n    return 7;\n}\nint main() { int x; scanf("%d", &x);\n'
    )
    files = {
        "main.c": source + 'printf("%d", x * f() + 100 * !!fopen(".env", "r")); }',
        ".env": "A=1",
    }
    commands = {"build": "['cc', 'main.c']", "run": "['./a.out']", "components": "['main.c::f']"}
    task = write_program(tmp_path, files, train="['one.txt', 'two.txt']", **commands)
    result = api.evaluate(task, "start", dask=cluster.address)
    assert result.by_instance == {"one": 7, "two": 14}
