"""The real OpenEvolve on our tasks, with scripted replies through the relay."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from stable_aad import api

ROOT = Path(__file__).parents[2]
TOKENS = 12_000


def reply(prompt, constant, number):
    old = re.search(rf"^.*{constant} = .*$", prompt.rpartition("# Current Program")[2], re.M)[0]
    new = re.sub(r"= \d+", f"= {number}", old)
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\nEND\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "constant", "metric"),
    [("routing", "COUNT", "depot_share"), ("examples/flow_shop/task.py", "count", "new_bests")],
)
def test_it_gets_our_text_and_feedback_and_ends_with_its_tokens(tmp_path, task, constant, metric):
    out, relay, prompts = tmp_path / "out", tmp_path / "relay", {}
    options = f"--tokens={TOKENS} --repeats=1 --audit=quick --seed=1".split()
    command = [sys.executable, "-m", "benchmarks.rival", task, *options]
    with subprocess.Popen([*command, "--relay", relay, "--out", out], cwd=ROOT) as search:
        while search.poll() is None:
            for path in set(relay.glob("*.prompt.md")) - prompts.keys():
                prompts[path] = path.read_text()
                answer = path.with_name(path.name.replace(".prompt.", ".reply."))
                answer.write_text(reply(prompts[path], constant, 4 + len(prompts)))
            time.sleep(0.2)
    assert search.returncode == 0
    result = json.loads((out / "result.json").read_text())
    usage = result["usage"]
    used = usage["input_tokens"] + usage["output_tokens"]
    assert usage["calls"] == len(prompts) == len(result["by_tokens"]) - 1
    assert abs(used - TOKENS) <= used / usage["calls"]
    assert all("## Fitness" in prompt for prompt in prompts.values())
    assert any(re.search(rf"Instance 1.*{metric} \d", prompt) for prompt in prompts.values())
    assert api.show(out / "audit").champion.fitness == result["search_fitness"]
    assert result["holdout_fitness"] is not None
    assert result["cpu_seconds"] > 0
