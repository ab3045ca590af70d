"""OpenAI and Azure through the Responses API, and any other server through chat completions."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from agent.engine.secrets import Redactor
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
from agent.models.openai_errors import Refused, body_fault, sdk_fault
from agent.models.prompted import PromptedTools
from agent.models.providers import PROVIDERS
from agent.models.remote import CONNECT_SECONDS, SILENCE_SECONDS, RemoteModel
from agent.models.responses_format import ResponsesTurn, responses_body
from agent.models.retry import Cause, Fault
from agent.models.schemas import with_schema_in_prompt
from agent.models.server_facts import NO_NATIVE_TOOLS, TOOLS_IN_PROMPT, Api, NoNativeTools, ServerFacts, discover

if TYPE_CHECKING:
    import httpx2
    from openai import AsyncOpenAI

Json = dict[str, Any]
Create = Callable[..., Awaitable[Any]]  # the SDK's method that starts a reply
Turn = TypeVar("Turn", ChatTurn, ResponsesTurn)

# How a server says that a model needs the other API: a gateway in front of OpenAI, or Azure for another maker's model.
WRONG_API = {
    "chat": re.compile(r"v1/responses"),
    "responses": re.compile(r"(?i)(not |un)supported.{0,20}responses api|operation is unsupported|model not supported"),
}
# Fields that a request can do without, and how a server or model that does not know one says so.
DISPENSABLE = {
    "max_tokens": re.compile(r"max_completion_tokens"),
    "include": re.compile(r"Encrypted content is not supported"),
    "reasoning_effort": re.compile(r"invalid (think|reasoning) value"),
    "chat_template_kwargs": re.compile(r"chat_template"),
}
FOREIGN_REASONING = re.compile(r"encrypted content .*could not be (verified|decrypted)", re.IGNORECASE)
THINKING_TOKENS = 4096  # added to a reply's limit, which counts thinking too
# Tokenizers split where letters or digits end, so the number of these runs is a floor for the number of tokens.
TOKEN_RUN = re.compile(r"[^\W\d_]+|\d+")
FLOOR_MARGIN = 0.9
SHORTEST_CHECKED = 1000  # no window is this small, so a lower count is only a server that counts differently
RAISE_WINDOW = "Raise the server's context (OLLAMA_CONTEXT_LENGTH, or the model's context length in LM Studio)"


class OpenAICompatibleModel:
    """Uses the server's own tool calls, and prompted ones when it has none."""

    def __init__(self, name: str) -> None:
        self.server = _Server(name)
        self.spec = self.server.spec

    async def traits(self) -> Traits:
        return await (await self._model()).traits()

    async def complete(self, request: Request, progress: Progress) -> Reply:
        if (await self.server.facts()).api == "chat":
            request = with_schema_in_prompt(request)  # these servers enforce a schema without showing it to the model
        try:
            return await (await self._model()).complete(request, progress)
        except NoNativeTools:
            (await self.server.facts()).native_tools = False
            progress.retry(TOOLS_IN_PROMPT, 0)
        return await (await self._model()).complete(request, progress)

    def price(self, usage: Usage) -> float | None:
        return self.server.price(usage)

    async def close(self) -> None:
        await self.server.close()

    async def _model(self) -> Model:
        if (await self.server.facts()).native_tools:
            return self.server
        return PromptedTools(self.server)


class _Server(RemoteModel["AsyncOpenAI"]):
    provider = "openai"
    label = "The model server"
    url_variable = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._facts: ServerFacts | None = None
        self._discovering = asyncio.Lock()
        self._refused: set[str] = set()  # of DISPENSABLE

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
            if url == f"{self.url.rstrip('/')}/models" and error.status_code in (401, 429, 502, 503, 504):
                raise sdk_fault(error) from None
            return {}
        except openai.APIError as error:
            raise sdk_fault(error) from None
        except json.JSONDecodeError:
            return {}
        return answer if isinstance(answer, dict) else {}

    async def _attempt(self, client: "AsyncOpenAI", request: Request, progress: Progress) -> Reply:
        facts = await self.facts()
        api = facts.api
        try:
            return await self._ask(client, api, request, progress)
        except Fault as fault:
            if request.tools and NO_NATIVE_TOOLS.search(fault.detail):
                raise NoNativeTools from None
            if facts.api_is_fixed or not WRONG_API[api].search(fault.detail):
                raise
        other: Api = "responses" if api == "chat" else "chat"
        reply = await self._ask(client, other, request, progress)
        facts.api = other
        return reply

    async def _ask(self, client: "AsyncOpenAI", api: Api, request: Request, progress: Progress) -> Reply:
        facts = await self.facts()
        traits = facts.traits()
        spare = THINKING_TOKENS if facts.thinking and not facts.hosted else 0  # a bill must stay within its reservation
        request = replace(request, max_tokens=min(request.max_tokens + spare, traits.max_output))
        try:
            reply = await (self._chat if api == "chat" else self._respond)(client, request, progress)
        except Refused as refusal:
            return Reply(stop="refusal", explanation=Redactor()(str(refusal)))
        if reply.stop == "length" and reply.usage.input_tokens + reply.usage.output_tokens >= traits.window:
            return replace(reply, stop="overflow")
        return reply

    async def _respond(self, client: "AsyncOpenAI", request: Request, progress: Progress) -> Reply:
        send = partial(self._send, client.responses.create, ResponsesTurn, progress)
        try:
            turn = await send(responses_body(self.spec, request))
        except Fault as fault:
            if not FOREIGN_REASONING.search(fault.detail):
                raise
            # Only the organisation or Azure resource that encrypted it can read it, and a resume may bring another.
            messages = [replace(one, native=None) if isinstance(one, Reply) else one for one in request.messages]
            turn = await send(responses_body(self.spec, replace(request, messages=messages)))
        return turn.reply(self.spec)

    async def _chat(self, client: "AsyncOpenAI", request: Request, progress: Progress) -> Reply:
        facts = await self.facts()
        body = chat_body(self.spec, request) | facts.sampling | ({} if facts.thinking else facts.thinking_off)
        if not facts.refuses_overflow and not facts.hosted:
            _check_fit(body, facts.traits().window)
        create = partial(client.chat.completions.create, messages=body["messages"])
        reply = (await self._send(create, ChatTurn, progress, body)).reply(self.spec, request)
        if not facts.refuses_overflow:
            _check_all_was_read(body, reply.usage.input_tokens)
        return reply

    async def _send(self, create: Create, new_turn: type[Turn], progress: Progress, body: Json) -> Turn:
        """Learns which fields this server refuses, and leaves them out from then on."""
        sent = {name: value for name, value in body.items() if name not in self._refused}
        if "max_tokens" in body and "max_tokens" not in sent:
            sent["max_completion_tokens"] = body["max_tokens"]  # not the first choice, since Ollama ignores it
        turn = new_turn()
        try:
            await _stream(partial(create, model=self.name, extra_body=sent), turn, progress)
        except Fault as fault:
            refused = {name for name, words in DISPENSABLE.items() if name in sent and words.search(fault.detail)}
            if fault.cause is not Cause.REJECTED or not refused:
                raise
            self._refused |= refused
            return await self._send(create, new_turn, progress, body)
        return turn


async def _stream(create: Create, turn: ChatTurn | ResponsesTurn, progress: Progress) -> None:
    import httpx2
    import openai

    try:
        async with await create(stream=True) as events:
            await _check_is_no_error(events.response)
            async for event in events:
                current_meter().chunk(*turn.add(event.to_dict(warnings=False), progress))
    except (openai.APIError, httpx2.RequestError, json.JSONDecodeError) as error:
        raise sdk_fault(error) from None


async def _check_is_no_error(response: "httpx2.Response") -> None:
    """LM Studio and OpenRouter may send an error under status 200, which the SDK would read as an empty stream."""
    if not response.headers.get("content-type", "").startswith("application/json"):
        return
    try:
        body = json.loads(await response.aread())
    except ValueError:  # a stream after all
        return
    if isinstance(body, dict) and body.get("error"):
        raise body_fault(body["error"])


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
