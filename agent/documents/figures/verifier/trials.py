"""Holds a claim against one series: value, time, scenario, direction, sign, scale, currency, and percent or points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.documents.facts import Scenario
from agent.documents.figures.arithmetic import POINTS
from agent.documents.figures.sources.series import Form, Kind, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.words import words
from agent.documents.figures.verifier import reasons
from agent.documents.figures.verifier.directions import wrong_sign, wrong_way
from agent.documents.figures.verifier.moments import Clock, consecutive, order_of
from agent.documents.figures.verifier.naming import Fit, unexplained
from agent.documents.figures.verifier.tolerance import digits, shows
from agent.documents.figures.verifier.workings import Working, changes, levels, unit_of, unspoken_changes, workings

DOLLARS = frozenset({"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "BRL"})  # all written with "$"
SIGN_OF_TWO = frozenset({"JPY", "CNY"})

_HINTS_AT_A_CHANGE = words(" ".join([*cues.MOVES, *cues.SCENARIOS, "gap another net"]))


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
    mates: int = 0  # other figures of the claim's group that agree with the series too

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
    trial = Trial(fit, [*workings(fit.series, claim, clock), *more])
    if _may_be_an_unspoken_change(claim, fit):
        trial.wanted += unspoken_changes(fit.series, claim, clock)
    for working in trial.wanted:
        if not _shows(claim, working):
            continue
        if refusal := _refusal(working):
            trial.refusal = refusal
        elif fault := _fault_in_words(claim, working, trial.wanted, clock):
            trial.fault = trial.fault or fault
        elif not (trial.fault and working.is_vague):
            trial.agrees, trial.fault = working, None
            break
    trial.wanted = [one for one in trial.wanted if not _refusal(one)]
    if not (trial.agrees or trial.fault or trial.refusal):
        trial.fault = _near_miss(claim, trial, clock)
    return trial


def _may_be_an_unspoken_change(claim: Claim, fit: Fit) -> bool:
    """Of a metric, only if the words hint at one."""
    assert claim.quantity is not None
    is_hinted = bool(claim.quantity.signed or claim.wide & _HINTS_AT_A_CHANGE or unexplained(claim, fit))
    return claim.role is Role.EITHER and (is_hinted or fit.series.source.form is not Form.TYPED)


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


def _refusal(working: Working) -> str:
    return next((point.refusal for point in working.points if point.refusal), "")


def right_one(wanted: Sequence[Working], claim: Claim) -> Working | None:
    """The value that the claim's words ask for."""
    fitting = [one for one in wanted if not _mistakes_points(claim, one)] or wanted
    return next((one for one in fitting if not one.is_vague), fitting[0] if fitting else None)


def _fault_in_words(claim: Claim, working: Working, wanted: list[Working], clock: Clock) -> Fault | None:
    assert claim.quantity is not None
    said, own = claim.quantity.unit, working.series.unit
    if working.what != "share" and is_another_currency(said, own):
        return Fault(f"{reasons.stated(working, claim)} It is in {own}, not {said}.", working, is_in_the_words=True)
    if _mistakes_points(claim, working):
        right = right_one(wanted, claim)
        how = (
            "percentage points, not percent"
            if unit_of(working, claim) == POINTS or working.series.is_in_points
            else "percent, not percentage points"
        )
        return Fault(
            f"{reasons.stated(working, claim)} That is in {how}.", right, is_in_the_words=right in (None, working)
        )
    why = wrong_way(claim, working, clock) or wrong_sign(claim, working)
    return Fault(why, working, is_in_the_words=True) if why else None


def is_another_currency(said: str, own: str) -> bool:
    """`said` is the figure's unit, and `own` its facts'. Currencies that are written with one sign are alike."""
    is_money = len(said) == 3 and len(own) == 3 and own.isupper()
    return is_money and said != own and not ({said, own} <= SIGN_OF_TWO or (said == "USD" and own in DOLLARS))


def _mistakes_points(claim: Claim, working: Working) -> bool:
    assert claim.quantity is not None
    series, is_said = working.series, claim.quantity.is_points or claim.noun in ("point", "pt")
    if working.what == "growth":
        return is_said
    if unit_of(working, claim) == POINTS or series.is_in_points:
        return claim.quantity.unit == "%" and not is_said
    is_of_an_amount = (
        series.is_change and not (series.of and series.of.kind is Kind.PERCENT) and "point" not in series.words
    )
    return claim.quantity.is_points and (working.what == "share" or (is_of_an_amount and "bp" not in series.words))


def _near_miss(claim: Claim, trial: Trial, clock: Clock) -> Fault | None:
    """Whether the series has the figure at another scale, for another time, or as another kind of value."""
    assert claim.quantity is not None
    quantity, right = claim.quantity, right_one(trial.wanted, claim)
    is_firm = digits(quantity.readings[0]) >= 3
    if working := _at_another_scale(claim, trial.wanted):
        why = f"{reasons.stated(working, claim)} The scale is wrong."
        if _may_lack_a_scale(working, claim):
            why += " If its table is in thousands or millions, say so as context."
        return Fault(why, working, is_firm=is_firm)
    for other in _others(claim, trial.series):
        if shows(quantity, other.value) and not _refusal(other):
            return Fault(belongs_elsewhere(claim, right, other), right, is_firm=is_firm)
    return None


def _at_another_scale(claim: Claim, wanted: list[Working]) -> Working | None:
    assert claim.quantity is not None
    quantity, factors = claim.quantity, (1e3, 1e6, 1e9, 1e-3, 1e-6, 1e-9)
    if quantity.unit == "%" or digits(quantity.readings[0]) < 2:
        return None
    return next((one for one in wanted if any(shows(quantity, one.value * factor) for factor in factors)), None)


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
    """The latest first, and a month before the quarter that ends with it."""
    latest = sorted(series.points, key=lambda point: (order_of(point), -(point.when.span or 0) if point.when else 0))
    yield from levels(series, claim, latest[::-1])
    if claim.role is not Role.LEVEL:
        yield from changes(series, claim, consecutive(series)[::-1])
