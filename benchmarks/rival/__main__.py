"""One search by the real OpenEvolve, through the relay, audited on the seeds of our runs."""

import argparse
import asyncio
import json
import os
import subprocess
import threading
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any

from stable_aad import api
from stable_aad.api.algorithms import write_folder
from stable_aad.api.experiments.plan import describe
from stable_aad.checkpoints.calls import Usage
from stable_aad.core.algorithm import Evaluation
from stable_aad.core.settings import Settings
from stable_aad.models.relay import Relay
from stable_aad.reports.experiment.data import RunResult
from tests.support.model_server import ModelServer, Status, error

from . import posing
from .installing import COMMAND, install

PATIENCE = 7 * 24 * 3600
"""Seconds. The relay has no deadline, and we keep the time limit."""
LEAST_TOKENS_A_CALL = 1000


class Search:
    """It answers OpenEvolve's calls until the tokens are spent, and scores its programs."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.out = options, options.out.absolute()
        (subject,) = describe([options.task], Settings()).values()
        self.task = subject.task_info
        if self.task.maximize or not self.task.time_limit:
            raise SystemExit("The task must score a gap in percent, and have a time limit.")
        self.relay = Relay(options.relay, f"openevolve-{self.out.name}")
        self.calls: list[tuple[int, int]] = []
        self.measured: list[tuple[int, float]] = []
        """Each program that worked: the tokens used by then, and its fitness."""
        self.cpu_seconds = 0.0

    @property
    def tokens(self) -> int:
        return sum(map(sum, self.calls))

    def reply(self, messages: list[dict[str, str]]) -> str | Status:
        """As in our runs, a call is made if at least half of what it should cost is left."""
        recent = self.calls[-8:]
        if self.options.tokens - self.tokens <= sum(map(sum, recent)) / (len(recent) or 1) / 2:
            return error(400, "The tokens are spent.")
        prompt = "\n\n".join(message["content"] for message in messages)
        reply = asyncio.run(self.relay.respond(prompt, label=str(len(self.calls) + 1)))
        self.calls.append((reply.input_tokens, reply.output_tokens))
        return reply.text

    def score(self, program: str) -> tuple[dict[str, float], dict[str, str]]:
        """Its metrics and its artifacts."""
        try:
            folder = self.write(program, f"programs/{len(self.calls)}")
            found = api.evaluate(self.options.task, folder, **self.seeds)
        except (ValueError, api.UsageError) as problem:
            return {"combined_score": 0.0}, {"error": str(problem)}
        self.cpu_seconds += found.cpu_seconds * self.options.repeats
        if found.fitness is None:
            return {"combined_score": 0.0}, {"error": found.error or ""}
        self.measured.append((self.tokens, found.fitness))
        result = Evaluation(
            seeds=tuple(found.by_seed),
            **found.model_dump(include={"fitness", "cpu_seconds", "component_seconds"}),
            **{
                k: tuple(getattr(found, k).values())
                for k in ("by_seed", "by_instance", "diagnostics")
            },
        )
        metrics = {"combined_score": posing.combined_score(found.fitness)}
        return metrics, {"results": posing.feedback(result, self.task)}

    @property
    def seeds(self) -> dict[str, int]:
        return {"seed": self.options.seed, "repeats": self.options.repeats}

    def write(self, program: str, name: str) -> Path:
        write_folder(posing.components(program, self.task), self.out / name, self.task.program)
        return self.out / name

    def config(self, url: str) -> dict[str, Any]:
        """Its defaults, apart from limits that a relay or a long program would pass."""
        model = {"api_base": url, "api_key": "none", "models": [{"name": "relay"}]}
        return {
            "random_seed": self.options.seed,
            "max_iterations": self.options.tokens // LEAST_TOKENS_A_CALL + 1,
            "max_code_length": 100_000,
            "enforce_evolve_blocks": True,
            "language": self.task.language(),
            "llm": model | {"timeout": PATIENCE, "retries": 0},
            "prompt": {"system_message": posing.system_message(self.task)},
            "database": {"num_islands": self.options.islands, "random_seed": self.options.seed},
            "evaluator": {"timeout": PATIENCE, "cascade_evaluation": False},
        }

    def evolve(self) -> str:
        """Its best program."""
        start = "initial" + (Path(*self.task.program.files).suffix if self.task.program else ".py")
        (self.out / start).write_text(posing.initial_program(self.task), "utf-8")
        with (
            ModelServer(lambda _: self.reply(server.current.body["messages"])) as server,
            Listener() as scorer,
            (self.out / "openevolve.log").open("w") as log,
        ):
            threading.Thread(target=self._serve, args=[scorer], daemon=True).start()
            (self.out / "config.yaml").write_text(json.dumps(self.config(server.url), indent=1))
            evaluator = Path(__file__).with_name("evaluator.py")
            command = [COMMAND, start, evaluator, "--config=config.yaml", "--output=openevolve"]
            environment = os.environ | {"SCORER": str(scorer.address)}
            subprocess.run(
                command, cwd=self.out, env=environment, stdout=log, stderr=log, check=True
            )
        (best,) = self.out.glob("openevolve/best/best_program.*")
        return best.read_text("utf-8")

    def _serve(self, scorer: Listener) -> None:
        while True:
            with scorer.accept() as connection:
                connection.send(self.score(connection.recv()))

    def audited(self, best: Path) -> RunResult:
        """By a run that has this one algorithm, and so the fresh seeds of any run with its seed."""
        alone = {"start": [best], "from_scratch": True, "population": 2, "evaluations": 1}
        settings = {"model": "offline", "audit": self.options.audit, **alone, **self.seeds}
        champion = api.run(self.options.task, self.out / "audit", **settings).champion
        assert champion
        lowest = [
            min(fitness for _, fitness in self.measured[: n + 1]) for n in range(len(self.measured))
        ]
        spent = [sum(call[side] for call in self.calls) for side in (0, 1)]
        return RunResult(
            number=self.options.seed + 1,
            seed=self.options.seed,
            folder=self.out.name,
            finished=True,
            search_fitness=lowest[-1],
            audit_fitness=champion.audit_fitness,
            holdout_fitness=champion.holdout_fitness,
            usage=Usage(
                calls=len(self.calls), input_tokens=spent[0], output_tokens=spent[1], estimated=True
            ),
            cpu_seconds=self.cpu_seconds,
            fallbacks=0,
            by_evaluations=tuple(enumerate(lowest, 1)),
            by_tokens=tuple(zip((tokens for tokens, _ in self.measured), lowest, strict=True)),
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rival", description=__doc__)
    parser.add_argument("task", help="routing, or a program task with marked regions in one file")
    parser.add_argument("--relay", type=Path, required=True, metavar="DIR")
    parser.add_argument("--tokens", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    for name, default in {"seed": 0, "repeats": 3, "islands": 5, "audit": "full"}.items():
        parser.add_argument(
            f"--{name}", type=type(default), default=default, help=f"default {default}"
        )
    search = Search(parser.parse_args())
    if search.out.exists():
        parser.error(f"{search.out} exists.")
    install()
    search.out.mkdir(parents=True)
    result = search.audited(search.write(search.evolve(), "best"))
    (search.out / "result.json").write_text(result.model_dump_json(indent=1))
    print(result.model_dump_json(include={"usage", "audit_fitness", "holdout_fitness"}))


if __name__ == "__main__":
    main()
