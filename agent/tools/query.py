"""`query_data`: one SELECT over the input tables, in a warm, sandboxed process with limits."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NotRequired, TypedDict

from agent.documents.notes import left_out
from agent.documents.overview import WHOLE_FOLDER
from agent.documents.sql import LONGEST, Params, parameters, summed, without_fence
from agent.documents.tables import Table, load_named, sql_name, table_files
from agent.documents.tables.cache import tables_folder
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import sandbox
from agent.tools.builtin import BuiltinTool
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context
from agent.tools.query_child import Miss, QueryReply, QueryRequest
from agent.tools.query_hints import explain_failure, values_of

SECONDS = 120
IDLE_SECONDS = 60  # long enough for a model to think between two queries
MEMORY_BYTES = 900 * 2**20  # of the whole child; DuckDB starts to spill to disk at half of it
SPILL = "20GB"
MAX_ROWS = 10_000
MAX_RESULT_BYTES = 4 * 2**20
NO_ROW = "No row has"  # opens the note on a filter that matches nothing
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
    program = _program(context)
    reply = await _ask(program, QueryRequest(sql=sql))
    names = reply.get("tables", [])
    used, problems = await in_thread(load_named, context.inputs, context.cache, context.reading, names)
    for table in used:
        context.note_input(table.source)
    if unknown := set(names) - {table.name.lower() for table in used}:
        error = await in_thread(explain_failure, f"Table with name {min(unknown)} does not exist!", sql, used, context)
        raise InputError(" ".join([*list(problems.values())[:5], error]))
    if "error" not in reply:
        values = await in_thread(_values_for, sql, params) if params else []
        reply = await _ask(program, _request(sql, values, used))
    if "error" in reply:
        raise InputError(await in_thread(explain_failure, reply["error"], sql, used, context))
    if guarded and context.by_model and (misleading := await in_thread(_objection, sql, used, context)):
        raise InputError(misleading)
    if reply["cut"]:
        raise InputError(
            f"The result is over the limit of {MAX_ROWS:,} rows or {MAX_RESULT_BYTES >> 20} MB. "
            "Aggregate it, select fewer columns or add a LIMIT."
        )
    result = QueryResult(columns=reply["columns"], rows=reply["rows"])
    notes = _notes(reply, used)
    if len(context.inputs) > WHOLE_FOLDER:  # the run's own notes may not cover these tables
        notes += [note for table in used for note in left_out(table)]
    if notes:
        result["notes"] = notes
    return result


def _objection(sql: str, used: list[Table], context: ToolContext) -> str | None:
    if not summed(sql):
        return None
    # Readings are slow to import, and only a model's total needs them.
    from agent.documents.metrics.money import objection
    from agent.tools.company import understand

    return objection(sql, understand(used, context))


def _values_for(sql: str, params: Params) -> list[Any] | dict[str, Any]:
    if isinstance(params, str | bytes):
        raise InputError("params must be a list of values for ?, or an object of values for $name.")
    if not (params and isinstance(params, Mapping)):
        return list(params or ())
    # A workflow may hand every step the same values, so those that this query does not name are left out.
    named = parameters(sql)
    return {name: value for name, value in params.items() if name.lower() in named}


def _program(context: ToolContext) -> sandbox.WarmProgram:
    """One process serves every run that shares a cache, and each query sees only its own tables in it."""
    folder = tables_folder(context.cache)
    if not folder.exists() and table_files(context.inputs):
        with suppress(OSError):  # loading a table will say what is wrong
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    limits = sandbox.SandboxLimits(SECONDS, MEMORY_BYTES, 2 * MAX_RESULT_BYTES, IDLE_SECONDS)
    return sandbox.WarmProgram(CHILD, (folder,), limits, confined=sandbox.status().available)


def _request(sql: str, values: list[Any] | dict[str, Any], tables: list[Table]) -> QueryRequest:
    return QueryRequest(
        sql=sql,
        params=values,
        tables={table.name: str(table.path) for table in tables},
        memory=f"{MEMORY_BYTES // 2}B",
        disk=SPILL,
        rows=MAX_ROWS,
        bytes=MAX_RESULT_BYTES,
    )


async def _ask(program: sandbox.WarmProgram, request: QueryRequest) -> QueryReply:
    done = await sandbox.ask(program, request, [Path(path) for path in request.get("tables", {}).values()])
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
        notes += table.for_queries
        for column in table.columns:
            is_read = "*" in reply["mentions"] or column.name.lower() in reply["mentions"]
            if is_read and (note := column.ambiguity or column.caveat):
                notes.append(note)
    return notes


def _miss(miss: Miss) -> str:
    """A filter that matches nothing may be a true zero, so it is a note, unless only its letter case is wrong."""
    name, value, held = sql_name(miss["column"]), miss["value"], miss["values"]
    text = f"{NO_ROW} {name} = {values_of([value])}."
    if held and held[0].casefold() == value.strip().casefold() and not miss["also_asked"]:
        raise InputError(f"{text} Text is compared exactly: write {values_of(held[:1])}.")
    if len(held) > 12:
        return f"{text} The nearest values are {values_of(held[:3])}."
    return f"{text} Its values are {values_of(held)}." if held else f"{text} The column is empty."
