"""Holds a claim against one series: value, time, scenario, direction, sign, scale, currency, and percent or points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent.documents.facts import Scenario
from agent.documents.figures import cues, reasons
from agent.documents.figures.arithmetic import POINTS
from agent.documents.figures.claims import Claim, Role
from agent.documents.figures.naming import Fit, unexplained
from agent.documents.figures.series import Form, Kind, Point, Series
from agent.documents.figures.tolerance import digits, shows
from agent.documents.figures.words import words
from agent.documents.figures.workings import (
    Clock,
    Working,
    changes,
    consecutive,
    levels,
    pairs,
    unit_of,
    unspoken_changes,
    workings,
)

DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "BRL"})  # all written with "$"
SIGN_OF_TWO = frozenset({"JPY", "CNY"})

_HINTS_AT_A_CHANGE = words(" ".join([*cues.MOVES, *cues.SCENARIOS, "gap another net"]))
_LOSSES, _GAINS = words(" ".join(cues.LOSS)), words(" ".join(cues.GAIN))


@dataclass(frozen=True, slots=True)
class Fault:
    """The series has the figure's digits, and the words say something else of them."""

    why: str
    right: Working | None  # what the words ask for
    is_in_the_words: bool = False  # the digits are right, so no other value would mend it
    is_firm: bool = True  # the match could hardly be an accident


@dataclass(slots=True)
class Trial:
    fit: Fit
    wanted: list[Working]
    agrees: Working | None = None
    fault: Fault | None = None
    refusal: str = ""
    mates: int = field(default=0)  # other figures of the claim's group that agree with the series too

    @property
    def series(self) -> Series:
        return self.fit.series


def holds_as_a_bound(claim: Claim, trial: Trial) -> Working | None:
    """The working that makes "well below 100%" true."""
    quantity, right = claim.quantity, right_one(trial.wanted, claim)
    if not (quantity and quantity.is_a_bound and right and not right.is_vague and trial.fit.is_whole):
        return None
    if trial.fault and trial.fault.is_in_the_words:
        return None
    size = abs(quantity.readings[0].value)
    is_true = abs(right.value) >= size if quantity.hedge == "over" else abs(right.value) <= size
    return right if is_true and size / 10 <= abs(right.value) <= size * 10 else None


def try_out(claim: Claim, fit: Fit, clock: Clock, more: Sequence[Working] = ()) -> Trial:
    """`more` are workings that take other series too."""
    assert claim.quantity is not None
    trial = Trial(fit, [*workings(fit.series, claim, clock), *more])
    if claim.role is Role.EITHER and (
        claim.quantity.signed
        or claim.wide & _HINTS_AT_A_CHANGE
        or unexplained(claim, fit)
        or fit.series.source.form is not Form.TYPED
    ):
        trial.wanted += unspoken_changes(fit.series, claim, clock)
    for working in trial.wanted:
        if not _shows(claim, working):
            continue
        if refusal := next((point.refusal for point in working.points if point.refusal), ""):
            trial.refusal = refusal
        elif fault := _fault_in_words(claim, working, trial.wanted, clock):
            trial.fault = trial.fault or fault
        elif not (trial.fault and working.is_vague):
            trial.agrees, trial.fault = working, None
            break
    trial.wanted = [one for one in trial.wanted if not any(point.refusal for point in one.points)]
    if not (trial.agrees or trial.fault or trial.refusal):
        trial.fault = _near_miss(claim, trial, clock)
    return trial


def _shows(claim: Claim, working: Working) -> bool:
    assert claim.quantity is not None
    if shows(claim.quantity, working.value, working.slack):
        return True
    # A report may subtract the figures that it has rounded.
    step = claim.quantity.readings[0].step
    is_printed = (
        working.what == "change" and working.series.source.form is Form.PRINTED and working.formula == "{0} - {1}"
    )
    later, earlier = (round(point.value / step) * step for point in (working.points[0], working.points[-1]))
    return is_printed and shows(claim.quantity, later - earlier)


def right_one(wanted: Sequence[Working], claim: Claim) -> Working | None:
    """The value that the claim's words ask for."""
    fitting = [one for one in wanted if not _mistakes_points(claim, one)] or wanted
    return next((one for one in fitting if not one.is_vague), fitting[0] if fitting else None)


def _fault_in_words(claim: Claim, working: Working, wanted: list[Working], clock: Clock) -> Fault | None:
    assert claim.quantity is not None
    said, own = claim.quantity.unit, working.series.unit
    is_money = len(said) == 3 and len(own) == 3 and own.isupper() and working.what != "share"
    if is_money and said != own and not ({said, own} <= SIGN_OF_TWO or (said == "USD" and own in DOLLARS)):
        return Fault(f"{reasons.stated(working, claim)} It is in {own}, not {said}.", working, is_in_the_words=True)
    if _mistakes_points(claim, working):
        right = right_one(wanted, claim)
        how = (
            "percentage points, not percent" if unit_of(working, claim) == POINTS else "percent, not percentage points"
        )
        return Fault(
            f"{reasons.stated(working, claim)} That is in {how}.", right, is_in_the_words=right in (None, working)
        )
    why = _wrong_way(claim, working, clock) or _wrong_sign(claim, working)
    return Fault(why, working, is_in_the_words=True) if why else None


def _mistakes_points(claim: Claim, working: Working) -> bool:
    assert claim.quantity is not None
    series, is_said = working.series, claim.quantity.is_points or claim.noun in ("point", "pt")
    if working.what == "growth":
        return is_said
    if unit_of(working, claim) == POINTS:
        return claim.quantity.unit == "%" and not is_said
    is_of_an_amount = (
        series.is_change and not (series.of and series.of.kind is Kind.PERCENT) and "point" not in series.words
    )
    return claim.quantity.is_points and (working.what == "share" or (is_of_an_amount and "bp" not in series.words))


def movement(series: Series, claim: Claim, point: Point, base: Point) -> int:
    """1 for a rise and -1 for a fall, as the claim's words would put it. 0 if they could put it either way."""
    signed = (point.value > base.value) - (point.value < base.value)
    if point.value >= 0 and base.value >= 0:
        return signed
    speaks_of_loss, speaks_of_gain = bool(claim.near & _LOSSES), bool(claim.near & _GAINS)
    if claim.valence:
        return signed if series.negative_is < 0 else 0
    if point.value <= 0 and base.value <= 0:
        if speaks_of_loss or (series.source.form is Form.PRINTED and not series.negative_is and not series.is_change):
            return -signed
        return signed if series.negative_is < 0 and speaks_of_gain else 0
    return 0 if speaks_of_loss or (series.negative_is >= 0 and series.source.form is Form.PRINTED) else signed


def direction_claimed(claim: Claim, series: Series) -> int:
    if not claim.valence:
        return claim.direction
    way = 1 if claim.valence > 0 else -1
    is_a_cost = bool((series.words - series.extra | claim.near) & cues.COSTS) or isinstance(series.family, str)
    if series.negative_is < 0 or not is_a_cost:
        return way
    return 0 if abs(claim.valence) > 1 else -way


def _wrong_way(claim: Claim, working: Working, clock: Clock) -> str:
    assert claim.quantity is not None
    series, point = working.series, working.points[0]
    said = direction_claimed(claim, series)
    if claim.quantity.signed and not said and (claim.role is Role.CHANGE or working.is_change):
        said, claim = (-1 if claim.quantity.readings[0].value < 0 else 1), replace(claim, near=claim.near | _GAINS)
    if not said or working.what in ("sum", "average", "share") or claim.quantity.unit == "x":
        return ""
    if working.what == "gap":
        is_plain = all(one.value >= 0 for one in working.points)
        return (
            f"{reasons.stated(working, claim)} That is the other way." if is_plain and working.value * said < 0 else ""
        )
    if working.is_change:
        moves = [(point, working.points[1])]
    elif claim.role is Role.CHANGE:
        is_of_a_minus = series.of and any(one.value < 0 for one in series.of.points)  # whose change has either sign
        if series.of and is_of_a_minus and (moves := pairs(series.of, claim, clock)[0]):
            series = series.of
        elif series.is_change and point.value * said < 0 and not claim.valence:
            return f"{reasons.stated(working, claim)} That is a {'rise' if point.value > 0 else 'fall'}."
        else:
            return ""
    elif claim.is_base:
        return ""
    else:
        moves = [pair for pair in pairs(series, claim, clock)[0] if pair[0] is point]
    actual = [movement(series, claim, *pair) for pair in moves]
    if not actual or any(way != -said for way in actual):
        return ""
    return went(series, moves[0], claim, actual[0])


def went(series: Series, pair: tuple[Point, Point], claim: Claim, way: int) -> str:
    plain = replace(claim, quantity=None)
    now, then = (Working(series, point.value, "", (point,)) for point in pair)
    word = "higher" if way > 0 else "lower"
    size = " in size" if pair[0].value < 0 and (pair[0].value - pair[1].value) * way < 0 else ""
    earlier = reasons.described(then).removeprefix(f"{reasons.name_of(series)} in ")
    return reasons.sentence(
        f"{reasons.described(now)} is {reasons.value_of(now, plain)}, which is {word}{size} than "
        f"{reasons.value_of(then, plain)} in {earlier}"
    )


def _wrong_sign(claim: Claim, working: Working) -> str:
    assert claim.quantity is not None
    series, value, written = working.series, working.value, claim.quantity.readings[0].value
    if (
        working.is_change
        or working.what == "gap"
        or claim.role is Role.CHANGE
        or not value
        or series.source.form is Form.PROSE
    ):
        return ""
    is_a_cost = bool(series.words & (cues.COSTS | words("refund discount")))
    if written < 0 < value and not is_a_cost and series.negative_is <= 0:
        return f"{reasons.stated(working, claim)} It is positive."
    if written < 0:
        return ""
    polarity = claim.polarity or (-1 if claim.near & _LOSSES else 1 if claim.near & _GAINS and not claim.is_base else 0)
    if series.negative_is and polarity and not (claim.is_base and not claim.polarity):
        actual = series.negative_is if value < 0 else -series.negative_is
        is_both = bool(claim.own & _LOSSES and claim.own & _GAINS and series.source.form is Form.PRINTED)
        if actual != polarity and not is_both:
            return f"{reasons.stated(working, claim)} That is {'a gain' if actual > 0 else 'a loss or an outflow'}."
        return ""
    is_said = polarity < 0 or claim.is_base or claim.wide & words(" ".join(cues.DOWN)) or claim.near & cues.COSTS
    if value < 0 and series.source.form is not Form.PRINTED and not (is_said or is_a_cost):
        return f"{reasons.stated(working, claim)} It is negative."
    return ""


def _near_miss(claim: Claim, trial: Trial, clock: Clock) -> Fault | None:
    """Whether the series has the figure at another scale, for another time, or as another kind of value."""
    assert claim.quantity is not None
    quantity, right = claim.quantity, right_one(trial.wanted, claim)
    is_firm = digits(quantity.readings[0]) >= 3
    for working in trial.wanted if quantity.unit != "%" and digits(quantity.readings[0]) >= 2 else ():
        if any(shows(quantity, working.value * factor) for factor in (1e3, 1e6, 1e9, 1e-3, 1e-6, 1e-9)):
            hint = " If its table is in thousands or millions, say so as context." * _may_lack_a_scale(working, claim)
            return Fault(f"{reasons.stated(working, claim)} The scale is wrong.{hint}", working, is_firm=is_firm)
    for other in _others(claim, trial.series):
        if shows(quantity, other.value) and not any(point.refusal for point in other.points):
            return Fault(belongs_elsewhere(claim, right, other), right, is_firm=is_firm)
    return None


def _may_lack_a_scale(working: Working, claim: Claim) -> bool:
    assert claim.quantity is not None
    is_larger = abs(claim.quantity.readings[0].value) > abs(working.value)
    return is_larger and working.series.source.form is Form.PRINTED and working.series.scale == 1


def belongs_elsewhere(claim: Claim, right: Working | None, other: Working) -> str:
    there = f"The figure given is {reasons.described(other)}."
    if right:
        return f"{reasons.stated(right, claim)} {there}"
    lacking = "a plan" if claim.scenario is not Scenario.ACTUAL or claim.against else "that time"
    return f"{there} No source gives it for {lacking}."


def _others(claim: Claim, series: Series) -> Iterator[Working]:
    yield from levels(
        series, claim, sorted(series.points[::-1], key=lambda point: point.when.span or 0 if point.when else 0)
    )
    if claim.role is not Role.LEVEL:
        yield from changes(series, claim, consecutive(series)[::-1])
