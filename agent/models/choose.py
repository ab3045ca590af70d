"""From `--model` to a model. The menu's banner uses this, so importing it loads only the standard library."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

from agent.errors import InputError, nearest
from agent.models.providers import CHOSEN_BY_KEY, FORMS, LOCAL, PROVIDERS, Provider, provider_of

if TYPE_CHECKING:
    from agent.models.base import Model


def resolve_spec(spec: str | None) -> str:
    """The spec in full. With none given, it is the first provider whose key is set, or else the local model."""
    spec = (spec or "").strip() or _chosen_by_key()
    prefix, _, name = spec.partition(":")
    prefix, name = prefix.strip().lower(), name.strip()
    if prefix == LOCAL:
        return f"{LOCAL}:{name}" if name else LOCAL
    if prefix not in PROVIDERS:
        raise InputError(f"Unknown model {spec!r}.{_suggestion(prefix, name)} Use {FORMS}.")
    return f"{prefix}:{_model_id(PROVIDERS[prefix], name)}"


def _chosen_by_key() -> str:
    return next((provider.name for provider in CHOSEN_BY_KEY if provider.key_variable), LOCAL)


def _model_id(provider: Provider, given: str) -> str:
    prefix, default = provider.name, provider.default_id
    if default and not re.fullmatch(r"\w[\w.:@/-]*", given or default, re.ASCII):
        raise InputError(f"{given!r} is not a model id. One looks like this: {prefix}:{default}")
    if model_id := given or default:
        return model_id
    if server := provider.server_variable:
        raise InputError(f"{prefix} needs a model id, as in --model {prefix}:qwen3:8b, with the server in {server}.")
    raise InputError(f"{prefix} needs a model id: --model {prefix}:ID")


def _suggestion(prefix: str, name: str) -> str:
    """`prefix` may be another word for a provider, or a model's id with no provider before it."""
    family, _, version = prefix.partition("-")
    for provider in PROVIDERS.values():
        if family in (provider.name, *provider.aliases):
            model_id = name or (prefix if version else "ID")
            return f" Did you mean '{provider.name}:{model_id}'?"
    return nearest(prefix, [*PROVIDERS, LOCAL])


def open_model(spec: str) -> "Model":
    """No SDK is imported and no connection made until the model is first used."""
    prefix, _, name = resolve_spec(spec).partition(":")
    if prefix == LOCAL:
        from agent.models.embedded import EmbeddedModel

        return EmbeddedModel(name or None)
    module, _, class_name = PROVIDERS[prefix].home.partition(":")
    model: Model = getattr(import_module(module), class_name)(name)
    return model


def preload(spec: str) -> None:
    """Import the provider's SDK, which takes seconds. Meant for a background thread while the user types."""
    provider = provider_of(spec)
    if provider and provider.sdk:
        import_module(provider.sdk)
        import_module("genai_prices")
