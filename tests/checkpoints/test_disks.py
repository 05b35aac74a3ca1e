"""Runs on file systems without locks or shared memory, and beside other programs."""

import errno
import fcntl
import os
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from compiling import needs_compiler, shared_library
from scripted import SMALL, STABLE, TOY, contents, flags, run_copy, stable
from task_files import eventually

from stable_aad import api
from stable_aad.checkpoints import disks, files
from stable_aad.checkpoints.locking import is_locked, lock
from stable_aad.checkpoints.store import RunStore

HEADERS = "#define _GNU_SOURCE\n" + "".join(
    f"#include <{name}.h>\n" for name in ("errno", "dlfcn", "sys/types")
)
NO_FLOCK = "int flock(int fd, int how) { errno = ENOSYS; return -1; }\n"
NO_RECORD_LOCKS = """
int fcntl64(int fd, int what, void *with) {
    if (what >= 5 && what <= 7) { errno = ENOLCK; return -1; }
    int (*real)(int, int, ...) = dlsym(RTLD_NEXT, "fcntl64");
    return real(fd, what, with);
}
int fcntl(int fd, int what, void *with) { return fcntl64(fd, what, with); }
"""
NO_SHARED_MAPS = """
void *mmap64(void *at, size_t size, int rights, int kind, int fd, off_t from) {
    if (fd != -1 && kind & 1) { errno = ENODEV; return (void *)-1; }
    void *(*real)(void *, size_t, int, int, int, off_t) = dlsym(RTLD_NEXT, "mmap64");
    return real(at, size, rights, kind, fd, from);
}
void *mmap(void *a, size_t s, int r, int k, int fd, off_t f) { return mmap64(a, s, r, k, fd, f); }
"""
DISKS = {"no flock": NO_FLOCK, "no locks": NO_FLOCK + NO_RECORD_LOCKS, "no maps": NO_SHARED_MAPS}


@pytest.fixture(params=DISKS)
def on_disk(request, tmp_path):
    """An environment whose C library answers as that disk would."""
    shim = shared_library(tmp_path / "shim.so", HEADERS + DISKS[request.param], "-ldl")
    return os.environ | {"LD_PRELOAD": str(shim)}


@needs_compiler
@pytest.mark.long
def test_a_run_works_is_read_admits_one_writer_and_survives_a_kill(tmp_path, on_disk):
    run, inbox = tmp_path / "run", tmp_path / "inbox"
    options = flags(**SMALL | {"evaluations": 6, "audit": "off"}, model=f"relay:{inbox}")
    command = [*STABLE, "run", TOY, "--out", run, *options]
    with subprocess.Popen(command, env=on_disk, stderr=subprocess.DEVNULL) as writer:
        try:
            eventually(lambda: list(inbox.glob("*.prompt.md")) or writer.poll() is not None)
            assert '"running"' in stable("show", run, "--json", env=on_disk).stdout
            assert "in use by another process" in stable("resume", run, env=on_disk).stderr
        finally:
            writer.kill()
    resumed = stable("resume", run, "--model=offline", env=on_disk)
    assert resumed.returncode == 0, resumed.stderr
    assert api.show(run).evaluations.used == 6 and not list(run.glob("lock.*"))


WRITE_AND_DIE = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript(sys.argv[2] + "; CREATE TABLE t (x); INSERT INTO t VALUES ('kept')")
db.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE t SET x = zeroblob(1000000)")
os._exit(0)
"""
READ_THEN_WRITE = """
import pathlib, sys
from stable_aad.checkpoints.files import connect
for write in (False, True):
    db = connect(pathlib.Path(sys.argv[1]), write=write)
    print(*db.execute("SELECT x FROM t").fetchone())
    db.close()
"""


@needs_compiler
@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_what_a_crash_left_is_read_and_written(tmp_path, on_disk, journal):
    path = tmp_path / "a.sqlite"
    subprocess.run([sys.executable, "-c", WRITE_AND_DIE, path, f"PRAGMA journal_mode = {journal}"])
    assert list(tmp_path.glob("a.sqlite-*"))
    printed = subprocess.check_output([sys.executable, "-c", READ_THEN_WRITE, path], env=on_disk)
    assert printed.split() == [b"kept", b"kept"]


@pytest.mark.parametrize(("kind", "journal"), [("nfs4", "delete"), ("ext4", "wal")])
def test_a_disk_that_other_machines_share_gets_no_write_ahead_log(
    finished, tmp_path, monkeypatch, kind, journal
):
    device = tmp_path.stat().st_dev
    mount = f"36 35 {os.major(device)}:{os.minor(device)} / /home rw shared:1 - {kind} host:/ rw"
    (tmp_path / "mounts").write_text(mount)
    monkeypatch.setattr(disks, "_MOUNTS", tmp_path / "mounts")
    with RunStore.open(run_copy(finished.folder, tmp_path), write=True) as store:
        store.set_status("paused")
        assert store.db.journal_mode == journal and api.show(store.folder).status == "running"


@pytest.fixture
def no_flock(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_without_flock_a_claim_admits_one_writer(tmp_path, no_flock):
    with lock(tmp_path):
        with pytest.raises(api.StableError, match="in use"), lock(tmp_path):
            pass
        assert is_locked(tmp_path)
    assert not is_locked(tmp_path) and [path.name for path in tmp_path.iterdir()] == ["lock"]


def test_a_dead_writers_claim_lapses_unless_it_is_from_another_machine(tmp_path, no_flock):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    (here := tmp_path / f"lock.{ended.pid}.0a@{socket.gethostname()}").touch()
    with lock(tmp_path):
        assert not here.exists()
    (there := tmp_path / f"lock.{ended.pid}.0a@node7.example").touch()
    with pytest.raises(api.StableError, match="on node7") as refused, lock(tmp_path):
        pass
    assert f"delete {there}." in str(refused.value) and there.exists()


def open_cursor(run):
    viewer = sqlite3.connect(run / "run.sqlite", check_same_thread=False)
    cursor = viewer.execute("SELECT * FROM records")
    cursor.fetchone()
    return viewer, cursor


def test_a_viewer_that_stays_is_named_and_nothing_is_called_damaged(
    finished, tmp_path, monkeypatch
):
    monkeypatch.setattr(files, "WAIT_SECONDS", 0.1)
    before = contents(run := run_copy(finished.folder, tmp_path))
    viewer, _cursor = open_cursor(run)
    with closing(viewer), pytest.raises(api.StableError, match="in use by another program"):
        api.resume(run, model="offline")
    assert contents(run) == before


def test_a_viewer_that_leaves_is_waited_for(finished, tmp_path):
    viewer, cursor = open_cursor(run := run_copy(finished.folder, tmp_path))
    threading.Timer(0.3, cursor.close).start()
    with closing(viewer), RunStore.open(run, write=True) as store:
        store.set_status("paused", "Written")
    assert api.show(run).reason == "Written"
