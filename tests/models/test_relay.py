import asyncio
import re
import shutil
from pathlib import Path

import pytest
from responders import check, isolated, opened, refusal  # noqa: F401

from stable_aad.core.errors import UsageError
from stable_aad.core.settings import ModelSettings
from stable_aad.models import relay
from stable_aad.models.providers.registry import open_responder

INBOX = Path("in box")
CODE = "Idea: é\n```python\ndef f():\n    return 1\n```"


@pytest.fixture(autouse=True)
def polls(monkeypatch):
    """A poll is one turn of the event loop, so that tests count polls instead of seconds."""
    monkeypatch.setattr(relay, "POLL_SECONDS", 0)


async def settle():
    for _ in range(2 * relay.POLLS_BEFORE_HINT):
        await asyncio.sleep(0)


async def start(prompt="Write code.", label="A1-mutate-1", run_id="0123abcd"):
    responder = open_responder(ModelSettings(model=f"relay:{INBOX}"), run_id=run_id)
    call = asyncio.create_task(responder.respond(prompt, label=label))
    await settle()
    return call


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def pending():
    return sorted(INBOX.glob("*.prompt.md"))


def reply_file():
    """The file that the one pending prompt asks for."""
    [prompt] = pending()
    return INBOX / re.search(r"\S+\.reply\.md", prompt.read_text())[0]


async def save(content):
    reply_file().write_bytes(content if isinstance(content, bytes) else content.encode())
    await settle()


def test_a_prompt_becomes_a_file_and_its_answered_pair_moves_to_done():
    async def scenario():
        call = await start()
        [prompt] = pending()
        assert prompt.name.startswith("0123abcd-A1-mutate-1.")
        assert re.match(r"Write code\.\n.*END", prompt.read_text(), re.DOTALL)
        await save(f"{CODE}\nEND\n")
        return call.result()

    reply = asyncio.run(scenario())
    assert (reply.text, reply.estimated, reply.cut_off) == (CODE, True, False)
    assert names(INBOX) == ["README.txt", "done"]
    assert [path.suffixes[-2] for path in sorted(INBOX.glob("done/*"))] == [".prompt", ".reply"]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + f"{CODE}\nEND\n".replace("\n", "\r\n"),
        f"{CODE}\nEND",
        f"{CODE}\n\n**END**  \n\n",
        f"{CODE}\nEnd.",
        f"{CODE}\n## END\n",
        f"{CODE}\n\n---\n\n# **END**",
        f"{CODE}\n```\nEND\n```\n",
        f"{CODE}\n```text\nEND\n```",
        CODE.removesuffix("```") + "END\n```",
        CODE.removesuffix("```") + "\n# END\n```\n",
        f"````markdown\n{CODE}\nEND\n````\n",
        f"````\n{CODE}\n````\nEND\n",
        f"```markdown\n{CODE}\nEND\n",
        f"```md\n{CODE}\nEND\n```",
        f"```\n{CODE}\n```\n\nEND",
        f"~~~\n{CODE}\n## END\n~~~",
        "````markdown\n" + CODE.removesuffix("```") + "END\n```\n````",
    ],
)
def test_a_reply_is_read_as_people_save_it(content):
    async def scenario():
        call = await start()
        await save(content)
        return call.result().text

    assert asyncio.run(scenario()) == CODE


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("```\nSelected: A1, A2\nEND\n```", "Selected: A1, A2"),
        ("```\ndef f(): ...\n```\nEND", "```\ndef f(): ...\n```"),
        ("```\ndef f(): ...\nEND\n```", "```\ndef f(): ...\n```"),
        (f"```\nA sketch\n```\n{CODE}\nEND", f"```\nA sketch\n```\n{CODE}"),
    ],
)
def test_only_a_fence_around_the_whole_reply_is_dropped(content, text):
    async def scenario():
        call = await start()
        await save(content)
        return call.result().text

    assert asyncio.run(scenario()) == text


def test_no_part_of_a_reply_is_taken_for_the_whole():
    text = "Idea: THE END\n```python\nEND = 3\ndef f():\n    end = END\n    return end\n```"
    text += "\n```python\nspan = (\n    end\n)\n# END\nlast = (\n    end\n```"
    whole = f"{text}\nEND"

    async def scenario():
        call = await start()
        for length in range(len(whole)):
            await save(whole[:length])
            assert not call.done(), whole[:length]
        await save(whole)
        return call.result().text

    assert asyncio.run(scenario()) == text


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (CODE, "its last line is '```', and must be END"),
        (f"{CODE}\nEND\nAnything else?", "its last line is 'Anything else?'"),
        ("\nEND\n", "no reply above END"),
        (f"{CODE}\nEND\n".encode("utf-16"), "line 1 is not UTF-8"),
        (f"\n{CODE}\nEND\n".encode("cp1252"), "line 2 is not UTF-8"),
        ("Idea: é".encode()[:-1], "it holds no text"),
        ("x" * relay.MAX_REPLY_BYTES + "\nEND\n", "over 1,000,000 bytes"),
    ],
    ids=[
        "unfinished",
        "more after END",
        "empty",
        "utf-16",
        "cp1252",
        "half a character",
        "oversized",
    ],
)
def test_an_unusable_file_gets_one_hint_and_the_wait_goes_on(content, hint, caplog):
    async def scenario():
        call = await start()
        await save(content)
        await settle()
        assert not call.done() and reply_file().stat().st_size
        await save("Mended\nEND\n")
        return call.result().text

    assert asyncio.run(scenario()) == "Mended"
    [message] = caplog.messages
    assert hint in message and ".reply.md" in message


@pytest.mark.parametrize("ending", [".reply.md.txt", ".reply.txt", ".md", ".prompt.md"])
def test_a_reply_under_another_name_is_pointed_out_once(ending, caplog):
    async def scenario():
        call = await start()
        right = reply_file()
        wrong = INBOX / right.name.replace(".reply.md", ending)
        wrong.write_text(f"{CODE}\nEND\n")
        await settle()
        await settle()
        [message] = caplog.messages
        assert wrong.name in message and message.endswith(f"named {right.name}.")
        wrong.rename(right)
        await settle()
        return call.result().text

    assert asyncio.run(scenario()) == CODE


def test_a_reply_written_while_the_run_was_down_is_used_and_then_kept():
    async def stopped():
        call = await start()
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call

    async def resumed():
        return (await start()).result().text

    asyncio.run(stopped())
    reply_file().write_text("Meanwhile\nEND\n")
    assert asyncio.run(resumed()) == "Meanwhile"
    # As after a crash between reading the reply and recording it.
    assert asyncio.run(resumed()) == "Meanwhile"
    assert pending() == []


@pytest.mark.parametrize(
    "change", [{"run_id": "ffffffff"}, {"label": "A1-mutate-2"}, {"prompt": "Write more."}]
)
def test_another_run_place_or_wording_never_gets_a_stale_reply(change):
    async def scenario():
        first = await start()
        await save("Stale\nEND\n")
        second = await start(**change)
        await save("Fresh\nEND\n")
        return first.result().text, second.result().text

    assert asyncio.run(scenario()) == ("Stale", "Fresh")


def test_a_reworded_prompt_replaces_its_own_earlier_file_only():
    async def scenario():
        for prompt, label in [("Old", "A1-write"), ("Other", "A1-write-2"), ("New", "A1-write")]:
            (await start(prompt, label)).cancel()

    asyncio.run(scenario())
    assert {path.read_text().split()[0] for path in pending()} == {"New", "Other"}


def test_a_reply_saved_while_the_run_was_stopped_serves_the_reworded_prompt():
    async def scenario():
        (await start("With old scores")).cancel()
        await save("Paid for\nEND\n")
        return (await start("With new scores")).result().text

    assert asyncio.run(scenario()) == "Paid for" and not pending()


def test_a_removed_folder_comes_back_with_its_prompt():
    async def scenario():
        call = await start(label="../odd/*label")
        shutil.rmtree(INBOX)
        await settle()
        await save("OK\nEND\n")
        return call.result().text

    assert asyncio.run(scenario()) == "OK"


def test_check_prepares_the_folder_and_asks_nothing():
    check(opened("relay:a/b"))
    assert names(Path("a/b")) == ["README.txt", "done"]
    assert "END" in Path("a/b/README.txt").read_text()


def test_someone_elses_readme_is_kept():
    Path("README.txt").write_text("Mine")
    check(opened("relay:."))
    assert Path("README.txt").read_text() == "Mine"


def test_an_unusable_folder_fails_the_check():
    Path("taken").touch()
    assert "relay folder" in refusal(check, opened("relay:taken"))


def test_the_relay_takes_a_context_but_no_sampling_option():
    assert opened("relay:inbox", context_tokens=8192).prompt_tokens == 5398
    with pytest.raises(UsageError, match="--temperature does not apply"):
        opened("relay:inbox", temperature=1)
