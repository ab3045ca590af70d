"""The MCP server: `metrics`, `query` and `check` over given folders, with no model. Results are sized for one."""

import json
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from inspect import cleandoc
from typing import Annotated, Any, Literal, ParamSpec

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from agent.documents.facts import Fact, Standing
from agent.documents.findings import Findings, reason, sentence
from agent.documents.month_report import month_report
from agent.documents.overview import overview
from agent.documents.periods import parse_period
from agent.documents.tables import Column, Table, load_readable, sql_name
from agent.engine.assignment import LONGEST_TASK
from agent.engine.secrets import Redactor
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError
from agent.run.documents import Figure, tally
from agent.server.confined import Folders
from agent.tools import query as querying
from agent.tools.context import ToolContext
from agent.wiring.session import Session
from agent.words import clipped
from agent.writing.any_document import check_file, check_text

MOST_ITEMS = 200  # rows, facts or figures in one result
MOST_CHARACTERS = 40_000  # of those
LONGEST_TEXT = 1_000_000
LONGEST_LISTING = 3_000  # characters of tables and columns, after an error
FEW_VALUES = 12  # a column with no more has them listed

P = ParamSpec("P")
Paths = Annotated[Sequence[str], Field(description="Read only these files or folders. Default: all that are served.")]
PeriodText = Annotated[str, Field(description="Such as 2026-10, Q3 2026 or 2026. Default: the latest in the data.")]
Rates = Annotated[str, Field(description="What other currencies are worth, such as: EUR=1.08, GBP=1.27")]
AmountsIn = Annotated[Literal["cents", "units"] | None, Field(description="If a notice says that it is in doubt.")]

LIMITS = (
    f"It may take {querying.SECONDS} seconds and {querying.MEMORY_BYTES >> 20} MB, and give {querying.MAX_ROWS:,} "
    f"rows, of which at most {MOST_ITEMS} are returned."
)


def server_for(session: Session, folders: Folders) -> MCPServer:
    instructions = (
        f"Works out and checks numbers from the files in {folders}. Take a company's figures from `metrics` and "
        "others from `query`, and have `check` read a draft before you hand it over. It reads no other file."
    )
    server = _Server("journeyman", instructions=instructions, log_level=None)
    tools, only_reads = _Tools(session, folders), ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool, more in ((tools.metrics, ""), (tools.query, LIMITS), (tools.check, "")):
        description = " ".join(f"{cleandoc(tool.__doc__ or '')} {more}".split())
        server.add_tool(tool, description=description, annotations=only_reads, structured_output=False)
    return server


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        """The SDK drops an argument that it does not know, so `month` for `period` would give another month."""
        known = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name in known and (unknown := sorted(arguments.keys() - known[name].keys())):
            return _failure(f"{name} takes no {unknown[0][:100]!r}. It takes: {', '.join(known[name])}.")
        return await super().call_tool(name, arguments, *args, **kwargs)


def _failure(message: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(type="text", text=_sendable(message))], is_error=True)


def _replying(tool: Callable[P, Awaitable[dict[str, Any]]]) -> Callable[P, Awaitable[CallToolResult]]:
    """The result as data and as JSON with no spaces, or an error that says what to change."""

    @wraps(tool)
    async def reply(*args: P.args, **kwargs: P.kwargs) -> CallToolResult:
        try:
            text = _as_json(await tool(*args, **kwargs))
        except (JourneymanError, OSError) as error:
            return _failure(str(error))
        text = _sendable(text)
        return CallToolResult(content=[TextContent(type="text", text=text)], structured_content=json.loads(text))

    return reply


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _sendable(text: str) -> str:
    """With no key in it, and no byte of a file's name that is not UTF-8."""
    return Redactor()(text).encode(errors="replace").decode()


class _Tools:
    """Each docstring is what the other agent is told."""

    def __init__(self, session: Session, folders: Folders) -> None:
        self._session, self._folders, self._cache = session, folders, session.places.cache

    @_replying
    async def metrics(
        self,
        period: PeriodText = "",
        metrics: Annotated[Sequence[str], Field(description="Only these, with definitions, such as mrr.")] = (),
        by: Annotated[Sequence[str], Field(description="Also split by these labels, such as plan.")] = (),
        paths: Paths = (),
        rates: Rates = "",
        amounts_in: AmountsIn = None,
    ) -> dict[str, Any]:
        """A company's figures for a period and the one before (MRR, churn, revenue, burn, cash, runway and more), from
        its billing exports, bank statements and P&L. A fact's id has its measure, period, scenario and labels. Pass on
        what `notices` says was assumed or left out.
        """
        wanted = parse_period(period) if period else None
        reading, told = await in_thread(self._session.for_exports, rates)
        inputs = await in_thread(self._folders.inputs, paths)
        tables, unread = await in_thread(load_readable, inputs, self._cache, reading)
        problems = list(unread.values())
        if not tables:
            raise InputError(" ".join(problems) or "No file is a table. It reads CSV, Excel, JSON and Parquet files.")
        report = await in_thread(
            lambda: month_report(tables, problems, told, amounts_in=amounts_in, period=wanted, measures=metrics, by=by)
        )
        facts = [_fact(fact, with_definition=bool(metrics)) for fact in report.facts]
        return {
            "period": report.period.code if report.period else None,
            **_some("facts", facts, "Name those that you need in `metrics`."),
            "notices": report.notices(report.unconfirmed),
        }

    @_replying
    async def query(
        self,
        sql: Annotated[str, Field(description="Leave it out to list the tables and their columns.")] = "",
        params: Annotated[list[Any] | dict[str, Any] | None, Field(description="Values for ? or $name.")] = None,
        paths: Paths = (),
    ) -> dict[str, Any]:
        """Runs one SQL SELECT (DuckDB) over the tables in the files: CSV, Excel, JSON and Parquet. Call it first with
        no `sql`, to learn the tables and their columns. Name tables, never files. It changes nothing. A sum of money
        that ignores failed payments or mixed currencies is refused: `metrics` is the measure tool that allows for them.
        """
        reading, told = await in_thread(self._session.for_exports)
        inputs = await in_thread(self._folders.inputs, paths)
        if not sql.strip():
            seen = await in_thread(overview, inputs, self._cache, reading)
            listed = _some("tables", list(map(_table, seen.tables)), "Name the files in `paths`.")
            others = {"unopened": [given.name for given in seen.unopened], "notes": list(seen.problems.values())}
            others["documents"] = [given.name for given in seen.documents if given not in seen.problems]
            return listed | {key: names[:MOST_ITEMS] for key, names in others.items() if names}
        context = ToolContext(self._cache, self._cache, tuple(inputs), by_model=True, reading=reading, told=told)
        try:
            result = await querying.run_query(sql, params, context)
        except InputError as error:
            seen = await in_thread(overview, inputs, self._cache, reading, sql)
            read_first = sorted(seen.tables, key=lambda table: f"input:{table.source.name}" not in context.read)
            listing = clipped("; ".join(map(_signature, read_first)), LONGEST_LISTING) or "there are none"
            raise InputError(f"{error}\nA query can read no file, only the served tables: {listing}") from None
        return {**result, **_some("rows", result["rows"], "Aggregate, or page with LIMIT and OFFSET.")}

    @_replying
    async def check(
        self,
        document: Annotated[str, Field(description="The path of a Markdown, Word, PDF, HTML or PowerPoint file.")] = "",
        text: Annotated[str, Field(description="Or the text itself, as Markdown.", max_length=LONGEST_TEXT)] = "",
        context: Annotated[
            str, Field(description="What the user said that the files do not.", max_length=LONGEST_TASK)
        ] = "",
        period: PeriodText = "",
        paths: Paths = (),
        rates: Rates = "",
        amounts_in: AmountsIn = None,
    ) -> dict[str, Any]:
        """Checks each figure and claim of a document against the files: value, measure, period and direction. Mend all
        that is under `flagged`: `contradicted` has a reason and often the `expected` text, and `unsupported` has no
        source. Of the others, `verified` agrees with the facts, `found` only occurs in a source, and `assumed` and
        `proposed` rest on a choice. The document is never its own source, and `context` is taken on trust.
        """
        if bool(document) == bool(text.strip()):
            raise InputError("Give either `document`, a path, or `text`.")
        path = self._folders.find(document) if document else None
        if path and not path.is_file():
            raise InputError(f"{document!r} is not a file. Folders to check against go in `paths`.")
        reading, told = await in_thread(self._session.for_exports, rates)
        inputs = await in_thread(self._folders.inputs, paths)
        parameters = {"context": context, "period": period, "amounts_in": amounts_in}
        if path:
            checked = await in_thread(check_file, path, inputs, self._cache, reading, told, parameters)
        else:
            checked = await in_thread(check_text, text, inputs, self._cache, reading, told, parameters)
        findings = Findings(checked.document, checked.figures)
        flagged = [_figure(figure, findings) for figure in checked.figures if figure.is_unsupported]
        passed = [_figure(figure, findings) for figure in checked.figures if not figure.is_unsupported]
        return {
            "summary": tally(checked.figures),
            **_some("flagged", flagged, "Mend these, and check again."),
            **_some("others", passed, "The summary counts them all."),
            "notices": checked.notices,
        }


def _some(name: str, items: list[Any], advice: str) -> dict[str, Any]:
    """As many as a model should be sent, and a word on the rest."""
    room, count = MOST_CHARACTERS, 0
    for item in items[:MOST_ITEMS]:
        if (room := room - len(_as_json(item))) < 0:
            break
        count += 1
    if count == len(items):
        return {name: items}
    return {name: items[:count], f"{name}_cut": f"These are the first {count} of {len(items):,}. {advice}"}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, "", [])}


def _fact(fact: Fact, *, with_definition: bool) -> dict[str, Any]:
    shown = {"id": fact.id, "value": float(f"{fact.value:.12g}"), "unit": fact.unit}
    shown["standing"] = "" if fact.standing is Standing.MEASURED else fact.standing.value
    return _filled(shown | {"definition": fact.definition if with_definition and not fact.labels else ""})


def _figure(figure: Figure, findings: Findings) -> dict[str, Any]:
    shown: dict[str, Any] = {"place": findings.place(figure), "text": figure.text, "verdict": figure.verdict}
    if figure.is_unsupported:
        shown |= {"sentence": clipped(sentence(figure), 300), "reason": reason(figure), "expected": figure.expected}
    elif figure.verdict == "assumed":
        shown["reason"] = reason(figure)
    return _filled(shown | {"source": clipped(figure.formula or figure.label or "", 120)})


def _table(table: Table) -> dict[str, Any]:
    columns = {sql_name(column.name): _column(column) for column in table.columns}
    about = {"name": sql_name(table.name), "file": table.source.name, "rows": table.rows}
    return _filled(about | {"columns": columns, "notes": list(table.for_queries)})


def _column(column: Column) -> str:
    if column.kind == "text" and 0 < column.distinct <= FEW_VALUES:
        return f"text: {' | '.join(clipped(str(value), 40) for value in column.common)}"
    if column.kind in ("text", "boolean") or column.minimum is None:
        return column.kind
    return f"{column.kind}: {column.minimum} to {column.maximum}"


def _signature(table: Table) -> str:
    return f"{sql_name(table.name)}({', '.join(sql_name(column.name) for column in table.columns)})"
