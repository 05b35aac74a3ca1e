"""Ctrl-C, SIGTERM and SIGKILL, sent to the real command."""

import os
import random
import signal
import subprocess
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from model_server import ModelServer
from scripted import SMALL, STABLE, TOY, course, flags, reply, step_of

from stable_aad import api
from stable_aad.checkpoints.store import RunStore

pytestmark = pytest.mark.long


class Command(subprocess.Popen):
    """`stable run`, or `stable resume` if the run exists, in a process group of its own."""

    def __init__(self, run, **settings):
        self.scratch = run.parent / f"tmp-{uuid.uuid4().hex[:8]}"
        self.scratch.mkdir()
        exists = (run / "run.sqlite").exists()
        words = (
            ["resume", run] if exists else ["run", TOY, "--out", run, *flags(**SMALL | settings)]
        )
        super().__init__(
            [*STABLE, *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            env=os.environ | {"TMPDIR": str(self.scratch)},
        )

    def descendants(self):
        found = [self.pid]
        for pid in found:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                with suppress(OSError):
                    found += map(int, children.read_text().split())
        return found[1:]

    def wait_for(self, text):
        assert any(text in line for line in self.stderr)


def alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored_prompts(run):
    if not (run / "run.sqlite").exists():
        return Counter()
    with RunStore.open(run) as store:
        places = {place for (place,) in store.db.execute("SELECT place FROM calls")}
        return Counter(call.prompt for place in places for call in store.calls.under(place))


class Held:
    """Replies, but holds those that write code until released."""

    def __init__(self):
        self.waiting, self.release = [], threading.Event()

    def __call__(self, prompt):
        if step_of(prompt) in ("mutate", "crossover"):
            self.waiting.append(prompt)
            self.release.wait(60)
        return reply(prompt)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_first_signal_finishes_the_calls_in_flight_and_starts_no_more(
    tmp_path, finished, number
):
    held, run = Held(), tmp_path / "run"
    with ModelServer(held) as server:
        with Command(run, model="scripted", base_url=server.url, concurrency=2) as command:
            eventually(lambda: len(held.waiting) == 2)
            os.killpg(command.pid, number)
            command.wait_for("Finishing the work in flight")
            held.release.set()
            command.wait_for(f"stable resume {run}")
            assert command.wait() == 130
        assert len(held.waiting) == 2 and set(held.waiting) <= set(stored_prompts(run))
        assert course(api.resume(run)) == course(finished.summary)


def test_a_run_outlives_the_reader_of_its_progress(tmp_path):
    with Command(tmp_path / "run", model="offline", evaluations=5, audit="off") as command:
        command.stderr.close()
        try:
            assert command.wait(240) == 0
        finally:
            command.kill()
    assert api.show(tmp_path / "run").status == "finished"


def test_the_second_signal_stops_at_once(tmp_path):
    held, run = Held(), tmp_path / "run"
    with ModelServer(held) as server, Command(run, model="x", base_url=server.url) as command:
        eventually(lambda: held.waiting)
        os.killpg(command.pid, signal.SIGINT)
        command.wait_for("Finishing the work in flight")
        os.killpg(command.pid, signal.SIGINT)
        assert "Traceback" not in command.stderr.read() and command.wait() == 130
        assert not set(held.waiting) & set(stored_prompts(run))
        held.release.set()
    assert api.show(run).reason == "Interrupted."


def test_a_wait_for_the_relay_ends_at_the_first_signal_and_survives_the_restart(tmp_path):
    run, relay = tmp_path / "run", tmp_path / "relay"
    with Command(run, model=f"relay:{relay}", evaluations=4) as command:
        eventually(lambda: len(list(relay.glob("*.prompt.*"))) == 4)
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait(60) == 130
    for path in relay.glob("*.prompt.*"):
        answer = path.with_name(path.name.replace(".prompt.", ".reply."))
        answer.write_text(f"{reply(path.read_text())}\nEND\n")
    summary = api.resume(run)
    assert (summary.status, summary.model.calls, summary.model.fallbacks) == ("finished", 4, 0)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="reads /proc")
@pytest.mark.parametrize(
    ("method", "kills", "evaluations"),
    [
        ("stable", 3, 14),
        ("stable-plus", 3, 30),
        pytest.param("stable", 20, 70, marks=pytest.mark.slow),
        pytest.param("stable-plus", 20, 80, marks=pytest.mark.slow),
    ],
)
def test_a_run_killed_at_random_moments_ends_like_an_unbroken_one(
    tmp_path, method, kills, evaluations
):
    rng, run = random.Random(kills), tmp_path / "run"
    with ModelServer(reply) as server:
        settings = {"model": "scripted", "base_url": server.url, "evaluations": evaluations}
        settings["method"] = method
        unbroken = api.run(TOY, tmp_path / "unbroken", **SMALL | settings)
    needed = stored_prompts(unbroken.folder)
    # Each kill comes a random delay after the run has got a random way through its calls.
    moments = sorted(rng.sample(range(needed.total() - 12), kills))
    with ModelServer(lambda prompt: time.sleep(0.02) or reply(prompt)) as server:
        for moment in [*moments, None]:
            stored, seen = stored_prompts(run), len(server.prompts)
            with Command(run, **settings | {"base_url": server.url}) as command:
                if moment is None:
                    assert command.wait() == 0, command.stderr.read()
                else:
                    goal = seen + max(1, moment - stored.total())
                    eventually(lambda goal=goal: len(server.prompts) >= goal)
                    time.sleep(rng.uniform(0, 0.12 if method == "stable" else 0.4))  # into races
                    left = command.descendants()
                    command.kill()
                    assert command.wait() == -signal.SIGKILL and left
                    eventually(lambda left=left: not any(map(alive, left)))
            assert not list(command.scratch.iterdir())
            asked = Counter(prompt for prompt in server.prompts[seen:] if step_of(prompt))
            assert asked <= needed - stored
    assert course(api.show(run)) == course(unbroken)
    assert stored_prompts(run) == needed and api.replay(run).matches
