"""How well a claim's words name a series, and which of two series they name better."""

import re
from dataclasses import dataclass, replace

from agent.documents.figures import cues
from agent.documents.figures.claims import Claim
from agent.documents.figures.series import Form, Series, Words
from agent.documents.figures.words import LIGHT, MEASURES, kin, words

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
        return sum(self.used.values()) - self.missing / 2

    @property
    def is_named(self) -> bool:
        is_labelled = self.weakest >= NAMED or (
            self.series.source.form is Form.PRINTED and not self.series.source.is_bulk
        )
        return self.cover >= NAMED and is_labelled

    @property
    def is_whole(self) -> bool:
        """Whether the claim itself gives all of a name that means something."""
        return self.missing < 0.45 and sum(weight for word, weight in self.used.items() if word not in cues.IDLE) >= KIN


def _weight(word: str) -> float:
    return SLIGHT if word in LIGHT else 1


def _heard(word: str, said: Words) -> tuple[str, float]:
    if word in said:
        return word, 1
    return next(((other, KIN) for other in sorted(kin(word) & said)), ("", 0))


def fit_of(claim: Claim, series: Series) -> Fit:
    if series.source.form is Form.PROSE:
        return _fit_of_prose(claim, series)
    near, wide = claim.near | claim.whole, claim.wide | claim.near
    if short := claim.abbreviations & words(" ".join(re.findall(r"\b[A-Z]{3,5}\b", series.measure))):
        claim = replace(claim, near=claim.near | short)
        near, wide = near | short, wide | short
    used: dict[str, float] = {}
    said = total = 0.0
    weakest, is_own = 1.0, True
    for number, part in enumerate(series.parts):
        if number and series.source.form is Form.TYPED:  # a label is said by its own name, or not at all
            own_words = frozenset().union(*(one for one in part if not one <= cues.FRAME - claim.names))
            near, wide = (claim.near | claim.whole) & own_words, (claim.wide | claim.near) & own_words
        heard = [(_said_of(wording, near, wide), sum(map(_weight, wording)), wording) for wording in part]
        own, size, best = max(heard, key=lambda one: (round(one[0] / one[1], 2), _said_of(one[2], near, near), -one[1]))
        is_own = is_own and _said_of(best, near, near) == own
        said, total, weakest = said + own, total + size, min(weakest, own / size)
        also = [wording for amount, whole, wording in heard if amount >= 0.75 * whole]
        if own == size and series.source.form is Form.TYPED:  # "upgrades" says all of "expansion MRR"
            also.append(part[0])
        for wording in [best, *also]:
            _note(used, wording, near, 1)
    near, wide = claim.near | claim.whole, claim.wide | claim.near
    _note(
        used,
        series.extra - frozenset(used),
        near,
        0.9 if total and said >= 0.9 * total and series.source.form is Form.PRINTED else KIN,
    )
    if series.of and not used.keys() - LIGHT:
        _note(used, series.of.words, near, KIN)
    if total < 0.5:  # such as a total, or a value with no name, which goes by what stands around it
        context = series.extra | series.source.words
        _note(used, series.source.words - frozenset(used), near, KIN)
        is_heard = any(_heard(word, wide)[1] for word in context - LIGHT) or bool(total and said / total > NAMED)
        return Fit(series, used, 1 if is_heard else 0, 0 if is_heard else total, 1 if is_heard else 0)
    return Fit(series, used, said / total, total - said, weakest, is_own)


def _said_of(wording: Words, near: Words, wide: Words) -> float:
    return sum(_weight(word) * max(_heard(word, near)[1], _heard(word, wide)[1]) for word in wording)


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
    shared = sum(used.values())
    _note(used, series.extra - own, near, KIN)
    around = len((claim.wide - cues.FRAME - LIGHT - near) & series.words)
    is_all = bool(used) and (
        near - LIGHT <= used.keys() or any(one - LIGHT <= near for one in (series.parts[0] if series.parts else ()))
    )
    cover = (
        1 if shared >= 1.6 or (is_all and shared >= KIN) else min(0.9, 0.3 * sum(used.values()) + 0.2 * min(around, 2))
    )
    return Fit(series, used, cover, 0 if cover == 1 else 1, cover)


def unexplained(claim: Claim, fit: Fit) -> Words:
    """The words of the claim's own phrase that may say that it is about something else."""
    return (
        (claim.own if claim.own - cues.FRAME else claim.near) - cues.FRAME - LIGHT - fit.used.keys() - fit.series.words
    )


def is_about_another(claim: Claim, fit: Fit) -> bool:
    """Whether the claim names a measure, or counts a thing, that the series plainly is not."""
    own = fit.series.words | fit.series.source.words
    related = own.union(*map(kin, own))
    series = fit.series
    if claim.noun and series.source.form is Form.PROSE and series.unit and claim.noun not in related:
        return not (series.unit in claim.wide or kin(series.unit) & claim.near)
    named = (claim.near & MEASURES) - related
    is_nameless = not series.parts if series.source.form is Form.PROSE else not series.words - LIGHT - cues.IDLE
    is_in_part = series.source.form is Form.PRINTED and bool(_strong(fit))
    return bool(named) and not (is_nameless or fit.is_named or is_in_part)


def beats(claim: Claim, one: Fit, other: Fit) -> bool:
    """Whether the claim is about `one` rather than `other`. Two that it names by different words are both possible."""
    if not (one.is_named and one.used) or (other.series.of is one.series and other.is_named):
        return False
    mine, theirs = _strong(one), _strong(other)
    if one.series.source.form is Form.PROSE:
        return (
            other.series.source.form is Form.PROSE
            and one.series.kind is other.series.kind
            and one.cover == 1
            and other.cover < NAMED
        )
    if other.series.source.form is Form.PROSE and one.is_whole and theirs <= mine | one.series.words:
        return True  # what was measured outranks what someone wrote
    if claim.is_of_all and len(one.series.labels) > len(other.series.labels):
        return False
    if theirs <= mine:
        are_metrics = one.series.source.form is other.series.source.form is Form.TYPED
        if are_metrics and one.is_whole and one.is_own and one.series.labels == other.series.labels:
            is_longer = (
                "net" in one.used and "net" not in other.used and ("net" not in other.series.words or not other.is_own)
            )
            if is_longer or (
                one.used.keys() == other.used.keys()
                and other.missing > one.missing
                and "net" in other.series.words - one.series.words
            ):
                return True  # among metrics, "net" tells new MRR from net new MRR
        gain = sum(one.used.values()) - sum(other.used.values())
        if gain > 0.35:
            return (one.missing <= other.missing + 0.5 and (one.cover > NAMED or not theirs)) or one.cover >= 0.75
        return gain > -0.25 and one.is_whole and other.missing > one.missing + 0.55
    if not other.is_named:
        return one.cover >= 0.75 and one.score > other.score and claim.beside not in theirs - mine
    return (
        one.is_whole
        and theirs & claim.own < mine & claim.own
        and claim.own != claim.near
        and mine - theirs <= claim.own
    )


def _strong(fit: Fit) -> Words:
    return frozenset(word for word, weight in fit.used.items() if weight > SLIGHT)
