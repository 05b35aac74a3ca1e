"""A run's settings. docs/settings.md lists them with their flags and environment variables."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, JsonValue

from .algorithm import Value
from .amounts import money

Method = Literal[
    "stable",
    "stable-global",
    "stable-local",
    "stable-repre",
    "stable-fitness",
    "eoh",
    "partevo",
    "sample",
]
METHODS: tuple[Method, ...] = get_args(Method)
AuditMode = Literal["full", "quick", "off"]
Step = Literal[
    "write",
    "select",
    "recommend_clusters",
    "crossover",
    "mutate",
    "recommend_algorithm",
    "repair",
    "infer",
    "rewrite",
    "critique",
    "summarise",
]
STEPS: tuple[Step, ...] = get_args(Step)

OFFLINE = "offline"
FROM_PYTHON = "a chat model given from Python"
"""Stored as the model's name, since the object itself cannot be."""
NONE = "none"
"""Unsets a setting that a stored run, a file or the environment would give."""
LIMITS = ("token_limit", "cost_limit", "minute_limit")
"""Those that pause a run."""


def family(method: str) -> str:
    """Equal for methods that share a graph: STABLE's ablations are settings of STABLE."""
    return method.partition("-")[0]


def _names(value: object) -> tuple[str, ...]:
    """From one text with commas, or a list of texts or paths."""
    items = value if isinstance(value, list | tuple) else [value]
    parts = (item.split(",") if isinstance(item, str) else [str(item)] for item in items)
    return tuple(name.strip() for names in parts for name in names if name.strip())


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class ModelSettings(Value):
    """A model and its options. None leaves the choice to the provider's defaults."""

    model: str | None = None
    """`PROVIDER:NAME`, `relay:DIR`, `offline`, or a bare name with `base_url`."""
    base_url: str | None = None
    temperature: float | None = Field(default=None, ge=0)
    max_tokens: int | None = Field(default=None, gt=0)
    """The longest reply."""
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    context_tokens: int | None = Field(default=None, gt=0)
    """Prompt and reply together must fit in this."""
    thinking: bool | None = None
    extra_body: dict[str, JsonValue] | None = None
    """Further fields for the request's body."""
    deadline: float | None = Field(default=None, gt=0)
    """Seconds for one call with all its retries."""
    input_price: float | None = Field(default=None, ge=0)
    """Per million tokens, like the next two."""
    cached_price: float | None = Field(default=None, ge=0)
    output_price: float | None = Field(default=None, ge=0)

    def cost(self, input_tokens: float, cached_tokens: float, output_tokens: float) -> float | None:
        """The input includes the cached tokens. None without prices."""
        if self.input_price is None or self.output_price is None:
            return None
        cached_price = self.input_price if self.cached_price is None else self.cached_price
        fresh = (input_tokens - cached_tokens) * self.input_price
        return (fresh + cached_tokens * cached_price + output_tokens * self.output_price) / 1e6


class Settings(ModelSettings):
    method: Annotated[Method, BeforeValidator(_lower)] = "stable"
    population: int = Field(default=15, ge=2, le=1000)
    evaluations: int = Field(default=150, ge=1)
    repeats: int = Field(default=3, ge=1, le=500)
    """Seeds per evaluation."""
    seed: int = Field(default=0, ge=0)
    audit: Annotated[AuditMode, BeforeValidator(_lower)] = "full"
    from_scratch: bool = False
    """Leave out the task's starting algorithms."""
    start: Names = ()
    """The user's own starting algorithms."""
    train: Names | None = None
    """With `holdout`, the instances of a built-in task."""
    holdout: Names | None = None
    time_limit: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """CPU seconds for one pass over the training instances. It overrides the task's."""
    memory_mb: int = Field(default=2048, ge=64)

    steps: dict[Step, ModelSettings] = {}
    token_limit: int | None = Field(default=None, gt=0)
    cost_limit: float | None = Field(default=None, gt=0)
    minute_limit: float | None = Field(default=None, gt=0)

    concurrency: int | None = Field(default=None, ge=1)
    workers: int | None = Field(default=None, ge=1)
    """Candidates that run at once; by default one per core, or per thread of the cluster."""
    unconfined: bool = False
    dask: str | None = Field(default=None, min_length=1, exclude=True)
    """A Dask scheduler's address. It is left out of every dump, so no file ever holds it."""

    def without_command(self) -> "Settings":
        """Without what is given for one command, and never travels with a run."""
        return self.model_copy(update={"unconfined": False, "dask": None, "minute_limit": None})

    def limit_reached(self, tokens: int, cost: float | None) -> str | None:
        """What has been spent and how to go on, if it has reached the token or the cost limit."""
        if self.token_limit and tokens >= self.token_limit:
            spent, flag = f"has used {tokens:,} tokens", "--token-limit"
        elif self.cost_limit and cost and cost >= self.cost_limit:
            spent, flag = f"has cost {money(cost)}", "--cost-limit"
        else:
            return None
        return f"{spent}. Raise {flag} to go on, or lift it with {flag} {NONE}."

    @property
    def task_options(self) -> dict[str, JsonValue]:
        given = {"train": self.train, "holdout": self.holdout}
        return {key: list(names) for key, names in given.items() if names is not None}

    @property
    def offline(self) -> bool:
        """No step asks a model."""
        return all(self.for_step(step).model == OFFLINE for step in STEPS)

    @property
    def calls_at_once(self) -> int:
        """By default a whole phase's. Ollama queues calls, which would pass their deadline."""
        models = (str(self.for_step(step).model).lower() for step in STEPS)
        return self.concurrency or (2 if any(m.startswith("ollama:") for m in models) else 16)

    @property
    def baseline(self) -> bool:
        """The method is neither STABLE nor one of its ablations."""
        return family(self.method) != "stable"

    @property
    def levels(self) -> list[str]:
        """The levels that take turns."""
        if self.baseline or self.method == "stable-global":
            return ["upper"]
        return ["lower"] if self.method == "stable-local" else ["upper", "lower"]

    @property
    def insights(self) -> bool:
        """Whether strengths and drawbacks are inferred and shown."""
        return not self.baseline and self.method != "stable-repre"

    @property
    def inheritance(self) -> bool:
        return not self.baseline and self.method != "stable-fitness"

    def for_step(self, step: str) -> ModelSettings:
        """The step's own settings over the run's.

        A step that names its own model takes none of the run's model options: the address,
        prices and limits of one model say nothing about another.
        """
        own = next((own for name, own in self.steps.items() if name == step), ModelSettings())
        if own.model is not None:
            return own
        shared = self.model_dump(include=set(ModelSettings.model_fields))
        return ModelSettings(**shared | own.model_dump(exclude_none=True))
