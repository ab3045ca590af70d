"""Asks an OpenAI-compatible server about its model. The standard has no such route, so each server has its own."""

import ipaddress
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlencode, urlsplit

from agent.errors import InputError
from agent.models.base import Traits
from agent.models.thinking import wants_thinking

# Takes an address and, for a POST, a body. Gives {} when the server has no such route.
Fetch = Callable[[str, dict[str, Any] | None], Awaitable[dict[str, Any]]]
Api = Literal["chat", "responses"]

UNREPORTED_LOCAL_WINDOW = 4096  # Ollama's usual default
UNREPORTED_HOSTED_WINDOW = 32_768
SMALLEST_WINDOW = 1024
MAX_OUTPUT = 16_384
COMPACT_BELOW_WINDOW = 32_768
COMPACT_BELOW_PARAMETERS = 14e9
LOCAL_SUFFIXES = (".local", ".localhost", ".internal", ".lan", ".home.arpa", ".ts.net")
AZURE_SUFFIXES = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com", ".openai.azure.us")
TEMPLATE_THINKING_OFF = {"chat_template_kwargs": {"enable_thinking": False}}
OLLAMA_THINKING_OFF = {"reasoning_effort": "none"}
# Its chat completions set both to 1 unless a request has them, whatever the Modelfile says.
OLLAMA_SAMPLING = re.compile(r"^(temperature|top_p) +(\d+(?:\.\d+)?)$", re.MULTILINE)
NO_NATIVE_TOOLS = re.compile(
    r"does not support tools|that support tool use|--enable-auto-tool-choice|--tool-call-parser|--jinja"
)
TOOLS_IN_PROMPT = "The server has no tool calls for this model, so they go in the prompt"


class NoNativeTools(Exception):
    """The server refused the tools themselves."""


@dataclass(slots=True)
class ServerFacts:
    hosted: bool
    window: int | None = None
    parameters: int | None = None
    native_tools: bool = True
    refuses_overflow: bool = False  # known to answer with an error where others drop input
    models: list[str] = field(default_factory=list)
    api: Api = "chat"
    api_is_fixed: bool = False  # by the user, so that the server's advice to use the other one is not taken
    thinking_off: dict[str, Any] = field(default_factory=dict)  # what a request needs for that, on a known server
    thinking: bool = False  # the user asked for it
    sampling: dict[str, float] = field(default_factory=dict)  # the model's own, where the server would not apply it

    def traits(self) -> Traits:
        window = self.window or (UNREPORTED_HOSTED_WINDOW if self.hosted else UNREPORTED_LOCAL_WINDOW)
        small = self.parameters is not None and self.parameters < COMPACT_BELOW_PARAMETERS
        compact = small or window < COMPACT_BELOW_WINDOW
        guess = (
            f"The server does not report its window, so {window:,} tokens is assumed. Set JOURNEYMAN_CONTEXT_WINDOW."
        )
        output, caveat = min(window // 2, MAX_OUTPUT), "" if self.window else guess
        return Traits(window, output, self.native_tools, self.hosted, compact=compact, caveat=caveat)


async def discover(fetch: Fetch, url: str, model: str, listed_window: int | None) -> ServerFacts:
    """`listed_window` is the one in the price list, if the address is that of a known service."""
    window, prompted, api = _window_setting(), _prompted_setting(), _api_setting()
    facts = ServerFacts(hosted=not is_local(url), window=listed_window, thinking=wants_thinking())
    facts.api, facts.api_is_fixed = api or usual_api(url), api is not None
    if listed_window is None:
        await _ask(facts, fetch, url.rstrip("/"), model)
    facts.window = window or facts.window
    facts.native_tools = facts.native_tools if prompted is None else not prompted
    return facts


def usual_api(url: str) -> Api:
    """Responses at OpenAI and Azure, whose current models take tools nowhere else. Azure's older routes lack it."""
    parts = urlsplit(url)
    host = f".{parts.hostname}"
    is_azure = host.endswith(AZURE_SUFFIXES) and parts.path.rstrip("/").endswith("/v1")
    return "responses" if is_azure or host.endswith(".api.openai.com") else "chat"


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(LOCAL_SUFFIXES)


async def _ask(facts: ServerFacts, fetch: Fetch, url: str, model: str) -> None:
    root = url.removesuffix("/v1")
    entries = _objects(await fetch(f"{url}/models", None), "data")
    facts.models = [str(entry.get("id")) for entry in entries]
    # A server with one model may answer to any name.
    entry = next((entry for entry in entries if entry.get("id") == model or len(entries) == 1), {})
    facts.parameters = _number(entry, "meta", "n_params")
    facts.window = _number(entry, "context_length") or _number(entry, "context_window")
    if window := _number(entry, "max_model_len"):  # vLLM
        facts.window, facts.refuses_overflow, facts.thinking_off = window, True, TEMPLATE_THINKING_OFF
    if facts.window or usual_api(url) == "responses":
        return
    for ask in (_ask_llama_cpp, _ask_lm_studio, _ask_ollama):
        if await ask(facts, fetch, root, model):
            return


async def _ask_llama_cpp(facts: ServerFacts, fetch: Fetch, root: str, model: str) -> bool:
    """Like the two below, it fills in `facts` and returns True only if the server is of its kind."""
    props = await fetch(f"{root}/props?{urlencode({'model': model})}", None)
    if not (window := _number(props, "default_generation_settings", "n_ctx")):
        return False
    facts.window, facts.refuses_overflow, facts.hosted = window, True, False
    facts.native_tools = _at(props, "chat_template_caps", "supports_tool_calls") is not False
    facts.thinking_off = TEMPLATE_THINKING_OFF
    return True


async def _ask_lm_studio(facts: ServerFacts, fetch: Fetch, root: str, model: str) -> bool:
    if not (entry := await _lm_studio_entry(fetch, root, model)):
        return False
    if not entry.get("loaded_instances"):
        # The window is chosen at loading. A call loads the model under the user's own rules for unloading it again.
        call = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
        await fetch(f"{root}/v1/chat/completions", call)
        entry = await _lm_studio_entry(fetch, root, model)
    instances = _objects(entry, "loaded_instances")
    instance = next((one for one in instances if one.get("id") == model), instances[0] if instances else {})
    facts.window, facts.hosted = _number(instance, "config", "context_length"), False
    facts.native_tools = _at(entry, "capabilities", "trained_for_tool_use") is not False
    if size := re.match(r"(\d+(?:\.\d+)?)([MB])", str(entry.get("params_string"))):
        facts.parameters = int(float(size[1]) * (1e9 if size[2] == "B" else 1e6))
    return True


async def _lm_studio_entry(fetch: Fetch, root: str, model: str) -> dict[str, Any]:
    """A model answers to its key, and to the id of each loaded instance."""
    for entry in _objects(await fetch(f"{root}/api/v1/models", None), "models"):
        if model in (entry.get("key"), *(one.get("id") for one in _objects(entry, "loaded_instances"))):
            return entry
    return {}


async def _ask_ollama(facts: ServerFacts, fetch: Fetch, root: str, model: str) -> bool:
    shown = await fetch(f"{root}/api/show", {"model": model})
    if not shown.keys() & {"model_info", "details", "capabilities"}:  # LM Studio answers 200 on any route
        return False
    facts.hosted = bool(shown.get("remote_host")) or urlsplit(root).hostname == "ollama.com"
    facts.parameters = _number(shown, "model_info", "general.parameter_count")
    facts.native_tools = "tools" in (shown.get("capabilities") or ["tools"])
    facts.thinking_off = OLLAMA_THINKING_OFF
    own = OLLAMA_SAMPLING.findall(str(shown.get("parameters", "")))
    facts.sampling = {name: float(value) for name, value in own}
    if not facts.hosted:
        facts.window = await _ollama_window(fetch, root, model)
    return True


async def _ollama_window(fetch: Fetch, root: str, model: str) -> int | None:
    """What Ollama gave the model when it loaded it, which is often far less than the model could take."""
    await fetch(f"{root}/api/generate", {"model": model, "stream": False})  # with no prompt, this only loads it
    running = _objects(await fetch(f"{root}/api/ps", None), "models")
    names = (model.lower(), f"{model.lower()}:latest")
    return next((_number(one, "context_length") for one in running if str(one.get("name")).lower() in names), None)


def _at(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _number(value: object, *path: str) -> int | None:
    found = _at(value, *path)
    return found if isinstance(found, int) and found > 0 else None


def _objects(value: object, key: str) -> list[dict[str, Any]]:
    found = _at(value, key)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def _window_setting() -> int | None:
    value = os.environ.get("JOURNEYMAN_CONTEXT_WINDOW", "").strip()
    if value and not (value.isdecimal() and int(value) >= SMALLEST_WINDOW):
        raise InputError(
            f"JOURNEYMAN_CONTEXT_WINDOW is {value!r}. Give the server's window as a whole number of tokens, "
            f"at least {SMALLEST_WINDOW}, such as 32768."
        )
    return int(value) if value else None


def _api_setting() -> Api | None:
    value = os.environ.get("JOURNEYMAN_OPENAI_API", "").strip().lower() or "auto"
    choices: dict[str, Api | None] = {"auto": None, "chat": "chat", "responses": "responses"}
    if value not in choices:
        raise InputError(f"JOURNEYMAN_OPENAI_API is {value!r}. Use auto, responses or chat.")
    return choices[value]


def _prompted_setting() -> bool | None:
    value = os.environ.get("JOURNEYMAN_TOOL_CALLS", "").strip().lower() or "auto"
    if value not in ("auto", "native", "prompted"):
        raise InputError(f"JOURNEYMAN_TOOL_CALLS is {value!r}. Use auto, native or prompted.")
    return None if value == "auto" else value == "prompted"
