import json
import re
import signal
import subprocess

import pytest
from comparisons import made
from scripted import STABLE, stable

from stable_aad.cli.commands import compare

STALLS = """
import time
from pathlib import Path
from pymoo.problems.multi import ZDT1

class Stalls(ZDT1):
    ideal_point, reference_point, batches = [0, 0], [2, 10], 0

    def _evaluate(self, x, out):
        self.batches += 1
        while self.batches > 4 and not Path(__file__).with_name("go").exists():
            time.sleep(0.05)
        super()._evaluate(x, out)

problem = Stalls()
"""


def shown(comparison, capsys, monkeypatch):
    monkeypatch.setattr(compare.out, "_width", 80)
    compare.show(comparison)
    return capsys.readouterr().out


def test_three_algorithms_fit_80_columns_and_names_stay_text(capsys, monkeypatch):
    values = {
        "constrained-20260101-1200-abcd": [1e-3, 2e-3, 3e-3, 4e-3, 5e-3],
        "[red]\x1b[2J": [5, 5.5, 6, "infeasible", "failed"],
        "c-taea": [1e-4, 2e-4, 3e-4, 4e-4, 5e-4],
    }
    text = shown(made(values, ["MW14"], trained=("MW14",), published=True), capsys, monkeypatch)
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(
        r"MW14 +3.000e-3 \(1.6e-3\) \* +5.500e\+0 .* - \* +3.000e-4 \(1.6e-4\) \+", text
    )
    for part in ("IGD+, lower is better", r"[red]\x1b[2J", "1 infeasible, 1 failed", "It broke."):
        assert part in text
    assert (text.count("(published)"), text.count("+/-/=")) == (8, 1)
    assert "were not rerun" in text


@pytest.mark.long
def test_ctrl_c_keeps_the_finished_runs_and_the_same_command_goes_on(tmp_path):
    (tmp_path / "own.py").write_text(STALLS)
    words = "compare nsga2 --suite own.py --runs 4 --evaluations 20 --population 10 --workers 1"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*STABLE, *words.split()], cwd=tmp_path, **pipes) as process:
        assert any(line.startswith("2/4 runs") for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Give the same command to go on" in process.stderr.read()
        assert (process.wait(), process.stdout.read()) == (130, "")
    (tmp_path / "go").touch()
    done = stable(*words.split(), "--json", cwd=tmp_path)
    assert "2 of them already in comparisons/own" in done.stderr
    saved = json.loads((tmp_path / "comparisons/own/comparison.json").read_text())
    assert (done.returncode, json.loads(done.stdout)) == (0, saved)
    assert len({run["value"] for run in saved["cells"][0]["outcomes"]}) == 4
