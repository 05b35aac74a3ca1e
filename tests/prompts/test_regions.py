"""Replies for the regions of a program."""

import pytest

from stable_aad.core.algorithm import Algorithm, Component
from stable_aad.core.program import ProgramInfo, Region
from stable_aad.prompts.replies import read_draft

OLD = {
    "pick": "int pick(int x) {\n    return x;\n}\n",
    "keep": "bool keep(int x) {\n    return true;\n}\n",
}
PICK, KEEP = OLD["pick"].replace("x;", "2 * x;"), OLD["keep"].replace("true", "x > 0")
PROGRAM = ProgramInfo(
    files={"a.cpp": "".join(OLD.values())},
    regions={
        "pick": Region(file="a.cpp", first=0, end=3),
        "keep": Region(file="a.cpp", first=3, end=6),
    },
)
START = Algorithm(components={n: Component(code=code, language="cpp") for n, code in OLD.items()})


def fenced(code):
    return f"```cpp\n{code}```\n"


def marked(code, name=""):
    return f"  // EVOLVE-BLOCK-START {name}\n{code}  // EVOLVE-BLOCK-END\n"


def read(text, wanted=("pick", "keep")):
    return read_draft(text, wanted, list(OLD), [START], PROGRAM)


FORMS = {
    "headings": f"## pick\nIdea: Twice.\n{fenced(PICK)}## keep\n{fenced(KEEP)}",
    "no headings": fenced(KEEP) + fenced(PICK),
    "one heading": f"## pick\n{fenced(PICK)}{fenced(KEEP)}",
    "the whole file": fenced(
        f"#include <x>\n{marked(PICK)}int a;\n{marked(KEEP)}int main() {{}}\n"
    ),
    "named markers": fenced(marked(KEEP, "keep")) + fenced(marked(PICK, "pick")),
    "a quotation and an example": f"## pick\n{fenced(PICK)}Before:\n{fenced(OLD['pick'])}## keep\n"
    f"{fenced(KEEP)}Use it so:\n{fenced('int result = 0; if (keep(3)) { result = 1; }' + chr(10))}",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_region_gets_its_own_code(form):
    draft = read(FORMS[form].replace("\n", "\r\n"))
    assert Algorithm(components=draft.components).code == {"pick": PICK, "keep": KEEP}
    assert {part.language for part in draft.components.values()} == {"cpp"}


def test_one_wanted_region_needs_no_heading_and_another_is_not_taken_for_it():
    assert read(fenced("x += 1;\n"), ["pick"]).components["pick"].code == "x += 1;\n"
    assert not read(fenced(KEEP), ["pick"]).components


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (fenced(PICK + KEEP), "`pick` and `keep` in one block"),
        (f"```cpp\n{PICK}", "unfinished"),
        (fenced(PICK.replace("return", "// ... rest of it\n return")), "only in part"),
        ("I cannot.", "no code"),
    ],
)
def test_a_reply_that_would_give_a_wrong_program_is_asked_for_again(text, problem):
    assert problem in read(text).problem
