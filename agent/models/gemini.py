"""Gemini, through generateContent."""

import base64
import re
from dataclasses import astuple, replace
from operator import add
from typing import TYPE_CHECKING, Any

from agent.engine.threads import in_thread
from agent.models import prices
from agent.models.base import Progress, Reply, Request, Stop, ToolResults, Traits, Usage, UserMessage
from agent.models.meter import CHARACTERS_A_PART, current_meter, meter_response
from agent.models.remote import CONNECT_SECONDS, SILENCE_SECONDS, RemoteModel
from agent.models.reply_schemas import GEMINI_KEYWORDS, gemini_schema
from agent.models.retry import Cause, Fault, http_fault, network_fault, unenforceable
from agent.models.schemas import tool_schema
from agent.models.turns import encodable, parse_call, remark, replayable, tagged

if TYPE_CHECKING:
    import httpx2
    from google.genai import Client, errors

Json = dict[str, Any]

UNLISTED_WINDOW = 200_000
MAX_OUTPUT = 65_536
# Google's documented stand-in for the signature of a call that this model did not make.
NO_SIGNATURE = base64.urlsafe_b64encode(b"skip_thought_signature_validator").decode()
STOPS: dict[str, Stop] = {"STOP": "end", "MAX_TOKENS": "length", "CONTINUATION": "length"}
BLOCKED = re.compile(
    r"SAFETY|RECITATION|LANGUAGE|BLOCKLIST|PROHIBITED_CONTENT|SPII|ESCALATION|MODEL_ARMOR|PUP_LIMITED_DISABLED"
    r"|IMAGE_\w+|NO_IMAGE"
)
NO_SEARCH = (
    "Gemini has no search quota for this key, and a free key has none, so the model goes on without web search. "
    "Turn on billing to search, or leave out --web-search."
)
WITHOUT_SEARCH = "Web search is not available. If the task needs it, say so, and do not present a guess as a finding."


class _NoSearch(Exception):
    """The search was refused, and the same request may work without it."""


class GeminiModel(RemoteModel["Client"]):
    provider = "gemini"
    label = "Gemini"
    url_variable = "GOOGLE_GEMINI_BASE_URL"
    default_url = "https://generativelanguage.googleapis.com"

    async def traits(self) -> Traits:
        window = await in_thread(prices.listed_window, self.name, "google")
        return Traits(window or UNLISTED_WINDOW, MAX_OUTPUT, web_search=True)

    def price(self, usage: Usage) -> float | None:
        return prices.price(usage, self.name, "google")

    async def complete(self, request: Request, progress: Progress) -> Reply:
        first = await super().complete(request, progress)
        if first.stop != "end" or first.text.strip():
            return first
        progress.retry(f"{self.label} sent an empty reply", 0)
        second = await super().complete(request, progress)
        return replace(second, usage=Usage(*map(add, astuple(first.usage), astuple(second.usage))))

    def _connect(self, key: str) -> "Client":
        import httpx2
        from google import genai

        # Our own HTTP client keeps the SDK from switching to aiohttp, whose errors differ, where that is installed.
        self._http = httpx2.AsyncClient(event_hooks={"request": [_limit_connecting], "response": [meter_response]})
        options = genai.types.HttpOptions(
            base_url=self.url,
            api_version="v1beta" if re.search(r"latest|preview|-exp", self.name) else "v1",
            timeout=int(SILENCE_SECONDS * 1000),
            httpx_async_client=self._http,
        )
        return genai.Client(api_key=key, vertexai=False, http_options=options)

    async def _disconnect(self, client: "Client") -> None:
        await self._http.aclose()
        client.close()

    async def _attempt(self, client: "Client", request: Request, progress: Progress) -> Reply:
        """The refusal of a search is not remembered: it comes at once, and billing may be turned on at any time."""
        try:
            return await self._stream(client, request, progress)
        except _NoSearch:
            progress.retry(NO_SEARCH, 0)
        plain = replace(request, system=f"{request.system}\n\n{WITHOUT_SEARCH}".lstrip(), web_search=False)
        return replace(await self._stream(client, plain, progress), notice=NO_SEARCH)

    async def _stream(self, client: "Client", request: Request, progress: Progress) -> Reply:
        import httpx2
        from google.genai import errors, types

        contents = [types.Content.model_validate(content) for content in _history(self.spec, request)]
        config = types.GenerateContentConfig.model_validate(_config(request))
        turn = _Turn()
        try:
            stream = await client.aio.models.generate_content_stream(model=self.name, contents=contents, config=config)
            async for chunk in stream:
                turn.add(chunk.model_dump(mode="json", exclude_none=True, exclude={"parsed"}, warnings=False), progress)
        except errors.APIError as error:
            if request.web_search and _has_no_search_quota(error):
                raise _NoSearch from None
            raise _fault(error) from None
        except (httpx2.RequestError, errors.UnknownApiResponseError) as error:
            raise network_fault(error) from None
        return turn.reply(self.spec)


async def _limit_connecting(request: "httpx2.Request") -> None:
    """The SDK has one timeout for everything, and ten minutes is too long to find out that the network is gone."""
    request.extensions["timeout"]["connect"] = CONNECT_SECONDS


def _config(request: Request) -> Json:
    config: Json = {
        "max_output_tokens": min(request.max_tokens, MAX_OUTPUT),
        "thinking_config": {"thinking_level": "MEDIUM", "include_thoughts": bool(request.tools)},
        "automatic_function_calling": {"disable": True},
    }
    if request.system.strip():
        config["system_instruction"] = encodable(request.system)
    if request.schema:
        if (schema := gemini_schema(request.schema)) is None:
            raise unenforceable()
        config |= {"response_mime_type": "application/json", "response_json_schema": schema}
    if request.tools:
        declarations = [
            {
                "name": t.name,
                "description": t.description,
                "parameters_json_schema": tool_schema(t.input_schema, GEMINI_KEYWORDS),
            }
            for t in request.tools
        ]
        config["tools"] = [{"function_declarations": declarations}]
        if request.tool_choice == "none":
            config["tool_config"] = {"function_calling_config": {"mode": "NONE"}}
        elif request.tool_choice == "required" and not request.web_search:  # a forced call would rule out searching
            config["tool_config"] = {"function_calling_config": {"mode": "ANY"}}
        if request.web_search:
            config.setdefault("tool_config", {})["include_server_side_tool_invocations"] = True
    if request.web_search:
        config.setdefault("tools", []).append({"google_search": {}})
    return config


def _history(spec: str, request: Request) -> list[Json]:
    contents: list[Json] = []
    for message in replayable(spec, request.messages):
        if isinstance(message, UserMessage):
            contents.append({"role": "user", "parts": [{"text": message.text}]})
        elif isinstance(message, ToolResults):
            calls = [part["function_call"] for part in contents[-1]["parts"] if "function_call" in part]
            responses = [
                {
                    "id": call.get("id"),
                    "name": call["name"],
                    "response": {"error" if o.is_error else "output": o.content},
                }
                for call, o in zip(calls, message.outcomes, strict=True)
            ]
            contents.append({"role": "user", "parts": [{"function_response": one} for one in responses]})
        else:
            contents.append(
                {"role": "model", "parts": message.native["parts"] if message.native else _rebuilt(message)}
            )
    return contents


def _rebuilt(reply: Reply) -> list[Json]:
    calls: list[Json] = [{"function_call": {"name": call.name, "args": call.arguments}} for call in reply.tool_calls]
    if calls:
        calls[0]["thought_signature"] = NO_SIGNATURE
    return [{"text": reply.text}, *calls] if reply.text.strip() else calls


def _has_no_search_quota(error: "errors.APIError") -> bool:
    """A limit on the model itself names its quota or a delay. A free key's search is refused with neither."""
    details = str(error.details)
    if error.code != 429 or "quota" not in details.lower():
        return False
    is_about_search = re.search(r"search|grounding", details, re.IGNORECASE)
    return bool(is_about_search) or not re.search(r"QuotaFailure|RetryInfo", details)


def _fault(error: "errors.APIError") -> Fault:
    details, message = str(error.details), str(error.message or error.status or "")
    if "API_KEY_INVALID" in details:
        return Fault(Cause.KEY, message)
    if error.code == 429 and "PerDay" in details:  # it comes with a short retry delay that is of no use
        return Fault(Cause.DAILY_QUOTA)
    delay = re.search(r"'retryDelay': '(\d+(?:\.\d+)?)s'", details)
    return http_fault(error.code or 500, message, delay=float(delay[1]) if delay else None)


class _Turn:
    def __init__(self) -> None:
        self._parts: list[Json] = []  # never merged: any of them may carry a signature
        self._candidate: Json = {}
        self._usage: Json = {}
        self._blocked = ""

    def add(self, chunk: Json, progress: Progress) -> None:
        self._usage = chunk.get("usage_metadata") or self._usage
        self._blocked = chunk.get("prompt_feedback", {}).get("block_reason", self._blocked)
        answer = thinking = 0
        for candidate in chunk.get("candidates", [])[:1]:
            self._candidate |= {key: value for key, value in candidate.items() if value}
            for part in candidate.get("content", {}).get("parts", []):
                if any(value for key, value in part.items() if key != "thought"):
                    self._parts.append(part)
                if part.get("thought"):
                    thinking += len(part.get("text", ""))
                elif part.get("text"):
                    progress.text(part["text"])
                    answer += len(part["text"])
                if "function_call" in part:
                    answer += CHARACTERS_A_PART + len(str(part["function_call"].get("args", "")))
        current_meter().chunk(answer, thinking)

    def reply(self, spec: str) -> Reply:
        reason = self._blocked or self._candidate.get("finish_reason")
        if not reason:
            raise Fault(Cause.CUT_OFF)
        stop = "refusal" if self._blocked or BLOCKED.fullmatch(reason) else STOPS.get(reason, "malformed")
        asked = [part["function_call"] for part in self._parts if "function_call" in part and stop == "end"]
        calls = tuple(parse_call(call.get("id"), call.get("name", ""), call.get("args")) for call in asked)
        explanation = remark(self._text(thought=True)) if calls else ""
        if stop in ("refusal", "malformed"):
            explanation = ": ".join(filter(None, [reason, remark(self._candidate.get("finish_message", ""))]))
        grounding = self._candidate.get("grounding_metadata", {})
        count = self._usage.get
        return Reply(
            text=self._text(thought=False),
            tool_calls=calls,
            stop="tool_calls" if calls else stop,
            usage=Usage(
                input_tokens=count("prompt_token_count", 0) + count("tool_use_prompt_token_count", 0),
                output_tokens=count("candidates_token_count", 0) + count("thoughts_token_count", 0),
                cache_read_tokens=count("cached_content_token_count", 0),
                web_searches=_searches(self._parts, grounding),
            ),
            explanation=explanation,
            native=tagged(spec, parts=self._parts) if stop == "end" else None,
            citations=_citations(grounding),
        )

    def _text(self, thought: bool) -> str:
        return "".join(part.get("text", "") for part in self._parts if part.get("thought", False) == thought)


def _searches(parts: list[Json], grounding: Json) -> int:
    """Each distinct query is billed. A turn that ends in a function call has its queries only in its own parts."""
    calls = [part["tool_call"] for part in parts if "tool_call" in part]
    queries = [query for call in calls for query in call.get("args", {}).get("queries", [])]
    return len({query for query in [*queries, *grounding.get("web_search_queries", [])] if query})


def _citations(grounding: Json) -> tuple[dict[str, str], ...]:
    """They have no text. Gemini never quotes a page: a support's `segment.text` is a piece of its own reply."""
    pages = [chunk.get("web", {}) for chunk in grounding.get("grounding_chunks", [])]
    return tuple({"url": page["uri"], "title": page.get("title", ""), "text": ""} for page in pages if page.get("uri"))
