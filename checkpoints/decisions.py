"""Comparing what a node decides with what the record says that it decided."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python


def first_change(stored: Any, value: Any, path: str = "", has_fields: bool = True) -> str | None:
    """The first difference, in words. A field that is newer than the record is none.

    `stored` is JSON data. The keys of a model, or of a dict outside any model, are fields.
    """
    if isinstance(stored, list) and isinstance(value, list | tuple) and len(stored) == len(value):
        parts = [(key, old, value[key], has_fields) for key, old in enumerate(stored)]
    elif isinstance(stored, dict) and isinstance(value, dict | BaseModel):
        new = dict(value)
        keys = stored if has_fields or isinstance(value, BaseModel) else stored | new
        parts = [(key, stored.get(key), new.get(key), False) for key in keys]
    elif stored == (value := to_jsonable_python(value)):
        return None
    else:
        was, now = (json.dumps(item)[:200] for item in (stored, value))
        return f"{path.lstrip('/') or 'It'} was {was} in the record, and is now {now}."
    changes = (first_change(old, new, f"{path}/{key}", fields) for key, old, new, fields in parts)
    return next(filter(None, changes), None)
