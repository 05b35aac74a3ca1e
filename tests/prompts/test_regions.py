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
    assert read(fenced(PICK), ["pick"]).components["pick"].code == PICK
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


def test_a_block_goes_to_the_region_that_the_words_before_it_name():
    statements = PROGRAM.model_copy(update={"files": {"a.cpp": "a;\nb;\nc;\nd;\ne;\nf;\n"}})
    text = "## pick\n" + fenced("x = 1;\n") + "And for the keep region:\n" + fenced("y = 2;\n")
    draft = read_draft(text, list(OLD), list(OLD), [], statements)
    assert Algorithm(components=draft.components).code == {"pick": "x = 1;\n", "keep": "y = 2;\n"}


FILE = """import os

def first(x):
    return x

class Search(Base):
    def other(self):
        return 1

    def order(self):
        return 2
"""
METHODS = ProgramInfo(
    files={"a.py": FILE},
    regions={
        "first": Region(file="a.py", first=2, end=4),
        "order": Region(file="a.py", first=9, end=11),
    },
)


def methods(code):
    return read_draft(f"## order\n```python\n{code}```", ["order"], ["first", "order"], [], METHODS)


@pytest.mark.parametrize(
    "code",
    ["class Search(Base):\n    def order(self):\n        return 3\n", FILE.replace("2", "3")],
)
def test_a_method_is_taken_out_of_its_class_or_its_file(code):
    assert methods(code).components["order"].code == "def order(self):\n    return 3\n"


def test_a_method_brings_its_new_helper_and_may_not_change_or_lose_other_code():
    helped = (
        FILE.replace("return 2", "return self.more()") + "\n    def more(self):\n        return 4\n"
    )
    assert "\ndef more(self):" in methods(helped).components["order"].code
    assert "changes `other`, which is fixed" in methods(FILE.replace("1", "5")).problem
    assert not methods("def ordered(self):\n    return 3\n").components


def test_a_new_line_of_a_long_string_is_not_indented():
    code = 'def order(self):\n    """Two\n    lines."""\n    return """a\nb"""\n'
    text = METHODS.spliced({"first": METHODS.start("first"), "order": code})["a.py"]
    assert text.endswith('        lines."""\n        return """a\nb"""\n')
