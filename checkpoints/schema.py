"""The tables of `run.sqlite`, and the migrations between its format versions.

A released migration is never edited. A change to a table, to the JSON in it or to the graph's
state is a new migration, a new `FORMAT_VERSION` and a new fixture under tests/data.
"""

from sqlite_utils import Database, Migrations

FORMAT_VERSION = 1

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
