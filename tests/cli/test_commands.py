import io
import json
import re

import pytest
from rich.console import Console
from scripted import SMALL, TOY, block, flags, overriding, run_copy, search, stable, wanted

from stable_aad import api
from stable_aad.cli import printing, progress, text

pytestmark = pytest.mark.long

HOSTILE = "[red]x[/red] {{ x }} \x1b[2J\x1b]0;title\x07"


def test_a_run_ends_with_its_champion_beside_the_best_start(tmp_path):
    done = stable("run", TOY, "--out", tmp_path / "run", "--model", "offline", *flags(**SMALL))
    summary = api.show(tmp_path / "run")
    assert done.returncode == 0
    for who, title in ((summary.champion, "Champion"), (summary.baseline, "Best start")):
        (line,) = (line for line in done.stdout.splitlines() if line.startswith(title))
        assert who.id in line and text.number(who.audit_fitness) in line
    assert str(summary.code) in done.stdout and (summary.code / "shape.py").is_file()
    assert "used no model" in done.stdout and "--model deepseek:" in done.stdout
    assert "Expect 14 evaluations" in done.stderr and "14/14 evaluations" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_the_json_has_the_promised_keys(finished):
    shown = json.loads(stable("show", finished.folder, "--json").stdout)
    assert shown["status"] == "finished"
    assert shown["evaluations"]["used"] == shown["evaluations"]["budget"] == 14
    assert min(shown["model"][key] for key in ("calls", "input_tokens", "output_tokens")) > 0
    assert shown["champion"].keys() >= {"id", "fitness", "audit_fitness"}
    keys = {"id", "level", "parents", "code_hash", "source", "fitness"}
    assert shown["candidates"][-1].keys() >= keys
    last = json.loads(stable("history", finished.folder, "--json").stdout)[-1]
    assert last["node"] == "audit" and api.show(finished.folder, at=last["id"]).champion


def test_a_replay_shows_every_prompt_and_each_offspring_in_turn(finished):
    done = stable("replay", finished.folder, "--step")
    assert done.returncode == 0 and "The replay matches" in done.stdout
    assert done.stdout.count("\n-- Prompt: ") == finished.summary.model.calls
    numbers = [int(n) for n in re.findall(r"^== \w+ \(A(\d+), slot", done.stdout, re.M)]
    assert numbers == sorted(numbers) and numbers[-1] == len(finished.summary.candidates)


def test_evaluate_gives_the_fitness_that_a_run_measured(finished):
    first = finished.summary.candidates[0]
    done = stable("evaluate", TOY, first.name, "--repeats", 1, "--json")
    assert done.returncode == 0
    assert json.loads(done.stdout).items() >= {"fitness": first.fitness, "error": None}.items()


@pytest.fixture
def broken(tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("shape", "shift"):
        (tmp_path / "mine" / f"{name}.py").write_text(f"def {name}(x):\n    return 1 / 0\n")
    return tmp_path / "mine"


def test_a_users_own_algorithm_that_fails_in_a_run_is_named(tmp_path, broken, capsys):
    with progress.Progress() as view:
        summary = search(tmp_path / "run", start=[broken], evaluations=4, listener=view)
    printing.overview(summary)
    printed = capsys.readouterr()
    assert "mine fails: ZeroDivisionError" in printed.err and "mine failed" in printed.out


def test_an_algorithm_that_fails_exits_with_1(broken):
    done = stable("evaluate", TOY, broken, "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["fitness"]) == (1, None)
    assert "ZeroDivisionError" in result["error"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "constrained"], "offline"),
        (["run", "constraind", "--model", "offline"], "constrained"),
        (["show", "absent"], "absent is not a run: it does not exist"),
    ],
)
def test_wrong_usage_exits_with_2_and_makes_nothing(tmp_path, words, message):
    done = stable(*words, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not any(tmp_path.iterdir())


def test_a_fault_exits_with_1_and_prints_the_way_on(finished, tmp_path):
    run = run_copy(finished.folder, tmp_path)
    done = stable("resume", run, "--model=offline", "--evaluations=99", "--minute-limit=1e-9")
    assert done.returncode == 1
    assert "--minute-limit" in done.stderr and f"stable resume {run}" in done.stderr


@pytest.fixture
def terminal(monkeypatch):
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, width=80, markup=False, highlight=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "err", console)
    return console, screen


def test_a_models_text_stays_text_and_the_live_view_fits_80_columns(tmp_path, terminal, capsys):
    def perfect(prompt):
        codes = {"shape": "return 2.5 * v", "shift": "return v + 4"}
        return "".join(
            block(name, f"def {name}(v):\n    {codes[name]}  # {HOSTILE}", HOSTILE)
            for name in wanted(prompt)
        )

    console, screen = terminal
    with progress.Progress() as view:
        answer = overriding(mutate=perfect, crossover=perfect)
        summary = search(tmp_path / "run", answer, evaluations=5, listener=view)
        with console.capture() as captured:
            console.print(view._view())
    printing.detail(api.show(summary.folder, summary.champion.id))

    for shown in (screen.getvalue(), capsys.readouterr().out):
        assert "[red]x[/red] {{ x }}" in shown
        assert "\x1b[2J" not in shown and "\x07" not in shown
    live = captured.get()
    assert "5/5 evaluations" in live and "best measured" in live and "tokens in" in live
    assert "…" not in live
