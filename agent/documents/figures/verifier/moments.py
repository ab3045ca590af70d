"""Picks the points of a series that a claim's time and scenario mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from agent.documents.facts import Scenario, Standing
from agent.documents.figures.sources.series import Form, Point, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.times import EXACT, Ago, Stretch, Time, When

MOST_POINTS = 60  # of one series that are paired with each other


Pair = tuple[Point, Point]  # a point, and the one that it is compared with


@dataclass(frozen=True, slots=True)
class Clock:
    """The times that a figure is about when its sentence names none."""

    report: When | None = None  # the document's
    latest: When | None = None  # the company's last whole month


def in_scenario(series: Series, scenario: Scenario) -> list[Point]:
    """A plan and a goal stand in for each other."""
    return [point for point in series.points if (point.scenario is Scenario.ACTUAL) == (scenario is Scenario.ACTUAL)]


def at(points: Sequence[Point], when: When, clock: Clock) -> list[Point]:
    """Those that fit it best. A month with no year is the latest such, up to the time of the document."""
    fits = [(when.fit(point.when), point) for point in points if point.when]
    best = max((fit for fit, _ in fits), default=0)
    found = [point for fit, point in fits if best and fit == best]
    now = clock.report if clock.report and clock.report.year else clock.latest
    if when.year is None and found:
        past = [point for point in found if not now or order_of(point)[:2] <= now.order[:2]] or found
        year = max(order_of(point)[0] for point in past)
        found = [point for point in past if order_of(point)[0] == year] if now else found
    return found


def order_of(point: Point) -> tuple[int, int, int]:
    return point.when.order if point.when else (0, 0, 0)


def _strictly_at(series: Series, points: Sequence[Point], when: When, clock: Clock) -> list[Point]:
    """A metric of a quarter is not that of one of its months, though a year may mean its last month."""
    found = at(points, when, clock)
    if series.source.form is not Form.TYPED or when.span is None:
        return found
    exact = [point for point in found if point.when and when.fit(point.when) == EXACT]
    return exact or ([max(found, key=order_of)] if found and when.span == 12 else [])


def present(series: Series, points: Sequence[Point], claim: Claim, clock: Clock) -> tuple[list[Point], bool]:
    """The points that a claim with no time of its own means, and whether it can mean no other."""
    dated = [point for point in points if point.when]
    if not dated:
        return list(points), True
    found = _strictly_at(series, dated, claim.setting, clock) if claim.setting else []
    for now in (clock.report, clock.latest):
        if now and (current := _strictly_at(series, dated, now, clock)):
            if now.span != 1 and series.source.form is Form.TYPED:
                current += at(dated, When(now.year, None, now.last_month, None, 1), clock)
            return [*found, *current, *(point for point in points if not point.when)], True
    if clock.report and not claim.is_base and all(_is_only_remembered(series, point) for point in points):
        return found, True  # what was approved for another period is not this one's
    return found + _latest(series, points, dated), series.source.form in (Form.TYPED, Form.PROSE)


def _is_only_remembered(series: Series, point: Point) -> bool:
    return series.source.form is Form.TYPED and point.fact is not None and point.fact.standing is Standing.STATED


def _latest(series: Series, points: Sequence[Point], dated: list[Point]) -> list[Point]:
    """Those of its last time, and those of no time. A metric's last time is that of its shortest periods."""
    shortest = min(point.when.span or 12 for point in dated if point.when) if series.source.form is Form.TYPED else 12
    dated = [point for point in dated if point.when and (point.when.span or 12) <= shortest] or dated
    depth = 1 if _is_yearly(dated) else 3  # the year alone, or the whole date
    last = max(order_of(point)[:depth] for point in dated)
    return [point for point in points if not point.when or order_of(point)[:depth] == last]


def _is_yearly(points: Sequence[Point]) -> bool:
    return len({order_of(point)[0] for point in points}) == len(points)


def before(series: Series, point: Point, clock: Clock, months: int | None = None) -> list[Point]:
    """The same measure that many months earlier, or else the time before."""
    if point.when is None:
        return []
    peers = [one for one in in_scenario(series, point.scenario) if one.when and order_of(one) < order_of(point)]
    peers = [one for one in peers if one.when and not one.when.fit(point.when)]
    if months and months >= (point.when.span or 1):
        return _strictly_at(series, peers, point.when.earlier(months), clock)
    alike = [one for one in peers if one.when and one.when.span == point.when.span]
    peers = alike if series.source.form is Form.TYPED else peers
    last = max(map(order_of, peers), default=None)
    return [one for one in peers if order_of(one) == last]


def _after(series: Series, point: Point) -> list[Point]:
    later = [one for one in in_scenario(series, point.scenario) if one.when and order_of(one) > order_of(point)]
    first = min(map(order_of, later), default=None)
    return [one for one in later if order_of(one) == first]


def _timed(series: Series, points: list[Point], time: Time | None, claim: Claim, clock: Clock) -> list[Point]:
    if isinstance(time, When):
        found = _strictly_at(series, points, time, clock)
        return found or [point for point in points if not point.when]
    current = present(series, points, claim, clock)[0]
    if not isinstance(time, Ago) or (time.months == 0 and time.span in (None, 1)):
        return current
    return _ago(series, points, current, time, claim, clock)


def _ago(
    series: Series, points: list[Point], current: list[Point], time: Ago, claim: Claim, clock: Clock
) -> list[Point]:
    """For a time that is counted from the present, such as "a year ago" or "this quarter"."""
    is_now = time.months == 0
    earlier = [] if is_now else _before_each(series, current, clock, time.months)
    if time.span in (3, 12) and series.source.form is Form.TYPED:  # "last quarter", said in a month's report
        whole = sorted((one for one in points if one.when and one.when.span == time.span), key=order_of)
        return [*current, *whole[-1:]] if is_now else [*whole[-2:], *earlier]
    is_sent_later = time.span == 1 and not claim.is_base and clock.report is None  # "last month" is the one reported
    return earlier + [one for one in current if not one.when or is_sent_later or is_now]


def _before_each(series: Series, points: list[Point], clock: Clock, months: int | None = None) -> list[Point]:
    return [one for point in points for one in before(series, point, clock, months)]


def meant(series: Series, claim: Claim, clock: Clock) -> tuple[list[Point], list[Point]]:
    """The points that the claim's time and scenario pick, and those that its words leave open."""
    points, is_typed = _of_its_scenario(series, claim), series.source.form is Form.TYPED
    if series.is_forecast and not isinstance(claim.time, When) and len(points) > 1:  # none of its months is now
        return [], points
    if claim.is_base and not isinstance(claim.time, When):
        return _compared_with(series, points, claim, clock)
    if not is_typed and (later := _after_its_base(series, points, claim, clock)):
        return later + present(series, points, claim, clock)[0], []
    found = _timed(series, points, claim.time, claim, clock)
    if _has_the_date_of_its_sentence(series, found, claim):
        return _before_each(series, found, clock) or found, []
    if claim.is_at_the_start and is_typed:
        return _before_each(series, found, clock), found
    if claim.quantity and claim.quantity.ranged and not (claim.is_arrival or claim.is_base):
        return found, points  # "between 82% and 83% all year"
    if isinstance(claim.time, When):
        return _of_that_time(series, points, found, claim.time, clock)
    return found, points if _is_of_any_time(series, points, claim, clock) else []


def _of_its_scenario(series: Series, claim: Claim) -> list[Point]:
    points = in_scenario(series, claim.scenario)
    may_be_a_name = series.source.form is not Form.TYPED or series.extra & cues.SCENARIO_WORDS
    if not points and claim.scenario is not Scenario.ACTUAL and may_be_a_name:
        return series.points  # "the Starter plan" and "the pension plan" are no budgets
    return points


def _after_its_base(series: Series, points: list[Point], claim: Claim, clock: Clock) -> list[Point]:
    """For a claim that dates only what it is compared with, as "up from 2018" does."""
    bases = at(points, claim.since, clock) if claim.time is None and isinstance(claim.since, When) else []
    return _after(series, bases[0]) if bases else []


def _has_the_date_of_its_sentence(series: Series, found: list[Point], claim: Claim) -> bool:
    """In "to $6M from $5M in 2019", the base is of the time before if nothing comes after 2019."""
    return claim.is_base and claim.since is None and bool(found) and not _after(series, found[0])


def _compared_with(series: Series, points: list[Point], claim: Claim, clock: Clock) -> tuple[list[Point], list[Point]]:
    """For a base with no date: the time before, and less surely an older one or the plan."""
    mains = _timed(series, points, claim.since, replace(claim, is_base=False), clock)
    months = claim.time.months if isinstance(claim.time, Ago) else None
    earlier = _before_each(series, mains, clock, months)
    is_another_series = bool((claim.own - cues.FRAME) & series.words) and claim.time is None
    earlier += (point for point in mains if is_another_series or not point.when)
    if claim.time or not mains:
        return earlier, []
    older = [one for one in points if order_of(one) < order_of(mains[0])]
    plans = [one for one in in_scenario(series, Scenario.PLAN) if any(one.when == main.when for main in mains)]
    return earlier, older if claim.has_moved or claim.direction else older + plans


def _of_that_time(
    series: Series, points: list[Point], found: list[Point], time: When, clock: Clock
) -> tuple[list[Point], list[Point]]:
    is_a_dated_row = len(series.parts) > 1 and len(points) == 1
    if not found and time.day and series.source.form is not Form.TYPED and not is_a_dated_row:  # the day of an event
        return [], at(points, When(time.year, span=12), clock)
    span = time.span or 0
    are_its_months = len(found) > 1 and all(point.when and (point.when.span or span) < span for point in found)
    return ([], found) if are_its_months else (found, [])


def _is_of_any_time(series: Series, points: list[Point], claim: Claim, clock: Clock) -> bool:
    if claim.time:
        return False
    is_a_stated_goal = claim.scenario is not Scenario.ACTUAL and series.source.form is Form.PROSE
    return is_a_stated_goal or not (claim.is_arrival or claim.is_current or present(series, points, claim, clock)[1])


def pairs(series: Series, claim: Claim, clock: Clock) -> tuple[list[Pair], list[Pair]]:
    """Each later point with the one that it is compared with: those meant, and those left open."""
    sure, open_ = (
        [(point, base) for point in points[-MOST_POINTS:] for base in _bases(series, point, claim, clock)]
        for points in meant(series, replace(claim, is_base=False, scenario=Scenario.ACTUAL), clock)
    )
    return sure, open_


def _bases(series: Series, point: Point, claim: Claim, clock: Clock) -> list[Point]:
    if claim.against:
        plans = in_scenario(series, claim.against)
        return [plan for plan in plans if not (plan.when and point.when) or plan.when.fit(point.when) == EXACT]
    if isinstance(claim.since, When):
        return _since(series, point, claim, claim.since, clock)
    stretch = claim.time if isinstance(claim.time, Stretch) else claim.since
    if isinstance(stretch, Stretch) and point.when:
        return before(series, point, clock, stretch.months or point.when.last_month)
    if claim.time == Ago(0, 12) and point.when and point.when.span == 1:  # "this year": since December or January
        return [one for back in (0, 1) for one in before(series, point, clock, point.when.last_month - back)]
    return before(series, point, clock, claim.since.months if isinstance(claim.since, Ago) else None)


def _since(series: Series, point: Point, claim: Claim, since: When, clock: Clock) -> list[Point]:
    found = _strictly_at(series, in_scenario(series, Scenario.ACTUAL), since, clock)
    if point in found and since.year is None:  # "on last October"
        return before(series, point, clock, 12)
    if point in found:
        return before(series, point, clock) if claim.time is None else []
    if since.span == 12 and since.year == order_of(point)[0]:  # "since the start of 2026"
        return [*found, *at(series.points, When(since.year, None, 1, None, 1), clock)]
    return [one for one in found if order_of(one) < order_of(point)]


def consecutive(series: Series) -> list[Pair]:
    found = []
    for span in {point.when.span if series.source.form is Form.TYPED else 0 for point in series.points if point.when}:
        actual = [one for one in in_scenario(series, Scenario.ACTUAL) if one.when and span in (0, one.when.span)]
        found += [(later, base) for base, later in pairwise(sorted(actual, key=order_of)[-MOST_POINTS:])]
    return found
