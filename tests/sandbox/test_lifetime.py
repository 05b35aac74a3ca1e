"""However a run ends, no process or temporary folder of its own stays."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest
from task_files import Running, algorithm, body, eventually, processes_with, write_task

from stable_aad.core.errors import TaskError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")

MAIN = """
import asyncio, sys
from stable_aad.core.algorithm import Algorithm, Component
from stable_aad.evaluation.client import TaskClient, task_ref

async def main():
    async with TaskClient(task_ref(sys.argv[1]), workers=1) as ready:
        algorithm = Algorithm(components={"f": Component(code="def f(x): return x")})
        await ready.measure(await ready.describe(), algorithm, "train", 0, 1000)

asyncio.run(main())
"""


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Every process that the test starts has this path in its environment."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    return tmp_path / "temporary"


@pytest.mark.parametrize(
    "ending", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_nothing_outlives_a_main_process_that_is_killed_mid_oracle(tmp_path, temporary, ending):
    path = write_task(
        tmp_path,
        f"""
        import ctypes, subprocess, tempfile
        def simulate(instance, query):
            subprocess.Popen(["sleep", "300"], start_new_session=True)
            tempfile.mkdtemp()
            print("noise")
            open("{tmp_path}/started", "w").close()
            ctypes.PyDLL(None).sleep(300)  # it holds the GIL
        """,
        oracle="Oracle(simulate, 1)",
        solve="lambda algorithm, instance, rng, oracle: oracle(1)",
        score="lambda instance, solution, history: 0",
    )
    command = [sys.executable, "-c", MAIN, path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **pipes) as main:
        try:
            eventually((tmp_path / "started").exists)
            assert len(processes_with(temporary)) == 6
        finally:
            os.killpg(main.pid, ending)
        assert main.stdout.read() == b""
    eventually(lambda: not processes_with(temporary))
    assert not list(temporary.iterdir())


def test_cancelling_kills_the_child_and_the_queue_goes_on(tmp_path, temporary):
    endless = algorithm(body("open('started', 'w').close()\nwhile True: pass"))

    async def cancel_one(ready, task_info):
        first = asyncio.create_task(ready.measure(task_info, endless, "train", 0, 1000))
        dropped = asyncio.create_task(ready.measure(task_info, endless, "train", 0, 1000))
        last = asyncio.create_task(
            ready.measure(task_info, algorithm(body("return x")), "train", 0, 9)
        )
        await asyncio.to_thread(eventually, lambda: list(temporary.glob("*/scratch/started")))
        before = processes_with(temporary)
        dropped.cancel()
        await asyncio.sleep(0)
        first.cancel()
        assert (await last).scores == (1, 2)
        assert not set(before) & set(processes_with(temporary))

    with Running(write_task(tmp_path)) as running:
        asyncio.run(cancel_one(running.client, running.task_info))
    assert not processes_with(temporary)
    assert not list(temporary.iterdir())


def test_what_an_unconfined_candidate_starts_is_killed_with_it(tmp_path, temporary):
    with Running(write_task(tmp_path), confined=False) as ready:
        ready.run("return x")
        idle = processes_with(temporary)
        text = "import subprocess\nsubprocess.Popen(['/bin/sleep', '300'])\nreturn x"
        assert ready.run(text).scores == (1, 2)
        eventually(lambda: processes_with(temporary) == idle)


def test_a_worker_that_dies_is_the_tasks_fault_and_is_replaced(tmp_path, temporary):
    score = "lambda instance, solution: solution or ctypes.string_at(0)"
    with Running(write_task(tmp_path, "import ctypes", score=score)) as ready:
        with pytest.raises(TaskError, match=r"(?s)Segmentation fault.*mine\.py"):
            ready.run("return 0")
        assert not processes_with(temporary)
        assert ready.run("return x").scores == (1, 2)
