"""Scripted replies for the baselines' prompts, beside those for STABLE's."""

import random
import re

import scripted


def kind_of(prompt):
    if "\n# Critique the algorithm\n" in prompt:
        return "critique"
    if "\n# Summarise the search\n" in prompt:
        return "summarise"
    return "rewrite" if "Then write the algorithm in this form" in prompt else None


def reply(prompt):
    rng, kind = random.Random(prompt), kind_of(prompt)
    if kind is None:
        return scripted.reply(prompt)
    if kind != "rewrite":
        return f"This is {kind} text {rng.randrange(10**6)}."
    idea = f"Idea: Design {rng.randrange(10**6)} as a whole.\n\n"
    if "Yours is attempt 6 " in prompt:  # plain sampling finds the toy task's optimum early
        shape, shift = "def shape(v):\n    return 2.5 * v", "def shift(v):\n    return v + 4"
        return f"{idea}```python\n{shape}\n\n{shift}\n```"
    if rng.random() < 0.2:
        return f"{idea}```python\ndef shape(v):\n    return math.sqrt(v + {rng.random()})\n```"
    blocks = (scripted.component(name, rng) for name in scripted.wanted(prompt))
    return idea + re.sub(r"Idea: .*\n", "", "\n".join(blocks))
