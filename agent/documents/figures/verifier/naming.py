"""How well a claim's words name a series, and which of two series they name better."""

import re
from dataclasses import dataclass
from functools import lru_cache
from math import fsum  # whose result does not depend on a set's order
from typing import NamedTuple

from agent.documents.figures.sources.series import Form, Kind, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.words import LIGHT, MEASURES, Words, kin, words
from agent.documents.figures.verifier.tolerance import is_precise

KIN = 0.6  # what a related word counts for
SLIGHT = 0.2  # and one that hardly names anything
NAMED = 0.5  # the share of a name that must be said


@dataclass(frozen=True, slots=True)
class Fit:
    series: Series
    used: dict[str, float]  # the claim's nearby words that name it, each with its weight
    cover: float  # the share of its name that is said, anywhere in view
    missing: float  # the weight of the rest
    weakest: float  # the cover of the part that is said least
    is_own: bool = True  # it owes nothing to words further off

    @property
    def score(self) -> float:
        return fsum(self.used.values()) - self.missing / 2

    @property
    def is_named(self) -> bool:
        is_labelled = self.weakest >= NAMED or (
            self.series.source.form is Form.PRINTED and not self.series.source.is_bulk
        )
        is_a_long_row = self.series.source.form is Form.PRINTED and fsum(self.used.values()) >= 3 and self.cover >= 0.35
        return (self.cover >= NAMED or is_a_long_row) and is_labelled

    @property
    def is_whole(self) -> bool:
        """Whether the claim itself gives all of a name that means something."""
        return (
            self.missing < 0.45 and fsum(weight for word, weight in self.used.items() if word not in cues.IDLE) >= KIN
        )


def _weight(word: str) -> float:
    return SLIGHT if word in LIGHT else 1


def _heard(word: str, said: Words) -> tuple[str, float]:
    if word in said:
        return word, 1
    return next(((other, KIN) for other in sorted(kin(word) & said)), ("", 0))


def fit_of(claim: Claim, series: Series) -> Fit:
    if series.source.form is Form.PROSE:
        return _fit_of_prose(claim, series)
    short = claim.abbreviations & _capitals(series.measure)
    near, wide = claim.near | claim.whole | short, claim.wide | claim.near | claim.whole | short
    parts = [_heard_part(series, number, near, wide, claim.names) for number in range(len(series.parts))]
    used: dict[str, float] = {}
    for part in parts:
        used |= {word: max(weight, used.get(word, 0)) for word, weight in part.used.items()}
    said, size = fsum(part.said for part in parts), fsum(part.size for part in parts)
    is_a_whole_row = series.source.form is Form.PRINTED and said >= 0.9 * size > 0
    _note(used, series.extra - frozenset(used), near, 0.9 if is_a_whole_row else KIN)
    if _counts_rows(series):
        _note(used, words("customers") | {claim.noun}, near, KIN)
    if series.of and not used.keys() - LIGHT:
        _note(used, series.of.words, near, KIN)
    if size >= NAMED:
        weakest = min(part.said / part.size for part in parts)
        return Fit(series, used, said / size, size - said, weakest, all(part.is_own for part in parts))
    _note(used, series.source.words - frozenset(used), near, KIN)
    return _fit_of_nameless(series, used, said, size, wide)


def _fit_of_nameless(series: Series, used: dict[str, float], said: float, size: float, wide: Words) -> Fit:
    """A total, or a value with no name, goes by what stands around it."""
    is_heard = said > NAMED * size or any(
        _heard(word, wide)[1] for word in (series.extra | series.source.words) - LIGHT
    )
    return Fit(series, used, 1, 0, 1) if is_heard else Fit(series, used, 0, size, 0)


def _counts_rows(series: Series) -> bool:
    """`count(*)` counts whatever a sentence says that it does."""
    own = words(series.measure) - LIGHT
    return (
        series.kind is Kind.COUNT
        and series.source.form is Form.COMPUTED
        and (not own or ("row" in own and not series.statistic))
    )


@lru_cache(maxsize=4096)
def _capitals(name: str) -> Words:
    return words(" ".join(re.findall(r"\b[A-Z]{3,5}\b", name)))


class _Part(NamedTuple):
    """The wording of one part of a name that a claim comes closest to."""

    said: float
    size: float
    used: dict[str, float]
    is_own: bool


def _heard_part(series: Series, number: int, near: Words, wide: Words, names: Words) -> _Part:
    part, is_typed = series.parts[number], series.source.form is Form.TYPED
    if number and is_typed:  # a label is said by its own name, and never by a related or an everyday word
        own = frozenset().union(*(wording for wording in part if not wording <= cues.FRAME - names))
        near, wide = near & own, wide & own
    heard = [(_said_of(wording, near, wide), fsum(map(_weight, wording)), wording) for wording in part]
    said, size, best = max(heard, key=lambda one: (round(one[0] / one[1], 2), _said_of(one[2], near, near), -one[1]))
    used: dict[str, float] = {}
    for amount, whole, wording in heard:
        is_implied = is_typed and said == size and wording is part[0]  # "upgrades" says all of "expansion MRR"
        if wording is best or amount >= 0.75 * whole or is_implied:
            _note(used, wording, near, 1)
    return _Part(said, size, used, _said_of(best, near, near) == said)


def _said_of(wording: Words, near: Words, wide: Words) -> float:
    return fsum(_weight(word) * max(_heard(word, near)[1], _heard(word, wide)[1]) for word in wording)


def _note(used: dict[str, float], wording: Words, near: Words, weight: float) -> None:
    for word in wording:
        heard, firmness = _heard(word, near)
        if heard:
            used[heard] = max(used.get(heard, 0), _weight(word) * firmness * weight)


def _fit_of_prose(claim: Claim, series: Series) -> Fit:
    """A statement has no fixed name, so two shared words are enough, or all that either side has."""
    near, used = (claim.near | claim.whole) - cues.FRAME, dict[str, float]()
    own = frozenset().union(*series.parts[0]) if series.parts else frozenset[str]()
    _note(used, own, near, 1)
    shared = fsum(used.values())
    _note(used, series.extra - own, near, KIN)
    around = len((claim.wide - cues.FRAME - LIGHT - near) & series.words)
    wordings = series.parts[0] if series.parts else ()
    is_all = near - LIGHT <= used.keys() or any(wording - LIGHT <= near for wording in wordings)
    is_whole = shared >= 1 + KIN or (is_all and shared >= KIN)
    cover = 1 if is_whole else min(0.9, 0.3 * fsum(used.values()) + 0.2 * min(around, 2))
    return Fit(series, used, cover, 0 if cover == 1 else 1, cover)


def unexplained(claim: Claim, fit: Fit) -> Words:
    """The words of the claim's own phrase that may say that it is about something else."""
    said = claim.own - cues.FRAME or claim.near - cues.FRAME
    return said - LIGHT - fit.used.keys() - fit.series.words


def is_about_another(claim: Claim, fit: Fit) -> bool:
    """Whether the claim names a measure, or counts a thing, that the series plainly is not."""
    series, is_prose = fit.series, fit.series.source.form is Form.PROSE
    own = series.words | series.source.words
    related = own.union(*map(kin, own))
    counts_another = bool(claim.noun and series.unit) and claim.noun not in related
    if is_prose and counts_another and (claim.noun in MEASURES or not is_precise(claim)):
        return not (series.unit in claim.wide or kin(series.unit) & claim.near)
    counts_none = claim.quantity is not None and claim.quantity.unit not in ("", "%")
    payers = words("customers") if counts_none else frozenset()
    is_nameless = not series.parts if is_prose else not series.words - LIGHT - cues.IDLE or _counts_rows(series)
    is_in_part = (series.source.form is Form.PRINTED or series.source.is_bulk) and bool(_strong(fit))
    return bool((claim.near & MEASURES) - related - payers) and not (is_nameless or fit.is_named or is_in_part)


def beats(claim: Claim, one: Fit, other: Fit) -> bool:
    """Whether the claim is about `one` rather than `other`. Two that it names by different words are both possible."""
    if not (one.is_named and one.used) or (other.series.of is one.series and other.is_named):
        return False
    mine, theirs = _strong(one), _strong(other)
    if one.series.source.form is Form.PROSE:
        return _is_the_fuller_statement(one, other)
    if other.series.source.form is Form.PROSE and one.is_whole and theirs <= mine | one.series.words:
        return True  # what was measured outranks what someone wrote
    if not _is_firm(one, other):
        return False
    if claim.is_of_all and len(one.series.labels) > len(other.series.labels):
        return False
    if theirs <= mine:
        return _differs_by_net(one, other) or _says_more(one, other)
    return _wins_by_different_words(claim, one, other)


def _is_the_fuller_statement(one: Fit, other: Fit) -> bool:
    """Prose beats only prose of its own kind that is hardly named."""
    is_alike = other.series.source.form is Form.PROSE and one.series.kind is other.series.kind
    return is_alike and one.cover == 1 and other.cover < NAMED


def _wins_by_different_words(claim: Claim, one: Fit, other: Fit) -> bool:
    """Whether `one` is meant although `other` explains words that it does not."""
    mine, theirs = _strong(one), _strong(other)
    if not other.is_named:
        return one.cover >= 0.75 and one.score > other.score and claim.beside not in theirs - mine
    # A figure's own words outrank those of the subject that it goes on from.
    has_own_words = theirs & claim.own < mine & claim.own and mine - theirs <= claim.own
    return one.is_whole and has_own_words and claim.own != claim.near


def _is_firm(one: Fit, other: Fit) -> bool:
    """A related word is too little to overrule a match. So is a result's short name, if the match explains it too."""
    exact = {word for word, weight in one.used.items() if weight > KIN} - cues.IDLE
    if one.series.source.form is Form.TYPED:
        return True
    if other.series.source.form is not Form.COMPUTED:
        return bool(exact) or other.series.source is one.series.source
    is_its_row_said = not other.series.labels or other.weakest > 0 or other.cover > NAMED
    return bool(exact - other.used.keys()) or (bool(exact) and not is_its_row_said)


def _says_more(one: Fit, other: Fit) -> bool:
    """Whether it explains more of the claim's words, or the same words and lacks fewer of its own."""
    gain = fsum(one.used.values()) - fsum(other.used.values())
    if gain <= 0.35:
        return gain > -0.25 and one.is_whole and other.missing > one.missing + 0.55
    lacks_no_more = one.missing <= other.missing + 0.5 and (one.cover > NAMED or not _strong(other))
    return lacks_no_more or one.cover >= 0.75


def _differs_by_net(one: Fit, other: Fit) -> bool:
    """Among metrics, that one slight word tells new MRR from net new MRR."""
    are_metrics = one.series.source.form is other.series.source.form is Form.TYPED
    if not (are_metrics and one.is_whole and one.is_own and one.series.labels == other.series.labels):
        return False
    if "net" in one.used:
        return "net" not in other.used and ("net" not in other.series.words or not other.is_own)
    return "net" not in other.used and other.missing > one.missing and "net" in other.series.words - one.series.words


def _strong(fit: Fit) -> Words:
    return frozenset(word for word, weight in fit.used.items() if weight > SLIGHT)
