"""The tables of `run.sqlite`, and the migrations between its format versions.

A new field with a default, in stored JSON or in the graph's state, needs nothing here. Any other
change to those or to a table is a new migration, a new `FORMAT_VERSION` and a new fixture under
tests/data. A released migration is never edited.
"""

import json

from sqlite_utils import Database, Migrations

FORMAT_VERSION = 3

migrations = Migrations("stable-aad")


@migrations()
def format_1(db: Database) -> None:
    db.table("meta").create({"key": str, "value": str}, pk="key")
    db.table("settings").create({"id": int, "phase": int, "value": str, "added": str}, pk="id")
    db.table("components").create({"key": str, "tick": int, "code": str, "idea": str}, pk="key")
    db.table("records").create({"place": str, "tick": int, "kind": str, "value": str}, pk="place")
    db.table("records").create_index(["kind", "tick"])
    db.table("calls").create(
        {
            "place": str,
            "attempt": int,
            "tick": int,
            "step": str,
            "model": str,
            "cut_off": bool,
            "input_tokens": int,
            "cached_tokens": int,
            "output_tokens": int,
            "estimated": bool,
            "cost": float,
            "seconds": float,
            "reply": str,
            "prompt": bytes,
        },
        pk=("place", "attempt"),
    )
    db.execute("PRAGMA user_version = 1")


@migrations()
def format_2(db: Database) -> None:
    db.table("records").add_column("revision", int, not_null_default=1)
    for row in list(db.table("meta").rows_where("key = 'header'")):
        header = json.loads(row["value"])
        task_info = header["task_info"] = header.pop("brief")
        task_info["components"] = task_info.pop("roles")
        task_info.pop("neighbours", None)
        if beside := header.pop("task_from_run"):
            header["paths_from_run"] = {header["task"]["source"]: beside}
        db.table("meta").update("header", {"value": json.dumps(header)})
    for row in list(db.table("records").rows_where("kind IN ('candidate', 'outcome')")):
        candidate = json.loads(row["value"])
        result = {key: candidate.pop(key) for key in ("fitness", "cpu_seconds", "cause", "error")}
        candidate["result"] = result | {"by_instance": candidate.pop("scores")}
        db.table("records").update(row["place"], {"value": json.dumps(candidate)})
    db.execute("PRAGMA user_version = 2")


@migrations()
def format_3(db: Database) -> None:
    db.table("components").add_column("language", str, not_null_default="python")
    db.table("solutions").create(
        {
            "scale": int,
            "split": str,
            "number": int,
            "place": str,
            "tick": int,
            "seed": int,
            "code_hash": str,
            "score": float,
            "loss": float,
            "text": bytes,
        }
    )
    db.execute("PRAGMA user_version = 3")
