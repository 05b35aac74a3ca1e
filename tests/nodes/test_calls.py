"""What a run does about prompts that get no reply, and how many calls it has in flight."""

import asyncio
import threading

import pytest
from model_server import Completion, ModelServer, error
from scripted import SMALL, TOY, course, reply, step_of

from stable_aad import api
from stable_aad.checkpoints.store import RunStore
from stable_aad.nodes.runtime.calls import MOST_UNANSWERED

pytestmark = pytest.mark.long
FILTERED = error(400, "Content Exists Risk")


def search(server, folder, **settings):
    return api.run(TOY, folder, model="m", base_url=server.url, **SMALL | settings)


def test_a_filtered_prompt_fails_its_offspring_alone(tmp_path):
    flagged = []

    def answer(prompt):
        if step_of(prompt) == "mutate" and not flagged:
            flagged.append(prompt)
        return FILTERED if flagged and prompt.startswith(flagged[0].rstrip()) else reply(prompt)

    with ModelServer(answer) as server:
        summary = search(server, tmp_path / "run", concurrency=1)
    assert (summary.status, summary.evaluations.used) == ("finished", 14)
    [lost] = [row for row in summary.candidates if row.cause == "reply"]
    found = api.show(summary.folder, lost.id)
    assert "HTTP 400: Content Exists Risk" in found.candidate.error
    assert sum("Exists Risk" in prompt for prompt in server.prompts) == 0
    assert api.replay(summary.folder).matches


@pytest.mark.parametrize("fault", [FILTERED, Completion("")], ids=["filter", "empty"])
def test_a_model_that_answers_no_real_prompt_stops_the_run_early(tmp_path, fault):
    broken = True
    with ModelServer(lambda p: fault if broken and step_of(p) else reply(p)) as server:
        with pytest.raises(api.RunPaused, match=r"no reply to the last.*(Risk|empty)") as pause:
            search(server, tmp_path / "run")
        assert pause.value.summary.model.calls < MOST_UNANSWERED + SMALL["population"]
        broken = False
        assert api.resume(tmp_path / "run").status == "finished"


def test_quick_refusals_do_not_stop_a_run_while_a_slow_reply_is_on_its_way(tmp_path):
    asked, enough = [], threading.Event()

    def answer(prompt):
        if step_of(prompt) == "write":
            asked.append(prompt)
            if len(asked) > MOST_UNANSWERED + 1:
                enough.set()
            if asked[0] is not prompt and len(asked) <= MOST_UNANSWERED + 2:
                return FILTERED
            assert enough.wait(60)
            threading.Event().wait(0.5)
        return reply(prompt)

    with ModelServer(answer) as server:
        size = {"population": 11, "evaluations": 11, "audit": "off", "from_scratch": True}
        assert search(server, tmp_path / "run", **size).status == "finished"


def test_prompts_that_are_too_long_pause_the_run_and_cost_it_no_offspring(tmp_path, finished):
    longest = 200
    with ModelServer(lambda p: Completion("") if len(p) > longest else reply(p)) as server:
        with pytest.raises(api.RunPaused, match=r"empty.*--context-tokens"):
            search(server, tmp_path / "run")
        with RunStore.open(tmp_path / "run") as store:
            assert store.calls.total().calls == 0
        longest = 10**6
        assert course(api.resume(tmp_path / "run")) == course(finished.summary)


@pytest.mark.parametrize("way", ["invoke", "stream", "ainvoke"])
def test_every_way_to_drive_the_graph_has_all_calls_in_flight(tmp_path, way):
    population = 34  # a thread pool has at most 32 threads by default
    everyone = threading.Barrier(population, timeout=60)

    def answer(prompt):
        if step_of(prompt):
            everyone.wait()
            return error(402, "That will do")
        return "OK"

    graph = api.build_graph()
    drive = {
        "invoke": graph.invoke,
        "stream": lambda *given, **named: list(graph.stream(*given, **named)),
        "ainvoke": lambda *given, **named: asyncio.run(graph.ainvoke(*given, **named)),
    }[way]
    size = {"population": population, "concurrency": population, "from_scratch": True, "workers": 1}
    with (
        ModelServer(answer) as server,
        api.new_run(TOY, tmp_path / "run", model="m", base_url=server.url, **size) as context,
        pytest.raises(api.StableError, match="That will do"),
    ):
        drive({}, context=context)
    assert len(server.requests) == population + 1
