"""The user's choices. Each is declared once, and has a flag, a variable and a key in the config file."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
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


def _between(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (re.fullmatch(r"[0-9]{1,9}", text) and least <= int(text) <= most):
            raise ValueError(f"a whole number from {least} to {most:,}")
        return int(text)

    return read


def _like(pattern: str, wanted: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(wanted)
        return text

    return read


def _network(text: str) -> str:
    from ipaddress import ip_network

    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError("an address or a network, such as 10.0.0.0/8") from None


@dataclass(frozen=True)
class Option:
    name: str
    value: str  # what the help calls it; empty for a switch
    read: Callable[[str], Any]  # raises ValueError with what it wants
    help: str
    for_runs: bool = True  # it matters only to commands that drive a run
    many: bool = False  # a repeated flag, a list in a config file, or a variable with commas
    stand_in: str = ""  # the variable that hosting platforms set for it

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def variable(self) -> str:
        return f"JOURNEYMAN_{self.name.upper()}"


OPTIONS = (
    Option("model", "MODEL", resolve_spec, "anthropic:ID, gemini:ID, openai:ID, local or local:REPO_OR_PATH"),
    Option("home", "DIR", str, "the folder that holds storage/ and outputs/", for_runs=False),
    Option(
        "store",
        "URL",
        _url,
        "sqlite:///FILE or postgresql://... in place of JSON files",
        for_runs=False,
        stand_in="DATABASE_URL",
    ),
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
_site = _like(r"(?i)https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?", "a URL with no path, such as https://example.com")
_factor = _number(float, "a number, such as 2", zero=False)
# Only `serve`, `worker` and `cluster` read these.
SERVICE_OPTIONS = (
    Option("host", "HOST", str, "the address to listen on (127.0.0.1)"),
    Option("port", "PORT", _between(0, 65535), "the port to listen on (8000); 0 picks a free one", stand_in="PORT"),
    Option("project", "DIR", str, "a folder that requests may read, and have the coding team change", many=True),
    Option("temporal", "ADDRESS", str, "Temporal's HOST:PORT: workers then drive the runs"),
    Option("concurrency", "N", _between(1, 10_000), "runs that this process drives at once; the rest queue"),
    Option("token", "TOKEN", _like(r"[!-~]+", "ASCII with no spaces"), "what clients must send (default: a new one)"),
    Option("allow", "PERMISSION", str, "one that clients may grant: shell, download, TOOL or 'TOOL TARGET'", many=True),
    Option("public_url", "URL", _site, "where clients reach the server, if by a name or through a proxy", many=True),
    Option("trusted_proxy", "NETWORK", _network, "an address or network whose X-Forwarded-For is believed", many=True),
    Option("runs_per_hour", "N", _between(0, 100_000), "new runs for each client address (50)"),
    Option("max_raise", "FACTOR", _factor, "how many times its value a client may raise a run's limit to (1: never)"),
    Option("max_body", "MB", _between(1, 64), "the size of a request, apart from its files (2)"),
    Option("max_upload", "MB", _between(0, 64), "the size of a request's files together (32)"),
    Option("keep_uploads", "DAYS", _between(0, 3650), "how long uploads stay on disk, beside the store's copy (7)"),
    Option("max_nesting", "N", _between(4, 100), "how deeply a request's JSON or YAML may nest (50)"),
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
    host: str = "127.0.0.1"
    port: int = 8000
    project: tuple[str, ...] = ()
    temporal: str | None = None
    concurrency: int | None = None
    token: str | None = field(default=None, repr=False)
    allow: tuple[str, ...] = ()
    public_url: tuple[str, ...] = ()
    trusted_proxy: tuple[str, ...] = ()
    runs_per_hour: int = 50
    max_raise: float = 1.0
    max_body: int = 2
    max_upload: int = 32
    keep_uploads: int = 7
    max_nesting: int = 50
    yes: bool = False
    # Given for this very command. Only these override what a resumed run already has.
    flagged: frozenset[str] = frozenset()


def load_settings(
    flags: Mapping[str, Any], sources: "Sources", checkout: Path | None, *, serves: bool = False
) -> Settings:
    """A flag, else the environment, else a `.env`, else a config file. This puts `.env` values in the environment."""
    platform = dict(os.environ) if serves else {}  # a DATABASE_URL in a `.env` is some other program's
    for name, value in sources.variables.items():
        if not os.environ.get(name):
            os.environ[name] = value
    values: dict[str, Any] = {"home": str(checkout)} if checkout else {}
    options = OPTIONS + SERVICE_OPTIONS if serves else OPTIONS
    for option in options:
        origins = [(option.flag, flags.get(option.name)), (option.variable, os.environ.get(option.variable))]
        origins += [(f"'{option.name}' in {file.path}", file.values.get(option.name)) for file in sources.configs]
        for origin, given in [*origins, (option.stand_in, platform.get(option.stand_in))]:
            items = given.split(",") if option.many and isinstance(given, str) else given
            texts = [str(item).strip() for item in (items if isinstance(items, list) else [items]) if item is not None]
            if read := tuple(_read(option, text, origin) for text in texts if text):
                values[option.name] = read if option.many else read[0]
                break
    flagged = frozenset(option.name for option in options if flags.get(option.name) is not None)
    return Settings(**values, yes=bool(flags.get("yes")), flagged=flagged)


def _read(option: Option, text: str, origin: str) -> Any:
    try:
        return option.read(text)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    except ValueError as wanted:
        shown = "" if option.name in ("store", "token") else f", not '{text}'"  # it may hold a secret
        raise InputError(f"{origin} must be {wanted}{shown}.") from None
