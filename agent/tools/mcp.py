"""Tools from MCP servers, given as the usual `mcpServers` mapping."""

import asyncio
import hashlib
import importlib
import json
import logging
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from agent.engine.expressions import as_text
from agent.engine.threads import in_thread
from agent.errors import OutcomeUnknownError, missing_extra, nearest
from agent.tools.base import TOOL_NAME, BaseTool, ToolQuestion, ToolResult
from agent.tools.context import current_context
from agent.tools.mcp_connection import CallFailedError, Server
from agent.tools.mcp_schemas import checkable, flaw_in, mismatch

if TYPE_CHECKING:
    from mcp.types import CallToolResult, Tool

LONGEST_DESCRIPTION = 2000


class McpTool(BaseTool):
    volatile = True

    def __init__(self, name: str, server: Server, listed: "Tool") -> None:
        self.name, self._server, self._listed = name, server, listed
        self.description = (listed.description or listed.name)[:LONGEST_DESCRIPTION]
        self._input_schema = checkable(listed.input_schema)
        self._allowed = listed.name in server.entry.allow
        # Hints are only the server's claims, so they count only for a tool that the user vouches for.
        hints = listed.annotations
        self.repeatable = self._allowed and bool(hints and (hints.read_only_hint or hints.idempotent_hint))

    def input_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {}, **self._input_schema}

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        if self._allowed or current_context().trusted:
            return None
        shown = json.dumps(arguments, indent=2, ensure_ascii=False)
        return ToolQuestion(
            f"Call {self._listed.name} on the MCP server '{self._server.name}' with {shown}", scope=self.name
        )

    async def execute(self, /, **arguments: Any) -> ToolResult:
        try:
            result = await self._server.call(self._listed.name, arguments)
            self._check(result)
        except CallFailedError as error:
            problem = self._server.problem(str(error))
            if error.may_have_run and not self.repeatable:
                raise OutcomeUnknownError(problem) from None
            return ToolResult(False, error=problem)
        return _result(result)

    def _check(self, result: "CallToolResult") -> None:
        if result.is_error or self._listed.output_schema is None:
            return
        if mistake := mismatch(checkable(self._listed.output_schema), result.structured_content):
            raise CallFailedError(f"Invalid structured content from {self._listed.name}: {mistake}", may_have_run=True)


@asynccontextmanager
async def connect(servers: Mapping[str, Any]) -> AsyncIterator[tuple[list[BaseTool], list[str]]]:
    """Start the servers together. Yields their tools, and one line for each thing that is wrong."""
    wanted = [Server(name, entry) for name, entry in servers.items() if not _disabled(entry)]
    if wanted and not await in_thread(_load_library):
        yield [], [str(missing_extra("Using MCP servers", "mcp"))]
        return
    try:
        failures = await asyncio.gather(*(server.start() for server in wanted))
        tools: dict[str, BaseTool] = {}
        problems: list[str] = []
        for server, failure in zip(wanted, failures, strict=True):
            problems += map(server.problem, [failure] if failure else _add_tools(server, tools))
        yield list(tools.values()), problems
    finally:
        await asyncio.gather(*(server.close() for server in wanted))


def _disabled(entry: Any) -> bool:
    return isinstance(entry, Mapping) and entry.get("disabled") is True


def _load_library() -> bool:
    try:
        importlib.import_module("mcp")
    except ImportError:
        return False
    for name in ("mcp", "client"):  # with no handler at all, Python prints the library's tracebacks on the terminal
        if not logging.getLogger(name).handlers:
            logging.getLogger(name).addHandler(logging.NullHandler())
    return True


def _add_tools(server: Server, tools: dict[str, BaseTool]) -> list[str]:
    """Returns what is wrong with them."""
    by_name = {listed.name: listed for listed in server.listed}
    unknown = [name for name in server.entry.allow if name not in by_name]
    problems = [f"\"allow\" names '{name}', which it does not have.{nearest(name, by_name)}" for name in unknown]
    for listed in by_name.values():
        tool = McpTool(_tool_name(server.name, listed.name), server, listed)
        if flaw := flaw_in(tool.input_schema()):
            problems.append(f"the tool '{listed.name}' is left out, as its schema is not valid: {flaw}")
        else:
            tools[tool.name] = tool
    return problems


def _tool_name(server: str, tool: str) -> str:
    """Depends on nothing but the two names, since journals and saved permissions refer to it."""
    name = f"{server}__{tool}"
    if TOOL_NAME.fullmatch(name) and "__" not in f"{server}_":
        return name
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", f"{server[:20]}__{tool}")
    return f"{plain if TOOL_NAME.match(plain) else '_' + plain}"[:55] + f"_{digest}"


def _result(result: "CallToolResult") -> ToolResult:
    """A workflow's step gets the structured content, as data. A model always gets what `content` says."""
    parts = []
    for block in result.content:
        item = getattr(block, "resource", block)
        said = getattr(item, "text", None)
        parts.append(f"[{block.type}: {getattr(item, 'uri', 'not shown')}]" if said is None else said)
    if result.is_error:
        return ToolResult(False, error="\n".join(parts) or "The tool failed and gave no reason.")
    structured = result.structured_content
    if isinstance(structured, dict) and set(structured) == {"result"}:  # how servers wrap a value that is no object
        structured = structured["result"]
    if structured is None:
        return ToolResult(True, "\n".join(parts))
    if current_context().by_model and _says_more(parts, structured):
        return ToolResult(True, "\n".join([*parts, as_text(structured)]))
    return ToolResult(True, structured)


def _says_more(parts: list[str], structured: Any) -> bool:
    """Most servers only repeat the structured content as text: whole, or with a part for each item of a list."""
    values = [_parsed(part) for part in parts]
    repeats: list[Any] = [[], [structured], [{"result": structured}], structured]
    return parts not in repeats and values not in repeats


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
