"""Checks words that set one row against others: "our largest segment", "more goals than"."""

import re
from dataclasses import replace

from agent.documents.figures.sources.series import Form, Kind, Point, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.tokens import words_of
from agent.documents.figures.text.words import LIGHT, Words, words
from agent.documents.figures.verifier import reasons
from agent.documents.figures.verifier.clauses import Clause, kindest
from agent.documents.figures.verifier.findings import Finding, resting_on
from agent.documents.figures.verifier.naming import Fit, fit_of
from agent.documents.figures.verifier.workings import Working

SIZES = ("mrr", "customers", "revenue")  # by which a segment may be the largest

_PLACES = {"second": 2, "third": 3, "fourth": 4, "2nd": 2, "3rd": 3}
_OF_A_PLACE = words("rank place position pos pick round draw finish")  # the highest of these is the least number
_SETS_ASIDE = re.compile(r"\b(?:after|excluding|besides|behind|except|apart from|outside)\b([^,]*)")

Entry = tuple[Point, Series]


def is_a_superlative(clause: Clause, at: int) -> bool:
    word, lead, following = clause.said[at], clause.said[max(0, at - 2) : at], clause.said[at + 1 : at + 2]
    if word in cues.GREATER:  # "more than any other"
        return bool(re.search(r"\bthan (?:any|all|every)\b", " ".join(clause.said[at:])))
    if word == "record":
        return lead[-1:] == ["a"] and following != ["low"]
    has_an_article = not {"the", "our", "its", "had", "has", "with"}.isdisjoint(lead)
    is_led_in = word.endswith("est") or has_an_article or (at == 0 and word == "top")
    return word in cues.MOST | cues.LEAST and is_led_in and following not in (["line"], ["recent"])


def is_a_comparison(clause: Clause, at: int) -> bool:
    """With another row, and not with another time or the plan."""
    is_of_a_plan = not cues.SCENARIOS.keys().isdisjoint(clause.said[at + 1 : at + 6])
    return clause.said[at] in cues.GREATER and "than" in clause.said[at:] and not (is_of_a_plan or clause.claim.since)


def rank(clause: Clause, at: int) -> Finding | None:
    word, claim = clause.said[at], clause.without(at)
    aside = _SETS_ASIDE.search(" ".join(clause.said))
    set_aside = words(aside[1]) if aside else frozenset()
    claim.near -= set_aside
    if clause.has_figure and {"for", "where", "when", "with"} & {*clause.said[at:]}:  # the greatest of some rows
        claim.near -= words_of(clause.tokens[at + 2 :]) - words_of(clause.tokens[:at])
    way = cues.GREATER.get(word) or (-1 if word in cues.LEAST else 1)
    way *= -1 if word in ("best", "worst") and claim.near & cues.COSTS else 1
    place = _PLACES.get(clause.said[at - 1] if at else "", 1)
    rows = _rows(clause, claim, words_of(clause.tokens[at + 1 : at + 4]))
    return kindest(_placed(claim, row.series, _field(clause, row.series, set_aside), way, place) for row in rows)


def _field(clause: Clause, series: Series, set_aside: Words) -> list[Entry]:
    """What it is ranked among. In a list with no time named, that is every row."""
    peers = [one for one in clause.index.families[series.family] if not (one.is_total or _is_named(one, set_aside))]
    if series.source.form is Form.PRINTED and series.labels and not clause.claim.time:
        return [(point, one) for one in peers for point in one.points]
    return [(point, one) for one in peers if (point := clause.point_of(one))]


def _placed(claim: Claim, series: Series, field: list[Entry], way: int, place: int) -> Finding | None:
    own = [point for point, one in field if one is series]
    if not own or len(field) < 2:
        return None
    ranked = sorted(field, key=lambda entry: -way * entry[0].value)
    placed = [some[place - 1][0].value for some in _rankings(claim, series, ranked) if len(some) > max(1, place - 1)]
    mine = _level(series, next((point for point in own if point.value in placed), own[0]))
    if mine.value in placed:
        return resting_on("verified", reasons.stated(mine), mine)
    point, holder = ranked[min(place, len(ranked)) - 1]
    return resting_on("contradicted", f"{reasons.stated(mine)} {reasons.stated(_level(holder, point))}", mine)


def _rankings(claim: Claim, series: Series, ranked: list[Entry]) -> list[list[Entry]]:
    """Each order in which the words may rank it."""
    is_negative = all(point.value <= 0 for point, _ in ranked)  # costs, or scores under par
    found = [ranked, ranked[::-1]] if is_negative or words(series.measure) & _OF_A_PLACE else [ranked]
    said = {name: label for name, label in series.labels.items() if words(label) and words(label) <= claim.near}
    if len(said) > 1:  # one label may name the row, and another the rows that it is ranked among
        found += ([entry for entry in ranked if entry[1].labels.get(name) == label] for name, label in said.items())
    return found


def comparison(clause: Clause, at: int) -> Finding | None:
    than = clause.said.index("than", at)
    first, second = words_of(clause.tokens[:than]), words_of(clause.tokens[than:])
    ranked_by = words_of(clause.tokens[at + 1 : than])
    return kindest(
        _compared(clause, left, right, cues.GREATER[clause.said[at]])
        for left in _side(clause, first, frozenset(), ranked_by)
        for right in _side(clause, second, first - _row_words(left, first), ranked_by)
        if _are_comparable(left, right)
    )


def _side(clause: Clause, own: Words, shared: Words, ranked_by: Words) -> list[Series]:
    """`shared` are the other side's words for the measure."""
    claim = replace(clause.claim, own=own, near=own | shared, wide=own | shared)
    rows = [fit.series for fit in _rows(clause, claim, ranked_by) if _is_named(fit.series, own)]
    return rows or [fit.series for fit in clause.named(replace(claim, near=own)) if fit.is_whole]


def _are_comparable(left: Series, right: Series) -> bool:
    are_metrics = left.source.form is right.source.form is Form.TYPED and not (left.labels or right.labels)
    are_alike = left.family is not None and left.family == right.family
    return left is not right and (are_alike or (are_metrics and left.kind is right.kind))


def _compared(clause: Clause, left: Series, right: Series, way: int) -> Finding | None:
    one, other = clause.point_of(left), clause.point_of(right)
    if one is None or other is None:
        return None
    way *= -1 if one.value < 0 and other.value < 0 else 1
    is_a_place = bool(words(left.measure) & _OF_A_PLACE) and one.value != other.value
    why = f"{reasons.stated(_level(left, one))} {reasons.stated(_level(right, other))}"
    is_right = is_a_place or way * (one.value - other.value) > 0
    return resting_on("verified" if is_right else "contradicted", why, _level(left, one))


def _level(series: Series, point: Point) -> Working:
    return Working(series, point.value, "", (point,))


def _rows(clause: Clause, claim: Claim, ranked_by: Words) -> list[Fit]:
    """The series whose row the words name. If they name no measure, any size of that row will do."""
    said = claim.near - (words("growth") - claim.names)
    fits = [
        fit_of(claim, series)
        for series in clause.index.named(claim.near)
        if series.family and not (series.statistic or series.is_total) and _is_named(series, said)
        if len(clause.index.families[series.family]) > 1
    ]
    measured = [fit for fit in fits if _measure_said(fit.series, claim.near - _row_words(fit.series, said)) >= 0.5]
    if not measured:
        return [fit for fit in fits if _is_a_size(fit.series, claim)]
    closest = [fit for fit in measured if _measure_said(fit.series, ranked_by)] or measured
    return [fit for fit in closest if fit.score >= max(one.score for one in closest) - 0.3]


def _row_parts(series: Series) -> tuple[tuple[Words, ...], ...]:
    """The parts of its name that tell it from the others of its family."""
    return (series.parts[1:] or series.parts) if series.source.form is Form.TYPED else series.parts[:1]


def _is_mostly_in(wording: Words, said: Words) -> bool:
    return len((wording - LIGHT) & said) > 0.6 * len(wording - LIGHT)


def _is_named(series: Series, said: Words) -> bool:
    parts = _row_parts(series)
    return bool(parts) and all(any(_is_mostly_in(wording, said) for wording in part) for part in parts)


def _row_words(series: Series, said: Words) -> Words:
    return frozenset().union(*(one for part in _row_parts(series) for one in part if _is_mostly_in(one, said)))


def _measure_said(series: Series, said: Words) -> float:
    """The share of its measure's name. A line of the P&L is measured as a cost."""
    if series.source.form is Form.TYPED and not series.labels:
        return 1 if series.extra & said else 0
    parts = series.parts[:1] if series.source.form is Form.TYPED else series.parts[1:]
    return max((len(wording & said) / len(wording) for part in parts for wording in part), default=0)


def _is_a_size(series: Series, claim: Claim) -> bool:
    """Whether "our largest segment" may be ranked by it."""
    if series.source.form is not Form.TYPED:
        return bool(series.measure) and not series.labels and series.kind is not Kind.PERCENT
    is_of_labels = claim.near & (series.extra | words("segment tier source")) and not claim.near & words("churn new")
    fact = series.points[0].fact
    return bool(is_of_labels) and len(series.labels) == 1 and fact is not None and fact.measure in SIZES
