"""Ways to fill a store, and to reach behind it."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

LASTING = ["files", "sqlite", "postgres"]


def lines(*types):
    return [json.dumps({"type": name}) for name in types]


def types(entries):
    return [entry["type"] for entry in entries]


def execute(url, script):
    """Returns the rows of a SELECT."""
    is_query = script.startswith("SELECT")
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as db:
            return (db.execute if is_query else db.executescript)(script).fetchall()
    import psycopg

    with psycopg.connect(url) as db:
        cursor = db.execute(script)
        return cursor.fetchall() if is_query else []


def damage(location, run_id, position):
    """Changes one bit of an event, which stays valid JSON."""
    if "://" in location:
        change = """SET event = replace(event, '"ts"', '"tr"')"""
        execute(location, f"UPDATE journeyman_events {change} WHERE run_id = '{run_id}' AND seq = {position}")
        return
    journal = Path(location, "runs", run_id, "journal.jsonl")
    rows = journal.read_bytes().splitlines(keepends=True)
    rows[position - 1] = rows[position - 1].replace(b'"ts"', b'"tr"')
    journal.write_bytes(b"".join(rows))


def contents_of(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
