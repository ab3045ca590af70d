"""What a folder's own files may set before the user trusts them: nothing that redirects a key or starts a program."""

import json
import re
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from agent.models.providers import PROVIDERS
from agent.wiring.records import Records
from agent.wiring.settings import LIMITS

HARMLESS = {"model", "workspace", "max_steps", "max_cost", "timeout", "parallel", "no_memory", "date_order", "decimal"}
HARMLESS |= {"encoding", "context_window", "tool_calls"}
KEYS = {name for provider in PROVIDERS.values() for name in provider.keys}
PREFIXES = ("JOURNEYMAN", *PROVIDERS, "GOOGLE_GEMINI", "GOOGLE_GENAI", "OTEL", "LANGSMITH", "TEMPORAL", "HF")
# Other variables belong to another program. They are left out without a word.
OURS = re.compile(rf"({'|'.join(PREFIXES)})_.*|.*_PROXY", re.IGNORECASE)


def split(values: dict[str, Any], is_env: bool, serves: bool = False) -> tuple[dict[str, Any], dict[str, Any]]:
    """What applies at once, and what waits for trust. For a server, the limits on a run are safeguards."""
    harmless = HARMLESS.difference(LIMITS) if serves else HARMLESS
    if is_env:
        values = {name: value for name, value in values.items() if name in KEYS or OURS.fullmatch(name)}
    risky = {name for name, value in values.items() if not (name in KEYS or _is_in(harmless, name, value, is_env))}
    if any(name.endswith("_URL") for name in risky):  # a key meant for that server must not go to the usual one
        risky |= KEYS
    return {n: v for n, v in values.items() if n not in risky}, {n: v for n, v in values.items() if n in risky}


def _is_in(harmless: set[str], name: str, value: Any, is_env: bool) -> bool:
    setting = name.removeprefix("JOURNEYMAN_").lower() if is_env else name
    names_weights = setting == "model" and re.match(r"\s*local\s*:", str(value), re.I)
    return setting in harmless and not names_weights


def fingerprint(values: list[dict[str, Any]]) -> str:
    from hashlib import sha256

    return sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


def _folders() -> Records:
    """Never under --home, which may be the very folder in question."""
    return Records(user_config_path("journeyman") / "trusted.json")


def is_trusted(folder: Path, settings: str) -> bool:
    """Trust is given to the settings as they were: a change asks again."""
    return _folders().read().get(str(folder)) == settings


def set_trust(folder: Path, settings: str | None) -> None:
    _folders().put(str(folder), settings)
