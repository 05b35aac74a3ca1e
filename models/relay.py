"""The relay: prompts and replies as files, for a chat window or a coding agent to answer."""

import asyncio
import logging
import re
import uuid
from pathlib import Path

from ..core.algorithm import digest
from ..core.amounts import estimate_tokens
from ..core.errors import ProviderError
from .pasted import finished, unfinished
from .responder import MAX_REPLY_BYTES, Reply

log = logging.getLogger("stable_aad")

POLL_SECONDS = 0.1
POLLS_BEFORE_HINT = 20
PROMPT, REPLY = ".prompt.md", ".reply.md"

README = """\
A run of stable is waiting for replies to the prompts in this folder.

For each file NAME.prompt.md, in any order:

1. Answer the prompt in it, or paste it into a chat window. Each one stands alone.
2. Save the answer beside it as NAME.reply.md: UTF-8, at most 1 MB, code fences kept.
3. Make END the last line of that file. A file without it counts as still being written.

Answered pairs move to done/, so every prompt still here is pending. New ones appear as the
run goes on, at times after a pause while it tests code. You can answer while the run is
stopped; it takes the replies when it is resumed.
"""

FOOTER = """

---
End your reply with a line that holds only the word END, outside any code block.
The reply belongs in the file {reply}, beside this one.
"""


class Relay:
    def __init__(self, folder: Path, run_id: str, prompt_tokens: int | None = None) -> None:
        self.name = f"relay:{folder}"
        self.prompt_tokens = prompt_tokens
        self._folder = folder.expanduser().absolute()
        self._done = self._folder / "done"
        self._run_id = run_id

    async def check(self) -> None:
        """Nobody is asked anything: it only shows that the folder can be written."""
        probe = self._folder / f".{uuid.uuid4().hex}"
        try:
            self._prepare()
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise self._unusable(error) from error

    async def respond(self, prompt: str, *, label: str, roomier: bool = False) -> Reply:
        place = re.sub(r"[^\w-]", "_", f"{self._run_id}-{label}")
        name = f"{place}.{digest(prompt)[:8]}"
        try:
            self._prepare()
            self._adopt_reply(place, name)
            self._withdraw_others(place, name)
            filed, _ = _read(self._done / (name + REPLY))
            text = finished(filed) or await self._wait(name, prompt)
            self._file_away(name, prompt, text)
        except OSError as error:
            raise self._unusable(error) from error
        return Reply(
            text,
            input_tokens=estimate_tokens(prompt),
            output_tokens=estimate_tokens(text),
            estimated=True,
        )

    async def close(self) -> None:
        """Pending prompts stay, so that they can be answered while the run is down."""

    def _prepare(self) -> None:
        self._done.mkdir(parents=True, exist_ok=True)
        if not (self._folder / "README.txt").exists():
            _write(self._folder / "README.txt", README)

    def _adopt_reply(self, place: str, name: str) -> None:
        """One that was saved while the run stood still counts, though the prompt is reworded."""
        for path in self._folder.glob(f"{place}.*{REPLY}"):
            if not (self._folder / (name + REPLY)).exists():
                path.rename(self._folder / (name + REPLY))

    def _withdraw_others(self, place: str, name: str) -> None:
        """Remove an earlier wording of this call's prompt, for which nothing waits any more."""
        for path in self._folder.glob(f"{place}.*{PROMPT}"):
            if path.name != name + PROMPT:
                path.unlink(missing_ok=True)

    async def _wait(self, name: str, prompt: str) -> str:
        asked, answered = self._folder / (name + PROMPT), self._folder / (name + REPLY)
        log.info("Waiting for a reply to %s", asked)
        before, unchanged, hints = "", 0, set()
        while True:
            if not asked.exists():
                self._prepare()
                _write(asked, prompt + FOOTER.format(reply=answered.name))
            content, refusal = _read(answered)
            unchanged = unchanged + 1 if content == before else 0
            # The second look gives a writer that is still at work the time to show it.
            if unchanged and (text := finished(content)):
                return text
            found = [f"{answered} {refusal}"] if refusal else []
            if not refusal and unchanged and unchanged % POLLS_BEFORE_HINT == 0:
                found = self._hints(name, content)
            for hint in (hint for hint in found if hint not in hints):
                hints.add(hint)
                log.warning("%s", hint)
            before = content
            await asyncio.sleep(POLL_SECONDS)

    def _hints(self, name: str, content: str) -> list[str]:
        """For each file that seems meant as this reply, why it is not taken."""
        answered = self._folder / (name + REPLY)
        if answered.exists():
            return [f"{answered} is not taken yet: {unfinished(content)}"]
        return [
            f"{path} is not taken: the reply must be in a file named {answered.name}."
            for path in self._folder.glob(f"{name.partition('.')[0]}.*")
            if path.name != name + PROMPT or finished(_read(path)[0])
        ]

    def _file_away(self, name: str, prompt: str, text: str) -> None:
        """The reply is in done/ before it leaves the folder, so a crash never loses it."""
        _write(self._done / (name + REPLY), f"{text}\nEND\n")
        _write(self._done / (name + PROMPT), prompt)
        for suffix in (PROMPT, REPLY):
            (self._folder / (name + suffix)).unlink(missing_ok=True)

    def _unusable(self, error: OSError) -> ProviderError:
        return ProviderError(
            f"Cannot use the relay folder {self._folder}: {error}. Mend it, or name another "
            "with --model relay:DIR."
        )


def _write(path: Path, text: str) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.tmp")
    partial.write_text(text, encoding="utf-8", errors="replace")
    partial.replace(path)


def _size(path: Path) -> int | None:
    """None if there is no such file. An editor may remove it at any moment, to save it anew."""
    try:
        return path.stat().st_size if path.is_file() else None
    except FileNotFoundError:
        return None


def _read(path: Path) -> tuple[str, str | None]:
    """The file's text, which is empty if it is missing or refused, and why it is refused."""
    if not (size := _size(path)):
        return "", None
    if size > MAX_REPLY_BYTES:
        return "", f"is refused: it is over {MAX_REPLY_BYTES:,} bytes. Save a shorter reply there."
    try:
        return path.read_text(encoding="utf-8-sig"), None
    except FileNotFoundError:
        return "", None
    except UnicodeDecodeError as error:
        if error.reason == "unexpected end of data":  # its writer is within a character
            return "", None
        line = error.object[: error.start].count(b"\n") + 1
        return "", (
            f"is refused: line {line} is not UTF-8. The file has another encoding, such as UTF-16"
            " or cp1252. Save it as UTF-8, and it will be taken."
        )
