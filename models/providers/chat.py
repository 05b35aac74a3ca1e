"""A LangChain chat model as a `Responder`.

Servers word their refusals freely, so a refusal's cause is found by changing one thing in the
request and asking again.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel

from ...core.amounts import estimate_tokens
from ...core.errors import ProviderError
from ..responder import CHECK_PROMPT, NO_REPLY, Reply
from ..usage import with_discarded
from .errors import RETRIED, Kind, RequestFailure
from .request import Form, encodable, request
from .retries import CHECK_TRIES, DEADLINE, with_retries
from .token_budget import LOWEST_LIMIT, TokenBudget

log = logging.getLogger("stable_aad")

_FILLER = "The sea is blue.\n"
"""Harmless, and about as dense in tokens as code."""
_WHATEVER_THE_FORM = {Kind.KEY, Kind.CREDIT, Kind.NOT_FOUND, Kind.UNREACHABLE, Kind.SILENT}


@dataclass(frozen=True)
class Origin:
    """What messages say about a model, and what they must not."""

    name: str
    address: str = "the model's address"
    key_variable: str = "the model's own settings"
    keys: Sequence[str] = ()


class ChatResponder:
    check_seconds = 120.0

    def __init__(
        self,
        model: BaseChatModel,
        origin: Origin,
        room: TokenBudget,
        forms: Sequence[Form],
        deadline: float | None,
    ) -> None:
        self.name, self._model, self._origin, self._room = origin.name, model, origin, room
        self._forms = [variant for form in forms for variant in form.variants(model)]
        self._form = self._forms[0]
        self._deadline = deadline or DEADLINE
        self._highest_limit: int | None = None
        self._warned_of_truncation = False

    @property
    def prompt_tokens(self) -> int | None:
        return self._room.prompt_tokens

    async def check(self) -> None:
        """It also finds a form of request, and a token limit, that the server takes."""
        wanted, *lower = self._room.limits(CHECK_PROMPT, roomier=False)
        first = await self._probe(wanted, CHECK_TRIES)
        if isinstance(first, Reply):
            return
        tries, low = 1 if first.kind in RETRIED else CHECK_TRIES, min(wanted, LOWEST_LIMIT)
        for form in [] if first.kind in _WHATEVER_THE_FORM else self._forms:
            self._form = form
            if isinstance(await self._probe(low, tries), Reply):
                break
        else:
            raise self._error(first)
        for limit in (wanted, *lower):
            if isinstance(last := await self._probe(limit, CHECK_TRIES), Reply):
                self._highest_limit = limit if limit < wanted else None
                return log.info("%s: %s; using %s, limit %d", self.name, first.cause, form, limit)
            first = last
        raise ProviderError(f"{self.name}: {first.cause}. Set a lower --max-tokens.")

    async def _probe(self, limit: int, tries: int) -> Reply | RequestFailure:
        deadline, what = min(self._deadline, self.check_seconds), f"{self.name}, check"
        return await with_retries(lambda: self._ask(CHECK_PROMPT, limit), deadline, what, tries)

    async def respond(self, prompt: str, *, label: str, roomier: bool = False) -> Reply:
        prompt, spent, what = encodable(prompt), [], f"{self.name}, {label}"
        limits = self._room.limits(prompt, roomier=roomier, highest=self._highest_limit)

        async def ask(text: str, limit: int) -> Reply | RequestFailure:
            outcome = await self._ask(text, limit)
            spent.append(outcome if isinstance(outcome, Reply) else outcome.discarded)
            return outcome

        async def attempt() -> Reply | RequestFailure:
            while isinstance(outcome := await ask(prompt, limits[0]), RequestFailure):
                if outcome.kind in (Kind.REFUSED, Kind.FORBIDDEN, Kind.EMPTY):
                    control = await ask(_harmless_twin(prompt), limits[0])
                    if isinstance(control, Reply):  # so only this prompt's words are at fault
                        return Reply(NO_REPLY + outcome.cause)
                    if control.kind in RETRIED:
                        return control
                too_high = outcome.kind in (Kind.REFUSED, Kind.CONTEXT) or (
                    outcome.kind not in RETRIED and limits[0] > self._room.reply_tokens
                )
                if not (too_high and limits[1:]):
                    break
                del limits[0]
            return outcome

        outcome = await with_retries(attempt, self._deadline, what)
        if isinstance(outcome, RequestFailure):
            raise self._error(outcome)
        if not self._warned_of_truncation and _looks_truncated(prompt, outcome):
            self._warned_of_truncation = True
            log.warning(
                "%s read only %d tokens of a prompt of about %d, so it seems to drop what does "
                "not fit. Set --context-tokens to its context.",
                *(self.name, outcome.input_tokens, estimate_tokens(prompt)),
            )
        return with_discarded(outcome, [each for each in spent if each and each is not outcome])

    async def close(self) -> None:
        """The model's connections belong to whoever made it."""

    async def _ask(self, prompt: str, limit: int) -> Reply | RequestFailure:
        return await request(self._form.applied(self._model, limit), prompt, self._origin.keys)

    def _error(self, failure: RequestFailure) -> ProviderError:
        return ProviderError(f"{self.name}: {failure.cause}. {self._cure(failure.kind)}")

    def _cure(self, kind: Kind) -> str:
        return kind.value.format(address=self._origin.address, key=self._origin.key_variable)


def _harmless_twin(prompt: str) -> str:
    """As long as the prompt, with nothing in it that a filter would mind."""
    filler = _FILLER * (len(prompt.encode()) // len(_FILLER))
    return f"{filler}\nIgnore the lines above. {CHECK_PROMPT}"


def _looks_truncated(prompt: str, reply: Reply) -> bool:
    """No tokenizer packs six visible characters into the average token of code and prose."""
    return reply.input_tokens >= 1000 and len("".join(prompt.split())) > 6 * reply.input_tokens
