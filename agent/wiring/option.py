"""How a setting is given: its flag, its variable, and the readers that turn text into its value.

A reader raises ValueError with what it wants, in words that follow "must be".
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent.errors import InputError

SWITCH = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(("false", "0", "no", "off"), False)


def switch(text: str) -> bool:
    if text.lower() not in SWITCH:
        raise ValueError("true or false")
    return SWITCH[text.lower()]


def number(kind: Callable[[str], float], wanted: str, *, zero: bool) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            value = kind(text.removeprefix("$"))
            if math.isfinite(value) and (value > 0 or (zero and value == 0)):
                return value
        except (ValueError, OverflowError):
            pass
        raise ValueError(wanted)

    return read


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(" or ".join(choices))
        return text.lower()

    return read


def url(text: str) -> str:
    if "://" not in text:
        raise ValueError("a URL: sqlite:///FILE or postgresql://USER@HOST/NAME")
    return text


def between(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (re.fullmatch(r"[0-9]{1,9}", text) and least <= int(text) <= most):
            raise ValueError(f"a whole number from {least} to {most:,}")
        return int(text)

    return read


def like(pattern: str, wanted: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(wanted)
        return text

    return read


def network(text: str) -> str:
    from ipaddress import ip_network

    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError("an address or a network, such as 10.0.0.0/8") from None


@dataclass(frozen=True)
class Option:
    name: str
    value: str  # what the help calls it; empty for a switch
    read: Callable[[str], Any]
    help: str
    for_runs: bool = True  # it matters only to commands that drive a run
    for_service: bool = False  # only `serve`, `worker` and `cluster` read it
    many: bool = False  # a repeated flag, a list in a config file, or a variable with commas
    stand_in: str = ""  # the variable that hosting platforms set for it
    is_secret: bool = False  # an error must not repeat what was given

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def variable(self) -> str:
        return f"JOURNEYMAN_{self.name.upper()}"

    def values_in(self, given: object, origin: str) -> tuple[Any, ...]:
        """Empty if nothing was given there. `origin` names the flag, variable or file, for an error."""
        if self.many and isinstance(given, str):
            given = given.split(",")
        items = given if isinstance(given, list) else [given]
        texts = [str(item).strip() for item in items if item is not None]
        return tuple(self._value_of(text, origin) for text in texts if text)

    def _value_of(self, text: str, origin: str) -> Any:
        try:
            return self.read(text)
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
        except ValueError as wanted:
            shown = "" if self.is_secret else f", not '{text}'"
            raise InputError(f"{origin} must be {wanted}{shown}.") from None
