"""Looks names and values up in `words.yaml`."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml

from agent.words import name_words, search_words, singular

# ISO 4217 codes in wide use, without those that are also common words, such as ALL, TOP and CUP.
CURRENCIES = frozenset(
    [
        "AED",
        "ARS",
        "AUD",
        "BDT",
        "BGN",
        "BIF",
        "BRL",
        "CAD",
        "CHF",
        "CLP",
        "CNY",
        "COP",
        "CZK",
        "DJF",
        "DKK",
        "EGP",
        "EUR",
        "GBP",
        "GHS",
        "GNF",
        "HKD",
        "HUF",
        "IDR",
        "ILS",
        "INR",
        "ISK",
        "JPY",
        "KES",
        "KMF",
        "KRW",
        "LKR",
        "MAD",
        "MGA",
        "MXN",
        "MYR",
        "NGN",
        "NOK",
        "NZD",
        "PEN",
        "PHP",
        "PKR",
        "PLN",
        "PYG",
        "QAR",
        "RON",
        "RSD",
        "RUB",
        "RWF",
        "SAR",
        "SEK",
        "SGD",
        "THB",
        "TRY",
        "TWD",
        "UAH",
        "UGX",
        "USD",
        "UYU",
        "VND",
        "VUV",
        "XAF",
        "XOF",
        "XPF",
        "ZAR",
    ]
)
WITHOUT_CENTS = frozenset(
    ["BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"]
)
SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR", "A$": "AUD", "C$": "CAD", "R$": "BRL"}
SIGNS |= {"AU$": "AUD", "CA$": "CAD", "NZ$": "NZD", "S$": "SGD", "HK$": "HKD", "MX$": "MXN"}
FILLERS = ("utc", "gmt", "at", "on", "in")  # at the end of a name, they say nothing about its role


@lru_cache(maxsize=20_000)
def key(text: str) -> str:
    """How names and values are compared: `Amount_Due`, `amountDue` and `amount due` are one."""
    return " ".join(search_words(" ".join(name_words(text))))


@cache
def _file() -> dict[str, Any]:
    words: dict[str, Any] = yaml.load(Path(__file__).with_name("words.yaml").read_bytes(), yaml.CBaseLoader)
    return words


def _section(*path: str) -> Any:
    found: Any = _file()
    for part in path:
        found = found[part]
    return found


@cache
def listed(*path: str) -> tuple[str, ...]:
    return tuple(entry.strip() for entry in _section(*path).split(","))


def plain_name(name: str) -> str:
    """A column's name without its unit or time zone: `Amount (USD cents)` is `amount`."""
    words = key(re.sub(r"\(.*?\)|\[.*?\]", " ", name)).removesuffix(" minor units").split() or key(name).split()
    words = [_section("short forms").get(word, word) for word in words]
    while len(words) > 1 and (words[-1].upper() in CURRENCIES or words[-1] in listed("minor units")):
        words.pop()
    while len(words) > 1 and words[-1] in FILLERS and " ".join(words) not in listed("names", "money in"):
        words.pop()
    return " ".join(words)


def rank(name: str, role: str) -> int | None:
    """The place of a column's name among the names of a role, or None if it is not one.

    A name that has its table or its parent in front, as `customers.id` has, also goes by `customer id` and by `id`.
    """
    names, spellings = listed("names", role), [plain_name(name)]
    if qualified := re.fullmatch(r"(?:\w+\.)*(\w+)\.(\w+)", name):
        spellings += [plain_name(f"{singular(qualified[1])} {qualified[2]}"), plain_name(qualified[2])]
    found = (place * len(names) + names.index(plain) for place, plain in enumerate(spellings) if plain in names)
    return next(found, None)


def names_a_customers_key(name: str) -> bool:
    """Such as `account_code` or `Kd.-Nr.`: a word for a customer, and one for a key."""
    *whose, last = plain_name(name).split() or [""]
    return bool(whose) and whose[-1] in listed("customer words") and last in listed("key words") and len(whose) < 3


def word_for(value: str, group: str) -> str | None:
    """Under which entry of a group of values this one is listed."""
    return next((word for word in _section("values", group) if key(value) in listed("values", group, word)), None)


def interval_in(value: str) -> str | None:
    """The whole value's interval, or the one that a plan's name states, as in "Team (Annual)"."""
    if whole := word_for(value, "interval"):
        return whole
    if re.search(r"\d ?-?(?:mo|y|w|d)", value.lower()):  # "2 years" is not a year
        return None
    named = [word for word in _section("phrases", "interval") if has_phrase(value, "phrases", "interval", word)]
    if "half year" in named:  # its words hold those of a year
        return "half year"
    return named[0] if len(named) == 1 else None


def has_word(name: str, *path: str) -> bool:
    return not set(key(name).split()).isdisjoint(listed(*path))


def has_phrase(text: str, *path: str) -> bool:
    """One that starts with a hyphen may be the end of a compound."""
    spaced = f" {key(text)} "
    return any(f" {phrase} ".removeprefix(" -") in spaced for phrase in listed(*path))


def scale_in(text: str) -> float | None:
    """As a title or a header states it. An amount such as 250,000 in the text is no scale."""
    text = re.sub(r"\d[\d.,' ]*000", "", text)
    text = re.sub(r"[$€£] ?[kK]\b|\b[kKT] ?[$€£]", " in k ", text)
    return next((float(scale) for scale in _section("scales") if has_phrase(text, "scales", scale)), None)


def currency_in(text: str) -> str | None:
    """The one currency that a text names, by its code or its sign. A bare $ names none."""
    spelled = re.findall(r"(?<![A-Za-z])[TkK]?([A-Z]{3})(?![A-Za-z])", text) + re.findall(r"_([a-z]{3})$", text)
    named = {code.upper() for code in spelled} & CURRENCIES
    named = named or {SIGNS[sign] for sign in re.findall(r"\b[A-Z]{1,2}\$|[€£₹]", text) if sign in SIGNS}
    return named.pop() if len(named) == 1 else None
