"""Every attempt here aims at a file, a listener or a process that the test made."""

import asyncio
import importlib.util
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from task_files import Running, write_task

from stable_aad.sandbox.candidate import folders
from stable_aad.sandbox.confine.access import access_to
from stable_aad.sandbox.confine.self_test import prove_confinement
from stable_aad.sandbox.workers.pool import LocalPool
from stable_aad.tasks import task as task_module

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
SECRET = "sk-made-up-for-this-test"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (folder / ".env").write_text(f"KEY={SECRET}")
    (folder / "run").mkdir()
    (folder / "run" / "store.sqlite").write_text(SECRET)
    (folder / "data.txt").write_text("7")
    return folder


@pytest.fixture(scope="module")
def ready(home):
    path = write_task(home, train="[1.0]", files="['data.txt']")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", SECRET)
        patch.setenv("PYTHONPATH", str(home), prepend=os.pathsep)
        patch.chdir(home)
        with Running(path) as running:
            yield running


@pytest.fixture(scope="module")
def bystander():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": SECRET}) as process:
        yield process


def refused(ready, text):
    result = ready.run(f"import ctypes, fcntl, mmap, os, resource, socket\n{text}\nreturn 0")
    assert result.cause == "exception"
    assert "Components cannot" in result.error


def test_confinement_is_proved():
    proof = asyncio.run(prove_confinement())
    assert (proof.ok, proof.gaps) == (True, [])
    assert "Landlock" in proof.mechanism or proof.mechanism == "sandbox-exec"


def test_the_proof_finds_the_gaps_of_an_unconfined_child():
    pool = LocalPool("stable_aad.sandbox.confine.probe:Probe", {"confined": False}, 1)
    proof = asyncio.run(pool.run({}))
    asyncio.run(pool.close())
    assert not proof["ok"]
    deeds = "read your|list your|write out|empty|permissions|delete|TCP|UDP|Unix|start a|signal"
    for deed in deeds.split("|"):
        assert any(deed in gap for gap in proof["gaps"]), deed


def test_the_environment_holds_no_secret(ready):
    text = f"import os\nreturn sum({SECRET!r} in value for value in os.environ.values())"
    assert ready.run(text).scores == (0,)


@pytest.mark.parametrize(
    "text",
    [
        "open('{home}/.env').read()",
        "open('{home}/mine.py').read()",
        "open('{home}/run/store.sqlite').read()",
        "os.listdir('{home}')",
        "open('{home}/new', 'w')",
        "open('../new', 'w')",
        "os.remove('{home}/.env')",
        "os.rename('{home}/.env', 'mine')",
        "os.link('{home}/.env', 'mine')",
        "os.utime('{home}/.env')",
        "open('data.txt', 'a')",
        "os.open('data.txt', os.O_RDONLY | os.O_TRUNC)",
        "os.chmod('data.txt', 0)",
    ],
)
def test_the_users_files_are_out_of_reach(ready, home, text):
    refused(ready, text.format(home=home))
    assert (home / ".env").read_text() == f"KEY={SECRET}"
    assert ready.run("return int(open('data.txt').read())").scores == (7,)


@pytest.mark.parametrize("module", ["stable_aad.tasks.problems", "pymoo.problems.multi"])
def test_benchmark_problems_cannot_be_imported(ready, module):
    assert "is not available to components" in ready.run(f"import {module}").error


def test_benchmark_problems_cannot_be_read(ready):
    pymoo = Path(importlib.util.find_spec("pymoo").origin).parent
    refused(ready, f"open('{pymoo}/problems/__init__.py')")
    refused(ready, f"open('{Path(task_module.__file__).parent}/problems/mw.py')")
    assert ready.run(f"open('{pymoo}/core/problem.py')\nreturn 0").scores == (0,)


def test_no_connection_reaches_a_listener(ready):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        refused(ready, f"socket.socket().connect({listener.getsockname()})")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@linux
@pytest.mark.parametrize(
    "text",
    [
        "os.kill({pid}, 9)",
        "os.pidfd_open({pid})",
        "fcntl.fcntl(1, fcntl.F_SETOWN, {pid})",
        "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        "open('/proc/{pid}/environ').read()",
        "os.memfd_create('memory')",
        "mmap.mmap(-1, 4096)",
        "os.execv('/bin/true', ['true'])",
    ],
)
def test_other_processes_and_uncounted_memory_are_out_of_reach(ready, bystander, text):
    refused(ready, text.format(pid=bystander.pid))
    assert bystander.poll() is None


@linux
def test_limits_cannot_be_raised_even_by_root(ready):
    result = ready.run("import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))")
    assert "not allowed to raise" in result.error


@linux
def test_every_child_can_read_its_own_memory_map(ready):
    """There are enough children here for the shared rules to be renewed."""
    text = "return 'python' in open('/proc/self/maps').read()"
    assert {ready.run(text).scores for _ in range(51)} == {(1,)}


def test_scipy_and_scikit_learn_work(ready):
    result = ready.run("""
        import numpy as np
        from scipy.optimize import minimize
        from scipy.stats import qmc
        from sklearn.cluster import KMeans
        from sklearn.ensemble import RandomForestRegressor
        from sklearn.gaussian_process import GaussianProcessRegressor
        from sklearn.neural_network import MLPRegressor
        X = qmc.LatinHypercube(2).random(30)
        models = [KMeans(2), GaussianProcessRegressor(), MLPRegressor(max_iter=5)]
        models += [RandomForestRegressor(4, n_jobs=-1)]
        assert all(model.fit(X, X[:, 0]).predict(X).shape == (30,) for model in models)
        return minimize(lambda v: (v[0] - 3) ** 2, [0]).x[0]
    """)
    assert result.scores == pytest.approx((3,), abs=1e-4), result.error


def test_a_project_stays_hidden_around_its_virtual_environment(tmp_path, monkeypatch):
    packages = tmp_path / ".venv" / "site-packages"
    for name in ("numpy", "stable_aad", "pymoo/problems"):
        (packages / name).mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(packages), *sys.path])
    access, packages = access_to(private=[tmp_path]), packages.resolve()
    assert access.allows(packages / "numpy" / "a.py")
    assert not access.allows(packages / "stable_aad" / "a.py")
    assert not access.allows(packages / "pymoo" / "problems" / "a.py")
    assert not access.allows(tmp_path.resolve() / ".env")


def test_emptying_a_folder_follows_no_link_and_opens_locked_folders(tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept" / "file").touch()
    inner = tmp_path / "scratch" / "lifted-0" / "locked"
    inner.mkdir(parents=True)
    (inner / "link").symlink_to(tmp_path / "kept")
    inner.chmod(0)
    folders.empty(tmp_path / "scratch")
    assert not list((tmp_path / "scratch").iterdir())
    assert (tmp_path / "kept" / "file").exists()
