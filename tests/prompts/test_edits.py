"""Replies that edit a component, and that state their own analysis."""

import pytest
from making import algorithm

from stable_aad.core.algorithm import Component, Insight
from stable_aad.prompts.replies import read_draft

PICK = "def pick(x):\n    rate = 1\n    max_rate = 10\n    x += rate\n    x += rate\n    return x\n"
BASE = algorithm(keep="def keep(x):\n    rate = 1\n    return -x\n").replacing(
    {"pick": Component(code=PICK, idea="The old idea.")}
)
NAMES = ("pick", "keep")


def edit(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def read(text, wanted=NAMES):
    return read_draft(text, wanted, NAMES, [BASE])


RATE, END = edit("    rate = 1", "    rate = 2"), edit("    return x", "    return 2 * x")
FORMS = {
    "one fence": f"## pick\n```python\n{RATE}\n{END}```",
    "two fences": f"## pick\n```\n{RATE}```\nAnd then:\n```diff\n{END}```\nDone.",
    "no fence": f"**pick**\n{RATE}{END}",
    "CRLF": f"## pick\n```\n{RATE}{END}```".replace("\n", " \r\n")
    .replace("2 \r", "2\r")
    .replace("* x \r", "* x\r"),
    "in a list": "## pick\n1. Edit:\n"
    + "".join(f"   {x}\n" for x in f"```\n{RATE}{END}```".split("\n")),
    "after a quotation": f"## pick\n```python\n{PICK}```\n```\n{RATE}{END}```",
    "thinking": f"<think>{edit('    return x', '    return 0')}</think>\n## pick\n{RATE}{END}",
}


@pytest.mark.parametrize("form", FORMS)
def test_edits_change_their_lines_and_nothing_else(form):
    (part,) = read(FORMS[form]).components.values()
    assert part.code == PICK.replace("rate = 1\n", "rate = 2\n").replace("return x", "return 2 * x")
    assert part.idea == "The old idea."


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"## pick\n{RATE}{edit('    x += rate', '    x -= rate')}", "matches 2 places"),
        (f"## pick\n{RATE}{edit('    return y', '    return 0')}", "matches nowhere"),
        (f"## pick\n{edit('rate = 10', 'rate = 3')}", "matches nowhere"),
        (f"## pick\n{edit('', 'import math')}", "matches nowhere"),
        (f"## keep\n{END}", "matches nowhere"),
        (RATE, "matches 2 places"),
        (f"## pick\n{RATE}<<<<<<< SEARCH\n    return x\n=======\n    return", "unfinished"),
        ("## pick\n<<<<<<< SEARCH\n    return x\n>>>>>>> REPLACE\n", "unfinished"),
        (f"## pick\n{edit('    return x', '    # ... rest of it unchanged')}", "placeholder"),
        (f"## pick\n{RATE * 101}", "more than 100 edits"),
    ],
)
def test_unless_every_edit_matches_once_none_is_made(text, problem):
    draft = read(f"{text}\n")
    assert not draft.components and problem in draft.problem


def test_one_reply_holds_the_change_an_edit_a_module_and_what_it_says_of_each():
    draft = read(
        "Reasoning.\n\n**Change:** Doubles the result.\n\n"
        f"## pick\nIdea: New.\nStrength: Quick.\nDrawback: Blunt.\n```\n{END}```\n"
        "## keep\nIdea: Keeps.\nDrawback: Dull.\n"
        "```python\n# Strength: no\ndef keep(x):\n    return x\n```"
    )
    assert draft.change == "Doubles the result."
    assert {name: part.idea for name, part in draft.components.items()} == {
        "pick": "New.",
        "keep": "Keeps.",
    }
    assert draft.insights == {
        "pick": Insight(strength="Quick.", drawback="Blunt."),
        "keep": Insight(drawback="Dull."),
    }


def test_an_edit_with_no_heading_goes_to_the_one_wanted_component_that_it_matches():
    assert list(read(END).components) == list(read(RATE, ["pick"]).components) == ["pick"]


def test_a_hypothesis_stands_for_the_change_only_if_none_is_stated():
    hypothesis, code = "Hypothesis: The rate is low.\n\n", f"## pick\n{RATE}"
    assert read(hypothesis + code).change == "The rate is low."
    assert read(f"{hypothesis}Change: Doubles it.\n\n{code}").change == "Doubles it."
