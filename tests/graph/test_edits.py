"""`update_state`: an edit becomes part of the record, or is refused before it does harm."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from scripted import SMALL, TOY, course, sql

from stable_aad import api

pytestmark = pytest.mark.long

THREAD = {"configurable": {"thread_id": "1"}}
OPTIONS = SMALL | {"model": "offline", "evaluations": 8, "audit": "off", "method": "stable-fitness"}


def finish(graph, context):
    while graph.get_state(THREAD).next:
        graph.invoke(None, THREAD, context=context)


def offspring(summary):
    return [row for row in summary.candidates if row.phase == 2]


def only_mutate_a2(state):
    return {"plans": [state["plans"][2] | {"operator": "mutation", "parents": ["A2"]}]}


@pytest.mark.parametrize(
    ("before", "edit", "as_node"),
    [
        ("recommend_clusters", lambda state: {"parents": ["A2"]}, None),
        ("cluster", lambda state: {"parents": ["A2"]}, None),
        ("select", lambda state: {"parents": ["A2"]}, "select"),
        ("upper", lambda state: {"archive": ["A2"]}, None),
        ("mutate", only_mutate_a2, "cluster"),
    ],
)
def test_an_edit_is_recorded_and_the_run_resumes_and_replays_with_it(
    tmp_path, before, edit, as_node
):
    behind = "cluster" if before == "mutate" else before  # where the run's own checkpoints end
    run = api.run(TOY, tmp_path / "run", until=behind, **OPTIONS).folder
    graph = api.build_graph(InMemorySaver(), stop_before=[before])
    with api.open_run(run) as context:
        stop = ["cluster"] if before == "mutate" else None
        state = graph.invoke({}, THREAD, context=context, interrupt_after=stop)
        graph.update_state(THREAD, edit(state), as_node=as_node)
        finish(graph, context)
    edited = api.show(run)
    assert [row.parents for row in offspring(edited)] == [("A2",)]
    assert api.replay(run).matches and api.replay(run).finished
    assert course(api.resume(run)) == course(edited)


def test_one_offsprings_parent_can_be_edited(tmp_path):
    graph = api.build_graph(InMemorySaver(), stop_before=["mutate"])
    with api.new_run(TOY, tmp_path / "run", **OPTIONS) as context:
        graph.invoke({}, THREAD, context=context)
        tasks = graph.get_state(THREAD, subgraphs=True).tasks
        child = next(task.state for task in tasks if task.state.next == ("mutate",))
        (other, *_) = (name for name in ("A1", "A2") if [name] != child.values["parents"])
        graph.update_state(child.config, {"parents": [other]})
        finish(graph, context)
    assert api.show(tmp_path / "run", child.values["id"]).candidate.parents == (other,)
    assert api.replay(tmp_path / "run").matches


def test_a_wrong_or_late_edit_is_refused_and_leaves_no_trace(tmp_path):
    graph = api.build_graph(InMemorySaver(), stop_before=["cluster"])
    with api.new_run(TOY, tmp_path / "run", **OPTIONS) as context:
        graph.invoke({}, THREAD, context=context)
        here = graph.get_state(THREAD).config

        def refusal(values):
            with pytest.raises(api.UsageError) as refused:
                graph.invoke(None, graph.update_state(here, values), context=context)
            return str(refused.value)

        assert "A99 is not a candidate" in refusal({"parents": ["A1", "A99"]})
        assert "cannot be empty" in refusal({"parents": []})
        assert "valid list" in refusal({"parents": "A1"})
        assert "needs 1 numbers" in refusal({"cluster_counts": [1, 2]})
        assert "used follows from the record" in refusal({"used": 0})
        graph.invoke(None, here, context=context)
        assert "Fork the run" in refusal({"parents": ["A1"]})
    assert not sql(tmp_path / "run", "SELECT * FROM records WHERE kind = 'edit'")
    assert api.resume(tmp_path / "run").status == "finished"
