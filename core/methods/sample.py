"""The control with no evolution: independent rewrites of the best starting algorithm."""

from .method import Method

SAMPLE = Method(
    name="sample",
    graph="stable_aad.graph.baselines:wire_sample",
    operators={"sample": "sample"},
    forecast=lambda work: [("rewrite", work.offspring, work.code, work.code)],
)
