"""Settings from their three sources: arguments, then the environment, then a TOML file."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.errors import UsageError, unknown
from ..core.settings import (
    FROM_PYTHON,
    LIMITS,
    NONE,
    OFFLINE,
    STEPS,
    TABLE,
    ModelSettings,
    Settings,
    about,
)
from ..models.providers.env_file import read_env_file
from ..models.providers.registry import COMMAND, RELAY, split_model

PREFIX = "STABLE_"
_PRICES = tuple(name for name in Settings.model_fields if about(name)["group"] == "Prices")
_TABLES = tuple(name for name in Settings.model_fields if about(name)["group"] == TABLE)
_OPTIONAL = {name for name, field in Settings.model_fields.items() if field.default is None}
_NO_LIMIT = re.compile(r"off|false|0+\.?0*")

Layer = dict[str, Any]


def new_settings(config: str | Path | None, arguments: Mapping[str, Any]) -> Settings:
    return _validated(_over(_over(_from_file(config), _from_environment()), _given(arguments)))


def changed_settings(
    stored: Settings, config: str | Path | None, arguments: Mapping[str, Any]
) -> Settings:
    """A run keeps its own settings, whatever the environment of a later command holds."""
    changes = _over(_from_file(config), _given(arguments))
    return _validated(_over(stored.model_dump(exclude_none=True), changes))


def require_commands_named(
    settings: Settings, config: str | Path | None, arguments: Mapping[str, Any]
) -> None:
    """A run's file may be anyone's, so it starts only a program that this command names too."""
    layers = [_from_file(config), _given(arguments)]
    layers += [own for layer in layers for own in (layer.get("steps") or {}).values()]
    named = [(own if isinstance(own, dict) else vars(own)).get("model") for own in layers]
    for step in STEPS:
        model = settings.for_step(step).model or ""
        if split_model(model)[0] == COMMAND and model not in named:
            where = "--model" if model == settings.model else f"[steps.{step}] in a --config file"
            raise UsageError(
                f"The run's model is {model!r}, and a stored run cannot start a program. If you"
                f" trust that command, give it again with {where}. Or give another model there."
            )


def as_arguments(settings: Settings) -> Layer:
    """Arguments that give these settings again, and unset what was unset for them."""
    unset = {name: NONE for name in settings.model_fields_set if getattr(settings, name) is None}
    return settings.model_dump() | {"dask": settings.dask} | unset


def _given(values: Mapping[str, Any]) -> Layer:
    """None among the values says nothing. None in a layer unsets what lies below it."""
    layer = {_name(key): value for key, value in values.items() if value is not None}
    layer |= {name: None for name, value in layer.items() if _unsets(name, value)}
    if isinstance(model := layer.get("model"), str):
        provider, name = split_model(model)
        if provider == RELAY and name:  # so that `resume` finds it from any folder
            layer["model"] = f"{RELAY}:{Path(name).expanduser().absolute()}"
        elif model.strip().lower() == OFFLINE:
            layer["model"] = OFFLINE
    if isinstance(steps := layer.get("steps"), dict):
        layer["steps"] = {
            _name(step): _given(own) if isinstance(own, dict) else own
            for step, own in steps.items()
        }
    return layer


def _unsets(name: str, value: object) -> bool:
    word = str(value).strip().lower()
    return (name in _OPTIONAL and word == NONE) or bool(
        name in LIMITS and _NO_LIMIT.fullmatch(word)
    )


def _name(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _over(base: Layer, top: Layer) -> Layer:
    """A new model takes none of the old one's prices, and a new provider none of its options."""
    old, new = base.get("model"), top.get("model")
    stale: tuple[str, ...] = ()
    if isinstance(old, str) and isinstance(new, str) and old != new:
        same_provider = _provider(old) == _provider(new)
        stale = _PRICES if same_provider else tuple(ModelSettings.model_fields)
    return {key: value for key, value in base.items() if key not in stale} | top


def _provider(model: str) -> str | None:
    return model if model in (OFFLINE, FROM_PYTHON) else split_model(model)[0]


def _from_file(config: str | Path | None) -> Layer:
    if config is None:
        return {}
    try:
        values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read the settings file {config}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"The settings file {config} is not valid UTF-8 TOML: {error}") from None
    return _given(values)


def _from_environment() -> Layer:
    found = {**read_env_file(), **os.environ}
    names = {PREFIX + name.upper(): name for name in Settings.model_fields if name not in _TABLES}
    layer = {}
    for key, value in found.items():
        if (variable := key.upper()) in names:
            layer[names[variable]] = value or None
        elif variable.startswith(PREFIX):  # other programs use this prefix too
            suffix = variable.removeprefix(PREFIX).lower()
            if near := difflib.get_close_matches(suffix, names.values(), n=1, cutoff=0.8):
                raise unknown("environment variable", key, [PREFIX + near[0].upper()])
    return _given(layer)


def _validated(layer: Layer) -> Settings:
    try:
        settings = Settings(**layer)
    except ValidationError as invalid:
        raise _explained(invalid.errors()[0]) from None
    for step in STEPS:
        own = settings.for_step(step)
        unpriced = own.input_price is None or own.output_price is None
        if settings.cost_limit and unpriced and own.model != OFFLINE:
            raise UsageError(
                f"--cost-limit needs --input-price and --output-price for {own.model}."
            )
    return settings


def _explained(error: Any) -> UsageError:
    path = [str(part) for part in error["loc"]]
    if error["type"] == "extra_forbidden":
        return unknown("setting", path[-1], (ModelSettings if path[1:] else Settings).model_fields)
    if path[-1] == "[key]":
        return unknown("step", path[-2], STEPS)
    if error["type"] == "literal_error":
        return unknown(path[-1], str(error["input"]), error["ctx"]["expected"].split("'")[1::2])
    hint = f" To unset it, give {NONE!r}." if path[-1] in _OPTIONAL else ""
    return UsageError(f"{'.'.join(path)} cannot be {error['input']!r}. {error['msg']}.{hint}")
