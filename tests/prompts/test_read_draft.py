import textwrap

import pytest

from stable_aad.core.algorithm import Algorithm, Component
from stable_aad.core.code.syntax import MAX_CODE_CHARS
from stable_aad.prompts.replies import MAX_REPLY_CHARS, read_draft

NAMES = ("pick", "vary")
PICK = "import math\n\n\ndef pick(xs):\n    best = max(xs)\n    return math.floor(best)\n"
OLD = "def pick(xs):\n    best = min(xs)\n    return best\n"
RENAMED = PICK.replace("def pick", "def pick_v2")
VARY = "def vary(x):\n    return x + 1\n"


def fenced(code, opening="```python", closing="```"):
    return f"{opening}\n{code}{closing}\n"


def section(name, code, idea="Take the best."):
    return f"## {name}\nIdea: {idea}\n{fenced(code)}\n"


def codes(text, wanted=NAMES):
    draft = read_draft(text, wanted, NAMES)
    assert (draft.problem is None) == bool(draft.components)
    return {name: component.code for name, component in draft.components.items()}


def ideas(text):
    return {name: part.idea for name, part in read_draft(text, NAMES, NAMES).components.items()}


def run(code):
    namespace = {"__name__": "__main__"}
    exec(code, namespace)
    return namespace


def top_level(code):
    return set(run(code)) - {"__name__", "__builtins__", "__doc__"}


def test_the_form_that_was_asked_for():
    text = "Reasoning first.\n\n" + section("vary", VARY, "Add one.") + section("pick", PICK)
    assert list(codes(text).items()) == [("pick", PICK), ("vary", VARY)]
    assert ideas(text) == {"pick": "Take the best.", "vary": "Add one."}


def test_components_that_are_left_out_or_not_wanted():
    assert codes(section("pick", PICK)) == {"pick": PICK}
    assert codes(section("pick", PICK) + section("vary", VARY), ["vary"]) == {"vary": VARY}
    assert codes(section("pick", PICK), ["vary"]) == {}


def test_the_function_decides_and_not_the_heading():
    assert codes(section("vary", PICK)) == {"pick": PICK}


FORMS = {
    "crlf and bom": "\ufeff" + section("pick", PICK).replace("\n", "\r\n"),
    "py": fenced(PICK, "```py"),
    "capital": fenced(PICK, "``` Python"),
    "file name": fenced(PICK, '```python title="pick.py"'),
    "unmarked": fenced(PICK, "```"),
    "tildes": fenced(PICK, "~~~python", "~~~"),
    "longer": fenced(PICK, "`````python", "`````"),
    "after prose": "Here it is: " + fenced(PICK),
    "closed twice": fenced(PICK) + "```\nDone.",
    "indented fence": "1. Code:\n" + textwrap.indent(fenced(PICK), "    "),
    "indented code": fenced(textwrap.indent(PICK, "  ")),
    "wrapped in markdown": fenced(section("pick", PICK), "```markdown") + "Enjoy!",
    "bare": PICK,
    "indented under prose": f"Code:\n{textwrap.indent(PICK, '    ')}That is all.",
    "bare and indented": f"Code:\n\n{textwrap.indent(PICK, '    ')}\nThat is all.",
    "inline backticks": f"I use ```python``` blocks and ``` marks.\n{fenced(PICK)}",
    "think": f"<think>\n{fenced(VARY)}</think>\n{fenced(PICK)}",
    "think after": f"{fenced(PICK)}<THINKING>\n{fenced(OLD)}</THINKING>",
    "think with an open fence": f"<think>```python\ndef vary(</think>{fenced(PICK)}",
    "think unopened": f"Let's see.\n{fenced(VARY)}That's it.</think>\n{fenced(PICK)}",
    "think unclosed": f"<think>\n{fenced(VARY)}\n{section('pick', PICK)}Done.",
    "think unclosed with no heading": f"<think>\nHmm.\n{fenced(PICK)}",
    "example block": fenced(PICK) + "Use it so:\n" + fenced("xs = [1]\nprint(pick(xs))\n"),
    "example function": section("pick", PICK) + fenced("def demo():\n    return pick([1])\n"),
    "example below": fenced(PICK + "\n# Example\nxs = [1.5]\nbest = pick(xs)\nprint(best)\n"),
    "example guarded": fenced(PICK + "\nif __name__ == '__main__':\n    pick([])\n"),
    "example in main": fenced(PICK + "\ndef main():\n    pick([])\n\nmain()\n"),
    "example rebinds": fenced(PICK + "pick = pick([1])\n"),
    "example imports": fenced("import plots\n" + PICK + "plots.show(pick([1]))\n"),
    "example bare": PICK + "\nprint(pick([1]))\n",
    "output block": section("pick", PICK) + fenced("[1, 2]\nit's 3\n", "```text"),
    "sketch first": "A sketch:\n" + fenced(OLD) + "Better:\n" + fenced(PICK),
    "parent first": section("pick (parent)", OLD) + section("pick", PICK),
    "broken first": fenced("def pick(xs:\n") + fenced(PICK),
    "endless string first": fenced('def pick(xs):\n    """Oops\n') + fenced(PICK),
    "stub first": fenced("def pick(xs):\n    pass\n") + fenced(PICK),
    "renamed first": section("pick", OLD.replace("pick", "choose")) + fenced(PICK),
    "later lines": section("pick", PICK) + "Note:\n" + fenced("best = max(xs)\n"),
    "later assignment": section("pick", PICK) + fenced("pick = max(xs)\n"),
    "later dots": section("pick", PICK) + section("pick", "def pick(xs): ...\n"),
    "later unused helper": section("pick", PICK) + fenced("def spare():\n    return 0\n"),
}


@pytest.mark.parametrize("wanted", [NAMES, ["pick"]], ids=["upper", "lower"])
@pytest.mark.parametrize("form", FORMS)
def test_the_code_is_found_exactly(form, wanted):
    assert codes(FORMS[form], wanted) == {"pick": PICK}


@pytest.mark.parametrize(
    "code",
    [
        'def pick(xs):\n    """\n    ```python\n    pick([1])\n    ```\n    """\n    return 1\n',
        "def pick(xs):\n    return '```'  # not ```\n",
        'def pick(xs):\n    return "</think>" + "<think>" + "{{ x }}</script>\x1b[2J"\n',
        '"""Doc."""\n\nimport os\n\nSPARE = 1; K = 2\n\n\n@staticmethod\ndef pick(xs):\n'
        "    return K\n    # why\n\n\ndef spare():\n    return 0\n\n\n# The end.\n",
        "pick = lambda xs: xs[0]\n",
        "def _best(xs):\n    return max(xs)\n\n\npick = _best\n",
        "def pick(xs):\n    try:\n        return xs[..., 0]\n    except TypeError:\n        pass\n",
        "try:\n    from c import pick\nexcept ImportError:\n  def pick(xs):\n    return 1\n",
    ],
    ids=range(8),
)
def test_a_whole_module_is_kept_as_written(code):
    assert codes(fenced(OLD) + section("pick", code) + section("vary", VARY)) == {
        "pick": code,
        "vary": VARY,
    }


UNCLEAR = {
    "mismatched": fenced(PICK, "````python", "```"),
    "closed by an opening": fenced(PICK, closing="```python"),
    "never closed but whole": f"```python\n{PICK}",
    "never closed before prose": f"```python\n{PICK}\nThat is all.",
    "later signature": section("pick", PICK) + fenced("def pick(xs):\n"),
    "later gap": fenced(PICK) + fenced("def pick(xs):\n    ...\n    return best\n"),
    "later broken gap": fenced(PICK) + fenced("def pick(...):\n    ... # more\n    return best\n"),
    "later pass": fenced(PICK) + fenced("def pick(xs):\n    pass\n"),
    "later elision": fenced(PICK) + fenced("def pick(xs):\n  # ...\n  return b\n"),
    "later excerpt": section("pick", PICK) + fenced("def pick(xs):\n    best = max(xs)\n"),
    "bare in prose": f"So k = 3 it is, as follows:\n{PICK}This picks the best.\nIt's fast (very).",
    "bare after the parent's": f"The parent:\n{fenced(OLD)}Mine, as follows:\n{PICK}",
    "fence in a string": fenced("HELP = '''\n```\n'''\n" + PICK),
}


@pytest.mark.parametrize("form", UNCLEAR)
def test_a_reply_whose_code_is_unclear_is_asked_for_again(form):
    draft = read_draft(UNCLEAR[form], ["pick"], NAMES)
    assert draft.components == {}
    assert "`pick` in its own fenced block" in draft.problem


@pytest.mark.parametrize(
    "text",
    [f"## pick\n```python\n{PICK}\n" + section("vary", VARY), fenced(section("pick", PICK), "```")],
    ids=["forgotten closing fence", "wrapped in a fence"],
)
def test_prose_within_a_block_goes_on_to_be_repaired(text):
    code = codes(text)["pick"]
    assert PICK in code
    with pytest.raises(SyntaxError):
        run(code)


TOGETHER = """\
\"\"\"Both.\"\"\"
from __future__ import annotations
import math
import operator
import warnings
warnings.filterwarnings("ignore", "never raised")
SCALE = 2
TABLE = {}
TABLE["step"] = 3
xs = "only an example's"

def _scaled(x, scale=SCALE):
    return [scale * x for x in [x]][0]

def pick(xs):
    return math.floor(_scaled(max(xs)))

def vary(x):
    vary.calls += 1
    return operator.add(_late(x), TABLE["step"])

def _late(x):
    return -x

vary.calls = 0
SCALE = 100
print(pick([SCALE]), vary(1))
"""


def test_components_in_one_block_get_what_each_needs(capsys):
    found = codes(fenced(TOGETHER))
    common = {"annotations", "warnings", "TABLE"}
    assert top_level(found["pick"]) == {*common, "math", "SCALE", "_scaled", "pick"}
    assert top_level(found["vary"]) == {*common, "operator", "_late", "vary"}
    assert run(found["pick"])["pick"]([1.6]) == 3
    assert run(found["vary"])["vary"](1) == 2
    assert capsys.readouterr().out == ""


def test_a_component_that_calls_another_in_its_block_gets_it():
    found = codes(fenced(PICK + "def vary(x):\n    return pick([x, 9.5])\n"))
    assert run(found["vary"])["vary"](1) == 9
    assert found["pick"] == PICK


def test_what_follows_the_component_stays_if_it_is_needed():
    code = "T = {}\ndef pick(xs):\n    return late(K) + T.get(1, 0)\n"
    code += "K = 2\nT.update({1: 10})\ndef late(x):\n    return -x\n"
    assert codes(fenced(code + "xs = load()\nprint(pick(xs))\n")) == {"pick": code}


def test_state_that_a_helper_sets_up_is_kept():
    code = "def _load():\n    global K\n    K = 4\n_load()\ndef pick(xs):\n    return K\n"
    found = codes(fenced(code + VARY))
    assert run(found["pick"])["pick"]([]) == 4
    assert "pick" not in found["vary"]


@pytest.mark.parametrize(
    "other", ["from math import *\n", "def ceil(x):\n    return 2\n", PICK], ids=range(3)
)
def test_what_is_in_another_block_is_left_to_repair(other):
    code = "def pick(xs):\n    return ceil(xs[0])\n"
    text = section("pick", other) + "And then:\n" + fenced(code)
    assert codes(text) == {"pick": code}
    assert ideas(text) == {"pick": "Take the best."}


def test_nothing_is_borrowed_from_an_example():
    code = "def pick(xs):\n    return size\n"
    assert codes(fenced(code) + fenced("size = 3\npick([])\n")) == {"pick": code}


@pytest.mark.parametrize(
    "code",
    [
        PICK.replace("(xs):", "(xs)"),
        PICK.replace("def ", "df "),
        PICK.replace("pick", "pick_v2"),
        PICK.replace("pick(xs):", "choose(xs)"),
        'def pick(xs):\n    """Never closed\n    return 1\n',
        "class Picker:\n    def pick(self, xs):\n        return 1\n",
    ],
    ids=range(6),
)
def test_broken_or_renamed_code_goes_on_to_be_repaired(code):
    text = "The parent:\n" + fenced(OLD) + section("pick", code) + section("vary", VARY)
    assert codes(text) == {"pick": code, "vary": VARY}


def test_a_renamed_function_needs_a_heading_unless_one_component_is_wanted():
    renamed = PICK.replace("pick", "choose")
    assert codes(fenced(renamed), ["pick"]) == {"pick": renamed}
    assert codes(fenced(renamed)) == {}
    assert codes(section("vary", renamed), ["pick"]) == {}
    assert codes(f"## pick\nFine as it is.\n## Appendix\n{fenced(renamed)}") == {}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        "## pick\nIdea: use max(xs).\ndef pick(xs) should return the best one.",
        section("pick", "I cannot write this.\n"),
        section("pick", "def pick(xs):\n    ...\n"),
        section("pick", "# unchanged\n"),
        f"<think>\n{fenced(PICK)}Wait, perhaps",
        f"<think>\n{section('pick', PICK)}</think>",
    ],
    ids=range(8),
)
def test_a_reply_without_code_says_what_is_missing(text):
    draft = read_draft(text, ["pick"], NAMES)
    assert draft.components == {}
    assert "`pick` in its own fenced block" in draft.problem


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "import ma",
        "def vary(x",
        "def vary(x):\n    y = x",
        "def vary(x):\n  if x:\n    return 1",
    ],
)
def test_a_reply_that_is_cut_off_gives_nothing(rest):
    draft = read_draft(section("pick", PICK) + f"## vary\n```python\n{rest}", NAMES, NAMES)
    assert draft.components == {}
    assert "unfinished" in draft.problem


def test_the_limits_are_named():
    assert "400,000" in read_draft(fenced(PICK).ljust(MAX_REPLY_CHARS + 1), NAMES, NAMES).problem
    draft = read_draft(fenced(PICK + "#" * MAX_CODE_CHARS + "\n"), NAMES, NAMES)
    assert draft.components == {}
    assert "`pick`" in draft.problem
    assert "60,000" in draft.problem


@pytest.mark.parametrize(
    "lead",
    [
        "## pick\n**Idea:** Take the best.\n",
        "### 1. `pick(xs)`\n- **Idea**: Take the best.\n",
        "**Component 1: Pick**\n* idea - Take the best.\n",
        "pick:\nCore idea: Take\nthe best.\nHere is the code:\n",
        "## pick\n### Idea\n\nTake the best.\n\nOther words.\n### Code\n",
        "## pick\nIdea: Take the best.\nStrength: speed.\n",
        "Idea: Take the best.\n",
        "Idea for vary: Add one.\nIdea (pick): Take the best.\n",
        "## pick\nIdea: Take the best.\n## vary\nIdea: Add one.\n## All the code\n",
        section("pick", OLD, "The parent's.") + "## pick\nIdea: Take the best.\n",
        "Some thoughts.\n\n## pick\nTake the best.\n\nHere is the code:\n",
    ],
    ids=range(11),
)
def test_the_idea_is_found(lead):
    assert ideas(lead + fenced(PICK)) == {"pick": "Take the best."}


def test_ideas_go_with_their_own_component():
    expected = {"pick": "Best.", "vary": "Add."}
    assert ideas(f"Idea: Best.\n{fenced(PICK)}Idea: Add.\n{fenced(VARY)}") == expected
    assert (
        ideas(f"## pick\n{fenced(PICK)}Idea: Best.\n## vary\n{fenced(VARY)}Idea: Add.") == expected
    )
    assert ideas(section("pick", PICK, "Best.") + "## vary\n" + fenced(VARY))["vary"] == ""


def test_an_idea_may_be_a_list():
    text = "## pick\nIdea: Two steps:\n\n- rank\n- vary: a little\n\n" + fenced(PICK)
    assert ideas(text) == {"pick": "Two steps: - rank - vary: a little"}


def test_without_an_idea_the_docstring_comes_before_the_prose():
    code = 'def pick(xs):\n    """Take the\n    best.\n\n    xs: numbers."""\n    return 1\n'
    assert ideas("Some prose.\n" + fenced(code)) == {"pick": "Take the best."}


@pytest.mark.parametrize("label", ["Idea: ", ""])
def test_ideas_are_bounded(label):
    assert 600 < len(ideas(label + "word " * 5000 + "\n" + fenced(PICK))["pick"]) <= 700


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (f"{section('pick', PICK)}For comparison, the original:\n{fenced(OLD)}", PICK),
        (f"Now:\n{fenced(OLD)}Better:\n{fenced(RENAMED)}", RENAMED),
        (f"It cannot be improved:\n{fenced(OLD)}", OLD),
    ],
)
def test_a_quoted_parent_gives_way_to_a_new_version(text, code):
    parent = Algorithm(components={"pick": Component(code=OLD)})
    assert read_draft(text, ["pick"], NAMES, [parent]).components["pick"].code == code


def test_a_renamed_component_needs_no_heading():
    assert codes(fenced(VARY) + fenced(RENAMED)) == {"vary": VARY, "pick": RENAMED}


def test_importing_a_component_is_no_new_version_of_it():
    vary = "from pick import pick\ndef vary(x):\n    return pick([x])\n"
    assert codes(section("pick", PICK) + section("vary", vary))["pick"] == PICK


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("K = 2\ndef pick(x):\n    return K\nK = 5\ndef vary(x):\n    return K\n", "`K` twice"),
        ("def pick(x):\n    # ... rest unchanged ...\n    return x\n", "only in part"),
        ("def pick(x):\n    pass  # unchanged\n", "only in part"),
    ],
)
def test_code_that_would_not_do_what_its_writer_meant_is_asked_for_again(code, problem):
    assert problem in read_draft(fenced(code), NAMES, NAMES).problem


@pytest.mark.parametrize(
    "text", [f"Here:```py\n{PICK}```", f"Sure! {fenced(PICK)}", f"```python\n{PICK.rstrip()}```"]
)
def test_a_fence_may_share_its_line(text):
    assert codes(text) == {"pick": PICK}


def test_a_think_tag_in_a_comment_is_code():
    code = f"# no <think> needed\n{PICK}"
    assert codes(fenced(code)) == {"pick": code}
