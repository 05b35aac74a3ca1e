"""OpenEvolve's evaluator. It runs in that environment, and has ours score the program, confined."""

import os
from multiprocessing.connection import Client
from pathlib import Path

from openevolve.evaluation_result import EvaluationResult


def evaluate(program_path: str) -> EvaluationResult:
    with Client(os.environ["SCORER"]) as scorer:
        scorer.send(Path(program_path).read_text("utf-8"))
        return EvaluationResult(*scorer.recv())
