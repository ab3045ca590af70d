"""The user's choices. Each is declared once, and has a flag, a variable and a key in the config file."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.errors import InputError
from agent.models.choose import resolve_spec

if TYPE_CHECKING:
    from agent.wiring.sources import Sources

LIMITS = ("max_cost", "max_steps", "timeout", "parallel")
LASTING = ("no_memory", "web_search", "date_order", "decimal", "encoding")  # a run keeps these for as long as it exists
SWITCH = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(("false", "0", "no", "off"), False)


def _switch(text: str) -> bool:
    if text.lower() not in SWITCH:
        raise ValueError("true or false")
    return SWITCH[text.lower()]


def _number(kind: Callable[[str], float], wanted: str, *, zero: bool) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            value = kind(text.removeprefix("$"))
            if math.isfinite(value) and (value > 0 or (zero and value == 0)):
                return value
        except (ValueError, OverflowError):
            pass
        raise ValueError(wanted)

    return read


def _one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(" or ".join(choices))
        return text.lower()

    return read


def _url(text: str) -> str:
    if "://" not in text:
        raise ValueError("a URL: sqlite:///FILE or postgresql://USER@HOST/NAME")
    return text


@dataclass(frozen=True)
class Option:
    name: str
    value: str  # what the help calls it; empty for a switch
    read: Callable[[str], Any]  # raises ValueError with what it wants
    help: str
    for_runs: bool = True  # it matters only to commands that drive a run

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def variable(self) -> str:
        return f"JOURNEYMAN_{self.name.upper()}"


OPTIONS = (
    Option("model", "MODEL", resolve_spec, "anthropic:ID, gemini:ID, openai:ID, local or local:REPO_OR_PATH"),
    Option("home", "DIR", str, "the folder that holds storage/ and outputs/", for_runs=False),
    Option("store", "URL", _url, "sqlite:///FILE or postgresql://... in place of JSON files", for_runs=False),
    Option("workspace", "NAME", str, "whose memory applies: one company, one client", for_runs=False),
    Option("auto_plan", "", _switch, "skip the approval of the plan, and nothing else"),
    Option("max_cost", "USD", _number(float, "an amount such as 2.50", zero=True), "ask before the run costs more"),
    Option("max_steps", "N", _number(int, "a whole number", zero=True), "ask before a model or loop adds more (50)"),
    Option("timeout", "SECONDS", _number(float, "a number above 0", zero=False), "ask before the run works longer"),
    Option("parallel", "N", _number(int, "a whole number above 0", zero=False), "steps that run at once (8)"),
    Option("no_memory", "", _switch, "recall nothing and remember nothing"),
    Option("web_search", "", _switch, "let the model use its provider's web search"),
    Option("date_order", "dmy|mdy", _one_of("dmy", "mdy"), "how to read a date such as 03/04/2026"),
    Option("decimal", "point|comma", _one_of("point", "comma"), "how to read a number such as 1.234"),
    Option("encoding", "NAME", str, "of text files that are not Unicode, such as cp1251 (default cp1252)"),
    Option("fallback_in_memory", "", _switch, "if the database is down at the start, run without keeping anything"),
)


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    home: str | None = None
    store: str | None = None
    workspace: str | None = None
    auto_plan: bool = False
    max_cost: float | None = None
    max_steps: int | None = None
    timeout: float | None = None
    parallel: int | None = None
    no_memory: bool = False
    web_search: bool = False
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    fallback_in_memory: bool = False
    yes: bool = False
    # Given for this very command. Only these override what a resumed run already has.
    flagged: frozenset[str] = frozenset()


def load_settings(flags: Mapping[str, Any], sources: "Sources", checkout: Path | None) -> Settings:
    """A flag, else the environment, else a `.env`, else a config file. This puts `.env` values in the environment."""
    for name, value in sources.variables.items():
        if not os.environ.get(name):
            os.environ[name] = value
    values: dict[str, Any] = {"home": str(checkout)} if checkout else {}
    for option in OPTIONS:
        origins = [(option.flag, flags.get(option.name)), (option.variable, os.environ.get(option.variable))]
        origins += [(f"'{option.name}' in {file.path}", file.values.get(option.name)) for file in sources.configs]
        for origin, given in origins:
            if text := "" if given is None else str(given).strip():
                values[option.name] = _read(option, text, origin)
                break
    flagged = frozenset(option.name for option in OPTIONS if flags.get(option.name) is not None)
    return Settings(**values, yes=bool(flags.get("yes")), flagged=flagged)


def _read(option: Option, text: str, origin: str) -> Any:
    try:
        return option.read(text)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    except ValueError as wanted:
        shown = "" if option.name == "store" else f", not '{text}'"  # it may hold a password
        raise InputError(f"{origin} must be {wanted}{shown}.") from None
