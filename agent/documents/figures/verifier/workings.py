"""The values that a claim may mean of one series: a level, a change between two times, or a gap to plan."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.documents.facts import Scenario
from agent.documents.figures.arithmetic import POINTS
from agent.documents.figures.sources.series import Form, Kind, Point, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.times import Stretch
from agent.documents.figures.verifier.moments import Clock, meant, pairs
from agent.documents.figures.verifier.stretches import runs_of_months


@dataclass(frozen=True, slots=True)
class Working:
    series: Series
    value: float  # in the claim's unit
    formula: str  # in which {0}, {1} and so on stand for the points
    points: tuple[Point, ...]
    what: str = "level"  # or change, growth, share, sum or average
    slack: float = 0  # how far its sources' rounding may have moved it
    is_vague: bool = False  # the words leave its time open
    doubt: str = ""  # what had to be supposed
    others: tuple[Series, ...] = ()  # of the second and later points, where they are not its own

    @property
    def is_change(self) -> bool:
        return self.what in ("change", "growth")


def shown_as(series: Series, claim: Claim, value: float) -> list[tuple[float, str]]:
    """The factors by which a value of the series may appear in the claim's unit, each with its part of a formula."""
    assert claim.quantity is not None
    unit, kind, form = claim.quantity.unit, series.kind, series.source.form
    if unit == "%" or (kind is Kind.PERCENT and claim.noun in ("point", "pt")):
        return _as_percentage(series, value)
    if kind is Kind.PERCENT:
        return [(1, "")] if form is Form.PRINTED and not unit and not claim.noun else []
    if not _may_take(series, claim, value):
        return []
    factors = [(1.0, "")]
    if series.scale != 1 and claim.quantity.scale == 1:  # as printed, under a heading that gives the scale
        factors.append((1 / series.scale, f" / {series.scale:.0f}"))
    if "cents" in series.column.lower():
        factors.append((0.01, " / 100"))
    return factors


def _as_percentage(series: Series, value: float) -> list[tuple[float, str]]:
    if series.kind is Kind.PERCENT:
        return [(1, "")]
    if series.source.form is Form.PRINTED:
        return _printed_as_percentage(series, abs(value))
    return _computed_as_percentage(series, abs(value)) if series.source.form is Form.COMPUTED else []


def _printed_as_percentage(series: Series, size: float) -> list[tuple[float, str]]:
    """A cell may be a percentage without its sign, or a fraction."""
    factors = []
    if size <= 1000 * series.scale and (not series.unit or series.is_change) and series.kind is not Kind.COUNT:
        factors.append((1 / series.scale, ""))
    if 0 < size <= 1 and not series.unit:
        factors.append((100.0, " * 100"))
    return factors


def _computed_as_percentage(series: Series, size: float) -> list[tuple[float, str]]:
    is_a_rate = series.kind is Kind.RATE
    if not (is_a_rate or (series.kind is Kind.UNKNOWN and not size.is_integer())):
        return [(100, " * 100")] if 0 < size < 1 else []
    is_fraction = is_a_rate and all(abs(point.value) <= 1 for point in series.points)
    hundredfold = (100.0, "" if is_fraction else " * 100")
    unchanged = (1, " / 100" if is_fraction else "")
    largest_fraction = 10 if is_a_rate else 2
    return [hundredfold, unchanged] if size <= largest_fraction else [unchanged]


def _may_take(series: Series, claim: Claim, value: float) -> bool:
    """Whether it may be shown as a multiple, in a currency, or with no unit."""
    assert claim.quantity is not None
    unit, kind = claim.quantity.unit, series.kind
    if unit == "x":
        return kind in (Kind.UNKNOWN, Kind.RATE, Kind.PLAIN) or (series.source.form is Form.COMPUTED and value % 1 > 0)
    if unit:
        return kind in (Kind.UNKNOWN, Kind.MONEY) or (kind is Kind.PLAIN and abs(value) >= 100 and not series.unit)
    if series.source.form is Form.TYPED:
        is_a_length = claim.noun in ("month", "year", "week", "day")
        return (
            claim.noun in ("", "month")
            if series.unit == "months"
            else not (is_a_length or (kind is Kind.MONEY and claim.noun))
        )
    return not (series.source.form is Form.PROSE and kind is Kind.MONEY and (abs(value) < 100 or claim.noun))


def levels(series: Series, claim: Claim, points: Sequence[Point], *, is_vague: bool = False) -> Iterator[Working]:
    for point in points:
        for factor, scaling in shown_as(series, claim, point.value):
            assert claim.quantity is not None
            is_finer = series.source.form is Form.PRINTED and claim.quantity.readings[0].step < point.step * factor / 2
            slack = point.step * factor / 2 if is_finer and series.scale > 1 else 0
            yield Working(series, point.value * factor, "{0}" + scaling, (point,), slack=slack, is_vague=is_vague)


def changes(
    series: Series, claim: Claim, given: Sequence[tuple[Point, Point]], *, is_vague: bool = False
) -> Iterator[Working]:
    """In the claim's unit. Of a percentage there are two, which the verifier tells apart."""
    assert claim.quantity is not None
    unit = claim.quantity.unit
    for point, base in given:
        both, slack = (point, base), (point.step + base.step) / 2
        if unit == "x" and base.value:
            yield Working(series, point.value / base.value, "{0} / {1}", both, "growth", is_vague=is_vague)
            continue
        if (
            unit == "%"
            and base.value
            and not (series.of and series.kind is Kind.PERCENT and not claim.quantity.is_points)
        ):
            growth, formula = 100 * (point.value - base.value) / abs(base.value), "({0} - {1}) / abs({1})"
            loose = 100 * slack / abs(base.value) * max(1, abs(point.value / base.value))
            yield Working(series, growth, formula, both, "growth", min(loose, 0.01 * abs(growth) + 0.05), is_vague)
        if unit == "%" and series.kind not in (Kind.PERCENT, Kind.RATE):
            continue
        for factor, scaling in shown_as(series, claim, point.value):
            formula = f"({{0}} - {{1}}){scaling}" if scaling else "{0} - {1}"
            loose = min(slack * factor, abs(point.value - base.value) * factor * 0.02)
            yield Working(series, (point.value - base.value) * factor, formula, both, "change", loose, is_vague)


def over_time(series: Series, claim: Claim, clock: Clock) -> Iterator[Working]:
    """A sum or a mean of months, where the words ask for one."""
    is_mean = bool(claim.near & cues.STATISTICS["average"] - series.words)
    for run in filter(None, runs_of_months(series, claim, clock, is_mean=is_mean)):
        named = ", ".join(f"{{{index}}}" for index in range(len(run)))
        total = math.fsum(point.value for point in run)
        for factor, scaling in shown_as(series, claim, total)[:1]:
            if not is_mean and series.kind is not Kind.PERCENT:
                yield Working(series, total * factor, f"sum({named}){scaling}", tuple(run), "sum")
            yield Working(series, total / len(run) * factor, f"mean({named}){scaling}", tuple(run), "average")


def _gaps_over_time(series: Series, claim: Claim, clock: Clock) -> Iterator[Working]:
    """The gap to plan of several months together."""
    assert claim.quantity is not None
    plain = replace(claim, quantity=replace(claim.quantity, unit=""), noun="")
    sums = (over_time(series, replace(plain, scenario=one), clock) for one in (Scenario.ACTUAL, Scenario.PLAN))
    actual, plan = (next(found, None) for found in sums)
    if not (actual and plan and plan.value and actual.what == "sum" and len(actual.points) == len(plan.points)):
        return
    count = len(actual.points)
    first, second = (f"sum({', '.join(f'{{{n}}}' for n in range(start, start + count))})" for start in (0, count))
    gap, points = actual.value - plan.value, (*actual.points, *plan.points)
    if claim.quantity.unit == "%":
        yield Working(series, 100 * gap / abs(plan.value), f"({first} - {second}) / abs({second})", points, "gap")
    else:
        yield Working(series, gap, f"{first} - {second}", points, "gap")


def workings(series: Series, claim: Claim, clock: Clock) -> list[Working]:
    """All that fit the claim's words, the likeliest first."""
    assert claim.quantity is not None
    if claim.role is Role.CHANGE:
        found = _of_a_change(series, claim, clock)
    elif isinstance(claim.time, Stretch):
        found = [*over_time(series, claim, clock), *_levels_meant(series, claim, clock)]
    else:
        found = [*_levels_meant(series, claim, clock), *over_time(series, claim, clock)]
    return [*found, *(one for working in found for one in _if_scaled(working, claim))]


def _levels_meant(series: Series, claim: Claim, clock: Clock) -> list[Working]:
    """The series' own values. If the words speak of a change and the series is not one, they fit only loosely."""
    is_loose = claim.role is Role.CHANGE and not series.is_change
    is_typed = series.source.form is Form.TYPED
    if is_loose and (is_typed or claim.against):
        return []
    sure, open_ = meant(series, claim, clock)
    if series.is_change and claim.role is not Role.LEVEL and not sure and not claim.against:
        sure = [point for point in series.points if point.when and claim.since == point.when]
    if claim.role is not Role.CHANGE and isinstance(claim.time, Stretch) and not is_typed:
        open_ = series.points
    return [*levels(series, claim, sure, is_vague=is_loose), *levels(series, claim, open_, is_vague=True)]


def _of_a_change(series: Series, claim: Claim, clock: Clock) -> list[Working]:
    own = _levels_meant(series, claim, clock)
    if series.statistic not in ("", "sum"):
        return own
    meant_pairs, open_pairs = pairs(series, claim, clock)
    moved = [*changes(series, claim, meant_pairs), *changes(series, claim, open_pairs, is_vague=True)]
    if claim.against:
        moved += _gaps_over_time(series, claim, clock)
    found = own + moved if series.is_change else moved + own
    if not claim.against and claim.since is None and (claim.valence or claim.wide & cues.OF_A_GAP):
        with_plan = pairs(series, replace(claim, against=Scenario.PLAN), clock)[0]
        found += changes(series, claim, with_plan, is_vague=True)
    return found


def _if_scaled(working: Working, claim: Claim) -> Iterator[Working]:
    """A yearly statement that was copied without its heading may be in thousands or millions."""
    series, quantity = working.series, claim.quantity
    if not quantity or quantity.scale < 1e6 or series.source.form is not Form.PRINTED or not series.may_be_scaled:
        return
    has_decimals = any(point.step < 1 for point in series.points if point.value)
    for factor, name in ((1e3, "thousands"), (1e6, "millions")):
        if (quantity.scale == 1e6 or has_decimals) and not (has_decimals and factor == 1e3):
            doubt = f"Its table gives no scale, and was read as in {name}. Say so as context to have it verified."
            formula = f"({working.formula}) * {factor:.0f}"
            yield replace(
                working, value=working.value * factor, formula=formula, slack=working.slack * factor, doubt=doubt
            )


def unspoken_changes(series: Series, claim: Claim, clock: Clock) -> Iterator[Working]:
    """What a figure may be when its words do not say that it is a level: a change, or a gap to plan."""
    if series.statistic in ("", "sum"):
        for variant in (claim, replace(claim, against=Scenario.PLAN)):
            meant_pairs, open_pairs = pairs(series, variant, clock)
            is_signed = bool(claim.quantity and claim.quantity.signed) and variant is claim
            yield from changes(series, claim, meant_pairs, is_vague=not is_signed)
            yield from changes(series, claim, open_pairs, is_vague=True)


def unit_of(working: Working, claim: Claim) -> str:
    assert claim.quantity is not None
    is_of_percents = working.series.kind in (Kind.PERCENT, Kind.RATE) and claim.quantity.unit in ("%", "")
    return POINTS if working.what == "change" and is_of_percents else claim.quantity.unit
