import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stable_aad.core.algorithm import Insight
from stable_aad.prompts.replies import (
    MAX_REPLY_CHARS,
    read_advice,
    read_count,
    read_draft,
    read_ids,
    read_insights,
)

VALID = ["A1", "A2", "A3", "A7", "A17"]
NAMES = ["pick", "pick_mates"]
ANALYSIS = "A1 is the best, and A2 is close to A17.\n- A2: slow\n\n"


@pytest.mark.parametrize(
    "answer",
    [
        "Selected: A7, A3",
        "**Selected:** A7, A3.",
        "**Selected**: `A7` and **A3**",
        "selected: a7 a3",
        "Selected IDs: [A7, A3]\r\n",
        "So, in the end. Selected: A7; A3. A1 was close.",
        "Selected: A7, A99, A7, A3, A170",
        "Selected: A7 (better than A1, A2), A3 (unlike A17)",
        "Selected: A7 - best, A3 - unlike A1, A2",
        "Selected: A7,\nA3",
        "Selected:\n- A7: better than A1\n- A3\n\nA2 was close.",
        "## Selected parents\n\n1. **A7** is good\n   - unlike A1\n2. A3\n\nI left out A2.",
        "Selected:\n```\nA7\nA3\n```",
        '```json\n{"selected": ["A7", "A3"]}\n```',
        '{\n  "selected_ids": [\n    "A7",\n    "A3"\n  ],\n  "why": "A1 is slow"\n}',
        "Selected: A1, A2\nOn reflection:\nSelected: A7, A3",
        "Selected: A7, A3\nNot selected: A1, A2\nSelection: A17 uses a tournament",
        "Selected: A7, A3\n<think>Selected: A1</think>",
        "Final answer: A7, A3",
        "I would choose A7 and A3.",
        "A7, A3",
        "- A7\n- A3",
    ],
)
def test_the_answer_wins_over_the_analysis(answer):
    assert read_ids(ANALYSIS + answer, VALID) == ["A7", "A3"]


@pytest.mark.parametrize(
    "text",
    [
        ANALYSIS + "Recommended: A7",
        ANALYSIS + "Recommended: algorithm A7, because it beats A1 and A2",
        ANALYSIS + "The recommended host is: A7 since A1, A2 are slow",
        ANALYSIS + "I recommend A7.",
        "It fits best in A7.",
    ],
)
def test_one_recommendation(text):
    assert read_ids(text, VALID) == ["A7"]


@pytest.mark.parametrize(
    "text", ["", "No.", ANALYSIS, ANALYSIS + "Selected:", ANALYSIS + "Selected: A99", "BA1, A1x"]
)
def test_no_answer_gives_no_ids(text):
    assert read_ids(text, VALID) == []


@pytest.mark.parametrize(
    "text",
    [
        "With k = 2 we lose 1 family.\nClusters: 3",
        "**Clusters:** 3.\nWith k = 4 there would be singletons.",
        "Clusters: 2\nNo, wait.\nclusters: **3**",
        "Clusters: 2 would be too few.\nk = 3",
        "The number of clusters is three.",
        "Number of clusters (k): 3",
        "## Clusters\n3\n\nThat separates them.",
        "Two would be too few, so I suggest $k=3$.",
        "I suggest 3 clusters.",
        '```json\n{"k": 3}\n```',
        "There are 15 parents.\n\n**3**",
        "3\n\nThat separates the 15 parents.",
        "<think>Clusters: 5</think>3",
    ],
)
def test_the_count_is_found(text):
    assert read_count(text) == 3


@pytest.mark.parametrize(
    "text",
    [
        "",
        "There are 15 parents.",
        "Clusters: 2.5",
        "Clusters: -3",
        "Clusters: 2-4",
        "Clusters:\n1. A1, A2\n2. A3",
        "Either k = 2 or k = 4.",
        "Clusters: " + "9" * 5000,
    ],
    ids=range(8),
)
def test_no_count(text):
    assert read_count(text) is None


@pytest.mark.parametrize(
    "form",
    [
        "## {0}\nStrength: {1}\nDrawback: {2}\n",
        "### 1. `{0}`\r\n- **Strengths:** {1}\r\n- **Weaknesses**: {2}\r\n",
        "**{0}**\n\n* weakness: {2}\n* strength: {1}\n",
        "## Component: {0}\n### Strengths\n- {1}\n\n### Drawbacks\n\n{2}\n",
        "Component 2: {0}\nStrength - {1}\nDrawback - {2}\n",
        "- {0}: Strength: {1} Drawback: {2}\n",
        "{0} strength: {1}\nMain drawback of {0}: {2}\n",
        '```json\n{{"{0}": {{"strength": "{1}", "drawback": "{2}"}}}}\n```\n',
        '"{0}": {{\n  "strength": "{1}",\n  "drawback": "{2}"\n}},\n',
        "{0}: {{Strength: {1}, Drawback: {2}}}\n",
    ],
    ids=range(10),
)
def test_insights_are_found(form):
    text = form.format("pick_mates", "Fast.", "Greedy.") + form.format("pick", "Fair.", "Slow.")
    assert read_insights(f"Thoughts first.\n\n{text}\nI hope this helps.", NAMES) == {
        "pick": Insight(strength="Fair.", drawback="Slow."),
        "pick_mates": Insight(strength="Fast.", drawback="Greedy."),
    }


@pytest.mark.parametrize(
    "said",
    ["{{ 7 * 7 }}", "{a, b} covers {c}", '"Best" beats "first"', "-1 is safe", "_cache helps"],
)
@pytest.mark.parametrize("form", ["Strength: {0}\nDrawback: {0}", "**Pros:** {0}\n**Cons** - {0}"])
def test_an_insight_stays_as_written(form, said):
    assert read_insights(form.format(said), ["pick"]) == {
        "pick": Insight(strength=said, drawback=said)
    }


def test_only_a_single_component_needs_no_heading():
    text = "Strength: Fast\nand fair.\nDrawback: Greedy."
    assert read_insights(text, ["pick"]) == {
        "pick": Insight(strength="Fast and fair.", drawback="Greedy.")
    }
    assert read_insights(text, NAMES) == {}


def test_other_sections_are_not_taken_for_a_component():
    text = "## pick\nStrength: Fair.\n## Overall\nStrength: Good.\nDrawback: None."
    assert read_insights(text, NAMES) == {"pick": Insight(strength="Fair.")}


def test_insights_are_bounded():
    insight = read_insights("Strength: " + "word " * 999 + "\nDrawback: " + "x" * 999, ["pick"])
    assert all(600 < len(text) <= 700 for text in insight["pick"].model_dump().values())


def test_a_reply_over_the_limit_is_not_read():
    text = "Strength: x\nSelected: A1\nClusters: 2".rjust(MAX_REPLY_CHARS + 1)
    assert (read_ids(text, VALID), read_count(text), read_insights(text, ["pick"])) == (
        [],
        None,
        {},
    )


def read_in_every_way(text):
    for wanted in (NAMES, NAMES[:1]):
        draft = read_draft(text, wanted, NAMES)
        assert set(draft.components) <= set(wanted)
        assert bool(draft.components) != bool(draft.problem)
        assert draft.model_validate_json(draft.model_dump_json()) == draft
    ids = read_ids(text, VALID)
    assert len(ids) == len(set(ids) & set(VALID))
    assert read_count(f"{text}\nClusters: 7") == 7
    assert set(read_insights(text, NAMES)) <= set(NAMES)


SCRAPS = [
    *(
        "\n",
        "\n",
        "\r",
        "    ",
        "\t",
        "\f",
        "\0",
        "\ud800",
        "İ",
        "²",
        "#",
        "\\",
        ":",
        ";",
        ",",
        "(",
    ),
    *(
        "```",
        "\n```python\n",
        "\n```\n",
        "~~~",
        '"""',
        "'",
        "<think>",
        "</think>",
        "**",
        "- ",
        "...",
    ),
    *("\n## pick\n", "Idea: ", "Strength: ", "Selected: ", "Clusters: ", "A1", "3", "k = "),
    *("def pick(x):", "\ndef pick(x):\n    return f(x)\n", "\ndef f(x):\n    return K\n", "pass"),
    *("\npick_mates = f\n", "\nK = pick(1)\n", "\nimport os\n", "\nclass C: pass\n", "@f\n"),
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=3), max_size=40))
def test_no_text_crashes_a_reader(scraps):
    read_in_every_way("".join(scraps))


def calls_to_read(text):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        read_in_every_way(text)
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    "unit",
    [
        "```\n",
        '```python\n"""\n```\n',
        "```python\nx = 1\n",
        "## pick\nIdea: x\n",
        "Selected:\n- A1\n",
        "Selected:\n- x\n",
        "x = (\n",
        "<think>\n",
        "def pick(x):\n    return x\n",
        "def f{0}(x):\n    return f{1}(x)\n",
        "```\ndef pick(x):\n    return f(x)\n```\n",
        "```\ndef f{0}(x):\n    return f{1}(x)\n```\n",
    ],
)
def test_four_times_the_lines_take_four_times_the_steps(unit):
    def reply(count):
        lines = "".join(unit.format(n, n + 1) for n in range(count))
        return f"def pick(x):\n    return f0(x)\n{lines}"

    assert calls_to_read(reply(200)) < 4.5 * calls_to_read(reply(50))


@pytest.mark.parametrize(
    "unit", [" ", "`", "*", "#", "(", "a1 ", "9", "<think>", "'</think>", "Selected: ", "# a"]
)
def test_a_line_as_long_as_the_limit_is_read_to_its_end(unit):
    """A pattern that backtracked would take some 10**11 steps on these."""
    filling = unit * ((MAX_REPLY_CHARS - 100) // len(unit))
    read_in_every_way(filling + "x")
    read_in_every_way(f"```python\ndef pick(x):\n    return {filling}x\n```")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Recommended: A2\nAlso recommended: A3", ["A2"]),
        ("Recommended: A2\nLeast recommended: A3", ["A2"]),
        ("Selected: A2, A3\nWhy selected: A3 is new", ["A2", "A3"]),
        ("Selected: A2, then A3", ["A2", "A3"]),
        ("Recommended: not A1 but A2", ["A2"]),
        ("Recommended: none, A1 crashes", []),
    ],
)
def test_an_id_that_is_only_mentioned_is_not_chosen(text, ids):
    assert read_ids(text, ["A1", "A2", "A3"]) == ids


def test_a_list_of_the_clusters_is_not_their_number():
    assert read_count("Clusters: 3\nThe clusters: 1) A1 2) A2 3) A3") == 3


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<thought>", "</thought>"),
        ("<Reasoning>", "</Reasoning>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel>thought", "<channel|>"),
        (
            "<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
        ),
    ],
)
def test_thinking_under_any_models_tags_is_left_out(opening, closing):
    for start in (opening, ""):  # a chat template may have sent the opening tag itself
        assert read_advice(f"{start}Hmm,\nperhaps.{closing}Vary more.") == "Vary more."
    assert read_advice(f"{opening}Hmm, perhaps") == ""


def test_an_index_is_no_thinking_tag():
    text = "Use scores[THINK] or [think],\nand go on."
    assert read_advice(text) == text
