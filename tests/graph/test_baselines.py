"""EoH, PartEvo and plain sampling, on the real graphs."""

import functools
import itertools
import json
import re
from dataclasses import dataclass, replace

import pytest
from scripted import ScriptedModel, course, search, sql
from scripted_baselines import kind_of, reply

from stable_aad import api
from stable_aad.api.search.commands import drive
from stable_aad.checkpoints.store import RunStore
from stable_aad.core.algorithm import Evaluation
from stable_aad.core.forecast import estimate
from stable_aad.core.methods import eoh, partevo
from stable_aad.core.questions import Critique, PromptContext, Rewrite
from stable_aad.core.seeds import draws
from stable_aad.models.chat_designer import read
from stable_aad.models.offline.designer import answer_by_rules
from stable_aad.nodes.events import NodeRan
from stable_aad.prompts.rendering import renderings

pytestmark = pytest.mark.long

BUDGETS = {"eoh": 12, "partevo": 27, "sample": 12}
each_method = pytest.mark.parametrize("method", BUDGETS)


@dataclass
class Run:
    summary: object
    task_info: object
    candidates: dict
    calls: dict
    ends: dict
    """By phase, what `update_archive` stored."""

    @property
    def offspring(self):
        return [c for c in self.candidates.values() if c.level != "initial"]

    def prompt(self, child):
        return self.calls[f"{child.id}/rewrite"].prompt


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    @functools.cache
    def make(method):
        folder = tmp_path_factory.mktemp(method) / "run"
        options = {"population": 5, "evaluations": BUDGETS[method], "workers": 2}
        audit = "quick" if method == "sample" else "off"
        summary = search(folder, reply, method=method, audit=audit, **options)
        with RunStore.open(folder) as store:
            owners = {place.split("/")[0] for (place,) in sql(folder, "SELECT place FROM calls")}
            calls = {call.place: call for owner in owners for call in store.calls.under(owner)}
            ends = dict(enumerate(store.records.all("archive").values(), 1))
            return Run(summary, store.header().task_info, store.records.candidates(), calls, ends)

    return make


@each_method
def test_it_uses_the_budget_exactly_and_measures_whole_algorithms(run_of, method):
    run = run_of(method)
    assert run.summary.status == "finished" and run.summary.champion
    assert sum(c.evaluated for c in run.candidates.values()) == BUDGETS[method]
    assert {(c.level, c.source, c.space) for c in run.offspring} == {("upper", "measured", None)}
    for child in run.offspring:
        (idea,) = {part.idea for part in child.algorithm.components.values()}
        assert re.fullmatch(r"Design \d+ as a whole\.", idea) and not child.insights


@each_method
def test_its_prompts_begin_with_stables_and_name_no_strength_or_instance(run_of, method):
    task = run_of(method).calls["A5/write"].prompt.partition("fails the algorithm.")[0]
    assert "Predict a hidden value" in task
    for call in run_of(method).calls.values():
        assert call.prompt.startswith(task)
        assert not re.search("Strength:|Drawback:|secret", call.prompt)


@each_method
def test_the_forecast_of_calls_is_near(run_of, method):
    run = run_of(method)
    calls = sum(call.step != "repair" for call in run.calls.values())
    assert estimate(run.task_info, run.summary.settings).calls == pytest.approx(calls, rel=0.15)


@each_method
def test_it_replays(run_of, method):
    replayed = api.replay(run_of(method).summary.folder)
    assert replayed.matches and replayed.finished and not replayed.reworded


@each_method
def test_a_fork_steps_to_the_same_end_one_call_at_a_time(run_of, tmp_path, method):
    summary, events, steps = run_of(method).summary, [], []
    point = [entry for entry in api.history(summary.folder) if entry.node == "upper"][-1]
    api.fork(summary.folder, tmp_path / "fork", at=point.number)
    options = {"model": ScriptedModel(answer=reply), "concurrency": 1, "workers": 1}
    with api.open_run(tmp_path / "fork", listener=events.append, **options) as context:
        waiting = True
        while waiting:
            forked, waiting = drive(context, stepping=True)
            steps.append({event.node for event in events if isinstance(event, NodeRan)})
            events.clear()
    assert course(forked) == course(summary)
    first = ["summarise", "draw_parents", "critique"] if method == "partevo" else ["draw_parents"]
    assert steps[: len(first) + 2] == [{name} for name in [*first, "rewrite", "trial"]]
    assert steps[-3:] == [{"evaluate"}, {"update_archive"}, {"audit"}]


def test_a_broken_rewrite_is_repaired_as_a_whole(run_of):
    repaired = [(run, c) for run in map(run_of, BUDGETS) for c in run.offspring if c.repairs]
    assert repaired
    for run, child in repaired:
        prompt = run.calls[f"{child.id}/repair/1"].prompt
        assert "NameError" in prompt and "cannot be changed" not in prompt


def test_a_graph_refuses_the_run_of_another_method(run_of):
    model = ScriptedModel(answer=reply)
    with (
        api.open_run(run_of("eoh").summary.folder, model=model, unconfined=True) as context,
        pytest.raises(api.UsageError, match=r"build_graph\(method='eoh'\)"),
    ):
        api.build_graph().invoke({}, context=context)


def test_eoh_breeds_n_offspring_from_the_best_n(run_of):
    run = run_of("eoh")
    assert [child.slot for child in run.offspring] == [*range(5), 0, 1]
    for child in run.offspring:
        earlier = (c for c in run.candidates.values() if c.phase < child.phase)
        best = [c.id for c in sorted(earlier, key=lambda c: c.fitness)[:5]]
        rng = draws(0, child.phase, child.slot, "eoh")
        assert (child.operator, list(child.parents)) == eoh.mating(best, 5, rng)


def test_eoh_shows_idea_and_code_and_never_a_fitness(run_of):
    run = run_of("eoh")
    for child in run.offspring:
        shown = run.prompt(child).partition("fails the algorithm.")[2]
        assert "fitness" not in shown.lower()
        assert shown.count("\nIdea: ") == len(set(child.parents)) + 1  # and the reply's form
        for parent in (run.candidates[name] for name in child.parents):
            assert all(code.strip() in shown for code in parent.algorithm.code.values())
            assert parent.algorithm.components["shape"].idea in shown
            numbers = (parent.fitness, *parent.result.by_instance)
            assert not [n for n in numbers if f"{n:.6g}" in shown]


def test_each_operator_has_instructions_of_its_own(run_of):
    operators = {"eoh": eoh.OPERATORS, "partevo": partevo.OPERATORS}
    asked = [
        replace(question(run_of("eoh"), operator, 1), method=method)
        for method in operators
        for operator in operators[method]
    ]
    headings = [re.findall("^# [A-Z].*", next(renderings(each)), re.M)[-2] for each in asked]
    assert len(set(headings)) == 8


def test_partevo_runs_its_operators_in_order_after_one_partition(run_of):
    run = run_of("partevo")
    phases = dict.fromkeys((child.phase, child.operator) for child in run.offspring)
    assert list(phases) == [(3, "re"), (4, "cc"), (5, "se"), (6, "lge"), (7, "re")]
    own = [e for e in api.history(run.summary.folder) if e.node in ("partition", "summarise")]
    assert [(e.phase, e.node) for e in own] == [
        (3, "partition"),
        (3, "summarise"),
        (7, "summarise"),
    ]


def test_partevos_offspring_enter_their_parents_niches(run_of):
    run = run_of("partevo")
    ((labels,),) = sql(run.summary.folder, "SELECT value FROM records WHERE kind = 'clusters'")
    home = json.loads(labels)
    sizes = [list(home.values()).count(label) for label in range(4)]
    assert len(home) == sum(sizes) == 5 and all(sizes)
    for child in run.offspring:
        home[child.id] = home[child.parents[0]]
    for phase in range(3, 8):
        niches = run.ends[phase]["niches"]
        assert [[home[name] for name in niche] for niche in niches] == [
            [label] * size for label, size in enumerate(sizes)
        ]
    assert any(run.candidates[child.parents[0]].level == "upper" for child in run.offspring)
    assert len(run.summary.archive) == 27


def test_partevos_critique_and_summary_reach_the_prompts_that_use_them(run_of):
    run = run_of("partevo")
    summary = run.calls["phase3/summarise"].reply
    assert summary in run.calls["phase7/summarise"].prompt
    for child in run.offspring:
        critique = run.calls.get(f"{child.id}/critique")
        assert bool(critique) == (child.operator == "re")
        assert critique is None or critique.reply in run.prompt(child)
        assert (summary in run.prompt(child)) == (child.operator == "se")


def test_an_algorithm_added_to_partevo_gets_a_niche_and_rules_replace_empty_advice(
    run_of, tmp_path
):
    def silent(prompt):
        return "<think>Hm.</think>" if kind_of(prompt) == "critique" else reply(prompt)

    folder, other = run_of("partevo").summary.folder, run_of("sample").summary.folder
    point = next(e for e in api.history(folder) if (e.node, e.phase) == ("update_archive", 6))
    api.fork(folder, tmp_path / "fork", at=point.number, add=[f"{other}:A12"])
    summary = api.resume(tmp_path / "fork", model=ScriptedModel(answer=silent))
    added = [row for row in summary.candidates if row.operator == "start"][-1]
    placed = [e for e in api.history(summary.folder) if e.node == "partition"][-1]
    members = [*itertools.chain(*api.show(summary.folder, at=placed.number).state["niches"])]
    assert added.phase == 7 and added.id in members and len(members) == 6
    assert summary.model.fallbacks == 2 and summary.evaluations.used == 28


def test_sample_rewrites_only_the_best_starting_algorithm(run_of):
    run = run_of("sample")
    best = min((c for c in run.candidates.values() if c.level == "initial"), key=lambda c: c.loss)
    assert {(child.operator, child.parents) for child in run.offspring} == {("sample", (best.id,))}
    last = run.offspring[-1].phase
    assert any(child.loss < best.loss for child in run.offspring if child.phase < last)
    assert len({run.prompt(child) for child in run.offspring}) == len(run.offspring)
    assert run.summary.champion.audit_fitness < run.summary.baseline.audit_fitness


def question(run, operator, count):
    members = tuple(run.candidates.values())
    context = PromptContext(run.task_info, 60, False, 0)
    return Rewrite(
        context,
        run.task_info.names,
        "partevo",
        operator,
        members[-count:],
        members,
        "Advice. " * 400,
        1,
    )


@pytest.mark.parametrize(("operator", "count"), [("re", 1), ("cc", 3), ("se", 1), ("lge", 3)])
def test_a_prompt_short_of_room_shrinks_and_keeps_the_parents_code(run_of, operator, count):
    asked = question(run_of("partevo"), operator, count)
    fullest, *_, shortest = renderings(asked)
    assert len(shortest) < len(fullest)
    assert all(code.strip() in shortest for code in asked.parents[0].algorithm.code.values())


@pytest.mark.parametrize(
    "text",
    [
        'Idea: Doubles.\n## shape\n```python\ndef shape(x):\n    "No."\n    return 2 * x\n```',
        "## shape\nIdea: Doubles.\n```python\ndef shape(x):\n    return 2 * x\n```",
        "```python\ndef shape(x):\n    return 2 * x\n```\n\n**Idea:** Doubles.",
    ],
)
def test_a_reply_gives_one_idea_and_what_it_leaves_out_is_the_parents(run_of, text):
    asked = question(run_of("partevo"), "cc", 3)
    written = read(asked, text).answer.components
    assert [part.idea for part in written.values()] == ["Doubles.", "Doubles."]
    assert "2 * x" in written["shape"].code
    assert written["shift"].code == asked.parents[0].algorithm.code["shift"]
    assert "no code" in read(asked, "Idea: Doubles.").complaint


def test_the_rules_critique_names_the_instance_with_the_widest_gap(run_of):
    run = run_of("partevo")
    best = run.candidates["A1"].model_copy(update={"result": Evaluation(by_instance=(1.0, 2.0))})
    parent = best.model_copy(update={"result": Evaluation(by_instance=(0.5, 7.0))})
    said = answer_by_rules(Critique(PromptContext(run.task_info, 60, False, 0), parent, best))
    assert "instance 2: 7 against 2" in said
