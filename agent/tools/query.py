"""`query_data`: one SELECT over the input tables, in a child process with limits."""

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NotRequired, TypedDict

from agent.documents.metrics.traps import objection
from agent.documents.sql import LONGEST, Params, parameters, without_fence
from agent.documents.tables import Table, load_readable, sql_name
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import sandbox
from agent.tools.builtin import BuiltinTool
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context
from agent.tools.query_child import Miss, QueryReply, QueryRequest
from agent.tools.query_hints import explain, values_of

SECONDS = 120
MEMORY_BYTES = 900 * 2**20  # of the whole child; DuckDB starts to spill to disk at half of it
SPILL = "20GB"
MAX_ROWS = 10_000
MAX_RESULT_BYTES = 4 * 2**20
CHILD = Path(__file__).with_name("query_child.py")


class QueryResult(TypedDict):
    columns: list[str]
    rows: list[list[Any]]
    notes: NotRequired[list[str]]  # when the result may mislead


class QueryDataTool(BuiltinTool):
    name = "query_data"
    conduct = Conduct(Does.COMPUTES, Gives.TABLE, script="sql", needs_tables=True, is_default=True)
    description = "Run one SQL SELECT (DuckDB) over the input tables. Compute totals, shares and averages in the query."
    repeatable = True
    properties: ClassVar = {
        "sql": {"type": "string"},
        "params": {"type": ["array", "object", "null"], "description": "Values for ? or $name, if any."},
    }
    required = ("sql",)

    async def perform(self, sql: str, params: Params = None) -> QueryResult:
        return await run_query(sql, params, current_context())


async def run_query(sql: str, params: Params, context: ToolContext, *, guarded: bool = True) -> QueryResult:
    """Too large a result is an error. `guarded` refuses a model's total of money that would mislead."""
    if len(sql) > LONGEST:
        raise InputError(f"The query is over {LONGEST:,} characters, which is the limit. Pass values in params.")
    sql = without_fence(sql)
    tables, problems = await in_thread(load_readable, context.inputs, context.cache, context.reading)
    reply = await _ask_child(sql, await in_thread(_values_for, sql, params), tables)
    used = [table for table in tables if table.name in reply["tables"]]
    for table in used:
        context.note_input(table.source)
    if "error" in reply:
        unread = list(problems.values()) if reply["error"].startswith("Table with name") else []
        raise InputError(" ".join([*unread[:5], await in_thread(explain, reply["error"], sql, tables, used)]))
    if guarded and context.by_model and (misleading := await in_thread(objection, sql, used)):
        raise InputError(misleading)
    if reply["cut"]:
        raise InputError(
            f"The result is over the limit of {MAX_ROWS:,} rows or {MAX_RESULT_BYTES >> 20} MB. "
            "Aggregate it, select fewer columns or add a LIMIT."
        )
    result = QueryResult(columns=reply["columns"], rows=reply["rows"])
    if notes := _notes(reply, used):
        result["notes"] = notes
    return result


def _values_for(sql: str, params: Params) -> list[Any] | dict[str, Any]:
    if isinstance(params, str | bytes):
        raise InputError("params must be a list of values for ?, or an object of values for $name.")
    if not (params and isinstance(params, Mapping)):
        return list(params or ())
    # A workflow may hand every step the same values, so those that this query does not name are left out.
    named = parameters(sql)
    return {name: value for name, value in params.items() if name.lower() in named}


async def _ask_child(sql: str, values: list[Any] | dict[str, Any], tables: list[Table]) -> QueryReply:
    request = QueryRequest(
        sql=sql,
        params=values,
        tables={table.name: str(table.path) for table in tables},
        memory=f"{MEMORY_BYTES // 2}B",
        disk=SPILL,
        rows=MAX_ROWS,
        bytes=MAX_RESULT_BYTES,
    )
    with tempfile.TemporaryDirectory(prefix="journeyman-query-") as folder:
        done = await sandbox.run(
            [sys.executable, "-P", str(CHILD)],
            folder=Path(folder),
            readable=[CHILD, *(table.path.parent for table in tables)],
            stdin=json.dumps(request, default=str).encode(),
            limits=sandbox.SandboxLimits(SECONDS, MEMORY_BYTES, 2 * MAX_RESULT_BYTES),
            confined=sandbox.status().available,
        )
    if done.returncode != 0 or done.exceeded:
        raise _stopped(done.exceeded, str(done.stderr))
    reply: QueryReply = json.loads(done.stdout)
    if "exceeded" in reply:
        raise _stopped(reply["exceeded"], str(done.stderr))
    return reply


def _stopped(exceeded: str | None, stderr: str) -> InputError:
    if exceeded == "time":
        cause = f"it needs more than {SECONDS} seconds"
    elif exceeded == "memory":
        cause = f"it needs more than {MEMORY_BYTES >> 20} MB of memory"
    else:
        cause = stderr[-300:].strip() or "it ran out of room"
    return InputError(f"The query was stopped: {cause}. Filter or aggregate earlier, and give each join a condition.")


def _notes(reply: QueryReply, used: list[Table]) -> list[str]:
    notes = [_miss(miss) for miss in reply["misses"]]
    for table in used:
        notes += table.caveats
        for column in table.columns:
            is_read = "*" in reply["mentions"] or column.name.lower() in reply["mentions"]
            if is_read and (note := column.ambiguity or column.caveat):
                notes.append(note)
    return notes


def _miss(miss: Miss) -> str:
    """A filter that matches nothing may be a true zero, so it is a note, unless only its letter case is wrong."""
    name, value, held = sql_name(miss["column"]), miss["value"], miss["values"]
    text = f"No row has {name} = {values_of([value])}."
    if held and held[0].casefold() == value.strip().casefold() and not miss["also_asked"]:
        raise InputError(f"{text} Text is compared exactly: write {values_of(held[:1])}.")
    if len(held) > 12:
        return f"{text} The nearest values are {values_of(held[:3])}."
    return f"{text} Its values are {values_of(held)}." if held else f"{text} The column is empty."
