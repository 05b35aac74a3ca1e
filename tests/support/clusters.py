"""A real Dask scheduler and its workers, each a process that listens on 127.0.0.1 alone."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from task_files import eventually, processes_with

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass(frozen=True)
class Node:
    process: subprocess.Popen
    folder: Path
    """Its working folder, and its TMPDIR."""

    def kill(self):
        self.process.kill()
        self.process.wait()

    def started(self):
        """The live processes that descend from it, even once it has gone."""
        return set(processes_with(f"={self.folder}/")) - {self.process.pid}

    def leftovers(self):
        return list(self.folder.rglob("stable-aad-*"))

    def log(self):
        return (self.folder / "log").read_text()


class Cluster:
    def __init__(self, folder, workers=0):
        self._folder, self._size, self._nodes = folder, workers, []
        self.workers = {}

    def __enter__(self):
        try:
            file = self._folder / "scheduler.json"
            self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", file)
            self.address = eventually(lambda: _address_in(file))
            self.add(self._size)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *details):
        for node in self._nodes:
            node.kill()

    def add(self, count=1, site=None):
        """`site` is code that each new worker's processes run first. Gives the last worker."""
        options = ["--no-nanny", "--nthreads", "1", "--memory-limit", "0"]
        new = [self._start("worker", self.address, *options, site=site) for _ in range(count)]
        for node in new:
            eventually(lambda node=node: "Registered to" in node.log())
            self.workers[node.folder.name] = node
        return new[-1] if new else None

    def _start(self, kind, *arguments, site=None):
        folder = self._folder / f"{kind}{len(self._nodes)}"
        (folder / "tmp").mkdir(parents=True)
        environment = {**os.environ, "TMPDIR": str(folder / "tmp"), "TEST_NODE": folder.name}
        if site:
            (folder / "site").mkdir()
            (folder / "site" / "sitecustomize.py").write_text(site)
            environment["PYTHONPATH"] = str(folder / "site")
        command = [sys.executable, "-m", "dask", kind, *arguments, *_LOOPBACK]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        self._nodes.append(Node(process, folder))
        return self._nodes[-1]


def _address_in(file):
    with suppress(OSError, ValueError):
        return json.loads(file.read_text())["address"]


class Trap:
    """Once armed, it holds the next worker whose task runs `code`."""

    def __init__(self, folder):
        self._folder = folder
        self.code = (
            "import contextlib, os, time\n"
            "def trap():\n"
            "    with contextlib.suppress(FileNotFoundError, KeyError):\n"
            f"        os.rename('{folder}/armed', '{folder}/caught-' + os.environ['TEST_NODE'])\n"
            "        time.sleep(300)\n"
        )

    def arm(self):
        (self._folder / "armed").touch()

    def caught(self, cluster):
        """Waits for it, and gives the worker."""
        mark = eventually(lambda: next(self._folder.glob("caught-*"), None))
        mark.unlink()
        return cluster.workers[mark.name.removeprefix("caught-")]
