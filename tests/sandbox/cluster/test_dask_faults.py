"""A cluster that loses a part, or was never fit, costs no candidate its score."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from clusters import Cluster, Trap
from scripted import STABLE, ScriptedModel, contents, course, search, stable, toy_copy
from task_files import algorithm, body, eventually, write_task

from stable_aad import api
from stable_aad.api.resources import Resources
from stable_aad.core.settings import Settings
from stable_aad.evaluation.client import task_ref
from stable_aad.nodes.events import Busy, Delivered
from stable_aad.sandbox.cluster import client as connection

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc"),
]

NO_SECCOMP = "import sys\nsys.modules['pyseccomp'] = None"
NOT_INSTALLED = "import sys\nsys.modules['stable_aad'] = None"
OLDER = (
    "import importlib.metadata as m\nreal = m.version\n"
    "m.version = lambda name: '0.0.1' if name == 'stable-aad' else real(name)"
)


@pytest.fixture
def trap(tmp_path):
    return Trap(tmp_path)


@pytest.fixture
def task(tmp_path, trap):
    head = "def score(x, y):\n"
    return toy_copy(tmp_path / "task", head, f"{trap.code}{head}    trap()\n")


@pytest.fixture
def meanwhile():
    """Its end waits for the work, so a test's cluster must be the first to go."""
    with ThreadPoolExecutor() as threads:
        yield threads.submit


def test_a_run_is_the_local_one_through_the_loss_of_a_worker_and_the_scheduler(
    finished, tmp_path, task, trap, meanwhile
):
    delivered, busy, run = [], [], tmp_path / "run"

    def listen(event):
        if isinstance(event, Busy):
            busy.append(event.measurements)
        if isinstance(event, Delivered):
            delivered.append(event)
            if len(delivered) in (5, 13):
                trap.arm()

    with Cluster(tmp_path / "cluster", workers=2) as cluster:
        options = {"dask": cluster.address, "workers": None, "listener": listen}
        running = meanwhile(search, run, task=task, **options)
        victim = trap.caught(cluster)
        assert victim.started()
        victim.kill()
        survivor = trap.caught(cluster)
        eventually(lambda: not victim.started())
        cluster.scheduler.kill()
        with pytest.raises(api.RunPaused, match="connection to the Dask scheduler was lost"):
            running.result()
        eventually(lambda: not survivor.started())
    assert max(busy) == 2
    assert not any(cluster.address.encode() in data for data in contents(run).values())
    assert course(api.resume(run, model=ScriptedModel())) == course(finished.summary)


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_workers_that_join_take_over_and_widen_the_run(
    finished, tmp_path, task, trap, meanwhile, ending
):
    busy = []

    def listen(event):
        if isinstance(event, Busy):
            busy.append(event.measurements)

    trap.arm()
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        options = {"dask": cluster.address, "workers": None, "listener": listen}
        running = meanwhile(search, tmp_path / "run", task=task, **options)
        first = trap.caught(cluster)
        assert max(busy) == 1
        task.unlink()
        cluster.add(2)
        eventually(lambda: max(busy) > 1)
        first.process.send_signal(ending)
        assert course(running.result()) == course(finished.summary)
        eventually(lambda: not first.started())


@pytest.mark.slow
def test_a_signal_that_reaches_the_candidate_first_is_not_its_failure(tmp_path, meanwhile):
    text = "import os, time\nopen(f'pid-{os.getpid()}', 'w').close()\ntime.sleep(2)\nreturn x"
    with Cluster(tmp_path / "cluster") as cluster, Resources() as resources:
        worker, ref = cluster.add(), task_ref(write_task(tmp_path / "task", train="[1.0]"))
        ready = resources.client(ref, Settings(dask=cluster.address), trusted=False)
        task_info = resources.wait(ready.describe())
        running = meanwhile(
            resources.wait, ready.measure(task_info, algorithm(body(text)), "train", 0, 20)
        )
        mark = eventually(lambda: next(worker.folder.glob("tmp/*/scratch/pid-*"), None))
        os.kill(int(mark.name.removeprefix("pid-")), signal.SIGTERM)
        assert running.result().scores == (1,)


@pytest.mark.slow
def test_a_command_that_is_killed_leaves_nothing_running(tmp_path, task, trap):
    soon = "from stable_aad.sandbox import station\nstation.IDLE_SECONDS = 3"
    site = f"import sys\nif 'dask' in sys.orig_argv: exec({soon!r})"
    trap.arm()
    with Cluster(tmp_path / "cluster") as cluster:
        worker = cluster.add(site=site)
        words = ["evaluate", task, "line-add", "--dask", cluster.address]
        with subprocess.Popen([*STABLE, *words]) as command:
            try:
                trap.caught(cluster)
            finally:
                command.kill()
        eventually(lambda: not worker.started() and not worker.leftovers())
        assert api.evaluate(task, "line-add", dask=cluster.address).error is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "ending", "reason"),
    [
        ("worker", signal.SIGKILL, "has had no workers"),
        ("scheduler", signal.SIGTERM, "was lost"),
        ("scheduler", signal.SIGSTOP, "was lost"),
    ],
)
def test_a_run_never_waits_for_ever(
    tmp_path, task, trap, meanwhile, monkeypatch, part, ending, reason
):
    monkeypatch.setattr(connection, "SILENCE_SECONDS", 3)
    trap.arm()
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        running = meanwhile(search, tmp_path / "run", task=task, dask=cluster.address)
        worker = trap.caught(cluster)
        (worker if part == "worker" else cluster.scheduler).process.send_signal(ending)
        with pytest.raises(api.RunPaused, match=reason):
            running.result()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("site", "message"),
    [
        (NO_SECCOMP, r"cannot be confined on .*tcp://127.*--unconfined"),
        (OLDER, r"has stable-aad 0\.0\.1 .* this command has"),
        (NOT_INSTALLED, "lacks stable-aad"),
    ],
    ids=["unconfinable", "older", "not installed"],
)
def test_an_unfit_worker_is_refused_whether_it_joins_late_or_early(
    tmp_path, task, trap, meanwhile, site, message
):
    run = tmp_path / "run"
    trap.arm()
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        running = meanwhile(search, run, task=task, dask=cluster.address)
        good = trap.caught(cluster)
        cluster.add(site=site)
        good.kill()
        with pytest.raises(api.RunPaused, match=message):
            running.result()
        assert not [row for row in api.show(run).candidates if row.source == "failed"]
        with pytest.raises(api.StableError, match=message) as refusal:
            search(tmp_path / "second", dask=cluster.address)
        assert not isinstance(refusal.value, api.RunPaused)
        if site == NO_SECCOMP:
            options = {"model": ScriptedModel(), "dask": cluster.address, "unconfined": True}
            assert api.resume(run, **options).status == "finished"


@pytest.mark.slow
def test_a_lost_scheduler_is_told_with_the_way_on(tmp_path, task, trap, meanwhile):
    trap.arm()
    with Cluster(tmp_path / "cluster", workers=1) as cluster:
        words = ["--model=offline", "--out", tmp_path / "run", "--dask", cluster.address]
        running = meanwhile(stable, "run", task, *words)
        trap.caught(cluster)
        cluster.scheduler.kill()
        done = running.result()
    assert done.returncode == 1
    assert "Paused. The connection to the Dask scheduler was lost." in done.stderr
    assert f"stable resume {tmp_path / 'run'} --dask {cluster.address}\n" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
def test_a_cluster_without_workers_is_refused(tmp_path):
    with Cluster(tmp_path) as cluster, pytest.raises(api.StableError, match="has no workers"):
        search(tmp_path / "run", dask=cluster.address)


@pytest.mark.parametrize("listening", [False, True])
def test_a_port_without_a_scheduler_is_refused(tmp_path, monkeypatch, listening):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(api.StableError, match=f"No Dask scheduler answers at {address}"):
            search(tmp_path / "run", dask=address)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("address", ["127.0.0.1", "nonsense://127.0.0.1:0"])
def test_a_malformed_address_is_refused(tmp_path, address):
    with pytest.raises(api.StableError, match="such as tcp://HOST:8786"):
        search(tmp_path / "run", dask=address)


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, connection.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(api.UsageError, match="`dask` extra"):
        search(tmp_path / "run", dask="unused")


def test_an_old_dask_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "version", lambda name: "2024.12.1")
    with pytest.raises(api.UsageError, match=r"2025\.1 or later, and this is 2024\.12\.1"):
        search(tmp_path / "run", dask="unused")
