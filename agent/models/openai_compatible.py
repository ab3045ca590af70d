"""Any server with OpenAI's chat completions: Ollama, llama.cpp, vLLM, or a hosted service."""

import asyncio
import json
import re
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from agent.engine.threads import in_thread
from agent.errors import nearest
from agent.models import prices
from agent.models.base import (
    ContextOverflowError,
    Model,
    ModelError,
    Progress,
    Reply,
    Request,
    Traits,
    Usage,
    estimate_tokens,
)
from agent.models.chat_format import ChatTurn, chat_body
from agent.models.meter import current_meter, meter_response
from agent.models.prompted import PromptedTools
from agent.models.providers import PROVIDERS
from agent.models.remote import CONNECT_SECONDS, SILENCE_SECONDS, RemoteModel
from agent.models.retry import Cause, Fault, http_fault, network_fault, retry_after
from agent.models.schemas import with_schema_in_prompt
from agent.models.server_facts import ServerFacts, discover

if TYPE_CHECKING:
    from openai import AsyncOpenAI

NO_NATIVE_TOOLS = re.compile(r"does not support tools|--enable-auto-tool-choice|--tool-call-parser|--jinja")
# Tokenizers split where letters or digits end, so the number of these runs is a floor for the number of tokens.
TOKEN_RUN = re.compile(r"[^\W\d_]+|\d+")
FLOOR_MARGIN = 0.9
SHORTEST_CHECKED = 1000  # no window is this small, so a lower count is only a server that counts differently
RAISE_WINDOW = "Raise the server's context (for Ollama, OLLAMA_CONTEXT_LENGTH)"


class _NoNativeTools(Exception):
    """The server refused the tools themselves."""


class OpenAICompatibleModel:
    """Uses the server's own tool calls, and prompted ones when it has none."""

    def __init__(self, name: str) -> None:
        self.server = _ChatServer(name)
        self.spec = self.server.spec

    async def traits(self) -> Traits:
        return await (await self._model()).traits()

    async def complete(self, request: Request, progress: Progress) -> Reply:
        request = with_schema_in_prompt(request)  # these servers enforce a schema without showing it to the model
        try:
            return await (await self._model()).complete(request, progress)
        except _NoNativeTools:
            (await self.server.facts()).native_tools = False
            progress.retry("The server has no tool calls for this model, so they go in the prompt", 0)
        return await (await self._model()).complete(request, progress)

    def price(self, usage: Usage) -> float | None:
        return self.server.price(usage)

    async def close(self) -> None:
        await self.server.close()

    async def _model(self) -> Model:
        if (await self.server.facts()).native_tools:
            return self.server
        return PromptedTools(self.server)


class _ChatServer(RemoteModel["AsyncOpenAI"]):
    provider = "openai"
    label = "The model server"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._facts: ServerFacts | None = None
        self._discovering = asyncio.Lock()
        self._limit_parameter = "max_tokens"  # Ollama ignores the newer name, and OpenAI's newer models refuse this

    async def facts(self) -> ServerFacts:
        async with self._discovering:
            self._facts = self._facts or await self.call(self._discover)
            return self._facts

    async def traits(self) -> Traits:
        return (await self.facts()).traits()

    def price(self, usage: Usage) -> float | None:
        # With no counts, the server sent no usage: that is an unknown cost, not a free call.
        return prices.price(usage, self.name, self.url) if usage.input_tokens else None

    def _key(self) -> str:
        if PROVIDERS[self.provider].key_variable:
            return super()._key()
        if self.url == self.default_url:
            raise ModelError(
                f"{self.spec} needs a server or a key. Set OPENAI_BASE_URL (for Ollama, http://localhost:11434/v1), "
                "or OPENAI_API_KEY to use OpenAI."
            )
        return "none"  # the client insists on a key, and a local server ignores it

    def _model_hint(self) -> str:
        return nearest(self.name, filter(str.isprintable, self._facts.models)) if self._facts else ""

    def _connect(self, key: str) -> "AsyncOpenAI":
        import openai

        timeout = openai.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
        http = openai.DefaultAsyncHttpxClient(event_hooks={"response": [meter_response]})
        return openai.AsyncOpenAI(api_key=key, base_url=self.url, max_retries=0, timeout=timeout, http_client=http)

    async def _disconnect(self, client: "AsyncOpenAI") -> None:
        self._discovering = asyncio.Lock()
        await client.close()

    async def _discover(self, client: "AsyncOpenAI") -> ServerFacts:
        listed = await in_thread(prices.listed_window, self.name, self.url)
        return await discover(partial(self._fetch, client), self.url, self.name, listed)

    async def _fetch(self, client: "AsyncOpenAI", url: str, body: dict[str, Any] | None) -> dict[str, Any]:
        import openai

        try:
            answer = await (client.post(url, cast_to=object, body=body) if body else client.get(url, cast_to=object))
        except openai.APIStatusError as error:
            # Only the standard route speaks for the server: 503 is llama.cpp while it loads the model.
            if url.endswith("/models") and error.status_code in (401, 429, 502, 503, 504):
                raise _fault(error) from None
            return {}
        except openai.APIError as error:
            raise _fault(error) from None
        except json.JSONDecodeError:
            return {}
        return answer if isinstance(answer, dict) else {}

    async def _attempt(self, client: "AsyncOpenAI", request: Request, progress: Progress) -> Reply:
        facts = await self.facts()
        traits = facts.traits()
        request = replace(request, max_tokens=min(request.max_tokens, traits.max_output))
        body = chat_body(self.spec, request)
        if not facts.refuses_overflow and not facts.hosted:
            _check_fit(body, traits.window)
        parameter = self._limit_parameter
        try:
            turn = await self._stream(client, body | {parameter: request.max_tokens}, progress)
        except Fault as fault:
            if request.tools and NO_NATIVE_TOOLS.search(fault.detail):
                raise _NoNativeTools from None
            renamed = fault.cause is Cause.REJECTED and "max_completion_tokens" in fault.detail
            if not renamed or parameter != "max_tokens":
                raise
            self._limit_parameter = "max_completion_tokens"
            return await self._attempt(client, request, progress)
        reply = turn.reply(self.spec, request)
        if not facts.refuses_overflow:
            _check_all_was_read(body, reply.usage.input_tokens)
        if reply.stop == "length" and reply.usage.input_tokens + reply.usage.output_tokens >= traits.window:
            return replace(reply, stop="overflow")
        return reply

    async def _stream(self, client: "AsyncOpenAI", body: dict[str, Any], progress: Progress) -> ChatTurn:
        import httpx2
        import openai

        turn = ChatTurn()
        try:
            async with await client.chat.completions.create(
                model=self.name, stream=True, stream_options={"include_usage": True}, **body
            ) as chunks:
                async for chunk in chunks:
                    current_meter().chunk(*turn.add(chunk.to_dict(warnings=False), progress))
        except (openai.APIError, httpx2.RequestError, json.JSONDecodeError) as error:
            raise _fault(error) from None
        return turn


def _fault(error: Exception) -> Fault:
    import openai

    if not isinstance(error, openai.APIError) or isinstance(error, openai.APIConnectionError):
        return network_fault(error)
    message = str(error.body.get("message") or error.message) if isinstance(error.body, dict) else error.message
    if isinstance(error, openai.APIStatusError):
        return http_fault(error.status_code, message, error.code, retry_after(error.response.headers))
    return http_fault(500, message, error.code)  # an error inside a stream has no status


def _check_fit(body: dict[str, Any], window: int) -> None:
    """Refuse what a server might cut short without saying so."""
    texts = [message["content"] for message in body["messages"]]
    calls = [call["function"]["arguments"] for message in body["messages"] for call in message.get("tool_calls", [])]
    tools = [json.dumps(tool["function"], separators=(",", ":")) for tool in body.get("tools", [])]
    if (size := sum(map(estimate_tokens, texts + calls + tools))) > window:
        raise ContextOverflowError(
            f"The request needs about {size:,} tokens and the model server's window is taken to be {window:,}. "
            f"{RAISE_WINDOW}, or set JOURNEYMAN_CONTEXT_WINDOW if it is larger."
        )


def _check_all_was_read(body: dict[str, Any], counted: int) -> None:
    floor = sum(len(TOKEN_RUN.findall(message["content"])) for message in body["messages"])
    if floor > SHORTEST_CHECKED and 0 < counted < floor * FLOOR_MARGIN:
        raise ModelError(
            f"The model server read only {counted:,} tokens of about {floor:,} or more, so its reply was discarded. "
            f"{RAISE_WINDOW}, or set JOURNEYMAN_CONTEXT_WINDOW to its real size."
        )
