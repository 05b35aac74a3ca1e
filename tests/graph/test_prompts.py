"""The whole graph through ChatOpenAI and a real HTTP server, on the constrained task."""

import random
import re

import pytest
from model_server import ModelServer
from scripted import block, overriding, step_of, wanted

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.questions import PromptContext, Recommend
from stable_aad.prompts.rendering import render

pytestmark = pytest.mark.long

TASK = """
from stable_aad.tasks.constrained.task import make_task
task = make_task(evaluations=300, holdout=["mw1"])
"""
CODE = {
    "reproduce": "def reproduce(population, ctx):\n"
    "    X = population.X[ctx.rng.integers(len(population), size=ctx.size)]\n"
    "    return X + ctx.rng.normal(0, {0}, X.shape)",
    "handle_constraints": "def handle_constraints(pool, ctx):\n    return pool.F, pool.cv * {0}",
    "survive": "import numpy as np\n\ndef survive(pool, objectives, violation, ctx):\n"
    "    return pool[np.argsort(violation + {0} * objectives.sum(1))[: ctx.size]]",
}


def code(prompt):
    value = round(random.Random(prompt).uniform(0.01, 0.2), 5)
    return "\n".join(block(name, CODE[name].format(value)) for name in wanted(prompt))


def forgetful(prompt):
    return code(prompt).replace("import numpy as np", "")


@pytest.fixture(scope="module")
def prompts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prompts")
    (folder / "task.py").write_text(TASK)
    answer = overriding(write=code, crossover=code, mutate=forgetful, repair=code)
    with ModelServer(answer) as server:
        options = {"model": "scripted", "base_url": server.url, "repeats": 1, "audit": "off"}
        summary = api.run(folder / "task.py", folder / "a", population=6, evaluations=18, **options)
        api.run(folder / "task.py", folder / "b", evaluations=1, from_scratch=True, **options)
    assert summary.status == "finished" and summary.model.fallbacks == 0
    by_step = {}
    for prompt in server.prompts:
        by_step.setdefault(step_of(prompt), []).append(prompt)
    del by_step[None]
    return by_step


FIVE = ["```python", "Idea:", "Strength:", "Drawback:", "Fitness:"]


@pytest.mark.parametrize(
    ("step", "phrases"),
    [
        ("write", ["differ from each other", "Idea:"]),
        (
            "select",
            ["Quality", "fundamental flaw", "Diversity", "Strength:", "Drawback:", "fitness"],
        ),
        ("recommend_clusters", ["several dimensions", "CodeBLEU", "Strength:", "Clusters:"]),
        ("crossover", [*FIVE, "Parent 2", "core advantage", "root cause", "critical drawbacks"]),
        ("mutate", [*FIVE, "critical limitation", "Innovate substantially", "grounded"]),
        ("recommend_algorithm", ["baseline", "compatible", "Predict the gain", "largest expected"]),
        ("repair", ["NameError", "```python"]),
        ("infer", ["Fitness:", "Idea:", "```python", "in depth", "in practice"]),
    ],
)
def test_each_prompt_holds_what_the_paper_says(prompts, step, phrases):
    assert prompts[step]
    for prompt in prompts[step]:
        assert [phrase for phrase in phrases if phrase not in prompt] == []


def test_variation_has_a_prompt_for_each_level(prompts):
    for step in ("crossover", "mutate"):
        assert {len(wanted(prompt)) for prompt in prompts[step]} == {1, 3}


def test_the_first_algorithms_are_written_with_no_prior_one_in_sight(prompts):
    assert not re.search(r"^def |NSGA|Fitness:", prompts["write"][0], re.M)


def test_no_prompt_names_a_benchmark(prompts):
    for prompt in (p for group in prompts.values() for p in group):
        assert not re.search(r"\b(mw|ctp|dtlz|uf)[ -]?\d*\b|platemo", prompt, re.I)


def test_no_prompt_names_an_instance(finished):
    assert finished.prompts and not [p for p in finished.prompts if "secret" in p]


def test_all_prompts_begin_with_the_task_so_that_providers_can_cache_it(prompts):
    everything = [prompt for group in prompts.values() for prompt in group]
    task = everything[0][: everything[0].index("An exception on any instance")]
    assert all(prompt.startswith(task) for prompt in everything)


def test_selection_shows_no_code(prompts):
    assert not [p for p in prompts["select"] if "```" in p.partition("# The archive")[2]]


def test_inherited_fitness_is_marked_and_has_no_results_by_instance(finished):
    heir = next(row for row in finished.summary.candidates if row.source == "inherited")
    prompt = api.show(finished.folder, heir.id).calls[-1].prompt
    line = next(line for line in prompt.split("\n") if line.startswith("Fitness:"))
    assert "inherited" in line and "by instance" not in line


def test_a_recommendation_lists_the_whole_archive_and_analyses_its_leaders(finished):
    member = api.show(finished.folder, "A1").candidate
    archive = tuple(member.model_copy(update={"id": f"A{n}"}) for n in range(1, 31))
    with RunStore.open(finished.folder) as store:
        context = PromptContext(store.header().task_info, 60, True, 0)
    question = Recommend(context, archive, "shape", member.algorithm.components["shape"], ("A1",))
    prompt = render(question, None)
    assert len(re.findall(r"^A\d+: ", prompt, re.M)) == 30
    assert prompt.count("shape - Drawback:") == 12
