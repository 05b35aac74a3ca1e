import asyncio
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from model_server import ModelServer
from scripted import SMALL, TOY, ScriptedModel, course, reply, search

from stable_aad import api
from stable_aad.api.search.commands import drive

pytestmark = pytest.mark.long


@pytest.mark.parametrize("concurrency", [1, 16])
def test_any_concurrency_gives_the_same_run(tmp_path, finished, concurrency):
    with ModelServer(reply) as server:
        options = SMALL | {"concurrency": concurrency, "workers": min(concurrency, 3)}
        summary = api.run(TOY, tmp_path / "run", model="scripted", base_url=server.url, **options)
    assert course(summary) == course(finished.summary)
    assert sorted(server.prompts) == sorted(finished.prompts)


def test_stepping_to_the_end_gives_the_same_run(tmp_path, finished):
    assert search(tmp_path / "run", paused=True).status == "paused"
    events, steps, waiting = [], [], True
    with api.open_run(tmp_path / "run", model=ScriptedModel(), listener=events.append) as context:
        while waiting:
            events.clear()
            summary, waiting = drive(context, stepping=True)
            steps.append([event for event in events if hasattr(event, "node")])
    assert summary.status == "finished" and course(summary) == course(finished.summary)
    for ran in steps:  # one node of the main graph, or one for each of some offspring
        owners = [event.candidate for event in ran]
        assert owners == [None] or (all(owners) and len(set(owners)) == len(owners) > 0)


def test_a_step_shows_its_node_prompt_reply_and_changes(tmp_path):
    model = ScriptedModel()
    assert search(tmp_path / "run", until="cluster").reason == "Waiting before cluster."
    (event,) = api.step(tmp_path / "run", model=model).ran
    assert event.node == "cluster" and [len(side) for side in event.changes["plans"]] == [0, 4]

    stepped = api.step(tmp_path / "run", model=model)
    assert [event.slot for event in stepped.ran] == [0, 1, 2, 3] and stepped.next == ["trial"]
    for event in stepped.ran:
        (call,) = event.calls
        assert event.node == call.step and call.reply == reply(call.prompt)
        assert event.changes["draft"][0] == {} and set(event.changes["draft"][1]) == {
            "shape",
            "shift",
        }


def test_a_breakpoint_inside_the_subgraph_stops_each_time_it_is_reached(tmp_path, finished):
    summary, phases = search(tmp_path / "run", until="mutate"), []
    while summary.status != "finished":
        assert "mutate" in summary.reason
        phases.append(summary.candidates[-1].phase + 1)
        summary = api.resume(tmp_path / "run", model=ScriptedModel(), until="mutate")
    assert phases == sorted({row.phase for row in summary.candidates if len(row.parents) == 1})
    assert course(summary) == course(finished.summary)


def test_an_unknown_breakpoint_is_refused_before_anything_is_made(tmp_path):
    with pytest.raises(api.UsageError, match="Did you mean 'mutate'"):
        search(tmp_path / "run", until="mutation")
    for method, node in (("eoh", "select"), ("stable-global", "lower")):
        with pytest.raises(api.UsageError, match=f"node of {method}: '{node}'"):
            search(tmp_path / "run", method=method, until=node)
    assert not (tmp_path / "run").exists()


def test_the_graph_streams_like_any_other_and_its_run_can_be_resumed(tmp_path, finished):
    with api.new_run(TOY, tmp_path / "run", model=ScriptedModel(), **SMALL) as context:
        nodes = []
        for update in api.build_graph().stream({}, context=context, stream_mode="updates"):
            nodes += update
            if "lower" in update:
                break
    assert nodes[:3] == ["start", "initialize", "offspring"]
    summary = api.resume(tmp_path / "run", model=ScriptedModel())
    assert course(summary) == course(finished.summary)
    assert summary.model.calls == finished.summary.model.calls


def test_progress_comes_out_of_the_custom_stream_and_the_state_has_the_best_fitness(tmp_path):
    options = SMALL | {"evaluations": 4, "audit": "off"}
    with api.new_run(TOY, tmp_path / "run", model=ScriptedModel(), **options) as context:
        stream = api.build_graph().stream({}, context=context, stream_mode="custom", subgraphs=True)
        events = [event for _, event in stream]
    assert [len(event.calls) for event in events if event.node == "infer"] == [1] * 4
    (ending,) = (event for event in events if event.node == "update_archive")
    best = min(row.fitness for row in api.show(tmp_path / "run").candidates)
    assert ending.changes["best_fitness"] == (None, best)


def test_the_graph_is_a_node_of_a_larger_one(tmp_path, finished):
    class Outer(TypedDict):
        champion: str
        note: str

    outer = StateGraph(Outer)
    outer.add_node("search", api.build_graph())
    outer.add_node("tell", lambda state: {"note": f"{state['champion']} won"})
    outer.add_edge(START, "search").add_edge("search", "tell")
    graph, thread = outer.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    with api.new_run(TOY, tmp_path / "run", model=ScriptedModel(), **SMALL) as context:
        state = asyncio.run(graph.ainvoke({}, thread, context=context))
    assert state["note"] == f"{finished.summary.champion.id} won"
    assert api.show(tmp_path / "run").status == "finished"


def test_the_api_works_inside_a_running_event_loop_as_in_a_notebook(tmp_path):
    async def cell():
        return search(tmp_path / "run", evaluations=4, audit="off")

    assert asyncio.run(cell()).status == "finished"
