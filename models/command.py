"""A command-line program as a `Responder`. It runs with the user's own rights, unconfined."""

import asyncio
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from ..core.amounts import estimate_tokens
from ..core.errors import ProviderError, UsageError
from .providers.errors import QUOTE_CHARS, Kind, RequestFailure, quote
from .providers.retries import DEADLINE, with_retries
from .responder import CHECK_PROMPT, MAX_REPLY_BYTES, NO_REPLY, Reply

TRIES = 3
"""An exit code does not say whether waiting would help."""
CHECK_SECONDS = 600.0
"""The first call may load a model."""
MAX_LOG_BYTES = 50_000_000
POLL_SECONDS = 0.02
_CURE = "It runs with no shell and in an empty folder, so give any path in its arguments in full."


class CommandResponder:
    def __init__(self, line: str, prompt_tokens: int | None, deadline: float | None) -> None:
        self.name = f"command:{line}"
        self.prompt_tokens = prompt_tokens
        self._deadline = deadline or DEADLINE
        try:
            program, *arguments = shlex.split(line)
            found = shutil.which(os.path.expanduser(program))  # noqa: PTH111 (Path would drop ./)
        except ValueError as error:
            raise UsageError(f"Cannot read the command {line!r}: {error}.") from None
        if found is None:
            raise UsageError(f"The command's program {program!r} is missing, or not executable.")
        self._words = [str(Path(found).absolute()), *arguments]

    async def check(self) -> None:
        reply = await self._call(CHECK_PROMPT, "check", min(self._deadline, CHECK_SECONDS))
        if reply.absence:
            raise ProviderError(f"{self.name}: {reply.absence}. It must print its reply.")

    async def respond(self, prompt: str, *, label: str, roomier: bool = False) -> Reply:
        return await self._call(prompt, label, self._deadline)

    async def _call(self, prompt: str, label: str, deadline: float) -> Reply:
        what = f"{self.name}, {label}"
        outcome = await with_retries(lambda: self._try(prompt), deadline, what, TRIES)
        if isinstance(outcome, Reply):
            return outcome
        cure = outcome.kind.value if outcome.kind is Kind.SILENT else _CURE
        raise ProviderError(f"{self.name}: {outcome.cause}. {cure}")

    async def close(self) -> None:
        """Each call ends its own process."""

    async def _try(self, prompt: str) -> Reply | RequestFailure:
        # Files, since a pipe would stay open for as long as any helper of the program lives.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            given.write(prompt.encode(errors="replace"))
            given.seek(0)
            try:
                code = await self._run(given, output, errors)
            except OSError as error:
                return RequestFailure(Kind.FAILED, f"it cannot be started: {error.strerror}")
            if excess := _excess(output, errors):
                return RequestFailure(Kind.FAILED, f"it wrote {excess}")
            text, complaint = _text(output), _text(errors)
        said = quote((complaint or text)[-QUOTE_CHARS:], ())
        if code:
            ending = f"exit code {code}" if code > 0 else f"signal {-code}"
            return RequestFailure(Kind.PASSING, f"it ended with {ending}: {said}")
        return Reply(
            text or f"{NO_REPLY}it wrote nothing to its standard output: {said}",
            input_tokens=estimate_tokens(prompt),
            output_tokens=estimate_tokens(text),
            estimated=True,
        )

    async def _run(self, given: IO[bytes], output: IO[bytes], errors: IO[bytes]) -> int:
        with tempfile.TemporaryDirectory(prefix="stable-", ignore_cleanup_errors=True) as folder:
            process = subprocess.Popen(
                self._words,
                stdin=given,
                stdout=output,
                stderr=errors,
                cwd=folder,
                env=os.environ | {"PWD": folder},
                start_new_session=True,  # the first Ctrl-C lets calls in flight finish
            )
            try:
                while process.poll() is None and not _excess(output, errors):
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        return process.returncode


def _excess(output: IO[bytes], errors: IO[bytes]) -> str | None:
    for file, most, name in ((output, MAX_REPLY_BYTES, "output"), (errors, MAX_LOG_BYTES, "error")):
        if os.fstat(file.fileno()).st_size > most:
            return f"over {most:,} bytes to its standard {name}"
    return None


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode("utf-8-sig", errors="replace").strip()
