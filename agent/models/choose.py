"""From `--model` to a model. The menu's banner uses this, so importing it loads only the standard library."""

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING

from agent.errors import InputError, nearest

if TYPE_CHECKING:
    from agent.models.base import Model

DEFAULT_IDS = {"anthropic": "claude-sonnet-5-5", "gemini": "gemini-3.8-flash"}
# In order of precedence, which for Gemini is that of Google's own tools.
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "openai": ("OPENAI_API_KEY",),
}
SDKS = {"anthropic": "anthropic", "gemini": "google.genai", "openai": "openai"}
FAMILIES = {"claude": "anthropic", "gemini": "gemini", "google": "gemini", "gpt": "openai", "ollama": "openai"}
FORMS = "Use anthropic:ID, gemini:ID, openai:ID, local or local:REPO_OR_PATH."


def key_variable(provider: str) -> str | None:
    """The name of the variable that holds this provider's key, if one does."""
    return next((name for name in KEY_VARIABLES[provider] if os.environ.get(name, "").strip()), None)


def resolve_spec(spec: str | None) -> str:
    """The spec in full. With none given: Claude if its key is set, else Gemini if its key is set, else `local`."""
    spec = (spec or "").strip() or next(filter(key_variable, DEFAULT_IDS), "local")
    provider, _, name = spec.partition(":")
    provider, name = provider.strip().lower(), name.strip()
    if provider == "local":
        return f"local:{name}" if name else "local"
    if provider not in SDKS:
        raise InputError(f"Unknown model {spec!r}.{_suggestion(provider, name)} {FORMS}")
    if not name and provider not in DEFAULT_IDS:
        raise InputError("openai needs a model id, as in --model openai:qwen3:8b, with the server in OPENAI_BASE_URL.")
    name = name or DEFAULT_IDS[provider]
    if provider in DEFAULT_IDS and not re.fullmatch(r"\w[\w.:@/-]*", name, re.ASCII):
        raise InputError(f"{name!r} is not a model id. One looks like this: {provider}:{DEFAULT_IDS[provider]}")
    return f"{provider}:{name}"


def _suggestion(provider: str, name: str) -> str:
    family, _, version = provider.partition("-")
    if family not in FAMILIES:
        return nearest(provider, [*SDKS, "local"])
    return f" Did you mean '{FAMILIES[family]}:{name or (provider if version else 'ID')}'?"


def open_model(spec: str) -> "Model":
    """No SDK is imported and no connection made until the model is first used."""
    provider, _, name = resolve_spec(spec).partition(":")
    if provider == "anthropic":
        from agent.models.claude import ClaudeModel

        return ClaudeModel(name)
    if provider == "gemini":
        from agent.models.gemini import GeminiModel

        return GeminiModel(name)
    if provider == "openai":
        from agent.models.openai_compatible import OpenAICompatibleModel

        return OpenAICompatibleModel(name)
    from agent.models.embedded import EmbeddedModel

    return EmbeddedModel(name or None)


def preload(spec: str) -> None:
    """Import the provider's SDK, which takes seconds. Meant for a background thread while the user types."""
    if sdk := SDKS.get(spec.partition(":")[0]):
        import_module(sdk)
        import_module("genai_prices")
