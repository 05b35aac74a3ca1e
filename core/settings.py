"""A run's settings. docs/settings.md lists them with their flags and environment variables."""

from typing import Annotated, Any, Literal, cast, get_args

from pydantic import BeforeValidator, Field, JsonValue

from .algorithm import Value
from .amounts import money
from .errors import unknown
from .methods import METHODS
from .methods.method import Method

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
    "improve",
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
TABLE = "Tables"
"""The group of the settings that have no flag, and no variable in the environment."""
LIMITS = ("token_limit", "cost_limit", "minute_limit")
"""Those that pause a run."""


def _names(value: object) -> tuple[str, ...]:
    """From one text with commas, or a list of texts or paths."""
    items = value if isinstance(value, list | tuple) else [value]
    parts = (item.split(",") if isinstance(item, str) else [str(item)] for item in items)
    return tuple(name.strip() for names in parts for name in names if name.strip())


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def method_named(name: object) -> Method:
    if (known := METHODS.get(str(name).strip().lower())) is None:
        raise unknown("method", str(name), METHODS)
    return known


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
MethodName = Annotated[str, BeforeValidator(lambda name: method_named(name).name)]
AuditName = Annotated[AuditMode, BeforeValidator(_lower)]
TokensField = Literal["max_tokens", "max_completion_tokens"]


Changes = Literal["command", "freely", "resume", "remeasure", "fork", "never"]
"""When a setting may change:

- `command`: it holds for one command, and is never stored;
- `freely`: at any time, even within an experiment, since no result depends on it;
- `resume`: when a run is resumed, from its next call or phase;
- `remeasure`: if the run is measured again, since it decides what a fitness means;
- `fork`: in a fork; `never`: only a new run can have another.
"""


def option(default: Any, group: str, value: str, changes: Changes, help: str, **rules: Any) -> Any:
    """A setting, declared once. Its flag, its help and Studio's form follow from this.

    `group` is its panel in `--help`, and `value` its placeholder there. `rules` are pydantic's.
    """
    about: Any = {"group": group, "value": value, "changes": changes}
    return Field(default, description=help, json_schema_extra=about, **rules)


def about(name: str) -> dict[str, str]:
    """The `group`, `value` and `changes` of a setting."""
    return cast("dict[str, str]", Settings.model_fields[name].json_schema_extra)


def changing(*when: Changes) -> list[str]:
    return [name for name in Settings.model_fields if about(name)["changes"] in when]


# fmt: off
class ModelSettings(Value):
    """A model and its options. None leaves the choice to the provider's defaults."""

    model: str | None = option(None, "Model", "MODEL", "resume",
        "deepseek:NAME, openai:NAME, openrouter:NAME, ollama:NAME, a NAME at --base-url,"
        " relay:DIR, command:PROGRAM, or offline (rules, no model).")
    base_url: str | None = option(None, "Model", "URL", "resume",
        "An OpenAI-compatible server.")
    temperature: float | None = option(None, "Model", "T", "resume",
        "Sampling temperature.", ge=0)
    max_tokens: int | None = option(None, "Model", "N", "resume",
        "The longest reply.", gt=0)
    max_tokens_field: TokensField | None = option(None, "Model", "NAME", "freely",
        "max_tokens or max_completion_tokens.")
    context_tokens: int | None = option(None, "Model", "N", "freely",
        "The model's context. Prompts are shortened to fit.", gt=0)
    thinking: bool | None = option(None, "Model", "", "resume",
        "Let the model think before it replies.")
    extra_body: dict[str, JsonValue] | None = option(None, TABLE, "", "resume",
        "Further fields for the request's body.")
    deadline: float | None = option(None, "Model", "SECONDS", "freely",
        "For one call with its retries.", gt=0)
    input_price: float | None = option(None, "Prices", "P", "freely",
        "Per million input tokens.", ge=0)
    cached_price: float | None = option(None, "Prices", "P", "freely",
        "Per million cached input tokens.", ge=0)
    output_price: float | None = option(None, "Prices", "P", "freely",
        "Per million output tokens.", ge=0)

    def cost(self, input_tokens: float, cached_tokens: float, output_tokens: float) -> float | None:
        """The input includes the cached tokens. None without prices."""
        if self.input_price is None or self.output_price is None:
            return None
        cached_price = self.input_price if self.cached_price is None else self.cached_price
        fresh = (input_tokens - cached_tokens) * self.input_price
        return (fresh + cached_tokens * cached_price + output_tokens * self.output_price) / 1e6


class Settings(ModelSettings):
    method: MethodName = option("stable", "Search", "NAME", "fork",
        f"One of {', '.join(METHODS)}.")
    population: int = option(15, "Search", "N", "fork",
        "Algorithms at the start, and offspring in a phase. The archive holds twice as many.",
        ge=2, le=1000)
    evaluations: int = option(150, "Search", "B", "resume",
        "The budget.", ge=1)
    tokens: int | None = option(None, "Search", "N", "resume",
        "A budget of tokens too, in and out. When it is spent, the search ends and is audited.",
        gt=0)
    repeats: int = option(3, "Search", "R", "remeasure",
        "Seeds per evaluation.", ge=1, le=500)
    seed: int = option(0, "Search", "S", "fork",
        "For the search's draws and the evaluation seeds.", ge=0)
    audit: AuditName = option("full", "Search", "MODE", "resume",
        "full, quick or off.")
    hint: str | None = option(None, "Search", "TEXT", "resume",
        "Your advice to the model, from the next phase on. none withdraws it.", max_length=4000)
    tuning: float = option(0.5, "Search", "SHARE", "resume",
        "For stable-plus: the share of all passes that may go to tuning constants.", ge=0, le=0.95)
    from_scratch: bool = option(False, "Search", "", "never",
        "Leave out the task's starting algorithms.")
    start: Names = option((), "Search", "ALGORITHM", "never",
        "Start from this too: a starting algorithm's name, a run, RUN:ID, or a folder.")
    train: Names | None = option(None, "Search", "PROBLEMS", "remeasure",
        "For a built-in task: names, suites, or Python or CVRPLIB files.")
    holdout: Names | None = option(None, "Search", "PROBLEMS", "remeasure",
        "Likewise, for the audit.")
    time_limit: float | None = option(None, "Running candidates", "SECONDS", "resume",
        "CPU time for one pass over the training instances. none: the task's own.",
        gt=0, allow_inf_nan=False)
    instance_time_limit: float | None = option(None, "Running candidates", "SECONDS", "resume",
        "CPU time for each instance.", gt=0, allow_inf_nan=False)
    relative_time_limit: float | None = option(None, "Search", "FACTOR", "resume",
        "A design's CPU time, as a multiple of the best starting algorithm's.",
        gt=0, allow_inf_nan=False)
    memory_mb: int = option(2048, "Running candidates", "MB", "resume",
        "Memory for a candidate.", ge=64)
    steps: dict[Step, ModelSettings] = option({}, TABLE, "", "resume",
        "A model or options of its own for each step.")
    token_limit: int | None = option(None, "Limits", "N", "freely",
        "Pause when the run has used this many tokens. none lifts it.", gt=0)
    cost_limit: float | None = option(None, "Limits", "P", "freely",
        "Pause when the run has cost this much. none lifts it.", gt=0)
    minute_limit: float | None = option(None, "Limits", "M", "command",
        "Pause when this command has run this long.", gt=0)
    concurrency: int | None = option(None, "Model", "C", "freely",
        "Model calls in flight. Default 16, or 2 for Ollama.", ge=1)
    workers: int | None = option(None, "Running candidates", "W", "freely",
        "Candidates that run at once. Default: one per core or Dask thread.", ge=1)
    unconfined: bool = option(False, "Running candidates", "", "command",
        "Run generated code with all of your own permissions.")
    # It is left out of every dump, so that no file ever holds the address.
    dask: str | None = option(None, "Cluster", "ADDRESS", "command",
        "Evaluate on the cluster of this Dask scheduler.", min_length=1, exclude=True)

    def without_command(self) -> "Settings":
        """Without what is given for one command, and never travels with a run."""
        defaults = {name: Settings.model_fields[name].default for name in changing("command")}
        return self.model_copy(update=defaults)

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
    def method_info(self) -> Method:
        return METHODS[self.method]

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
