"""The control with no population: the best design, its results, and "improve it"."""

from .method import Method

ROUND = 4
"""Offspring in a phase, at most. With more, the best design would seldom change."""

GREEDY = Method(
    name="greedy",
    graph="stable_aad.graph.baselines:wire_greedy",
    operators={"improvement": "improvement of the best"},
    forecast=lambda work: [("rewrite", work.offspring, work.code, work.code)],
)
