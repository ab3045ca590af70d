"""Checks words that say how a series moved: "fell", "tripled since January", "a record month"."""

from dataclasses import replace

from agent.documents.figures.sources.series import Point, Series
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.times import Stretch
from agent.documents.figures.text.tokens import words_of
from agent.documents.figures.text.words import words
from agent.documents.figures.verifier.clauses import Clause, kindest
from agent.documents.figures.verifier.directions import direction_claimed, movement, went
from agent.documents.figures.verifier.findings import Finding, resting_on
from agent.documents.figures.verifier.moments import before, in_scenario, pairs
from agent.documents.figures.verifier.naming import Fit, unexplained
from agent.documents.figures.verifier.workings import Working

Move = tuple[Series, Point, Point]  # the later point first

_GOES = {"went", "gone", "came", "ticked", "edged", "crept", "ran"}
_OF_TIME = words("ever record yet month quarter year history")
_MANNER = words(
    " ".join(_GOES) + " sharply slightly modestly steadily strongly again further too well little bit much far among "
    "across start beginning since comfortably substantially marginally continue keep size"
)


def _subjects(clause: Clause, claim: Claim) -> list[Fit]:
    """Those that the words name whole, with nothing left over that could mean something else."""
    named = [fit for fit in clause.named(claim) if fit.is_whole]
    explained = _MANNER.union(_OF_TIME, *(fit.used for fit in named))
    return [fit for fit in named if not unexplained(claim, fit) - explained]


def _moves(clause: Clause, claim: Claim, at: int) -> list[Move]:
    subject = words_of(clause.tokens[:at])
    named = (fit.series for fit in _subjects(clause, claim) if fit.used.keys() & subject)
    return [(series, *pair) for series in named for pair in pairs(series, claim, clause.clock)[0]]


def _earlier(series: Series, point: Point) -> list[Point]:
    """Those of the same length of time."""
    if point.when is None:
        return []
    dated = ((one, one.when) for one in in_scenario(series, point.scenario) if one.when)
    return [one for one, when in dated if when.span == point.when.span and when.order < point.when.order]


def direction(clause: Clause, at: int) -> Finding | None:
    word, claim = clause.said[at], clause.without(at)
    following = [one for one in clause.said[at + 1 :] if one not in {"than", *cues.FILLS}]
    claim.against = cues.SCENARIOS.get(following[0]) if following else None
    claim.direction, claim.valence = cues.direction_of(word), cues.valence_of(word)
    if not (claim.against or _is_a_verb(clause.said, at)):
        return None
    moves = _moves(clause, claim, at)
    if claim.since is None and not claim.against and {"has", "have", "is", "are"} & {*clause.said[:at]}:
        longer = ((series, point, months) for series, point, _ in list(moves) for months in (3, 6, 12))
        moves += [
            (one, point, base) for one, point, months in longer for base in before(one, point, clause.clock, months)
        ]
    return kindest(_judged(claim, *move) for move in moves)


def _is_a_verb(said: list[str], at: int) -> bool:
    """Whether the word states a movement, and does not only describe one, as in "rising costs"."""
    word, lead = said[at], said[max(0, at - 3) : at]
    if said[at + 1 : at + 2] == ["to"]:
        return False
    if word in ("up", "down", *cues.GREATER):
        return not (cues.LINKS | _GOES).isdisjoint(lead)
    if word.endswith(("ing", "es")):
        return word in cues.ROSE | cues.FELL and lead[-1:] in (["is"], ["are"])
    return word in cues.ROSE | cues.FELL | {"improved", "worsened"}


def _judged(claim: Claim, series: Series, point: Point, base: Point) -> Finding | None:
    actual = movement(series, claim, point, base)
    if not (agreement := actual * direction_claimed(claim, series)):
        return None
    working = Working(series, point.value - base.value, "", (point, base), "change")
    return resting_on("verified" if agreement > 0 else "contradicted", went(series, point, base, actual), working)


def multiple(clause: Clause, at: int) -> Finding:
    times, lead, claim = cues.MULTIPLES[clause.said[at]], clause.said[max(0, at - 2) : at], clause.without(at)
    low, high = (0.8 if {"nearly", "almost", "roughly", "about"} & {*lead} else 0.9) * times, 1.15 * times
    if "than" in lead:
        low, high = (times, times + 1) if times > 1 else (0, times)
    moves = _moves(clause, replace(claim, own=words_of(clause.tokens[:at])), at)
    if claim.since is None and claim.time is None:
        moves += [(series, point, base) for series, point, _ in list(moves) for base in _earlier(series, point)]
    moves = [move for move in moves if move[2].value]
    if not moves:
        return Finding("unsupported", "No source shows that change.")
    series, point, base = next((move for move in moves if low <= move[1].value / move[2].value <= high), moves[0])
    ratio = point.value / base.value
    why = f"{went(series, point, base, 1 if ratio > 1 else -1)} That is {ratio:.1f} times."
    working = Working(series, ratio, "", (point, base), "growth")
    if not low <= ratio <= high:
        return resting_on("contradicted", why, working)
    return resting_on("verified" if claim.since or claim.time else "found", why, working)


def record(clause: Clause, at: int) -> Finding | None:
    """That the clause's time is a series' highest or lowest: ever, of the year, or since some time."""
    claim = clause.without(at)
    is_of_the_year = "year" in claim.near or any(isinstance(token.time, Stretch) for token in clause.tokens)
    if not (claim.since or is_of_the_year or clause.claim.near & _OF_TIME):
        return None
    findings = []
    for series in (fit.series for fit in _subjects(clause, claim)):
        point = clause.point_of(series)
        if point and (past := _to_beat(clause, claim, series, point, is_of_the_year=is_of_the_year)):
            findings.append(_extreme(clause.said[at], claim, series, point, past))
    return kindest(findings)


def _to_beat(clause: Clause, claim: Claim, series: Series, point: Point, *, is_of_the_year: bool) -> list[Point]:
    """The earlier points that a record is held against."""
    past = _earlier(series, point)
    if claim.since:
        starts = [base for _, base in pairs(series, claim, clause.clock)[0]]
        return [one for one in past if starts and starts[0] in _earlier(series, one)]
    if is_of_the_year and point.when:
        return [one for one in past if one.when and one.when.year == point.when.year]
    return past


def _extreme(word: str, claim: Claim, series: Series, point: Point, past: list[Point]) -> Finding:
    way = -1 if word in cues.LEAST else 1
    is_a_merit = word in ("best", "worst", "strongest", "weakest")
    if claim.near & cues.COSTS and is_a_merit != (point.value < 0):  # the best burn is least, as is the largest loss
        way = -way
    rival = max(past, key=lambda one: way * one.value)
    why = went(series, point, rival, 1 if point.value > rival.value else -1)
    is_right = way * point.value >= way * rival.value
    return resting_on("verified" if is_right else "contradicted", why, Working(series, point.value, "", (point,)))
