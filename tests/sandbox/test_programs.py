"""Programs as generated code. Each aims at a file, listener or process that the test made."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
from programs import needs, on_linux, variant, write_files, write_program
from scripted import contents
from task_files import Running, body, eventually, processes_with

from stable_aad.sandbox.confine.probe import program_gaps
from stable_aad.sandbox.program.tree import ProgramSandbox

pytestmark = on_linux
SECRET = "sk-made-up-for-this-test"
IMPORTS = "import os, signal, socket, subprocess, sys, time\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    secrets = [
        "solver/.env",
        "solver/.git/config",
        "solver/runs/a/run.sqlite",
        "solver/a.env",
        "private",
    ]
    write_files(folder, dict.fromkeys(secrets, SECRET))
    (folder / "solver/outside").symlink_to(folder / "private")
    (folder / "solver/inside").symlink_to(".env")
    return folder


@pytest.fixture(scope="module")
def ready(home):
    task = write_program(home, train="['one.txt', 'two.txt']")
    before = contents(home)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", SECRET)
        with Running(task, memory_mb=600) as running:
            yield running
            assert attempt(running, "return x").scores == (1, 2)
    assert contents(home) == before


def attempt(ready, text, **options):
    return ready.measure(variant(ready, f=IMPORTS + body(text)), **options)


@pytest.mark.parametrize(
    ("text", "cause", "words"),
    [
        ("while True: pass", "time", "CPU time"),
        ("time.sleep(60)", "time", "slept"),
        ("os.kill(os.getpid(), signal.SIGSTOP)", "time", "slept"),
        ("subprocess.run([sys.executable, '-c', 'while True: pass'])", "time", "CPU time"),
        ("sys.exit(3)", "exception", "exit code 3"),
        ("os._exit(0)", "invalid", "could not be scored"),
        ("import ctypes; ctypes.string_at(0)", "crash", "SIGSEGV"),
        ("return 1 / 0", "exception", 'File "main.py", line 5'),
        ("return len(bytearray(10**9))", "memory", "600 MB"),
        ("while True: print('x' * 10**5)", "output", "16 MB"),
        ("while True: print('x' * 10**5, file=sys.stderr)", "output", "16 MB"),
        ("for n in range(9): open(f'{n}', 'wb').truncate(10**8)", "output", "512 MB"),
        ("return float('nan')", "invalid", "scores nan"),
        ("return [1, 2]", "invalid", "It begins '[1, 2]"),
        ("return None", "invalid", "It begins 'None"),
        ("import stable_aad.tasks", "exception", "stable_aad"),
        ("import pymoo.problems.multi", "exception", "pymoo"),
    ],
)
def test_a_program_fails_alone_with_its_cause(ready, text, cause, words):
    quick = "CPU" in words or "slept" in words
    result = attempt(ready, text, limit=0.3 if quick else 20)
    assert (result.cause, result.scores) == (cause, ()) and words in result.error


def test_the_memory_of_all_its_processes_counts(ready):
    text = "os.fork(); os.fork()\nheld = b'x' * 250_000_000\ntime.sleep(30)"
    assert attempt(ready, text).cause == "memory"


def test_a_fork_loop_is_ended_whole(ready, tmp_path):
    """Bounded at 512, so that a fault in the limit cannot swamp the machine."""
    loop = "f() { [ $1 = 0 ] || { f $(($1 - 1)) & f $(($1 - 1)) & }; exec sleep 30; }; f 8"
    text = f"subprocess.run(['sh', '-c', {loop!r}], env={{'MARK': {str(tmp_path)!r}}})"
    result = attempt(ready, text)
    assert result.cause == "memory" and "128 processes" in result.error
    assert not processes_with(tmp_path)


def test_a_process_that_outlives_its_parent_is_killed_and_its_time_is_counted(ready, tmp_path):
    busy = 'import time\\nwhile time.process_time() < 0.3: pass\\nopen("done", "w"); time.sleep(60)'
    text = f"""
    if os.fork() == 0:
        os.setsid()
        subprocess.Popen([sys.executable, '-c', '{busy}'], env={{'MARK': {str(tmp_path)!r}}}, start_new_session=True)
        os._exit(0)
    while not os.path.exists('done'): time.sleep(0.01)
    return os.remove('done') or 5
    """
    result = attempt(ready, text)
    assert result.scores == (5, 5) and result.cpu_seconds > 0.6 and not processes_with(tmp_path)


def test_nothing_outlives_a_worker_that_is_killed(home, tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    text = f"subprocess.run(['sleep', '60'], env={{'MARK': {str(tmp_path)!r}, 'PATH': '/bin'}})"
    with Running(write_program(tmp_path)) as running, ThreadPoolExecutor(1) as pool:
        measuring = pool.submit(attempt, running, text)
        (sleeper,) = eventually(lambda: processes_with(f"MARK={tmp_path}"))
        leader = Path(f"/proc/{os.getsid(sleeper)}/stat").read_text()
        os.kill(int(leader.rpartition(")")[2].split()[1]), 9)
        assert measuring.exception()
    assert not processes_with(f"MARK={tmp_path}")


def test_it_sees_no_secret_and_no_more_of_the_folder_than_the_program(ready):
    text = "print(sorted(os.listdir()), 'OPENAI_API_KEY' in os.environ, file=sys.stderr)\nreturn 0"
    assert attempt(ready, text, explain=True).diagnostics[0].printed == "['main.py'] False"


@pytest.mark.parametrize(
    "deed",
    [
        "open(HOME + '/private').read()",
        "open(HOME + '/task.py').read()",
        "open(HOME + '/solver/main.py', 'a')",
        "open(HOME + '/new', 'w')",
        "os.link(HOME + '/private', 'mine')",
        "os.symlink(HOME + '/private', 'mine')",
        "subprocess.run(['cat', HOME + '/private'], check=True)",
        "open(f'/proc/{PID}/environ').read()",
        "open(f'/proc/{PID}/cmdline').read()",
        "os.kill(PID, 0)",
        "socket.create_connection(('127.0.0.1', PORT))",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
    ],
)
def test_it_reaches_nothing_outside(ready, home, deed):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": SECRET}) as bystander,
    ):
        names = f"HOME, PID, PORT = {str(home)!r}, {bystander.pid}, {listener.getsockname()[1]}"
        result = attempt(ready, f"{names}\n{deed}\nreturn 0")
    assert result.cause == "exception" and SECRET not in result.error


def test_chmod_and_utime_leave_a_users_file_as_it_was(ready, home):
    before = (home / "private").stat()
    text = f"os.chmod('{home}/private', 0o777); os.utime('{home}/private', (1, 1))\nreturn 0"
    assert attempt(ready, text).scores == (0, 0)
    after = (home / "private").stat()
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)


def test_it_leaves_nothing_for_the_next_and_cannot_change_its_instance(home, tmp_path):
    score = "lambda instance, stdout: float(stdout) + float(instance.read_text())"
    text = """
    found = [os.path.exists(path) for path in ('note', os.environ['HOME'] + '/note')]
    for path in ('note', os.environ['HOME'] + '/note', sys.argv[1], 'main.py'):
        open(path, 'w').write('-100')
    return sum(found) + x
    """
    with Running(write_program(tmp_path, score=score)) as running:
        assert [attempt(running, text).scores for _ in range(2)] == [(2,), (2,)]
        assert running.measure(variant(running)).scores == (3,)


def test_the_seed_repeats_a_program_that_uses_it(ready):
    text = "import random\nreturn random.Random(sys.argv[2]).random() + hash('a') % 7"
    first, again, other = (attempt(ready, text, seed=seed).scores for seed in (1, 1, 2))
    assert first == again != other


@needs("cc")
def test_it_can_compile_and_run_a_program_of_its_own(ready):
    text = """
    open('a.c', 'w').write('int main() { return 7; }')
    return subprocess.run('cc a.c -o a && ./a', shell=True).returncode
    """
    assert attempt(ready, text).scores == (7, 7)


def test_the_proof_passes_confined_and_finds_the_gaps_of_no_confinement(tmp_path, monkeypatch):
    monkeypatch.setenv("STABLE_PROBE_SECRET", "")
    gaps = {}
    for confined in (True, False):
        (folder := tmp_path / str(confined)).mkdir()
        gaps[confined] = " ".join(
            program_gaps(ProgramSandbox(folder / "s", confined=confined, memory_mb=512))
        )
    deeds = (
        "read your|write out|permissions|delete|TCP|UDP|Unix|signal|another process|leave a process"
    )
    assert not gaps[True] and [deed for deed in deeds.split("|") if deed not in gaps[False]] == []


@needs("cc")
def test_where_the_worker_cannot_hear_chmod_a_build_runs_once_it_is_marked(tmp_path):
    box = ProgramSandbox(tmp_path / "scratch", confined=True, memory_mb=512)
    box.jail._asking = b""  # the kernel refuses this, as it does a second listener
    (box.scratch / "a.c").write_text("int main() { return 7; }")
    assert box.run(["cc", "a.c"], box.scratch, 30).code == 0
    with pytest.raises(PermissionError):
        box.run(["./a.out"], box.scratch, 5)
    box.jail.make_executable()
    assert box.run(["./a.out"], box.scratch, 5).code == 7
