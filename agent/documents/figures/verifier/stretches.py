"""Picks the runs of months that a claim may sum or average."""

from dataclasses import replace

from agent.documents.figures.sources.series import Form, Point, Series
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.times import Stretch, When
from agent.documents.figures.verifier.moments import Clock, at, in_scenario, order_of, present


def runs_of_months(series: Series, claim: Claim, clock: Clock, *, is_mean: bool) -> list[list[Point]]:
    """A run is empty if the series has none of its months."""
    months, time = _months_so_far(series, claim, clock), claim.time
    if isinstance(time, Stretch) and months:
        count = time.months or order_of(months[-1])[1]  # or else the year to date
        return [months[-count:]]
    if not isinstance(time, When):
        return _usual_runs(months) if is_mean and not time else []
    if isinstance(claim.since, When):
        return [_between(months, claim.since, time, clock)]
    if time.month and time.span and time.span > 1:
        return [_up_to(months, time, clock)[-time.span :]]
    is_of_its_months = is_mean or series.source.form is not Form.TYPED or time.span == 12
    return [at(months, time, clock)] if time.span != 1 and is_of_its_months else []


def _months_so_far(series: Series, claim: Claim, clock: Clock) -> list[Point]:
    months = sorted((p for p in in_scenario(series, claim.scenario) if p.when and p.when.span == 1), key=order_of)
    current = present(series, months, claim, clock)[0] if months else []
    return [point for point in months if current and order_of(point) <= order_of(current[-1])]


def _usual_runs(months: list[Point]) -> list[list[Point]]:
    """What an average with no time may be of."""
    return [months[-count:] for count in (3, 6, 12) if len(months) >= count]


def _between(months: list[Point], first: When, last: When, clock: Clock) -> list[Point]:
    """As in "from March to August"."""
    ends = [order_of(one) for time in (first, last) for one in at(months, time, clock)]
    return [one for one in months if ends and min(ends) <= order_of(one) <= max(ends)]


def _up_to(months: list[Point], time: When, clock: Clock) -> list[Point]:
    """All up to the October of "the ten months to October"."""
    last = at(months, replace(time, day=None, span=1), clock)
    return [one for one in months if last and order_of(one) <= order_of(last[0])]
