"""The part of a reply that is meant for its reader."""

import re

MAX_REPLY_CHARS = 400_000
MAX_ADVICE_CHARS = 4000

_NAME = r"(?:\w{1,8}:)?(?:think|thinking|thoughts?|reason|reasoning|scratchpad)"
_MARKS = [
    (f"<{_NAME}>", f"</{_NAME}>"),
    (r"(?<![\w\])])(?-i:\[THINK\])", r"(?-i:\[/THINK\])"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|channel\|>analysis<\|message\|>", r"<\|channel\|>final<\|message\|>"),  # gpt-oss
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
]
_OPENING, _CLOSING = ("|".join(marks) for marks in zip(*_MARKS, strict=True))
_TAG = re.compile(f"{_OPENING}|({_CLOSING})", re.IGNORECASE)
_QUOTE = re.compile(r"[\"'`]")
_ANSWER = re.compile(
    r"##+ |[-*_ \t]*+(?:idea|selected|recommended|clusters|strengths?)[*_]*+:", re.IGNORECASE
)


def read_advice(text: str) -> str:
    """A critique or a summary: the reply without the model's thinking."""
    return "\n".join(answer_lines(text)).strip()[:MAX_ADVICE_CHARS]


def answer_lines(text: str) -> list[str]:
    """The reply's lines without the model's thinking; none if the reply is over the limit."""
    if len(text) > MAX_REPLY_CHARS:
        return []
    # JSON can carry half of a surrogate pair, which nothing downstream can store.
    text = text.encode(errors="replace").decode().removeprefix("\ufeff")
    said: list[str] = []
    thought: list[str] | None = None
    unopened = True
    for line in re.split(r"\r\n?|\n", text):
        tags = list(_TAG.finditer(line))
        quotes = [match.start() for match in _QUOTE.finditer(line)] if tags else []
        start, comment = 0, line.find("# ")
        for tag in tags:
            quoted = quotes and quotes[0] < tag.start() < quotes[-1]
            if thought is None and (quoted or (not tag[1] and 0 <= comment < tag.start())):
                continue
            if thought is None and tag.start() > start:
                said.append(line[start : tag.start()])
            if tag[1] and thought is None and unopened:
                said.clear()
            thought, start, unopened = None if tag[1] else [], tag.end(), False
        (said if thought is None else thought).append(line[start:])
    return said + _after_unclosed(thought or [])


def _after_unclosed(thought: list[str]) -> list[str]:
    """The answer within thinking that was never closed, if the model got as far as one."""
    for number, line in enumerate(thought):
        if _ANSWER.match(line):
            return thought[number:]
    return thought if "".join(thought).rstrip().endswith("```") else []
