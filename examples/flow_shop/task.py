"""The permutation flow shop, in C++: three marked regions of an iterated greedy program.

The held-out instances are Taillard's ten with 50 jobs and 20 machines (1993), with
his upper bounds. `python task.py` writes all the instances again, with his generator.
"""

from pathlib import Path

import numpy as np

from stable_aad.tasks import InvalidSolution, ProgramTask, Score

HERE = Path(__file__).parent
TRAINING_SEEDS = {f"made{number}": 123_456_789 * number for number in range(1, 5)}
TAILLARD = {
    "ta051": (1539989115, 3875),
    "ta052": (691823909, 3715),
    "ta053": (655816003, 3668),
    "ta054": (1315102446, 3752),
    "ta055": (1949668355, 3635),
    "ta056": (1923497586, 3698),
    "ta057": (1805594913, 3716),
    "ta058": (1861070898, 3709),
    "ta059": (715643788, 3765),
    "ta060": (464843328, 3777),
}


def generate(seed, jobs=50, machines=20):
    """The text of an instance: its size, and then each machine's times."""
    rows = [[jobs, machines]]
    for _ in range(machines):
        states = [seed := 16807 * seed % (2**31 - 1) for _ in range(jobs)]
        rows.append([1 + 99 * state // (2**31 - 1) for state in states])
    return "".join(f"{' '.join(map(str, row))}\n" for row in rows)


def score(instance, stdout):
    """Percent over Taillard's bound. A training instance has none, and gets a weak lower one."""
    times = np.loadtxt(instance, skiprows=1, dtype=int).T
    first, second = stdout.split("\n")[:2]
    order, (improvements, found_at) = list(map(int, first.split())), map(float, second.split())
    if sorted(order) != list(range(len(times))):
        raise InvalidSolution("The best order must have each job once.")
    ends, before = np.zeros(times.shape[1], int), times.cumsum(axis=1) - times
    for job in order:
        ends = np.maximum.accumulate(ends - before[job]) + before[job] + times[job]
    after = times.sum(axis=1, keepdims=True) - before - times
    bound = (before.min(axis=0) + times.sum(axis=0) + after.min(axis=0)).max()
    bound = TAILLARD[instance.stem][1] if instance.stem in TAILLARD else bound
    metrics = {"makespan": ends[-1], "new_bests": improvements, "budget_at_last_best": found_at}
    return Score(100 * (ends[-1] / bound - 1), metrics)


if __name__ == "__main__":
    for name, seed in (TRAINING_SEEDS | {k: seed for k, (seed, _) in TAILLARD.items()}).items():
        (HERE / "instances" / f"{name}.txt").write_text(generate(seed))

task = ProgramTask(
    description="""Order 50 jobs so that they pass through 20 machines, all in that order, as soon
    as possible. Processing times are uniform from 1 to 99. The score is the percentage by which
    the makespan exceeds a bound that no order reaches.

    The program may call `best_insertion` and `makespan` 20,000 times in all. Work out no makespan
    in any other way: the aim is a search that gets more from those calls.""",
    folder="solver",
    build=["make"],
    run=["./main", "{instance}", "{seed}"],
    train=[f"instances/{name}.txt" for name in TRAINING_SEEDS],
    holdout=[f"instances/{name}.txt" for name in TAILLARD],
    score=score,
    score_name="makespan above a bound, in %",
    time_limit=4,
)
