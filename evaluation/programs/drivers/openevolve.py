"""Calls an OpenEvolve evaluator as that tool would, and prints the result as JSON."""

import importlib.util
import json
import math
import os
import random
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

_FEEDBACK_CHARS = 2000


@dataclass
class EvaluationResult:
    """Stands in for OpenEvolve's, so that it need not be installed."""

    metrics: dict[str, Any]
    artifacts: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, metrics: dict[str, Any]) -> "EvaluationResult":
        return cls(metrics)

    def to_dict(self) -> dict[str, Any]:
        return self.metrics


def main(evaluator: str, candidate: str, seed: str, split: str, given: str) -> None:
    result, options = os.fdopen(os.dup(1), "w"), json.loads(given)
    os.dup2(2, 1)
    sys.argv = [evaluator]
    random.seed(int(seed))
    with suppress(ImportError):
        importlib.import_module("numpy").random.seed(int(seed))
    module, path = _load(Path(evaluator).absolute()), str(Path(candidate).absolute())
    staged = options["cascade"] and hasattr(module, "evaluate_stage1")
    found = _result(module.evaluate_stage1(path) if staged else module.evaluate(path))
    thresholds = options["thresholds"] if staged and split != "trial" else []
    for stage, threshold in zip(("evaluate_stage2", "evaluate_stage3"), thresholds, strict=False):
        if not hasattr(module, stage) or _score(found.metrics, ["error"], flags=True) < threshold:
            break
        later = _result(getattr(module, stage)(path))
        # From here on flags count as numbers, and a numeric `error` does not.
        merged = {**found.metrics, **later.metrics}
        metrics = {
            k: float(v) if isinstance(v, bool) else v
            for k, v in merged.items()
            if k != "error" or isinstance(v, str)
        }
        found = EvaluationResult(metrics, {**found.artifacts, **later.artifacts})
    json.dump(_report(found, options["features"]), result, default=str)
    result.flush()
    sys.stdout.flush()
    os._exit(0)  # an evaluator's thread may still run a candidate that it gave up on


def _load(evaluator: Path) -> ModuleType:
    package, inner = ModuleType("openevolve"), ModuleType("openevolve.evaluation_result")
    vars(inner)["EvaluationResult"] = vars(package)["EvaluationResult"] = EvaluationResult
    vars(package)["evaluation_result"] = inner
    sys.modules.update({package.__name__: package, inner.__name__: inner})
    spec = importlib.util.spec_from_file_location("evaluation_module", evaluator)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _result(value: Any) -> EvaluationResult:
    if isinstance(value, dict):
        return EvaluationResult(value)
    if not isinstance(getattr(value, "metrics", None), dict):
        sys.exit(f"The evaluator must return a dict of metrics, not a {type(value).__name__}.")
    return EvaluationResult(value.metrics, getattr(value, "artifacts", None) or {})


def _score(metrics: dict[str, Any], left_out: Collection[str], flags: bool = False) -> float:
    with suppress(KeyError, ValueError, TypeError):
        return float(metrics["combined_score"])
    numbers = {
        name: value
        for name, value in metrics.items()
        if isinstance(value, int | float)
        and not math.isnan(value)
        and (flags or not isinstance(value, bool))
    }
    counted = [value for name, value in numbers.items() if name not in left_out] or [
        *numbers.values()
    ]
    return sum(counted) / len(counted) if counted else 0.0


def _report(found: EvaluationResult, features: Collection[str]) -> dict[str, Any]:
    """A score of 0 with the text of an error is how an evaluator says that the candidate failed."""
    score = _score(found.metrics, features)
    numbers = {
        k: float(v)
        for k, v in found.metrics.items()
        if hasattr(v, "__float__") and not getattr(v, "ndim", 0)
    }
    texts = {k: v for k, v in found.metrics.items() if k not in numbers and v is not None}
    texts |= {
        **(texts.pop("artifacts") if isinstance(texts.get("artifacts"), dict) else {}),
        **found.artifacts,
    }
    error = texts.pop("error", None) if score == 0 else None
    if error == "" and not any(numbers.values()):  # as from a bare `assert`
        error = "The evaluator met an exception that has no message."
    room = _FEEDBACK_CHARS // max(len(texts), 1)
    shown = {
        k: v.decode(errors="replace") if isinstance(v, bytes) else str(v) for k, v in texts.items()
    }
    feedback = "\n".join(f"{name}: {text[:room]}" for name, text in shown.items())
    return {"score": score, "metrics": numbers, "feedback": feedback, "error": error}


if __name__ == "__main__":
    main(*sys.argv[1:])
