"""`query_data`: one SELECT over the input tables, in a child process with limits."""

import json
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agent.documents.metrics.traps import objection
from agent.documents.tables import Table, load_readable, sql_name
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import sandbox
from agent.tools.base import BaseTool, ToolResult
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context
from agent.tools.query_hints import explain, values_of

SECONDS = 120
MEMORY_BYTES = 900 * 2**20  # of the whole child; DuckDB starts to spill to disk at half of it
SPILL = "20GB"
MAX_ROWS = 10_000
MAX_RESULT_BYTES = 4 * 2**20
MAX_SQL_CHARACTERS = 100_000
CHILD = Path(__file__).with_name("query_child.py")

Params = Sequence[Any] | Mapping[str, Any] | None


class QueryDataTool(BaseTool):
    name = "query_data"
    conduct = Conduct(Does.COMPUTES, Gives.TABLE, script="sql", needs_tables=True)
    description = "Run one SQL SELECT (DuckDB) over the input tables. Compute totals, shares and averages in the query."
    repeatable = True

    def input_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {
                "sql": {"type": "string"},
                "params": {"type": ["array", "object", "null"], "description": "Values for ? or $name, if any."},
            },
            "required": ["sql"],
            "additionalProperties": False,
        }

    async def execute(self, sql: str, params: Params = None) -> ToolResult:
        try:
            return ToolResult(True, await run_query(sql, params, current_context()))
        except InputError as error:
            return ToolResult(False, error=str(error))


async def run_query(sql: str, params: Params, context: ToolContext, *, guarded: bool = True) -> dict[str, Any]:
    """`{"columns", "rows"}`, with `"notes"` when the result may mislead. Too large a result is an error."""
    if len(sql) > MAX_SQL_CHARACTERS:
        raise InputError(
            f"The query is over {MAX_SQL_CHARACTERS:,} characters, which is the limit. Pass values in params."
        )
    sql = re.sub(r"\A\s*```(?:sql)?(.*)```\s*\Z", r"\1", sql, flags=re.DOTALL | re.IGNORECASE)
    tables, problems = await in_thread(load_readable, context.inputs, context.cache)
    reply = await _ask_child(sql, params, tables)
    used = [table for table in tables if table.name in reply["tables"]]
    for table in used:
        context.note_input(table.source)
    if "error" in reply:
        unread = list(problems.values()) if reply["error"].startswith("Table with name") else []
        raise InputError(" ".join([*unread[:5], explain(reply["error"], sql, tables, used)]))
    if guarded and context.by_model and (misleading := objection(sql, used)):
        raise InputError(misleading)
    if reply["cut"]:
        raise InputError(
            f"The result is over the limit of {MAX_ROWS:,} rows or {MAX_RESULT_BYTES >> 20} MB. "
            "Aggregate it, select fewer columns or add a LIMIT."
        )
    notes = [_miss(miss) for miss in reply["misses"]]
    for table in used:
        read = [column for column in table.columns if {"*", column.name.lower()} & set(reply["mentions"])]
        notes += [*table.caveats, *filter(None, (column.ambiguity or column.caveat for column in read))]
    return {"columns": reply["columns"], "rows": reply["rows"]} | ({"notes": notes} if notes else {})


async def _ask_child(sql: str, params: Params, tables: list[Table]) -> dict[str, Any]:
    if isinstance(params, str | bytes):
        raise InputError("params must be a list of values for ?, or an object of values for $name.")
    if isinstance(params, Mapping):
        # A workflow may hand every step the same values, so those that this query does not name are left out.
        values: Any = {name: value for name, value in params.items() if re.search(rf"\${re.escape(name)}\b", sql, re.I)}
    else:
        values = list(params or ())
    request = {
        "sql": sql,
        "params": values,
        "tables": {table.name: str(table.path) for table in tables},
        "memory": f"{MEMORY_BYTES // 2}B",
        "disk": SPILL,
        "rows": MAX_ROWS,
        "bytes": MAX_RESULT_BYTES,
    }
    with tempfile.TemporaryDirectory(prefix="journeyman-query-") as folder:
        done = await sandbox.run(
            [sys.executable, "-P", str(CHILD)],
            folder=Path(folder),
            readable=[CHILD, *(table.path.parent for table in tables)],
            stdin=json.dumps(request, default=str).encode(),
            limits=sandbox.Limits(SECONDS, MEMORY_BYTES, 2 * MAX_RESULT_BYTES),
            confined=sandbox.status().available,
        )
    reply: dict[str, Any] = json.loads(done.stdout) if done.returncode == 0 and not done.exceeded else {}
    exceeded = done.exceeded or reply.get("exceeded")
    if exceeded or not reply:
        limit = {"time": f"{SECONDS} seconds", "memory": f"{MEMORY_BYTES >> 20} MB of memory"}.get(str(exceeded))
        cause = f"it needs more than {limit}" if limit else str(done.stderr)[-300:].strip() or "it ran out of room"
        raise InputError(
            f"The query was stopped: {cause}. Filter or aggregate earlier, and give each join a condition."
        )
    return reply


def _miss(miss: dict[str, Any]) -> str:
    """A filter that matches nothing may be a true zero, so it is a note, unless only its letter case is wrong."""
    name, value, held = sql_name(miss["column"]), miss["value"], miss["values"]
    text = f"No row has {name} = {values_of([value])}."
    if held and held[0].casefold() == value.strip().casefold() and not miss["also_asked"]:
        raise InputError(f"{text} Text is compared exactly: write {values_of(held[:1])}.")
    if len(held) > 12:
        return f"{text} The nearest values are {values_of(held[:3])}."
    return f"{text} Its values are {values_of(held)}." if held else f"{text} The column is empty."
