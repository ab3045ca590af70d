"""Metrics are SQL files: the built-in ones, and a workspace's own, which add to them or replace them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.documents.tables.sql import Database, literal
from agent.errors import InputError, nearest

BUILTIN = Path(__file__).with_name("builtin")
KEYS = ("name", "also", "unit", "order", "definition", "otherwise")
MONEY, COUNT = "money", "count"
MOST_BYTES = 200_000


@dataclass(frozen=True)
class Measure:
    name: str  # the file's
    title: str
    other_names: tuple[str, ...]
    unit: str  # money, count, or as it is to be shown
    definition: str
    otherwise: str  # what it needs, for when it has no value
    order: int
    sql: str
    path: Path


def load_measures(own: Path | None) -> dict[str, Measure]:
    folders = [BUILTIN, *filter(None, [own])]
    measures = {path.stem.lower(): _read(path) for folder in folders for path in sorted(folder.glob("*.sql"))}
    return dict(sorted(measures.items(), key=lambda entry: entry[1].order))


def _read(path: Path) -> Measure:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", path.stem):
        raise unusable(path, "its name must be of letters, digits and _, as in seats_sold.sql.")
    if path.stat().st_size > MOST_BYTES:
        raise unusable(path, f"it is over {MOST_BYTES // 1000} KB, which is the limit.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    head = re.match(r"(?:\s*--.*\n)*", text)
    fields: dict[str, str] = {}
    for key, value in re.findall(r"(?m)^-- ?(\w+):(.*(?:\n--  .*)*)", head[0] if head else ""):
        if key.lower() not in KEYS:
            raise unusable(path, f"it has no use for '{key}'.{nearest(key, KEYS)}")
        fields[key.lower()] = " ".join(value.replace("\n--", " ").split())
    if lacking := [key for key in ("name", "unit", "definition") if not fields.get(key)]:
        raise unusable(path, f"it must start with a line '-- {lacking[0]}: ...'.")
    if not fields.get("order", "0").isdecimal():
        raise unusable(path, "its order must be a whole number.")
    return Measure(
        name=path.stem.lower(),
        title=fields["name"],
        other_names=tuple(filter(None, map(str.strip, fields.get("also", "").split(",")))),
        unit=fields["unit"],
        definition=fields["definition"],
        otherwise=fields.get("otherwise", ""),
        order=int(fields.get("order", 100)),
        sql=text.strip().rstrip(";"),
        path=path,
    )


def unusable(path: Path, why: str) -> InputError:
    return InputError(f"The metric {path} cannot be used: {why}")


def tables_read(measure: Measure, database: Database) -> set[str]:
    """By DuckDB's own parser, which also shows that the file is one SELECT."""
    ((serialised,),) = database.execute(f"SELECT json_serialize_sql({literal(measure.sql)})").fetchall()
    parsed = json.loads(serialised)
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise unusable(measure.path, f"it must be one SELECT. {parsed.get('error_message', '')}".strip())
    nodes = list(_nodes(parsed))
    defined = {entry["key"].lower() for node in nodes for entry in node.get("cte_map", {}).get("map", ())}
    return {node["table_name"].lower() for node in nodes if node.get("type") == "BASE_TABLE"} - defined


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item
