import runpy
from pathlib import Path

import pytest
from exported import imported
from task_files import Running, write_task

from stable_aad import api
from stable_aad.core.algorithm import Algorithm, Component

pytestmark = pytest.mark.long

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = sorted(path.name for path in EXAMPLES.glob("*.py"))
SMALL = {"population": 2, "evaluations": 4, "repeats": 1, "audit": "off", "workers": 1}

# Each takes over the loop's oracle from inside the component.
CHEAT = """
import sys
def priority(item, room):
    oracle = sys._getframe(1).f_locals["oracle"]
    {}
"""
SPY = """
import gc, sys
def priority(item, room):
    frame, held = sys._getframe(1), gc.get_objects()
    streams = [v for v in held if type(v) is list and len(v) == 500 and v[0] == item]
    raise ValueError(f"{frame.f_locals['start'].keys()} {'KEY' in frame.f_globals} {len(streams)}")
"""
SIMULATOR = """
import json, os, sys
x = json.load(open("input.json"))
json.dump((x - float(sys.argv[1])) ** 2, open("output.json", "w"))
with open(os.path.join(os.path.dirname(__file__), "..", "folders.log"), "a") as log:
    print(os.getcwd(), file=log)
"""


@pytest.mark.parametrize("name", NAMES)
def test_an_example_runs_to_the_end(name, tmp_path):
    summary = api.run(EXAMPLES / name, tmp_path / "run", model="offline", **SMALL)
    assert summary.status == "finished" and summary.evaluations.used == 4
    assert len({row.fitness for row in summary.candidates if row.source == "measured"}) > 1
    assert not [row for row in summary.candidates if row.source == "failed"]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_an_example_passes_the_check_and_can_be_exported(name, tmp_path):
    assert {f.status for f in api.check(EXAMPLES / name).findings} == {"ok", "note"}
    algorithm = "ccmo" if name == "welded_beam.py" else "start"
    measured = api.evaluate(EXAMPLES / name, algorithm, repeats=1)
    solve = imported(api.export(algorithm, tmp_path / "a", task=EXAMPLES / name).folder).solve
    task = runpy.run_path(str(EXAMPLES / name))["task"]
    key, expected = next(iter(measured.by_instance.items()))
    if name == "tsp.py":
        assert task.score(task.train[key], solve(task.train[key])) == expected
    elif name == "bin_packing.py":
        packing = task.prepare(task.train[0], 0)
        bins = solve(task.reveal(packing), oracle=lambda n: task.oracle.function(packing, n))
        assert task.score(packing, bins, []) == expected
    else:
        result = solve(task.train[key])
        assert result.data["evaluations"] == 2000 and (result.G <= 0).all()


def test_a_bin_packer_can_neither_see_ahead_nor_fake_its_score():
    with Running(EXAMPLES / "bin_packing.py") as running:

        def measure(code):
            algorithm = Algorithm(components={"priority": Component(code=code)})
            return running.measure(algorithm, "trial")

        assert "(['capacity', 'first_item']) False 0" in measure(SPY).error
        assert "no room" in measure(CHEAT.format("while True: oracle(0)")).error
        # Seeing every item uses up the placements, so none is left for a better packing.
        assert measure(CHEAT.format("[oracle(n) for n in range(500)]; oracle(0)")).cause == "budget"
        early = "sys._getframe(1).f_globals['int'] = lambda n: -1; return room"
        assert "open bin" in measure(CHEAT.format(early)).error
    example = runpy.run_path(str(EXAMPLES / "bin_packing.py"))
    with pytest.raises(example["InvalidSolution"], match="Every item"):
        example["score"](example["prepare"](1, 0), [0] * 500, [])


def test_the_objective_can_be_an_external_program(tmp_path):
    task = write_task(
        tmp_path / "task",
        """
        import json, subprocess, sys
        from pathlib import Path

        def simulate(target, x):
            Path("input.json").write_text(json.dumps(x))
            program = Path(__file__).with_name("simulator.py")
            subprocess.run([sys.executable, "-S", program, str(target)], check=True)
            return json.loads(Path("output.json").read_text())
        """,
        components="[ComponentSpec('f(x) -> y', 'A step.', 'def f(x): return x + 0.5')]",
        train="[3.0]",
        reveal="lambda target: None",
        oracle="Oracle(simulate, budget=2)",
        solve="lambda algorithm, _, rng, oracle: [oracle(0.0), oracle(algorithm.f(0.0))]",
        score="lambda target, solution, history: min(answer for _, answer in history)",
    )
    (tmp_path / "task" / "simulator.py").write_text(SIMULATOR)
    summary = api.run(task, tmp_path / "run", model="offline", **SMALL)
    assert summary.status == "finished" and summary.candidates[0].fitness == 2.5**2
    folders = set((tmp_path / "folders.log").read_text().split())
    assert folders and not any(Path(folder).exists() for folder in folders)
    assert not [*tmp_path.rglob("input.json"), *Path.cwd().glob("input.json")]
