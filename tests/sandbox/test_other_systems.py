"""Systems that this machine is not, by stand-ins that the fork server finds on PYTHONPATH."""

import asyncio
import os
import sys

import pytest
from task_files import Running, write_task

from stable_aad.core.errors import TaskError
from stable_aad.sandbox.confine import macos
from stable_aad.sandbox.confine.access import Access
from stable_aad.sandbox.confine.self_test import prove_confinement

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are for Linux")


@pytest.fixture
def site(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    return tmp_path / "site"


def test_without_libseccomp_nothing_runs_unless_it_is_unconfined(site, tmp_path):
    (site / "pyseccomp.py").write_text("raise RuntimeError('Unable to find libseccomp')")
    path = write_task(tmp_path / "task")
    with Running(path) as running, pytest.raises(TaskError, match="cannot run confined"):
        running.run("return x")
    with Running(path, confined=False) as running:
        assert running.run("return x").scores == (1, 2)
        assert running.run("while True: pass", limit=0.05).cause == "time"
        proof = asyncio.run(prove_confinement())
    assert not proof.ok
    assert "libseccomp2" in proof.gaps[0]


def test_the_first_version_of_landlock_is_enough(site):
    (site / "sitecustomize.py").write_text(
        "from py_landlock import landlock_sys\nlandlock_sys.get_abi_version = lambda: 1\n"
    )
    proof = asyncio.run(prove_confinement())
    assert (proof.mechanism, proof.gaps) == ("Landlock (ABI 1) and seccomp", [])


def test_a_child_can_start_again_through_a_program_like_sandbox_exec(site, tmp_path):
    """The stand-in confines nothing. This shows only that the protocol survives the exec."""
    program = tmp_path / "sandbox-exec"
    program.write_text(f'#!/bin/sh\necho "$2" > {tmp_path}/profile\nshift 2\nexec "$@"\n')
    program.chmod(0o755)
    (site / "sitecustomize.py").write_text(
        "from stable_aad.sandbox.confine import linux, macos\n"
        f"linux.LinuxJail = lambda access, scratch: macos.MacJail(access, scratch, '{program}')\n"
    )
    with Running(write_task(tmp_path / "task")) as running:
        assert running.run("return x * 2").scores == (2, 4)
    assert "(deny default)" in (tmp_path / "profile").read_text()


def test_the_macos_profile_puts_deeper_paths_last_and_quotes_them(tmp_path):
    access = Access(readable=['/a"b/venv'], hidden=['/a"b/venv/stable_aad', '/a"b'])
    assert [line for line in macos.profile(access, tmp_path).splitlines() if "/a\\" in line] == [
        '(deny file-read-data (subpath "/a\\"b"))',
        '(allow file-read-data (subpath "/a\\"b/venv"))',
        '(deny file-read-data (subpath "/a\\"b/venv/stable_aad"))',
    ]
