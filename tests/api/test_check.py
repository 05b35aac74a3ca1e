import json

import pytest
from model_server import ModelServer, error
from scripted import TOY, stable
from task_files import write_task

from stable_aad import api
from stable_aad.api.checks import command
from stable_aad.core.errors import UsageError
from stable_aad.evaluation.client import Confinement

START = "[ComponentSpec('f(x) -> y', 'Does it.', 'def f(x): return 2.5 * x')]"


@pytest.fixture(autouse=True)
def proof(monkeypatch):
    """Saves proving the confinement for each test. The command-line test does prove it."""
    proofs = [Confinement(ok=True, mechanism="a proof made earlier", gaps=[])]

    async def prove():
        return proofs[-1]

    monkeypatch.setattr(command, "prove_confinement", prove)
    return proofs


def said(result, status):
    return "\n".join(finding.text for finding in result.findings if finding.status == status)


def test_a_sound_task_passes_with_its_figures_and_an_estimate():
    prices = ["--input-price=1", "--output-price=2"]
    done = stable("check", TOY, "--evaluations=40", "--population=4", *prices, "--json")
    result = json.loads(done.stdout)
    assert done.returncode == 0 and "confinement" in done.stderr
    assert {finding["status"] for finding in result["findings"]} == {"ok", "note"}
    assert 0 < result["seed_noise"] < 0.01
    assert 0 < result["seconds_per_evaluation"] < result["candidate_seconds"]
    guess = result["estimate"]
    assert guess["evaluations"] == 40 < guess["calls"] and result["model_seconds"] > 0
    assert guess["cost"] == (guess["input_tokens"] + 2 * guess["output_tokens"]) / 1e6


def test_every_mistake_of_a_task_is_reported(tmp_path):
    task = write_task(
        tmp_path,
        """
        import time
        def solve(algorithm, x, rng):
            return algorithm.f(x, 1) if x != 2.5 else 1 / 0
        def score(x, y):
            return y + time.time_ns() % 10**9 / 10**12
        """,
        components="[ComponentSpec('f(x) -> y', 'Used.'), ComponentSpec('g(x)', 'Unused.')]",
        starters="""{
            name: {'f': f'def f(x, k): return {body}', 'g': 'def g(x): pass'}
            for name, body in {'fine': 'x', 'picky': '1 / (x - 2)', 'slow': '[][0]'}.items()
        }""",
        train="{'one': 1.0, 'two': 2.0}",
        holdout="{'three': 3.0, 'odd': 2.5}",
        solve="solve",
        score="score",
    )
    result = api.check(task, start=[tmp_path / "nowhere"])
    failed = said(result, "failed")
    assert not result.ok
    assert "Unknown algorithm" in failed
    assert "picky fails on the training instances (two)" in failed and "1 / (x - 2)" in failed
    assert "slow fails on the training instances:" in failed and "IndexError" in failed
    assert "fine fails on the held-out instances (odd)" in failed
    assert "not repeatable" in said(result, "note")
    assert "must call `f` as a model is told, f(x) -> y" in failed
    assert "`g` was never called" in said(result, "warning")


def test_a_score_that_ignores_the_solution_and_a_bad_trial_fail(tmp_path):
    task = write_task(tmp_path, components=START, score="lambda x, y: x", trial="[None]")
    failed = said(api.check(task), "failed")
    assert "seems to ignore the components" in failed and "fails on the trial instances" in failed


def test_a_task_with_no_starting_code_is_still_tried(tmp_path):
    result = api.check(write_task(tmp_path, score="lambda x, y: y[0]"))
    assert result.ok and "each of the 2 instances" in said(result, "ok")
    assert "If `f` returns [], the task's own code fails" in said(result, "warning")
    assert result.estimate.calls > 0 and result.seconds_per_evaluation is None


@pytest.mark.slow
def test_with_no_starting_code_a_bad_instance_and_the_offline_designer_fail(tmp_path):
    task = write_task(tmp_path, solve="lambda a, x, rng: a.f(1 / x)", holdout="{'zero': 0}")
    failed = said(api.check(task, model="offline"), "failed")
    assert "held-out instance zero" in failed and "ZeroDivisionError" in failed
    assert "only varies existing code" in failed


WALLS = """
from pymoo.core.problem import Problem
from stable_aad.tasks.constrained.task import make_task

class Wall(Problem):
    def __init__(self, at):
        super().__init__(n_var=2, n_obj=2, n_ieq_constr=1, xl=0, xu=1)
        self.at = at

    def _evaluate(self, x, out):
        out["F"], out["G"] = x, self.at - x[:, 0]

task = make_task(train=[Wall(0.5), Wall(2)], holdout=[Wall(2)], evaluations=40, size=10)
"""


@pytest.mark.long
def test_a_box_that_was_fixed_from_infeasible_points_is_a_warning(tmp_path):
    (tmp_path / "walls.py").write_text(WALLS)
    result = api.check(tmp_path / "walls.py")
    first, second = said(result, "warning").splitlines()
    assert result.ok and "training problem Wall-2" in first and "held-out problem Wall" in second
    assert "infeasible points. Its reference point is [" in first


def test_each_model_gets_one_call_and_a_failure_does_not_hide_the_others(tmp_path):
    task = write_task(tmp_path, train="[]")
    with (
        ModelServer(lambda prompt: "OK") as good,
        ModelServer(lambda prompt: error(401, "Wrong key")) as bad,
    ):
        steps = {
            "select": {"model": "cheap", "base_url": bad.url},
            "infer": {"model": "deepseek:deepseek-flash"},
        }
        result = api.check(task, model="strong", base_url=good.url, steps=steps)
    assert len(good.prompts) == len(bad.prompts) == 1
    assert "strong answered" in said(result, "ok") and result.estimate is None
    for cause in ("For select: cheap", "DEEPSEEK_API_KEY", "`train` is empty"):
        assert cause in said(result, "failed")


@pytest.mark.parametrize(
    ("settings", "ok"), [({}, False), ({"model": "offline"}, True), ({"unconfined": True}, True)]
)
def test_a_gap_in_the_confinement_fails_when_it_would_stop_a_run(proof, settings, ok):
    proof.append(Confinement(ok=False, mechanism="none", gaps=["Enable Landlock."]))
    result = api.check(**settings)
    assert result.ok is ok and "Enable Landlock." in said(result, "warning" if ok else "failed")


def test_a_task_that_does_not_exist_is_wrong_usage():
    with pytest.raises(UsageError, match="Did you mean 'constrained'"):
        api.check("constraind")


@pytest.mark.slow
def test_a_failure_is_exit_code_1_and_its_text_cannot_drive_the_terminal(tmp_path):
    done = stable("check", write_task(tmp_path, "raise ValueError('\\x1b[2J[bold]')"))
    assert done.returncode == 1 and "[bold]" in done.stdout and "\x1b" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("task", ["constrained", "surrogate", "routing"])
def test_the_built_in_tasks_pass(task):
    result = api.check(task)
    assert result.ok and not said(result, "warning") and result.seed_noise > 0
