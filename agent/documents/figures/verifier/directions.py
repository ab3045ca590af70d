"""Whether a claim has a value's direction and sign right: a rise or a fall, a profit or a loss."""

from dataclasses import replace

from agent.documents.figures.sources.series import Form, Kind, Point, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.words import words
from agent.documents.figures.verifier import reasons
from agent.documents.figures.verifier.moments import Clock, Pair, pairs
from agent.documents.figures.verifier.workings import Working

_LOSSES, _GAINS = words(" ".join(cues.LOSS)), words(" ".join(cues.GAIN))


def movement(series: Series, claim: Claim, point: Point, base: Point) -> int:
    """1 for a rise and -1 for a fall, as the claim's words would put it. 0 if they could put it either way."""
    signed = (point.value > base.value) - (point.value < base.value)
    is_a_rate = series.kind is Kind.PERCENT and point.value * base.value < 0
    if is_a_rate or (point.value >= 0 and base.value >= 0):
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


def wrong_way(claim: Claim, working: Working, clock: Clock) -> str:
    assert claim.quantity is not None
    said, is_a_multiple = direction_claimed(claim, working.series), claim.quantity.unit == "x"
    if claim.quantity.signed and not said and (claim.role is Role.CHANGE or working.is_change):
        said = -1 if claim.quantity.readings[0].value < 0 else 1
        claim = replace(claim, near=claim.near | _GAINS)
    if not said or working.what in ("sum", "average", "share") or is_a_multiple:
        return ""
    if working.what == "gap":
        return _wrong_gap(claim, working, said)
    return _wrong_move(claim, working, said, clock)


def _wrong_gap(claim: Claim, working: Working, said: int) -> str:
    is_other_way = all(one.value >= 0 for one in working.points) and working.value * said < 0
    return f"{reasons.stated(working, claim)} That is the other way." if is_other_way else ""


def _wrong_move(claim: Claim, working: Working, said: int, clock: Clock) -> str:
    point = working.points[0]
    series, moves = _moves(claim, working, clock)
    if not moves and claim.role is Role.CHANGE and series.is_change and point.value * said < 0 and not claim.valence:
        return f"{reasons.stated(working, claim)} That is a {'rise' if point.value > 0 else 'fall'}."
    is_other_way = bool(moves) and all(movement(series, claim, *pair) == -said for pair in moves)
    return went(series, *moves[0], -said) if is_other_way else ""


def _moves(claim: Claim, working: Working, clock: Clock) -> tuple[Series, list[Pair]]:
    """The points between which the claim says that a series moved."""
    series, point = working.series, working.points[0]
    if working.is_change:
        return series, [(point, working.points[1])]
    if claim.role is not Role.CHANGE:
        return series, [] if claim.is_base else [pair for pair in pairs(series, claim, clock)[0] if pair[0] is point]
    # The printed change of a negative row may have either sign, so the row itself decides.
    if series.of and any(one.value < 0 for one in series.of.points) and (moves := pairs(series.of, claim, clock)[0]):
        return series.of, moves
    return series, []


def went(series: Series, point: Point, base: Point, way: int) -> str:
    now, then = (Working(series, one.value, "", (one,)) for one in (point, base))
    size = " in size" if point.value < 0 and (point.value - base.value) * way < 0 else ""
    comparison = f"{'higher' if way > 0 else 'lower'}{size} than {reasons.value_of(then)} in {reasons.time_of(base)}"
    return reasons.sentence(f"{reasons.described(now)} is {reasons.value_of(now)}, which is {comparison}")


def wrong_sign(claim: Claim, working: Working) -> str:
    assert claim.quantity is not None
    series, value, written = working.series, working.value, claim.quantity.readings[0].value
    is_a_movement = working.is_change or working.what == "gap" or claim.role is Role.CHANGE
    if is_a_movement or not value or series.source.form is Form.PROSE:
        return ""
    if written < 0:
        return _wrong_minus(claim, working)
    if series.negative_is and _polarity(claim) and (claim.polarity or not claim.is_base):
        return _wrong_polarity(claim, working)
    is_unsaid = value < 0 and series.source.form is not Form.PRINTED and not _may_drop_its_minus(claim, series)
    return f"{reasons.stated(working, claim)} It is negative." if is_unsaid else ""


def _wrong_minus(claim: Claim, working: Working) -> str:
    """Of positive values, only a cost may be written with a minus."""
    is_wrong = working.value > 0 and not _is_a_cost(working.series) and working.series.negative_is <= 0
    return f"{reasons.stated(working, claim)} It is positive." if is_wrong else ""


def _is_a_cost(series: Series) -> bool:
    return bool(series.words & (cues.COSTS | words("refund discount")))


def _polarity(claim: Claim) -> int:
    """1 if the words speak of a gain, -1 if of a loss, and 0 if of neither."""
    if claim.polarity:
        return claim.polarity
    if claim.near & _LOSSES:
        return -1
    return 1 if claim.near & _GAINS and not claim.is_base else 0


def _wrong_polarity(claim: Claim, working: Working) -> str:
    """A loss that is called a profit, or the reverse. A printed "profit (loss)" may be either."""
    series = working.series
    actual = series.negative_is if working.value < 0 else -series.negative_is
    is_both = bool(claim.own & _LOSSES and claim.own & _GAINS and series.source.form is Form.PRINTED)
    if actual == _polarity(claim) or is_both:
        return ""
    return f"{reasons.stated(working, claim)} That is {'a gain' if actual > 0 else 'a loss or an outflow'}."


def _may_drop_its_minus(claim: Claim, series: Series) -> bool:
    is_said = _polarity(claim) < 0 or claim.wide & words(" ".join(cues.DOWN)) or claim.near & cues.COSTS
    return bool(is_said) or claim.is_base or _is_a_cost(series)
