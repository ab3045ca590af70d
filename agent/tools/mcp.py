"""Tools from MCP servers, given as the usual `mcpServers` mapping."""

import asyncio
import hashlib
import importlib
import json
import logging
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, ValidationError

from agent.engine.secrets import Redactor
from agent.engine.threads import in_thread
from agent.errors import InputError, OutcomeUnknownError, missing_extra, nearest
from agent.tools.base import TOOL_NAME, BaseTool, ToolQuestion, ToolResult
from agent.tools.context import current_context
from agent.tools.mcp_limits import LARGEST_MESSAGE, LastWords, limit_response, line_limited_encoding

if TYPE_CHECKING:
    import httpx2
    from mcp import Client
    from mcp.types import CallToolResult, Tool

MOST_TOOLS = 500  # for each server
LONGEST_DESCRIPTION = 2000
VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


class ServerEntry(BaseModel, coerce_numbers_to_str=True):
    """One server's settings. Keys that only other programs know are ignored."""

    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    url: str | None = Field(default=None, validation_alias=AliasChoices("url", "httpUrl", "serverUrl"))
    headers: dict[str, str] = {}
    type: str | None = None
    allow: list[str] = []
    startup_seconds: PositiveFloat = 30
    call_seconds: PositiveFloat = 120


class McpTool(BaseTool):
    volatile = True

    def __init__(self, name: str, server: "Server", listed: "Tool") -> None:
        self.name, self._server, self._listed = name, server, listed
        self.description = (listed.description or listed.name)[:LONGEST_DESCRIPTION]
        self._allowed = listed.name in server.entry.allow
        # Hints are only the server's claims, so they count only for a tool that the user vouches for.
        hints = listed.annotations
        self.repeatable = self._allowed and bool(hints and (hints.read_only_hint or hints.idempotent_hint))

    def input_schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {}, **self._listed.input_schema}

    def ask_first(self, arguments: dict[str, Any]) -> ToolQuestion | None:
        if self._allowed or current_context().trusted:
            return None
        shown = json.dumps(arguments, indent=2, ensure_ascii=False)
        return ToolQuestion(
            f"Call {self._listed.name} on the MCP server '{self._server.name}' with {shown}", scope=self.name
        )

    async def execute(self, /, **arguments: Any) -> ToolResult:
        from mcp.shared.exceptions import ConnectionClosedError

        server = self._server
        if server.client is None:
            return ToolResult(False, error=f"The MCP server '{server.name}' is no longer connected.")
        try:
            async with asyncio.timeout(server.entry.call_seconds):
                return _result(await server.client.call_tool(self._listed.name, arguments))
        except TimeoutError:
            cause = f"no answer in {server.entry.call_seconds:g} seconds (call_seconds)"
        except Exception as error:
            cause = _cause(error)
            if _was_never_sent(error):
                return ToolResult(False, error=server.problem(f"cannot connect ({cause}). Check that it is running."))
            if _is_refusal(error):
                return ToolResult(False, error=server.problem(cause))
            if isinstance(error, ConnectionClosedError) and server.entry.command:  # an address may answer again
                cause = await server.disconnect() or cause
            elif isinstance(error, ConnectionClosedError) and error.__cause__:
                cause += f" ({_cause(error.__cause__)})"
        if not self.repeatable:
            raise OutcomeUnknownError(server.problem(cause))
        return ToolResult(False, error=server.problem(cause))


class Server:
    """One connection. It lives in a task of its own, so that its failure cancels nothing else."""

    def __init__(self, name: str, settings: Any) -> None:
        self.name, self._settings = name, settings
        self.entry = ServerEntry()
        self.client: Client | None = None
        self.listed: list[Tool] = []
        self.failure: str | None = None
        self.settled = asyncio.Event()
        self._unwanted, self._ended = asyncio.Event(), asyncio.Event()

    def problem(self, cause: str) -> str:
        return " ".join(Redactor()(f"MCP server '{self.name}': {cause}").split())[:500]

    async def disconnect(self) -> str | None:
        """End the connection and its program. Returns what had gone wrong with it, if that is known."""
        self.client = None
        self._unwanted.set()
        await self._ended.wait()
        return self.failure

    async def hold(self) -> None:
        """Connect, and stay connected until cancelled or disconnected."""
        with closing(LastWords()) as errors:
            try:
                self.entry = ServerEntry.model_validate(_expanded(self._settings))
                async with asyncio.timeout(self.entry.startup_seconds) as limit, AsyncExitStack() as stack:
                    client = await self._open(stack, errors.pipe)
                    self.listed = await _list_tools(client)
                    limit.reschedule(None)
                    self.client = client
                    self.settled.set()
                    await self._unwanted.wait()
            except TimeoutError:
                self.failure = f"no answer in {self.entry.startup_seconds:g} seconds (startup_seconds){_last(errors)}"
            except Exception as error:
                self.failure = _cause(error) + _last(errors)
            finally:
                self.client = None
                self.settled.set()
                self._ended.set()

    async def _open(self, stack: AsyncExitStack, errors: TextIO) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        entry = self.entry
        if entry.command:  # the library passes on `env` and a few plain variables, so no key arrives unasked
            command = os.path.expanduser(entry.command)
            program = StdioServerParameters(
                command=command, args=entry.args, env=entry.env, cwd=entry.cwd, encoding=line_limited_encoding()
            )
            transport = stdio_client(program, errlog=errors)
        elif not entry.url:
            raise InputError('its entry needs a "command" or a "url"')
        elif entry.type == "sse":
            transport = sse_client(
                entry.url,
                headers=entry.headers,
                max_sse_event_size=LARGEST_MESSAGE,
                httpx_client_factory=partial(httpx2.AsyncClient, event_hooks={"response": [limit_response]}),
            )
        else:
            hooks = {"response": [self._fail_on_server_error, limit_response]}
            http = httpx2.AsyncClient(headers=entry.headers, timeout=None, event_hooks=hooks)
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                entry.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=LARGEST_MESSAGE
            )
        return await stack.enter_async_context(Client(transport))

    async def _fail_on_server_error(self, response: "httpx2.Response") -> None:
        """Treats a 5xx to a call as a lost connection. The library would report it just as it does a refusal."""
        import httpx2

        if self.client and response.is_server_error and response.request.method == "POST":
            raise httpx2.ReadError(f"status {response.status_code}", request=response.request)


@asynccontextmanager
async def connect(servers: Mapping[str, Any]) -> AsyncIterator[tuple[list[BaseTool], list[str]]]:
    """Start the servers together. Yields their tools, and one line for each thing that is wrong."""
    wanted = [Server(name, entry) for name, entry in servers.items() if not _disabled(entry)]
    if wanted and not await in_thread(_load_library):
        yield [], [str(missing_extra("Using MCP servers", "mcp"))]
        return
    tasks = [asyncio.create_task(server.hold()) for server in wanted]
    try:
        tools: dict[str, BaseTool] = {}
        problems: list[str] = []
        for server in wanted:
            await server.settled.wait()
            problems += map(server.problem, [server.failure] if server.failure else _add_tools(server, tools))
        yield list(tools.values()), problems
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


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


def _expanded(value: Any) -> Any:
    """Fill in ${NAME} and ${NAME:-default}, which keep keys out of the config file."""

    def fill(match: re.Match[str]) -> str:
        if (found := os.environ.get(match[1], match[2])) is None:
            raise InputError(f"its entry uses the environment variable {match[1]}, which is not set")
        return found

    if isinstance(value, Mapping):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return VARIABLE.sub(fill, value) if isinstance(value, str) else value


async def _list_tools(client: "Client") -> list["Tool"]:
    tools: list[Tool] = []
    cursor = None
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MOST_TOOLS:
            raise InputError(f"it lists more than {MOST_TOOLS} tools, which is the limit")
        if not (cursor := page.next_cursor):
            break
    return tools


def _add_tools(server: Server, tools: dict[str, BaseTool]) -> list[str]:
    """Returns what is wrong with them."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    by_name = {listed.name: listed for listed in server.listed}
    unknown = [name for name in server.entry.allow if name not in by_name]
    problems = [f"\"allow\" names '{name}', which it does not have.{nearest(name, by_name)}" for name in unknown]
    for listed in by_name.values():
        try:
            validators.validator_for(listed.input_schema, Draft202012Validator).check_schema(listed.input_schema)
        except SchemaError as error:
            problems.append(f"the tool '{listed.name}' is left out, as its schema is not valid: {error.message}")
        else:
            name = _tool_name(server.name, listed.name)
            tools[name] = McpTool(name, server, listed)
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
    return ToolResult(True, "\n".join(parts) if structured is None else structured)


def _was_never_sent(error: Exception) -> bool:
    """A GET that cannot connect is an attempt to pick up the reply to a call that was sent."""
    import httpx2

    source = error.__cause__
    return isinstance(source, httpx2.ConnectError) and source.request.method == "POST"


def _is_refusal(error: Exception) -> bool:
    """Whether the server said that the call failed. After any other error, it may have been carried out."""
    from mcp.shared.exceptions import MCPError, SessionNotFoundError
    from mcp.types import CONNECTION_CLOSED, INVALID_REQUEST, PARSE_ERROR, REQUEST_TIMEOUT

    # The library also uses these codes itself, for a reply that is missing or that it cannot read.
    unclear = (CONNECTION_CLOSED, REQUEST_TIMEOUT, PARSE_ERROR, INVALID_REQUEST)
    return isinstance(error, SessionNotFoundError) or (isinstance(error, MCPError) and error.code not in unclear)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ValidationError):  # its own text would quote the values, which may be keys
        return "; ".join(f"{'.'.join(map(str, item['loc'])) or 'entry'}: {item['msg']}" for item in error.errors())
    return str(error) or type(error).__name__


def _last(errors: LastWords) -> str:
    return f". It printed: {line}" if (line := errors.line()) else ""
