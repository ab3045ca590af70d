"""An MCP server's settings, and the connections that are made to it."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import AsyncExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

from pydantic import AliasChoices, BaseModel, Field, PositiveFloat, ValidationError

from agent.engine.secrets import Redactor
from agent.errors import InputError
from agent.tools.mcp_limits import LARGEST_MESSAGE, LastWords, limit_response, line_limited_encoding

if TYPE_CHECKING:
    import httpx2
    from mcp import Client
    from mcp.types import CallToolResult, Tool

MOST_TOOLS = 500  # for each server
VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
NEEDS_TOKEN = (
    'it answered 401, so its token is missing, wrong or expired. Give one in its entry, as "headers": '
    '{"Authorization": "Bearer ${NAME}"}. Signing in with OAuth is not supported.'
)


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


class CallFailedError(Exception):
    """A call that got no result. The message is the cause."""

    def __init__(self, cause: str, *, may_have_run: bool) -> None:
        super().__init__(cause)
        self.may_have_run = may_have_run


class _SessionEndedError(CallFailedError):
    """The server no longer knows the session, and so did not look at the call."""


class Server:
    """Keeps a connection. An address whose session has ended gets a new one; a program is not started again."""

    def __init__(self, name: str, settings: Any) -> None:
        self.name, self._settings = name, settings
        self.entry = ServerEntry()
        self.listed: list[Tool] = []
        self._connections: list[_Connection] = []  # the last is in use, and the others may still have calls to finish
        self._renewing = asyncio.Lock()
        self._is_closed = False

    def problem(self, cause: str) -> str:
        return " ".join(Redactor()(f"MCP server '{self.name}': {cause}").split())[:500]

    async def start(self) -> str | None:
        """Connect and list the tools. Returns what went wrong, if anything did."""
        try:
            self.entry = ServerEntry.model_validate(_expanded(self._settings))
        except (InputError, ValidationError) as error:
            return _cause(error)
        connection = await self._connect()
        self.listed = connection.listed
        return connection.failure

    async def call(self, tool: str, arguments: dict[str, Any]) -> "CallToolResult":
        try:
            return await (await self._current()).call(tool, arguments)
        except _SessionEndedError:
            return await (await self._current()).call(tool, arguments)

    async def close(self) -> None:
        self._is_closed = True
        await asyncio.gather(*(connection.cancel() for connection in self._connections))

    async def _current(self) -> "_Connection":
        async with self._renewing:
            connection = self._connections[-1]
            await connection.settled.wait()  # the call that began it may have been cancelled
            if connection.is_usable:
                return connection
            if self._is_closed or self.entry.command:
                raise CallFailedError("it is no longer connected.", may_have_run=False)
            connection = await self._connect()
            if connection.failure:
                raise CallFailedError(f"cannot start a new session: {connection.failure}", may_have_run=False)
            return connection

    async def _connect(self) -> "_Connection":
        connection = _Connection(self.entry)
        self._connections = [*(earlier for earlier in self._connections if not earlier.has_ended), connection]
        await connection.settled.wait()
        return connection


class _Connection:
    """One session. It lives in a task of its own, so that its failure cancels nothing else."""

    def __init__(self, entry: ServerEntry) -> None:
        self._entry = entry
        self.listed: list[Tool] = []
        self.failure: str | None = None
        self.settled = asyncio.Event()
        self._client: Client | None = None
        self._calls = 0  # under way
        self._is_stale = False  # it takes no more calls, and ends with the last of those under way
        self._is_unauthorised = False  # by the latest reply
        self._unwanted = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    @property
    def is_usable(self) -> bool:
        return self._client is not None and not self._is_stale

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    async def cancel(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def call(self, tool: str, arguments: dict[str, Any]) -> "CallToolResult":
        if self._client is None:
            raise CallFailedError("it is no longer connected.", may_have_run=False)
        self._calls += 1
        try:
            async with asyncio.timeout(self._entry.call_seconds):
                return await self._client.call_tool(tool, arguments)
        except Exception as error:
            raise await self._failed(error) from None
        finally:
            self._calls -= 1
            if self._is_stale and not self._calls:
                self._unwanted.set()

    async def _failed(self, error: Exception) -> CallFailedError:
        from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

        cause = NEEDS_TOKEN if self._is_unauthorised else _cause(error)
        if isinstance(error, TimeoutError):
            cause = f"no answer in {self._entry.call_seconds:g} seconds (call_seconds)"
        elif isinstance(error, SessionNotFoundError):
            self._is_stale = True
            return _SessionEndedError("it answers 404 even in a new session. Check its url.", may_have_run=False)
        elif _was_never_sent(error):
            return CallFailedError(f"cannot connect ({cause}). Check that it is running.", may_have_run=False)
        elif _is_refusal(error):
            return CallFailedError(cause, may_have_run=False)
        elif isinstance(error, ConnectionClosedError):
            # Only plain HTTP keeps its session when a connection is lost.
            if self._entry.command or self._entry.type == "sse":
                cause = await self._disconnect() or cause
            elif error.__cause__:
                cause += f" ({_cause(error.__cause__)})"
        return CallFailedError(cause, may_have_run=True)

    async def _disconnect(self) -> str | None:
        """End the connection and its program. Returns what had gone wrong with it, if that is known."""
        self._client = None
        self._unwanted.set()
        await asyncio.wait([self._task])
        return self.failure

    async def _hold(self) -> None:
        """Connect, and stay connected until cancelled or unwanted."""
        seconds = self._entry.startup_seconds
        with closing(LastWords()) as errors:
            try:
                async with asyncio.timeout(seconds) as limit, AsyncExitStack() as stack:
                    client = await self._open(stack, errors.pipe)
                    self.listed = await _list_tools(client)
                    limit.reschedule(None)
                    self._client = client
                    self.settled.set()
                    await self._unwanted.wait()
            except TimeoutError:
                self.failure = f"no answer in {seconds:g} seconds (startup_seconds){_last(errors)}"
            except Exception as error:
                self.failure = NEEDS_TOKEN if self._is_unauthorised else _cause(error) + _last(errors)
            finally:
                self._client = None
                self.settled.set()

    async def _open(self, stack: AsyncExitStack, errors: TextIO) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.sse import sse_client
        from mcp.client.streamable_http import streamable_http_client

        entry = self._entry
        hooks = [self._note_status, limit_response]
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
                httpx_client_factory=partial(httpx2.AsyncClient, event_hooks={"response": hooks}),
            )
        else:
            hooks.insert(0, self._fail_on_server_error)
            http = httpx2.AsyncClient(headers=entry.headers, timeout=None, event_hooks={"response": hooks})
            await stack.enter_async_context(http)
            transport = streamable_http_client(
                entry.url, http_client=http, keep_open_on_network_error=True, max_sse_event_size=LARGEST_MESSAGE
            )
        # The library would read an output schema's patterns as Python's, so each tool checks its own results.
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))

    async def _note_status(self, response: "httpx2.Response") -> None:
        """The library reports a 401 without its status. Over plain HTTP, only a POST carries a request of ours."""
        if response.request.method == "POST" or self._entry.type == "sse":
            self._is_unauthorised = response.status_code == 401

    async def _fail_on_server_error(self, response: "httpx2.Response") -> None:
        """Treats a 5xx to a call as a lost connection. The library would report it just as it does a refusal."""
        import httpx2

        if self._client and response.is_server_error and response.request.method == "POST":
            raise httpx2.ReadError(f"status {response.status_code}", request=response.request)


def _expanded(value: Any) -> Any:
    """Fill in ${NAME}, ${env:NAME} and ${NAME:-default}, which keep keys out of the config file."""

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


def _was_never_sent(error: Exception) -> bool:
    """A GET that cannot connect is an attempt to pick up the reply to a call that was sent."""
    import httpx2

    source = error.__cause__
    return isinstance(source, httpx2.ConnectError) and source.request.method == "POST"


def _is_refusal(error: Exception) -> bool:
    """Whether the server said that the call failed. After any other error, it may have been carried out."""
    from mcp.shared.exceptions import MCPError
    from mcp.types import CONNECTION_CLOSED, INVALID_REQUEST, PARSE_ERROR, REQUEST_TIMEOUT

    # The library also uses these codes itself, for a reply that is missing or that it cannot read.
    unclear = (CONNECTION_CLOSED, REQUEST_TIMEOUT, PARSE_ERROR, INVALID_REQUEST)
    return isinstance(error, MCPError) and error.code not in unclear


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ValidationError):  # its own text would quote the values, which may be keys
        return "; ".join(f"{'.'.join(map(str, item['loc'])) or 'entry'}: {item['msg']}" for item in error.errors())
    return str(error) or type(error).__name__


def _last(errors: LastWords) -> str:
    return f". It printed: {line}" if (line := errors.line()) else ""
