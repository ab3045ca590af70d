"""Values that take two series or more: a share, a sum or a difference. Each must be named in the sentence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from agent.documents.facts import Scenario
from agent.documents.figures.sources.index import Index
from agent.documents.figures.sources.series import Form, Kind, Point, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.times import EXACT
from agent.documents.figures.verifier.moments import Clock, meant, pairs
from agent.documents.figures.verifier.naming import Fit, fit_of
from agent.documents.figures.verifier.workings import Working, shown_as

MOST_JOINED = 5


def combined(claim: Claim, fit: Fit, fits: Sequence[Fit], index: Index, clock: Clock) -> Iterator[Working]:
    assert claim.quantity is not None
    series = fit.series
    if not fit.is_named or series.source.form is Form.PROSE:
        return
    points = meant(series, claim, clock)[0]
    if claim.role is Role.SHARE and claim.whole and claim.whole <= cues.SCENARIO_WORDS:
        yield from _of_plan(claim, series, clock)
        return
    peers = [one for one in fits if _is_another(fit, one)][:MOST_JOINED]
    if claim.quantity.unit in ("%", "x") and series.kind is not Kind.PERCENT:
        if claim.role is not Role.CHANGE:
            wholes = _wholes(claim, fit, peers, index)
            yield from _shares(claim, fit, points, wholes)
            alike = [peer.series for peer in peers if series.family and peer.series.family == series.family]
            yield from _joint_shares(series, points, alike[:3], wholes[:2])
        elif claim.since is None and not claim.against:
            yield from _differences(claim, series, points, peers)
        return
    if claim.role is not Role.LEVEL:
        yield from _differences(claim, series, points, peers)
    if claim.role is not Role.CHANGE and fit.is_whole:
        yield from _sums(claim, series, points, [peer.series for peer in peers if peer.series.kind is series.kind])


def _of_plan(claim: Claim, series: Series, clock: Clock) -> Iterator[Working]:
    """ "103% of plan", or "within 1% of plan"."""
    assert claim.quantity is not None
    for point, plan in pairs(series, replace(claim, against=Scenario.PLAN), clock)[0]:
        if plan.value and claim.quantity.hedge == "under" and claim.quantity.readings[0].value < 50:
            yield Working(series, 100 * abs(point.value / plan.value - 1), "{0} / {1} - 1", (point, plan), "growth")
        elif plan.value:
            yield Working(series, 100 * point.value / plan.value, "{0} / {1}", (point, plan), "share", others=(series,))


def _is_another(fit: Fit, other: Fit) -> bool:
    """Whether the sentence names it too, by words of its own."""
    is_alike = other.series.source.form is fit.series.source.form and not other.series.is_change
    is_a_peer = other.is_named and other.series.family is not None and other.series.family == fit.series.family
    has_own_words = not other.used.keys() <= fit.used.keys() and not fit.used.keys() <= other.used.keys()
    return is_alike and has_own_words and (other.is_whole or is_a_peer)


def _beside(series: Series, point: Point) -> Point | None:
    """Its point of the same time and scenario."""
    for other in series.points:
        is_then = other.when.fit(point.when) == EXACT if other.when and point.when else True
        if is_then and other.scenario is point.scenario:
            return other
    return None


def _wholes(claim: Claim, fit: Fit, peers: list[Fit], index: Index) -> list[Series]:
    series = fit.series
    of_what = replace(claim, own=claim.whole, near=claim.whole, whole=frozenset(), wide=claim.whole)
    named = sorted((fit_of(of_what, one) for one in index.named(claim.whole)), key=lambda one: -one.score)
    found = [one.series for one in named if one.is_named and one.used and one.score >= named[0].score - 0.3]
    if not found:
        found += [peer.series for peer in peers]
    if not claim.whole or series.source.form is not Form.TYPED or not found:
        kindred = (one for one in index.small if one.source.label == series.source.label and one is not series)
        found += [one for one in kindred if _is_total_of(one, series)][:MOST_JOINED]
    is_a_part = bool(series.labels) or series.source.form is Form.PRINTED or not claim.whole & fit.used.keys()
    return [one for one in found if one is not series and one.kind is not Kind.PERCENT] if is_a_part or peers else []


def _is_total_of(whole: Series, part: Series) -> bool:
    if part.source.form is Form.TYPED:
        return bool(part.labels) and whole.measure == part.measure and not whole.labels
    is_sum = whole.statistic == "sum" and not whole.labels and whole.measure in ("Total", f"sum {part.measure}")
    return is_sum or (whole.is_total and whole.labels.get("column") == part.labels.get("column"))


def _shares(claim: Claim, fit: Fit, points: list[Point], wholes: list[Series]) -> Iterator[Working]:
    assert claim.quantity is not None
    factor = 100 if claim.quantity.unit == "%" else 1
    for whole in wholes:
        for point in points:
            if (base := _beside(whole, point)) and abs(base.value) * 100 > abs(point.value) * factor / 10:
                value = abs(factor * point.value / base.value)
                yield Working(fit.series, value, "abs({0} / {1})", (point, base), "share", others=(whole,))


def _joint_shares(series: Series, points: list[Point], others: list[Series], wholes: list[Series]) -> Iterator[Working]:
    for point in points if others else ():
        parts = [point, *filter(None, (_beside(other, point) for other in others))]
        for whole in wholes if len(parts) > len(others) else ():
            if (base := _beside(whole, point)) and base.value:
                formula = f"({' + '.join(f'{{{number}}}' for number in range(len(parts)))}) / {{{len(parts)}}}"
                share = 100 * math.fsum(part.value for part in parts) / base.value
                yield Working(series, share, formula, (*parts, base), "share", others=(*others, whole))


def _differences(claim: Claim, series: Series, points: list[Point], peers: list[Fit]) -> Iterator[Working]:
    assert claim.quantity is not None
    for other in (peer.series for peer in peers if peer.series.kind is series.kind):
        for point in points:
            if (base := _beside(other, point)) is None:
                continue
            gap, both = point.value - base.value, (point, base)
            if claim.quantity.unit == "%" and series.kind is not Kind.PERCENT:
                if base.value:
                    yield Working(series, 100 * gap / base.value, "{0} / {1} - 1", both, "gap", others=(other,))
                continue
            for factor, scaling in shown_as(series, claim, gap)[:1]:
                yield Working(series, gap * factor, f"({{0}} - {{1}}){scaling}", both, "gap", others=(other,))


def _sums(claim: Claim, series: Series, points: list[Point], others: list[Series]) -> Iterator[Working]:
    for point in points:
        for group in (group for size in (1, 2, 3) for group in combinations(others, size)):
            parts = [point, *filter(None, (_beside(other, point) for other in group))]
            total, formula = math.fsum(part.value for part in parts), " + ".join(f"{{{n}}}" for n in range(len(parts)))
            for factor, scaling in shown_as(series, claim, total)[:1] if len(parts) > len(group) else ():
                yield Working(series, total * factor, f"({formula}){scaling}", tuple(parts), "sum", others=group)
