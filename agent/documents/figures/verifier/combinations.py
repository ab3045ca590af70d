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
    if _is_a_share_of_plan(claim):
        yield from _of_plan(claim, series, clock)
        return
    peers = [one for one in fits if _is_another(fit, one)][:MOST_JOINED]
    if claim.quantity.unit in ("%", "x") and series.kind is not Kind.PERCENT:
        if claim.role is not Role.CHANGE:
            yield from _all_shares(claim, fit, points, peers, index)
        elif claim.since is None and not claim.against:
            yield from _differences(claim, series, points, peers)
        return
    if claim.role is not Role.LEVEL:
        yield from _differences(claim, series, points, peers)
    if claim.role is not Role.CHANGE and fit.is_whole:
        yield from _sums(claim, series, points, _of_its_kind(series, peers))


def _is_a_share_of_plan(claim: Claim) -> bool:
    return claim.role is Role.SHARE and bool(claim.whole) and claim.whole <= cues.SCENARIO_WORDS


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


def _of_its_kind(series: Series, peers: list[Fit]) -> list[Series]:
    return [peer.series for peer in peers if peer.series.kind is series.kind]


def _all_shares(claim: Claim, fit: Fit, points: list[Point], peers: list[Fit], index: Index) -> Iterator[Working]:
    """Its own share of each whole, then that of it and the rows named with it."""
    series, wholes = fit.series, _wholes(claim, fit, peers, index)
    yield from _shares(claim, fit, points, wholes)
    if alike := [peer.series for peer in peers if series.family and peer.series.family == series.family]:
        yield from _joint_shares(series, points, alike[:3], wholes[:2])


def _wholes(claim: Claim, fit: Fit, peers: list[Fit], index: Index) -> list[Series]:
    """What it may be a share of."""
    series = fit.series
    is_a_part = bool(series.labels) or series.source.form is Form.PRINTED or not claim.whole & fit.used.keys()
    if not (is_a_part or peers):
        return []
    found = _named_wholes(claim, index) or [peer.series for peer in peers]
    if not claim.whole or series.source.form is not Form.TYPED or not found:
        found += _totals_of(series, index)
    return [one for one in found if one is not series and one.kind is not Kind.PERCENT]


def _named_wholes(claim: Claim, index: Index) -> list[Series]:
    """Those that best fit the "revenue" of "40% of revenue"."""
    of_what = replace(claim, own=claim.whole, near=claim.whole, whole=frozenset(), wide=claim.whole)
    named = sorted((fit_of(of_what, one) for one in index.named(claim.whole)), key=lambda one: -one.score)
    return [one.series for one in named if one.is_named and one.used and one.score >= named[0].score - 0.3]


def _totals_of(series: Series, index: Index) -> list[Series]:
    kindred = (one for one in index.small if one.source.label == series.source.label and one is not series)
    return [one for one in kindred if _is_total_of(one, series)][:MOST_JOINED]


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


def _with_others(point: Point, others: Sequence[Series]) -> list[Point]:
    """The point and each other series' point beside it. Empty if any series lacks one."""
    beside = [found for other in others if (found := _beside(other, point))]
    return [point, *beside] if len(beside) == len(others) else []


def _sum_formula(count: int) -> str:
    return "(" + " + ".join(f"{{{number}}}" for number in range(count)) + ")"


def _joint_shares(series: Series, points: list[Point], others: list[Series], wholes: list[Series]) -> Iterator[Working]:
    for point in points:
        if not (parts := _with_others(point, others)):
            continue
        for whole in wholes:
            if (base := _beside(whole, point)) and base.value:
                formula = f"{_sum_formula(len(parts))} / {{{len(parts)}}}"
                share = 100 * math.fsum(part.value for part in parts) / base.value
                yield Working(series, share, formula, (*parts, base), "share", others=(*others, whole))


def _differences(claim: Claim, series: Series, points: list[Point], peers: list[Fit]) -> Iterator[Working]:
    assert claim.quantity is not None
    for other in _of_its_kind(series, peers):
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
            if not (parts := _with_others(point, group)):
                continue
            total, formula = math.fsum(part.value for part in parts), _sum_formula(len(parts))
            for factor, scaling in shown_as(series, claim, total)[:1]:
                yield Working(series, total * factor, formula + scaling, tuple(parts), "sum", others=group)
