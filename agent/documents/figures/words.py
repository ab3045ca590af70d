"""Reduces names and sentences to comparable words, so that `avg_monthly_charges` meets "monthly charge"."""

import re
from functools import lru_cache

from agent.words import MONTHS, name_words

_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the of in on at to for by with and or is are was were be been has have had we our us it its this that
        these those as from per than then so but about around over under up all each every their they there which who
        total sum avg average mean number num count rate ratio pct percent percentage value amount round star cast
        case when else end select now currently float int np dtype name n cnt x result""",
    )
)
_SAME = (
    "churn attrition cancel cancellation cancelled canceled left leave leaving lost lose",
    "customer client account subscriber user logo member",
    "revenue sales mrr arr income billing turnover",
    "charge bill price fee pay paid paying arpu arpa spend",
    "retention retain stay kept keep tenure lifetime",
    "employee headcount team people staff",
    "conversion convert",
    "growth grew grow grown change",
    "signup registration",
    "order purchase",
    "cash bank",
    "year annual yearly",
    "month monthly",
)
_ABBREVIATED = frozenset({"mrr", "arr", "nps", "nrr", "cac", "aov", "dau", "mau"})  # met spelled out too


def _stem(word: str) -> str:
    stem = re.sub(r"(?:ies|ing|ers?|ed|es|(?<!s)s|e|y)$", "", word)
    return stem if len(stem) >= 3 else word


_CANONICAL = {_stem(word): _stem(group.split()[0]) for group in _SAME for word in group.split()}
_CANONICAL |= {month[:3]: _stem(month) for month in MONTHS}
_CANONICAL |= {"sept": _stem("september"), "one": "1", "two": "2", "thre": "3"}


@lru_cache(maxsize=4096)
def words(text: str) -> frozenset[str]:
    text = re.sub(r"\b(\d{4})-(0[1-9]|1[0-2])(?:-01(?:[T ]00:00:00)?)?\b(?![-\d])", _month, text)
    tokens = name_words(text)
    initials = "".join(
        " " if token in _FILLER and token not in ("average", "rate", "value") else token[0] for token in tokens
    )
    tokens += (short for short in _ABBREVIATED if short in initials)
    stems = (_stem(token) for token in tokens if token not in _FILLER)
    return frozenset(_CANONICAL.get(stem, stem) for stem in stems)


def _month(match: re.Match[str]) -> str:
    return f"{MONTHS[int(match[2]) - 1]} {match[1]}"


def plain(text: str) -> str:
    """Text without case, punctuation, emphasis or line breaks: the form in which wordings are compared."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
