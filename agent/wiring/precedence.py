"""Which of the places that give a setting wins: a flag, else the environment, else a `.env`, else a config file."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agent.wiring.option import Option
from agent.wiring.settings import OPTIONS, SERVICE_OPTIONS, Settings
from agent.wiring.sources import Sources


def load_settings(
    flags: Mapping[str, Any], sources: Sources, checkout: Path | None, *, serves: bool = False
) -> Settings:
    """This puts the values of `.env` files in the environment, where the providers' SDKs look for keys."""
    platform = dict(os.environ) if serves else {}  # a DATABASE_URL in a `.env` is some other program's
    for name, value in sources.variables.items():
        if not os.environ.get(name):
            os.environ[name] = value
    values: dict[str, Any] = {"home": str(checkout)} if checkout else {}
    options = OPTIONS + SERVICE_OPTIONS if serves else OPTIONS
    for option in options:
        for origin, given in _places(option, flags, sources, platform):
            if read := option.values_in(given, origin):
                values[option.name] = read if option.many else read[0]
                break
    flagged = frozenset(option.name for option in options if flags.get(option.name) is not None)
    return Settings(**values, yes=bool(flags.get("yes")), flagged=flagged)


def _places(
    option: Option, flags: Mapping[str, Any], sources: Sources, platform: Mapping[str, str]
) -> Iterator[tuple[str, object]]:
    """Each place by name, with what it holds, strongest first."""
    yield option.flag, flags.get(option.name)
    yield option.variable, os.environ.get(option.variable)
    for file in sources.configs:
        yield f"'{option.name}' in {file.path}", file.values.get(option.name)
    yield option.stand_in, platform.get(option.stand_in)
