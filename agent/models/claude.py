"""Claude, and other models that a server offers through the Messages API."""

import asyncio
import json
import os
import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from agent.engine.threads import in_thread
from agent.errors import nearest
from agent.models import prices
from agent.models.base import ModelError, Progress, Reply, Request, ToolResults, Traits, Usage
from agent.models.messages_body import claude_body, server_body, thinking_switch
from agent.models.messages_format import MessagesTurn, bound_history, without_thinking
from agent.models.meter import meter_response
from agent.models.prompted import PromptedTools
from agent.models.property_names import Aliases
from agent.models.providers import PROVIDERS
from agent.models.remote import CONNECT_SECONDS, SILENCE_SECONDS, RemoteModel
from agent.models.retry import Cause, Fault, http_fault, network_fault, retry_after
from agent.models.schemas import with_schema_in_prompt
from agent.models.server_facts import NO_NATIVE_TOOLS, TOOLS_IN_PROMPT, NoNativeTools, ServerFacts, discover

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

Json = dict[str, Any]

UNLISTED_WINDOW = 200_000
# A gateway may put a prefix before the name, or shorten it to the family.
CLAUDES_NAME = re.compile(r"(?:^|[/.:])(?:claude|sonnet|opus|haiku|fable|mythos)", re.IGNORECASE)
BROKEN_BINDING = re.compile(r"bound to a different conversation|invalid `?signature", re.IGNORECASE)
WORKSPACE_TROUBLE = re.compile(r"anthropic-workspace-id|workspace \S+ not found", re.IGNORECASE)
NO_THINKING_SWITCH = re.compile(r"thinking|chat_template_kwargs", re.IGNORECASE)
# An error inside a stream arrives under status 200, so its type stands in for the status.
STREAM_STATUSES = {"overloaded_error": 529, "api_error": 500, "timeout_error": 504, "rate_limit_error": 429}


class ClaudeModel(RemoteModel["AsyncAnthropic"]):
    """At another address, a name that is not Claude's means a compatible server, such as llama.cpp or Ollama."""

    provider = "anthropic"
    label = "Anthropic"
    url_variable = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._is_claude = self.url.rstrip("/") == self.default_url or bool(CLAUDES_NAME.search(name))
        self._facts: ServerFacts | None = None
        self._discovering = asyncio.Lock()
        self._takes_thinking_switch = True
        if not self._is_claude:
            self.label = "The model server"

    async def traits(self) -> Traits:
        if not self._is_claude:
            return (await self._server_facts()).traits()
        window = await in_thread(prices.listed_window, self.name, "anthropic")
        return Traits(window or UNLISTED_WINDOW, self._claudes_max_output(), web_search=True)

    def price(self, usage: Usage) -> float | None:
        if self._is_claude:
            return prices.price(usage, self.name, "anthropic")
        return prices.price(usage, self.name, self.url) if usage.input_tokens else None

    async def complete(self, request: Request, progress: Progress) -> Reply:
        if self._is_claude:
            return await super().complete(request, progress)
        facts = await self._server_facts()
        has_tools = request.tools or any(isinstance(message, ToolResults) for message in request.messages)
        if facts.native_tools or not has_tools:
            try:  # most of these servers ignore a reply's schema
                return await super().complete(with_schema_in_prompt(request), progress)
            except NoNativeTools:
                facts.native_tools = False
                progress.retry(TOOLS_IN_PROMPT, 0)
        return await PromptedTools(self).complete(request, progress)

    def _claudes_max_output(self) -> int:
        return 128_000 if "sonnet-5-" in self.name else 64_000

    def _key(self) -> str:
        if self._is_claude or PROVIDERS[self.provider].key_variable:
            return super()._key()
        return "none"  # the client insists on a key, and a local server ignores it

    def _model_hint(self) -> str:
        if self.url.rstrip("/").endswith("/v1"):
            return " The address goes without its /v1."
        if self._facts:
            return nearest(self.name, filter(str.isprintable, self._facts.models))
        return super()._model_hint()

    def _connect(self, key: str) -> "AsyncAnthropic":
        import anthropic

        return anthropic.AsyncAnthropic(
            api_key=key,
            base_url=self.url,
            default_headers=_workspace_header() if self._is_claude else {},
            max_retries=0,
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(event_hooks={"response": [meter_response]}),
            open_telemetry={"traces": False, "propagation": False},  # our tracer counts each call already
        )

    async def _disconnect(self, client: "AsyncAnthropic") -> None:
        self._discovering = asyncio.Lock()
        await client.close()

    async def _server_facts(self) -> ServerFacts:
        async with self._discovering:
            self._facts = self._facts or await self.call(self._discover)
            return self._facts

    async def _discover(self, client: "AsyncAnthropic") -> ServerFacts:
        listed = await in_thread(prices.listed_window, self.name, self.url)
        return await discover(partial(_fetch, client), f"{self.url.rstrip('/')}/v1", self.name, listed)

    async def _attempt(self, client: "AsyncAnthropic", request: Request, progress: Progress) -> Reply:
        aliases = Aliases(request.tools)
        request = replace(request, messages=aliases.outgoing(request.messages))
        ask = self._ask_claude if self._is_claude else self._ask_server
        return aliases.incoming(await ask(client, request, aliases.tools, progress))

    async def _ask_claude(
        self, client: "AsyncAnthropic", request: Request, tools: list[Json], progress: Progress
    ) -> Reply:
        request = replace(request, max_tokens=min(request.max_tokens, self._claudes_max_output()))
        return await self._send(client, request, claude_body(self.name, request, tools), progress)

    async def _ask_server(
        self, client: "AsyncAnthropic", request: Request, tools: list[Json], progress: Progress
    ) -> Reply:
        traits = await self.traits()
        request = replace(request, max_tokens=min(request.max_tokens, traits.max_output))
        switch = thinking_switch(request) if self._takes_thinking_switch else {}
        try:
            reply = await self._send(client, request, server_body(self.name, request, tools) | switch, progress)
        except Fault as fault:
            if request.tools and NO_NATIVE_TOOLS.search(fault.detail):
                raise NoNativeTools from None
            if not (switch and fault.cause is Cause.REJECTED and NO_THINKING_SWITCH.search(fault.detail)):
                raise
            self._takes_thinking_switch = False
            return await self._ask_server(client, request, tools, progress)
        if reply.stop == "length" and reply.usage.input_tokens + reply.usage.output_tokens >= traits.window:
            return replace(reply, stop="overflow")
        return reply

    async def _send(self, client: "AsyncAnthropic", request: Request, body: Json, progress: Progress) -> Reply:
        messages, prefix = bound_history(self.spec, request, body)
        try:
            turn = await _stream(client, body | {"messages": messages}, progress)
        except Fault as fault:
            if not BROKEN_BINDING.search(fault.detail):
                raise
            turn = await _stream(client, body | {"messages": without_thinking(messages)}, progress)
        return turn.reply(self.spec, prefix)


def _workspace_header() -> dict[str, str]:
    """A personal key that is not scoped to one workspace must name one in every request."""
    workspace = os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()
    if not re.fullmatch(r"[!-~]*", workspace):
        raise ModelError("ANTHROPIC_WORKSPACE_ID is not an id. Copy the workspace's id (wrkspc_...), not its name.")
    return {"anthropic-workspace-id": workspace} if workspace else {}


async def _fetch(client: "AsyncAnthropic", url: str, body: Json | None) -> Json:
    """What a server says at a route that tells about it, or {} if it has no such route."""
    import anthropic

    try:
        answer = await (client.post(url, cast_to=object, body=body) if body else client.get(url, cast_to=object))
    except anthropic.APIStatusError as error:
        if url.endswith("/models") and error.status_code == 503:  # llama.cpp, while it loads the model
            raise _fault(error) from None
        return {}
    except anthropic.APIConnectionError as error:
        raise network_fault(error) from None
    except json.JSONDecodeError:
        return {}
    return answer if isinstance(answer, dict) else {}


async def _stream(client: "AsyncAnthropic", body: Json, progress: Progress) -> MessagesTurn:
    import anthropic
    import httpx2

    turn = MessagesTurn()
    try:
        async with await client.messages.create(**body, stream=True) as events:
            async for event in events:
                turn.add(event.to_dict(mode="json", warnings=False), progress)
    except anthropic.APIStatusError as error:
        raise _fault(error) from None
    except (anthropic.APIConnectionError, httpx2.RequestError, json.JSONDecodeError) as error:
        raise network_fault(error) from None
    if not turn.ending.get("stop_reason"):
        raise Fault(Cause.CUT_OFF)
    return turn


def _fault(error: "APIStatusError") -> Fault:
    status = STREAM_STATUSES.get(error.type or "", 400) if error.status_code == 200 else error.status_code
    message = str(error.api_message or error.message)
    if status in (400, 403, 404) and WORKSPACE_TROUBLE.search(message):
        return Fault(Cause.WORKSPACE, message)
    return http_fault(status, message, error.error_code, retry_after(error.response.headers))
