"""`langgraph dev`, installed in a new environment, serves and runs the graph."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress

import httpx
import pytest
from environments import ROOT, new_environment
from langgraph_sdk import get_sync_client
from scripted import TOY, course

from stable_aad import api
from stable_aad.checkpoints.locking import is_locked

QUIET = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition):
    for _ in range(600):
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.2)
    pytest.fail("The wait did not end.")


@pytest.mark.install
def test_langgraph_dev_serves_and_runs_the_graph(tmp_path):
    programs = new_environment(tmp_path, "{source}[studio]")
    shutil.copy(ROOT / "langgraph.json", tmp_path)
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [programs / "langgraph", "dev", "--no-browser", "--port", str(port)]
    settings = {"model": "offline", "population": 4, "evaluations": 10, "audit": "quick"}
    options = {"cwd": tmp_path, "env": os.environ | QUIET, "start_new_session": True}
    with subprocess.Popen(command, **options) as server:
        try:
            wait_until(lambda: httpx.get(f"{url}/ok", trust_env=False).is_success)
            client, context = get_sync_client(url=url), {"task": str(TOY), **settings}
            thread = client.threads.create()["thread_id"]
            first = client.runs.wait(
                thread, "stable", input={}, context=context, interrupt_before=["lower"]
            )
            last = client.runs.wait(thread, "stable", input=None, context=context)
            run = tmp_path / "runs" / f"studio-{thread}"
            wait_until(lambda: not is_locked(run))
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    assert (first["phase"], last["used"], last["champion"]) == (2, 10, api.show(run).champion.id)
    assert course(api.show(run)) == course(api.run(TOY, tmp_path / "same", **settings))
