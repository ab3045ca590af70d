"""The values that a claim may mean of one series: a level, a change between two times, or a gap to plan."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from agent.documents.facts import Scenario
from agent.documents.figures import cues
from agent.documents.figures.arithmetic import POINTS
from agent.documents.figures.claims import Claim, Role
from agent.documents.figures.series import Form, Kind, Point, Series
from agent.documents.figures.times import EXACT, Ago, Stretch, Time, When

MOST_POINTS = 60  # of one series that are paired with each other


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


@dataclass(frozen=True, slots=True)
class Clock:
    """The times that a figure is about when its sentence names none."""

    report: When | None = None  # the document's
    latest: When | None = None  # the company's last whole month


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
    size, kind = abs(value), series.kind
    if kind is Kind.PERCENT:
        return [(1, "")]
    if series.source.form is Form.PRINTED:
        is_fraction = 0 < size <= 1 and not series.unit
        is_bare = size <= 1000 * series.scale and (not series.unit or series.is_change) and kind is not Kind.COUNT
        return [(1 / series.scale, "")] * is_bare + [(100.0, " * 100")] * is_fraction
    if series.source.form is not Form.COMPUTED:
        return []
    if kind is Kind.RATE or (kind is Kind.UNKNOWN and not value.is_integer()):
        is_fraction = kind is Kind.RATE and all(abs(point.value) <= 1 for point in series.points)
        hundredfold = [(100.0, "" if is_fraction else " * 100")] * (size <= (10 if kind is Kind.RATE else 2))
        return [*hundredfold, (1, " / 100" if is_fraction else "")]
    return [(100, " * 100")] if 0 < size < 1 else []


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


def in_scenario(series: Series, scenario: Scenario) -> list[Point]:
    """A plan and a goal stand in for each other."""
    return [point for point in series.points if (point.scenario is Scenario.ACTUAL) == (scenario is Scenario.ACTUAL)]


def at(points: Sequence[Point], when: When, clock: Clock) -> list[Point]:
    """Those that fit it best. A month with no year is the latest such, up to the time of the document."""
    best = max((when.fit(point.when) for point in points if point.when), default=0)
    found = [point for point in points if best and point.when and when.fit(point.when) == best]
    now = clock.report if clock.report and clock.report.year else clock.latest
    if when.year is None and found:
        past = [point for point in found if not now or _order(point)[:2] <= now.order[:2]] or found
        year = max(_order(point)[0] for point in past)
        found = [point for point in past if _order(point)[0] == year] if now else found
    return found


def _order(point: Point) -> tuple[int, int, int]:
    return point.when.order if point.when else (0, 0, 0)


def _strictly_at(series: Series, points: Sequence[Point], when: When, clock: Clock) -> list[Point]:
    """A metric of a quarter is not that of one of its months, though a year may mean its last month."""
    found = at(points, when, clock)
    if series.source.form is not Form.TYPED or when.span is None:
        return found
    exact = [point for point in found if point.when and when.fit(point.when) == EXACT]
    return exact or ([max(found, key=_order)] if found and when.span == 12 else [])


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
    shortest = min(point.when.span or 12 for point in dated if point.when) if series.source.form is Form.TYPED else 12
    dated = [point for point in dated if point.when and (point.when.span or 12) <= shortest] or dated
    last = max(_order(point)[: 1 if _is_yearly(dated) else 3] for point in dated)
    latest = [point for point in points if not point.when or _order(point)[: len(last)] == last]
    return found + latest, series.source.form in (Form.TYPED, Form.PROSE)


def _is_yearly(points: Sequence[Point]) -> bool:
    return len({_order(point)[0] for point in points}) == len(points)


def before(series: Series, point: Point, clock: Clock, months: int | None = None) -> list[Point]:
    """The same measure that many months earlier, or else the time before."""
    if point.when is None:
        return []
    peers = [one for one in in_scenario(series, point.scenario) if one.when and _order(one) < _order(point)]
    peers = [one for one in peers if one.when and not one.when.fit(point.when)]
    if months and months >= (point.when.span or 1):
        return _strictly_at(series, peers, point.when.earlier(months), clock)
    alike = [one for one in peers if one.when and one.when.span == point.when.span]
    peers = alike if series.source.form is Form.TYPED else peers
    last = max(map(_order, peers), default=None)
    return [one for one in peers if _order(one) == last]


def _after(series: Series, point: Point) -> list[Point]:
    later = [one for one in in_scenario(series, point.scenario) if one.when and _order(one) > _order(point)]
    first = min(map(_order, later), default=None)
    return [one for one in later if _order(one) == first]


def _timed(series: Series, points: list[Point], time: Time | None, claim: Claim, clock: Clock) -> list[Point]:
    if isinstance(time, When):
        found = _strictly_at(series, points, time, clock)
        return found or [point for point in points if not point.when]
    current = present(series, points, claim, clock)[0]
    if not isinstance(time, Ago) or (time.months == 0 and time.span in (None, 1)):
        return current
    if time.span in (3, 12) and series.source.form is Form.TYPED:  # "last quarter", said in a month's report
        whole = sorted((one for one in points if one.when and one.when.span == time.span), key=_order)
        current = [*current, *whole[-1:]] if time.months == 0 else current
        return (
            current
            if time.months == 0
            else whole[-2:] + [p for c in current for p in before(series, c, clock, time.months)]
        )
    earlier = (
        [one for point in current for one in before(series, point, clock, time.months)] if time.months != 0 else []
    )
    is_sent_later = time.span == 1 and not claim.is_base and clock.report is None  # "last month" is the one reported
    return earlier + [one for one in current if not one.when or is_sent_later or time.months == 0]


def meant(series: Series, claim: Claim, clock: Clock) -> tuple[list[Point], list[Point]]:
    """The points that the claim's time and scenario pick, and those that its words leave open."""
    points = in_scenario(series, claim.scenario)
    if not points and (series.source.form is not Form.TYPED or series.extra & cues.SCENARIO_WORDS):
        points = series.points if claim.scenario is not Scenario.ACTUAL else []
    if claim.is_base and not isinstance(claim.time, When):
        mains = _timed(series, points, claim.since, replace(claim, is_base=False), clock)
        months = claim.time.months if isinstance(claim.time, Ago) else None
        earlier = [one for point in mains for one in before(series, point, clock, months)]
        is_another = bool((claim.own - cues.FRAME) & series.words) and claim.time is None
        same = [point for point in mains if is_another or not point.when]
        plans = [one for one in in_scenario(series, Scenario.PLAN) if any(one.when == main.when for main in mains)]
        older = [one for one in points if mains and _order(one) < _order(mains[0])]
        return earlier + same, [] if claim.time else older if claim.has_moved or claim.direction else older + plans
    if claim.time is None and isinstance(claim.since, When) and (bases := at(points, claim.since, clock)):
        if series.source.form is not Form.TYPED and (later := _after(series, bases[0])):
            return later + present(series, points, claim, clock)[0], []
    found = _timed(series, points, claim.time, claim, clock)
    if claim.is_base and claim.since is None and found and not _after(series, found[0]):  # "to $6M from $5M in 2019"
        return [one for point in found for one in before(series, point, clock)] or found, []
    if not found and isinstance(claim.time, When) and claim.time.day and series.source.form is not Form.TYPED:
        return [], at(points, When(claim.time.year, span=12), clock)  # the day of an event, and not of the table
    if claim.is_at_the_start and series.source.form is Form.TYPED:
        return [one for point in found for one in before(series, point, clock)], found
    span = claim.time.span if isinstance(claim.time, When) else None
    if span and len(found) > 1 and all(point.when and (point.when.span or span) < span for point in found):
        return [], found  # one of a quarter's months
    if claim.quantity and claim.quantity.ranged and not (claim.is_arrival or claim.is_base):
        return found, points  # "between 82% and 83% all year"
    is_open = claim.time is None and not claim.is_arrival and not present(series, points, claim, clock)[1]
    is_open = is_open or (
        claim.time is None and claim.scenario is not Scenario.ACTUAL and series.source.form is Form.PROSE
    )
    return found, points if is_open else []


def levels(series: Series, claim: Claim, points: Sequence[Point], *, is_vague: bool = False) -> Iterator[Working]:
    for point in points:
        for factor, scaling in shown_as(series, claim, point.value):
            assert claim.quantity is not None
            is_finer = series.source.form is Form.PRINTED and claim.quantity.readings[0].step < point.step * factor / 2
            slack = point.step * factor / 2 if is_finer and series.scale > 1 else 0
            yield Working(series, point.value * factor, "{0}" + scaling, (point,), slack=slack, is_vague=is_vague)


def pairs(series: Series, claim: Claim, clock: Clock) -> tuple[list[tuple[Point, Point]], list[tuple[Point, Point]]]:
    """Each later point with the one that it is compared with: those meant, and those left open."""
    sure, open_ = meant(series, replace(claim, is_base=False, scenario=Scenario.ACTUAL), clock)

    def bases(point: Point) -> list[Point]:
        if claim.against:
            plans = in_scenario(series, claim.against)
            return [plan for plan in plans if not (plan.when and point.when) or plan.when.fit(point.when) == EXACT]
        if isinstance(claim.since, When):
            found = _strictly_at(series, in_scenario(series, Scenario.ACTUAL), claim.since, clock)
            if point in found and claim.since.year is None:  # "on last October"
                return before(series, point, clock, 12)
            if point in found:
                return before(series, point, clock) if claim.time is None else []
            if claim.since.span == 12 and claim.since.year == _order(point)[0]:  # "since the start of 2026"
                return [*found, *at(series.points, When(claim.since.year, None, 1, None, 1), clock)]
            return [one for one in found if _order(one) < _order(point)]
        stretch = claim.time if isinstance(claim.time, Stretch) else claim.since
        if isinstance(stretch, Stretch) and point.when:
            return before(series, point, clock, stretch.months or point.when.last_month)
        if claim.time == Ago(0, 12) and point.when and point.when.span == 1:
            return [one for back in (0, 1) for one in before(series, point, clock, point.when.last_month - back)]
        return before(series, point, clock, claim.since.months if isinstance(claim.since, Ago) else None)

    def paired(points: list[Point]) -> list[tuple[Point, Point]]:
        return [(point, base) for point in points[-MOST_POINTS:] for base in bases(point)]

    return paired(sure), paired(open_)


def consecutive(series: Series) -> list[tuple[Point, Point]]:
    found = []
    for span in {point.when.span if series.source.form is Form.TYPED else 0 for point in series.points if point.when}:
        actual = [one for one in in_scenario(series, Scenario.ACTUAL) if one.when and span in (0, one.when.span)]
        found += [(later, base) for base, later in pairwise(sorted(actual, key=_order)[-MOST_POINTS:])]
    return found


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
    months = sorted((p for p in in_scenario(series, claim.scenario) if p.when and p.when.span == 1), key=_order)
    current = present(series, months, claim, clock)[0] if months else []
    months = [point for point in months if current and _order(point) <= _order(current[-1])]
    is_mean = bool(claim.near & cues.STATISTICS["average"] - series.words)
    if isinstance(claim.time, Stretch) and months:
        runs = [months[-(claim.time.months or _order(months[-1])[1]) :]]
    elif (
        isinstance(claim.time, When) and claim.time.month and (claim.time.span or 1) > 1
    ):  # "the ten months to October"
        last = at(months, replace(claim.time, day=None, span=1), clock)
        runs = [[one for one in months if _order(one) <= _order(last[0])][-(claim.time.span or 1) :]] if last else []
    elif (
        isinstance(claim.time, When)
        and claim.time.span != 1
        and (is_mean or series.source.form is not Form.TYPED or claim.time.span == 12)
    ):
        runs = [at(months, claim.time, clock)]
    else:
        runs = [months[-count:] for count in (3, 6, 12) if len(months) >= count] if is_mean and not claim.time else []
    for run in filter(None, runs):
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
    sure, open_ = meant(series, claim, clock)
    if series.is_change and claim.role is not Role.LEVEL and not sure and not claim.against:
        sure = [point for point in series.points if point.when and claim.since == point.when]
    found: list[Working] = []
    is_loose = claim.role is Role.CHANGE and not series.is_change
    if claim.role is not Role.CHANGE and isinstance(claim.time, Stretch):
        found += over_time(series, claim, clock)
        open_ = open_ if series.source.form is Form.TYPED else series.points
    if not (is_loose and (series.source.form is Form.TYPED or claim.against)):
        found += [*levels(series, claim, sure, is_vague=is_loose), *levels(series, claim, open_, is_vague=True)]
    if claim.role is not Role.CHANGE and not isinstance(claim.time, Stretch):
        found += over_time(series, claim, clock)
    if claim.role is Role.CHANGE and series.statistic in ("", "sum"):
        meant_pairs, open_pairs = pairs(series, claim, clock)
        moved = [*changes(series, claim, meant_pairs), *changes(series, claim, open_pairs, is_vague=True)]
        moved += _gaps_over_time(series, claim, clock) if claim.against else ()
        found = moved + found if not series.is_change else found + moved
        if not claim.against and claim.since is None and (claim.valence or claim.wide & cues.OF_A_GAP):
            found += changes(
                series, claim, pairs(series, replace(claim, against=Scenario.PLAN), clock)[0], is_vague=True
            )
    return [*found, *(one for working in found for one in _if_scaled(working, claim))]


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
