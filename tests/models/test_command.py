"""Every program here is a stand-in that the test writes."""

import asyncio
import json
import os
import shlex
import sys
from pathlib import Path

import pytest
import scripted
from langgraph.runtime import Runtime
from responders import ask, check, isolated, opened, refusal  # noqa: F401
from scripted import SMALL, TOY, course, flags, run_copy, stable
from task_files import eventually, processes_with

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.errors import UsageError
from stable_aad.core.settings import ModelSettings


def program(source, *arguments):
    path = Path("stand in.py").absolute()
    path.write_text(f"import json, os, subprocess, sys, time\n{source}")
    return "command:" + shlex.join([sys.executable, "-S", str(path), *arguments])


def test_the_prompt_goes_in_and_the_reply_comes_out():
    echo = "sys.stderr.write('Loading'); sys.stdout.buffer.write(sys.stdin.buffer.read().upper())"
    reply = ask(opened(program(echo)), "code é " * 50_000)
    assert reply.text == ("CODE é " * 50_000).strip()
    assert reply.estimated and reply.input_tokens > 0 and not reply.cut_off


def test_it_runs_with_no_shell_in_an_empty_folder_of_its_own():
    Path("mine.txt").touch()
    source = "print(json.dumps([os.getcwd(), os.listdir(), sys.argv[1:]])); open('left', 'w')"
    responder = opened(f"{program(source)} * $HOME '; touch x' > y")
    first, second = (json.loads(ask(responder, "$(touch z)").text) for _ in range(2))
    assert first[1:] == second[1:] == [[], ["*", "$HOME", "; touch x", ">", "y"]]
    assert not Path(first[0]).exists() and sorted(os.listdir()) == ["mine.txt", "stand in.py"]  # noqa: PTH208


def test_a_relative_program_is_found_from_the_working_folder():
    Path("tool").write_text(f"#!{sys.executable} -S\nprint('OK')")
    Path("tool").chmod(0o700)
    assert ask(opened("command:./tool")).text == "OK"


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("sys.exit('Not logged in')", "exit code 1: Not logged in"), ("os.abort()", "signal 6")],
)
def test_a_failing_exit_is_a_fault_and_never_a_reply(ending, cause):
    model = program(f"print('def whole(): ...', flush=True); {ending}")
    assert cause in refusal(ask, opened(model, deadline=20))


def test_a_passing_failure_is_tried_again(tmp_path):
    source = "if not os.path.exists(sys.argv[1]):\n open(sys.argv[1], 'w'); print('Half'); exit(2)"
    model = program(
        source.replace("exit(", "sys.exit(") + "\nprint('Whole')", str(tmp_path / "once")
    )
    assert ask(opened(model)).text == "Whole"


def test_no_output_fails_the_check_and_is_no_reply():
    responder = opened(program("sys.stderr.write('The answer, misplaced')"))
    assert "misplaced" in refusal(check, responder) and ask(responder).absence


def test_endless_output_is_ended():
    assert "over 1,000,000 bytes" in refusal(ask, opened(program("while True: print('y' * 999)")))


HELPER = "subprocess.Popen([sys.executable, '-S', '-c', 'import time; time.sleep(300)'])\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
@pytest.mark.parametrize("ending", ["reply", "deadline", "cancel"])
def test_no_process_outlives_its_call(tmp_path, monkeypatch, ending):
    async def cancelled(responder):
        call = asyncio.create_task(responder.respond("Write code.", label="A1"))
        while len(processes_with(marker)) < 2:
            await asyncio.sleep(0.02)
        call.cancel()
        await asyncio.gather(call, return_exceptions=True)

    monkeypatch.setenv("MARKER", marker := f"marker of {tmp_path}")
    if ending == "reply":
        assert ask(opened(program(HELPER + "print('OK')"))).text == "OK"
    elif ending == "deadline":
        assert "--deadline" in refusal(ask, opened(program(HELPER + "time.sleep(300)"), deadline=1))
    else:
        asyncio.run(cancelled(opened(program(HELPER + "time.sleep(300)"))))
    eventually(lambda: not processes_with(marker))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("command:", {}, "command:PROGRAM"),
        ("command:./absent --flag", {}, "'./absent' is missing"),
        ("command:tool 'open", {}, "No closing quotation"),
        ("command:''", {}, "missing"),
        ("command:tool", {"temperature": 1}, "--temperature does not apply"),
    ],
)
def test_a_command_that_cannot_run_is_a_usage_error(model, options, message):
    with pytest.raises(UsageError, match=message):
        opened(model, **options)


@pytest.mark.parametrize("where", ["model", "steps"])
def test_a_stored_run_starts_no_command_that_is_not_named_again(finished, tmp_path, where):
    model = program("open(sys.argv[1], 'w'); print('OK')", str(ran := tmp_path / "ran"))
    planted = {"model": model.replace("command:", " Command: "), "base_url": None}
    with RunStore.open(run := run_copy(finished.folder, tmp_path), write=True) as store:
        change = planted if where == "model" else {"steps": {"repair": ModelSettings(**planted)}}
        store.change_settings(0, store.settings().model_copy(update=change))
        store.set_status("paused")
    fork = api.fork(run, tmp_path / "fork").folder
    others = (
        {"model": "offline"} if where == "steps" else {"steps": {"infer": {"model": "offline"}}}
    )
    for folder in (run, fork):
        for go_on in (api.resume, api.step):
            for options in ({}, others):
                with pytest.raises(UsageError, match="a stored run cannot start a program"):
                    go_on(folder, **options)
    assert api.show(run).status == "paused" and not ran.exists()


def test_studio_starts_no_command_from_its_form(tmp_path):
    from stable_aad.api import studio

    model = program("open(sys.argv[1], 'w'); print('OK')", str(tmp_path / "ran"))
    form = studio.StudioSettings(task=str(TOY), model=model)
    with pytest.raises(UsageError, match="STABLE_MODEL"):
        studio.graph.invoke({}, {"configurable": {"thread_id": "1"}}, context=form)
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def scripted_program():
    """It answers as the scripted model does, without that module's slow imports."""
    source = Path(scripted.__file__).read_text()
    replies = source[source.index("_HEADINGS = ") : source.index("def overriding")]
    return program(f"import random, re\n{replies}\nprint(reply(sys.stdin.read()))")


@pytest.mark.long
def test_a_search_through_a_command_goes_on_once_it_is_named_again(finished, scripted_program):
    steps = {"infer": {"model": f"{scripted_program} --brief"}}
    api.run(TOY, "run", model=scripted_program, steps=steps, until="lower", **SMALL)
    with pytest.raises(UsageError, match=r"\[steps.infer\]"):
        api.resume("run", model=scripted_program)
    Path("steps.toml").write_text(f"[steps.infer]\nmodel = {json.dumps(steps['infer']['model'])}")
    summary = api.resume("run", model=scripted_program, config="steps.toml")
    assert course(summary) == course(finished.summary) and api.replay("run").matches


@pytest.mark.long
def test_an_experiment_through_a_command_goes_on_when_it_is_given_again(scripted_program):
    steps = {"infer": {"model": f"{scripted_program} --brief"}}
    options = SMALL | {"evaluations": 6, "methods": "stable", "runs": 1, "steps": steps}
    with pytest.raises(api.RunPaused, match="--token-limit"):
        api.experiment(TOY, "out", model=scripted_program, token_limit=1, **options)
    with pytest.raises(UsageError, match="would not compare"):
        api.experiment(TOY, "out", model="offline", **options)
    assert api.experiment(TOY, "out", model=scripted_program, **options).status == "finished"


@pytest.mark.long
def test_the_printed_way_to_go_on_names_the_command(scripted_program):
    options = flags(**SMALL, model=scripted_program, token_limit=1)
    printed = stable("run", TOY, "--out=run", *options).stderr
    assert shlex.split(printed.splitlines()[-1])[-2:] == ["--model", scripted_program]


@pytest.mark.long
def test_studio_opens_its_run_again_with_the_command_in_the_environment(
    scripted_program, monkeypatch
):
    from stable_aad.api import studio

    def opened_by_studio():
        form = studio.StudioSettings(task=str(TOY))
        monkeypatch.setattr(studio, "get_runtime", lambda schema: Runtime(context=form))
        with (opening := studio._open_thread("1", "a request")).resources:
            return opening.context.settings(0).model

    monkeypatch.setenv("STABLE_MODEL", scripted_program)
    assert [opened_by_studio(), opened_by_studio()] == [scripted_program] * 2
    monkeypatch.delenv("STABLE_MODEL")
    with pytest.raises(UsageError, match="a stored run cannot start a program"):
        opened_by_studio()
