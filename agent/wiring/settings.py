"""The user's choices. A field of `Settings` declares one, which gives it a flag, a variable and a config key."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any

from agent.models.choose import resolve_spec
from agent.models.providers import FORMS
from agent.run.details import CAPABLE, SMALL
from agent.wiring.option import Option, between, like, network, number, one_of, switch, url

LIMITS = ("max_cost", "max_steps", "timeout", "parallel")
DEFAULT_LIMITS = {"max_steps": 50, "parallel": 8}
LASTING = ("no_memory", "web_search", "date_order", "decimal", "encoding")  # a run keeps these for as long as it exists

_amount = number(float, "an amount such as 2.50", zero=True)
_count = number(int, "a whole number", zero=True)
_site = like(r"(?i)https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?", "a URL with no path, such as https://example.com")


def _setting(value: str, read: Callable[[str], Any], help: str, default: Any = None, **how: Any) -> Any:
    """The arguments are those of `Option`, which takes its name from the field."""
    option = Option("", value, read, help, **how)
    return field(default=() if option.many else default, repr=not option.is_secret, metadata={"option": option})


def _switch(help: str) -> Any:
    return _setting("", switch, help, default=False)


_of_service = partial(_setting, for_service=True)


@dataclass(frozen=True)
class Settings:
    model: str | None = _setting("MODEL", resolve_spec, FORMS)
    strategy: str | None = _setting(
        f"{SMALL}|{CAPABLE}", one_of(SMALL, CAPABLE), "how work is put to the model (default: by its name and window)"
    )
    home: str | None = _setting("DIR", str, "the folder that holds storage/ and outputs/", for_runs=False)
    store: str | None = _setting(
        "URL",
        url,
        "sqlite:///FILE or postgresql://... in place of JSON files",
        for_runs=False,
        stand_in="DATABASE_URL",
        is_secret=True,
    )
    workspace: str | None = _setting("NAME", str, "whose memory applies: one company, one client", for_runs=False)
    auto_plan: bool = _switch("skip the approval of the plan, and nothing else")
    max_cost: float | None = _setting("USD", _amount, "ask before the run costs more")
    max_steps: int | None = _setting("N", _count, "ask before a model or loop adds more (50)")
    timeout: float | None = _setting(
        "SECONDS", number(float, "a number above 0", zero=False), "ask before the run works longer"
    )
    parallel: int | None = _setting(
        "N", number(int, "a whole number above 0", zero=False), "steps that run at once (8)"
    )
    no_memory: bool = _switch("recall nothing and remember nothing")
    web_search: bool = _switch("let the model use its provider's web search")
    date_order: str | None = _setting("dmy|mdy", one_of("dmy", "mdy"), "how to read a date such as 03/04/2026")
    decimal: str | None = _setting("point|comma", one_of("point", "comma"), "how to read a number such as 1.234")
    encoding: str | None = _setting("NAME", str, "of text files that are not Unicode, such as cp1251 (default cp1252)")
    fallback_in_memory: bool = _switch("if the database is down at the start, run without keeping anything")

    host: str = _of_service("HOST", str, "the address to listen on (127.0.0.1)", default="127.0.0.1")
    port: int = _of_service(
        "PORT", between(0, 65535), "the port to listen on (8000); 0 picks a free one", default=8000, stand_in="PORT"
    )
    project: tuple[str, ...] = _of_service(
        "DIR", str, "a folder that requests may read, and have the coding team change", many=True
    )
    temporal: str | None = _of_service("ADDRESS", str, "Temporal's HOST:PORT: workers then drive the runs")
    concurrency: int | None = _of_service(
        "N", between(1, 10_000), "runs that this process drives at once; the rest queue"
    )
    token: str | None = _of_service(
        "TOKEN", like(r"[!-~]+", "ASCII with no spaces"), "what clients must send (default: a new one)", is_secret=True
    )
    allow: tuple[str, ...] = _of_service(
        "PERMISSION", str, "one that clients may grant: shell, download, TOOL or 'TOOL TARGET'", many=True
    )
    public_url: tuple[str, ...] = _of_service(
        "URL", _site, "where clients reach the server, if by a name or through a proxy", many=True
    )
    trusted_proxy: tuple[str, ...] = _of_service(
        "NETWORK", network, "an address or network whose X-Forwarded-For is believed", many=True
    )
    runs_per_hour: int = _of_service("N", between(0, 100_000), "new runs for each client address (50)", default=50)
    max_raise: float = _of_service(
        "FACTOR",
        number(float, "a number, such as 2", zero=False),
        "how many times its value a client may raise a run's limit to (1: never)",
        default=1.0,
    )
    max_body: int = _of_service("MB", between(1, 64), "the size of a request, apart from its files (2)", default=2)
    max_upload: int = _of_service("MB", between(0, 64), "the size of a request's files together (32)", default=32)
    keep_uploads: int = _of_service(
        "DAYS", between(0, 3650), "how long uploads stay on disk, beside the store's copy (7)", default=7
    )
    max_nesting: int = _of_service(
        "N", between(4, 100), "how deeply a request's JSON or YAML may nest (50)", default=50
    )

    yes: bool = False  # only ever a flag, so that no file can grant permissions
    # Given for this very command. Only these override what a resumed run already has.
    flagged: frozenset[str] = frozenset()

    @property
    def limits(self) -> dict[str, float]:
        return {name: value for name in LIMITS if (value := getattr(self, name)) is not None}

    @property
    def lasting(self) -> dict[str, Any]:
        return {name: value for name in LASTING if (value := getattr(self, name))}

    def with_flags(self, **given: Any) -> "Settings":
        """As if each had been a flag of this command. None leaves a setting as it is."""
        given = {name: value for name, value in given.items() if value is not None}
        return replace(self, **given, flagged=self.flagged.union(given))

    def with_defaults(self, **defaults: Any) -> "Settings":
        """For each setting that nothing has given a value."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})


_DECLARED = [replace(one.metadata["option"], name=one.name) for one in fields(Settings) if one.metadata]
OPTIONS: tuple[Option, ...] = tuple(option for option in _DECLARED if not option.for_service)
SERVICE_OPTIONS: tuple[Option, ...] = tuple(option for option in _DECLARED if option.for_service)
