"""The CodeBLEU matrix of new programs, beside the package's `calc_codebleu` for each pair."""

import random
import time
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from statistics import fmean

import codebleu.codebleu

from stable_aad.core.code.codebleu_features import grammar
from stable_aad.core.code.similarity import similarity_matrix
from stable_aad.core.code.syntax import normalise

from .figures import Figure
from .programs import PIECES, lengthened

LINES = 300


def measure(folder: Path, quick: bool) -> Iterator[Figure]:
    pieces = [piece for versions in PIECES.values() for piece in versions]
    programs = [
        lengthened("", pieces, LINES, random.Random(seed)) for seed in range(4 if quick else 15)
    ]
    began = time.process_time()
    matrix = similarity_matrix(programs)
    ours = time.process_time() - began

    # The package cannot load this version of the grammar by itself.
    codebleu.codebleu.__dict__["get_tree_sitter_language"] = grammar
    texts = [normalise(program) for program in programs]
    pairs = list(combinations(range(len(texts)), 2))
    began = time.process_time()
    expected = [_both_ways(texts[i], texts[j]) for i, j in pairs]
    theirs = time.process_time() - began

    yield Figure(
        "Speed of a CodeBLEU matrix, over `calc_codebleu`",
        theirs / ours,
        "x",
        ("at least", 25),
        f"{ours:.2f} s against {theirs:.1f} s, for {len(texts)} programs",
    )
    yield Figure(
        "Largest difference in a value",
        max(abs(matrix[i][j] - value) for (i, j), value in zip(pairs, expected, strict=True)),
        "",
        ("under", 1e-9),
        f"{len(pairs)} pairs, from {min(expected):.2f} to {max(expected):.2f}",
    )


def _both_ways(a: str, b: str) -> float:
    scores = (codebleu.codebleu.calc_codebleu([x], [y], "python") for x, y in ((a, b), (b, a)))
    return fmean(score["codebleu"] for score in scores)
