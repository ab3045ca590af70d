"""Reduces names and sentences to comparable words, so that `avg_monthly_charges` meets "monthly charge"."""

import re
from collections.abc import Sequence
from functools import lru_cache

from agent.words import name_words, search_words

Words = frozenset[str]

_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the of in on at to for by with and or is are was were be been being has have had we our us it its this
        that these those as from per than then so but about around approximately roughly nearly almost over under all
        each every their they them there which who s not no also only just still now currently today both during while
        compared versus vs against respectively into when where i he she his her do does did will would if
        round star cast case else end select float int np dtype n x""",
    )
)
_SPELLED_OUT = {
    "r&d": "research development",
    "sg&a": "selling general administrative",
    "g&a": "general administrative",
    "s&m": "sales marketing",
    "d&a": "depreciation amortization",
    "cogs": "cost goods sold",
    "opex": "operating expenses",
    "capex": "capital expenditure",
    "eps": "earnings share",
    "rev": "revenue",
    "custs": "customers",
    "avg": "average",
    "pct": "percent",
    "num": "number",
    "cnt": "count",
}
_FORMS = {"lose": "lost", "loses": "lost", "losing": "lost", "spent": "spend", "won": "win", "paid": "pay"}
_FORMS |= {
    "annualised": "annual",
    "annualized": "annual",
    "news": "newsworthy",
    "consumed": "burn",
    "mo": "month",
    "mos": "month",
    "burnt": "burn",
    "sold": "sale",
    "kept": "keep",
}
_FORMS |= {"mean": "average", "percentage": "percent", "one": "1", "two": "2", "three": "3", "payment": "pay"}
_FORMS |= {"payments": "pay", "operations": "operating", "retained": "retention", "cancellations": "cancel"}
# Words that writers use for one another. They tie a sentence to a fact less firmly than its own words do.
_KIN = (
    "churn attrition cancel left leave lost",
    "customer client account subscriber user logo member",
    "revenue sales mrr arr turnover billing",
    "income profit earnings",
    "margin profit",
    "cost expense spend charge expenditure",
    "charge bill price fee pay arpu arpa",
    "retention stay keep tenure lifetime",
    "employee headcount team people staff",
    "payroll salary wage compensation",
    "new add win sign onboard gain acquire join",
    "marketing advertising ad ads",
    "conversion convert",
    "growth change increase decrease grew grow grown",
    "lost loss",
    "signup registration",
    "order purchase",
    "cash bank",
    "total overall combined aggregate consolidated altogether",
    "year annual yearly",
    "month monthly",
)


def _stem(word: str) -> str:
    word = _FORMS.get(word, word).replace("isation", "ization")
    stem = re.sub(r"(?:ies|ied|ings?|ed|es|(?<![su])s|e|y)$", "", word)
    stem = re.sub(r"(?<=\w{5})(?:al|ment)$|(?<=\w{3}at)ion$", "", stem)
    stem = re.sub(r"([b-df-hj-np-rtv-z])\1$", r"\1", stem) if len(stem) > 3 else stem
    return stem if len(stem) >= 3 else word


@lru_cache(maxsize=2**16)
def stems(text: str) -> tuple[str, ...]:
    """In order, without the words that name nothing."""
    spelled = re.sub(r"(?i)\b[a-z]{1,2}&[a-z]\b", lambda match: _SPELLED_OUT.get(match[0].lower(), match[0]), text)
    tokens = name_words(spelled) if text.isascii() and " " not in text else search_words(spelled)
    return tuple(
        _stem(word) for token in tokens for word in _SPELLED_OUT.get(token, token).split() if word not in _FILLER
    )


def words(text: str) -> frozenset[str]:
    return frozenset(stems(text))


_KIN_OF: dict[str, frozenset[str]] = {}
for _group in map(words, _KIN):
    _KIN_OF |= {word: (_KIN_OF.get(word, frozenset()) | _group) - {word} for word in _group}

# They say how a thing was counted, and hardly which thing it is.
LIGHT = words("total net sum number count rate ratio percent value amount average result name less add")
# A sentence that uses one of these is about that, and so not about a fact that merely has the same value.
MEASURES = words(
    "churn customers revenue price retention employees conversion growth signups orders cash margin profit cost cac "
    "ltv payback runway burn nps satisfaction market discount pipeline deals leads tickets uptime traffic visitors "
    "trials headcount rent"
)


def kin(word: str) -> frozenset[str]:
    return _KIN_OF.get(word, frozenset())


def initials(name: str) -> frozenset[str]:
    """The abbreviation of a name of three words or more, as its one word."""
    parts = stems(name)
    return words("".join(part[0] for part in parts)) if 3 <= len(parts) <= 6 else frozenset()


def abbreviations(said: Sequence[str]) -> frozenset[str]:
    """Those that a run of three to five of these words may have."""
    found = set[str]()
    for run in ([word[0] for word in said if word], [word[0] for word in said if word and word not in _FILLER]):
        found.update("".join(run[start : start + size]) for size in (3, 4, 5) for start in range(len(run) - size + 1))
    return frozenset(map(_stem, found))


def spoken(name: str) -> str:
    """A column's name with spaces between its words."""
    return re.sub("_" if " " in name else r"(?<=[a-z])(?=[A-Z])|_", " ", name).strip()


def plain(text: str) -> str:
    """Text without case, punctuation, emphasis or line breaks: the form in which wordings are compared."""
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
