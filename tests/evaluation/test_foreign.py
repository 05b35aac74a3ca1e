"""The task folders of OpenEvolve and ShinkaEvolve. These were written for this test."""

import pytest
from programs import apply_patch, needs, on_linux, variant, write_files
from scripted import ScriptedModel, block, stable
from task_files import Running, describe

from stable_aad import api

pytestmark = on_linux
PROGRAM = """
    import math

    # EVOLVE-BLOCK-START
    def guess():
        return 2.5
    # EVOLVE-BLOCK-END
"""
OPENEVOLVE = {
    "initial_program.py": PROGRAM,
    "target.py": "VALUE = 3.0\n",
    "config.yaml": "\ufeffllm:\r\n  api_key: sk-made-up\r\nprompt:\r\n  system_message: Guess it.\r\n"
    "evaluator:\r\n  timeout: 30\r\ndatabase:\r\n  feature_dimensions: [size]\r\n",
    "evaluator.py": """
    import os, runpy, subprocess, sys
    from concurrent.futures import ThreadPoolExecutor
    from openevolve.evaluation_result import EvaluationResult
    from target import VALUE

    def value(path):
        code = f"import runpy; print(runpy.run_path({path!r})['guess']())"
        return float(subprocess.check_output([sys.executable, "-c", code]))

    def evaluate(path):
        print("noise on the standard output")
        try:
            miss = abs(ThreadPoolExecutor(1).submit(value, path).result() - VALUE)
        except Exception:
            return {"combined_score": 0.0, "error": "It crashed."}
        first = value(os.path.join(os.path.dirname(__file__), "initial_program.py"))
        metrics = {"near": -miss, "first": first, "size": 99, "ok": True, "odd": float("nan")}
        return EvaluationResult(metrics, {"hint": b"Go higher.", "files": str(sorted(os.listdir()))})
    """,
}
CASCADE = """
    import runpy

    def evaluate(path):
        return {"combined_score": -1}

    def evaluate_stage1(path):
        return {"combined_score": runpy.run_path(path)["guess"]() / 4, "first": True}

    def evaluate_stage2(path):
        return {"combined_score": 0.7}

    def evaluate_stage3(path):
        return {"combined_score": 9}
"""
SHINKA = {
    "initial.py": PROGRAM,
    "run_evo.py": "A = 'ss '\nmessage = 'Gue' + A + 'it' + '.'\nconfig = EvolutionConfig(task_sys_msg=message)\n",
    "evaluate.py": """
    import argparse, json, pathlib, runpy

    parser = argparse.ArgumentParser()
    parser.add_argument("--program_path")
    parser.add_argument("--results_dir", type=pathlib.Path)
    given = parser.parse_args()
    x = runpy.run_path(given.program_path)["guess"]()
    metrics = {"combined_score": -abs(x - 3), "public": {"x": x}, "private": {"HIDDEN": 1}, "text_feedback": "Go higher."}
    print(metrics)
    (given.results_dir / "metrics.json").write_text(json.dumps(metrics))
    (given.results_dir / "correct.json").write_text(json.dumps({"correct": x > 0, "error": "Negative."}))
    """,
}


def guess(value):
    return f"def guess():\n    return {value}\n"


def test_an_openevolve_folder_is_scored_as_that_tool_scores_it(tmp_path):
    with Running(write_files(tmp_path, OPENEVOLVE)) as running:
        info = running.task_info
        assert (info.description, info.time_limit, info.maximize) == ("Guess it.", 30, True)
        result = running.measure(variant(running, block=guess(2.75)), explain=True)
        failed = running.measure(variant(running, block=guess("1 / 0")))
    (about,) = result.diagnostics
    assert result.scores == ((2.5 - 0.25) / 2,) and about.metrics["size"] == 99
    assert "hint: Go higher." in about.feedback and "config.yaml" not in about.feedback
    assert failed.cause == "invalid" and "It crashed." in failed.error


@pytest.mark.parametrize(
    ("config", "value", "split", "score"),
    [
        ("", 1, "train", 0.25),
        ("", 2, "train", 0.7),
        ("", 2, "trial", 0.5),
        ("cascade_thresholds: [0.1, 0.6]", 1, "train", 9),
        ("cascade_evaluation: false", 2, "train", -1),
    ],
)
@pytest.mark.long
def test_a_cascade_stops_under_its_thresholds(tmp_path, config, value, split, score):
    files = {
        "initial_program.py": guess(0),
        "evaluator.py": CASCADE,
        "config_phase_1.yaml": f"evaluator:\n  {config}",
    }
    with Running(write_files(tmp_path, files)) as running:
        assert running.measure(variant(running, initial_program=guess(value)), split).scores == (
            score,
        )


@needs("patch")
@pytest.mark.long
def test_a_shinka_folder_runs_to_a_patch_and_keeps_its_private_metrics(tmp_path):
    folder, prompts = write_files(tmp_path / "guessing", SHINKA), []

    def answer(prompt):
        prompts.append(prompt)
        whole = f"import math\n# EVOLVE-BLOCK-START\n{guess(3 if 'Negative.' in prompt else -3)}# EVOLVE-BLOCK-END"
        return block("block", whole)

    settings = {"method": "stable-plus", "evaluations": 2, "repeats": 1, "audit": "off"}
    summary = api.run(folder, folder / "runs/a", model=ScriptedModel(answer=answer), **settings)
    assert (summary.task, summary.champion.fitness, summary.candidates[0].name) == (
        "guessing",
        0,
        "start",
    )
    assert all(text in prompts[1] for text in ("Guess it.", "x 2.5. Go higher.", "<<< block >>>"))
    assert not [p for p in prompts if "HIDDEN" in p]
    assert "not protected" in (summary.folder / "report.html").read_text()
    assert "not protected" in stable("resume", summary.folder, "--model", "offline").stderr
    apply_patch(api.export(summary.folder, folder / "best.patch").file, folder)
    assert api.evaluate(folder, "start", repeats=1).fitness == 0


def test_a_folder_of_neither_tool_or_with_broken_settings_is_refused(tmp_path):
    with pytest.raises(api.UsageError, match="no task of OpenEvolve"):
        describe(tmp_path)
    with pytest.raises(api.UsageError, match="not valid YAML, at line 2") as refusal:
        describe(write_files(tmp_path, OPENEVOLVE | {"config.yaml": "a: b\n  api_key: sk-1: 2"}))
    assert "sk-1" not in str(refusal.value)


def test_an_exception_with_no_message_is_a_failure_and_no_score_of_zero(tmp_path):
    evaluator = "def evaluate(path):\n    return {'combined_score': 0.0, 'error': ''}"
    folder = write_files(tmp_path, {"initial_program.py": guess(0), "evaluator.py": evaluator})
    assert "no message" in api.evaluate(folder, "start", repeats=1).error
