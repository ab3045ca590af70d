"""Asks an OpenAI-compatible server about its model. The standard has no such route, so each server has its own."""

import ipaddress
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode, urlsplit

from agent.errors import InputError
from agent.models.base import Traits

# Takes an address and, for a POST, a body. Gives {} when the server has no such route.
Fetch = Callable[[str, dict[str, Any] | None], Awaitable[dict[str, Any]]]

UNREPORTED_LOCAL_WINDOW = 4096  # Ollama's usual default
UNREPORTED_HOSTED_WINDOW = 32_768
SMALLEST_WINDOW = 1024
MAX_OUTPUT = 16_384
COMPACT_BELOW_WINDOW = 32_768
COMPACT_BELOW_PARAMETERS = 14e9
LOCAL_SUFFIXES = (".local", ".localhost", ".internal", ".lan", ".home.arpa", ".ts.net")


@dataclass(slots=True)
class ServerFacts:
    hosted: bool
    window: int | None = None
    parameters: int | None = None
    native_tools: bool = True
    refuses_overflow: bool = False  # known to answer with an error where others drop input
    models: list[str] = field(default_factory=list)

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
    window, prompted = _window_setting(), _prompted_setting()
    facts = ServerFacts(hosted=not is_local(url), window=listed_window)
    if listed_window is None:
        await _ask(facts, fetch, url.rstrip("/"), model)
    facts.window = window or facts.window
    facts.native_tools = facts.native_tools if prompted is None else not prompted
    return facts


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
        facts.window, facts.refuses_overflow = window, True
    if facts.window:
        return
    props = await fetch(f"{root}/props?{urlencode({'model': model})}", None)
    if window := _number(props, "default_generation_settings", "n_ctx"):  # llama.cpp
        facts.window, facts.refuses_overflow, facts.hosted = window, True, False
        facts.native_tools = _at(props, "chat_template_caps", "supports_tool_calls") is not False
    elif shown := await fetch(f"{root}/api/show", {"model": model}):  # Ollama
        facts.hosted = bool(shown.get("remote_host")) or urlsplit(url).hostname == "ollama.com"
        facts.parameters = _number(shown, "model_info", "general.parameter_count")
        facts.native_tools = "tools" in (shown.get("capabilities") or ["tools"])
        if not facts.hosted:
            facts.window = await _ollama_window(fetch, root, model)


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


def _prompted_setting() -> bool | None:
    value = os.environ.get("JOURNEYMAN_TOOL_CALLS", "").strip().lower() or "auto"
    if value not in ("auto", "native", "prompted"):
        raise InputError(f"JOURNEYMAN_TOOL_CALLS is {value!r}. Use auto, native or prompted.")
    return None if value == "auto" else value == "prompted"
