"""Claims with no digits: that something rose, doubled, is the largest, or is larger than something else.

Such a claim gets a verdict only if its words name a series. Otherwise it is opinion, and is left alone.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from agent.documents.figures import cues, reasons
from agent.documents.figures.claims import Claim, Role
from agent.documents.figures.evidence import Evidence
from agent.documents.figures.findings import Finding, resting_on
from agent.documents.figures.naming import Fit, beats, fit_of, unexplained
from agent.documents.figures.series import Form, Kind, Point, Series, Words
from agent.documents.figures.timing import times_in
from agent.documents.figures.tokens import Token, names_in, words_of
from agent.documents.figures.verifier import direction_claimed, movement, went
from agent.documents.figures.words import LIGHT, words
from agent.documents.figures.workings import Clock, Working, before, in_scenario, meant, pairs
from agent.run.documents import FigureKind

_PLACES = {"second": 2, "third": 3, "fourth": 4, "2nd": 2, "3rd": 3}
_GREATER = {"more": 1, "higher": 1, "greater": 1, "larger": 1, "bigger": 1}
_GREATER |= dict.fromkeys(("less", "fewer", "lower", "smaller"), -1)
_OF_A_PLACE = words("rank place position pos pick round draw finish")  # the highest of these is the least number
_GOES = {"went", "gone", "came", "ticked", "edged", "crept", "ran"}
_OF_TIME = words("ever record yet month quarter year history")
_IS_OPEN = re.compile(
    r"(?i)\b(?:will|would|could|should|may|might|if|whether|once|unless|until|expect\w*|hope|aim|want|need|not|no|never"
    r"|plan(?:s|ning)? to|one of|among the|feels?|seems?|fast(?:er|est)|slow(?:er|est))\b|n['’]t\b|['’]ll\b|\?"
)


@dataclass(frozen=True)
class Wordless:
    start: int
    end: int
    kind: FigureKind
    finding: Finding


def wordless_claims(
    text: str, tokens: Sequence[Token], blank: Claim, evidence: Evidence, clock: Clock
) -> Iterator[Wordless]:
    """`blank` is a claim with only what stands around the sentence."""
    earlier: Words = frozenset()
    for clause in _clauses(tokens):
        said = words_of(clause)
        if not _IS_OPEN.search(text, clause[0].start, clause[-1].end + 1):
            claim = replace(blank, own=said, near=said, names=names_in(clause), wide=blank.wide | earlier)
            has_figure = any(token.quantity for token in tokens)
            found = _Clause(clause, claim, evidence, clock).claims()
            yield from (one for one in found if one.finding.series or not has_figure)
        earlier |= said


def _clauses(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """A clause ends at "and" or a comma too, once it has said how something moved or ranks."""
    clause: list[Token] = []
    for token in tokens:
        has_claim = any(one.word in _VERBS or one.word in cues.MOST | cues.LEAST for one in clause)
        is_open = any(one.word in _GREATER for one in clause) and not any(one.word == "than" for one in clause)
        ends = token.word in cues.ENDS_A_CLAUSE - {"which"} or (
            token.word in cues.ENDS_A_PHRASE - {"(", ")"} and has_claim and not is_open
        )
        ends = ends or (token.word == "," and len(clause) == 1 and not has_claim)  # "Sadly, ..."
        if ends and clause:
            yield clause
        clause = [] if ends else [*clause, token]
    if clause:
        yield clause


_VERBS = cues.ROSE | cues.FELL | {"up", "down", "improved", "worsened", *cues.MULTIPLES, *_GREATER}


class _Clause:
    def __init__(self, tokens: list[Token], claim: Claim, evidence: Evidence, clock: Clock) -> None:
        self._tokens, self._said, self._index, self._clock = (
            tokens,
            [token.word for token in tokens],
            evidence.index,
            clock,
        )
        self._claim = replace(claim, role=Role.CHANGE, direction=1)
        self._claim.time, self._claim.since = times_in(tokens, self._claim)
        self._has_figure = any(token.quantity for token in tokens)
        aside = re.search(
            r"\b(?:after|excluding|besides|behind|except|apart from|outside)\b([^,]*)", " ".join(self._said)
        )
        self._set_aside = words(aside[1]) if aside else frozenset()

    def claims(self) -> Iterator[Wordless]:
        for at, token in enumerate(self._tokens):
            kind: FigureKind = "trend"
            if token.word in cues.MULTIPLES:
                finding = self._multiple(at)
            elif self._is_a_superlative(at):
                kind, finding = "rank", self._rank(at)
            elif token.word in _GREATER and "than" in self._said[at:] and not self._has_figure and not self._base(at):
                kind, finding = "rank", self._comparison(at)
            else:
                finding = self._direction(at) if token.word in cues.MOVES and not self._has_figure else None
            if finding:
                yield Wordless(token.start, token.end, kind, finding)
                return

    def _is_a_superlative(self, at: int) -> bool:
        word, lead = self._said[at], self._said[max(0, at - 2) : at]
        if word == "record":
            return lead[-1:] == ["a"] and self._said[at + 1 : at + 2] != ["low"]
        is_led_in = (
            word.endswith("est")
            or (at == 0 and word == "top")
            or not {"the", "our", "its", "s", "had", "has", "with"}.isdisjoint(lead)
        )
        return (
            word in cues.MOST | cues.LEAST
            and is_led_in
            and self._said[at + 1 : at + 2] not in (["line"], ["recent"], ["of"])
        )

    def _base(self, at: int) -> bool:
        """Whether it is compared with a time or a plan."""
        following = self._tokens[at + 1 : at + 6]
        return any(token.word in cues.SCENARIOS for token in following) or self._claim.since is not None

    def _named(self, claim: Claim) -> list[Fit]:
        """The series that the words name best."""
        fits = [fit_of(claim, series) for series in self._index.named(claim.near)]
        fits = [
            fit
            for fit in fits
            if (fit.series.source.form is not Form.PROSE or len(fit.series.points) > 1) and not fit.series.statistic
        ]
        fits = sorted((fit for fit in fits if fit.is_named and fit.used), key=lambda fit: -fit.score)[:40]
        return [fit for fit in fits if not any(beats(claim, other, fit) for other in fits)]

    def _moves(self, claim: Claim, at: int) -> list[tuple[Fit, Point, Point]]:
        """Of the series that the words before the verb name, with nothing left over."""
        subject, claim = (
            words_of(self._tokens[:at]),
            replace(claim, near=claim.near - words(self._said[at]), wide=claim.wide - words(self._said[at])),
        )
        named = [fit for fit in self._named(claim) if fit.is_whole and fit.used.keys() & subject]
        named = [fit for fit in named if not (unexplained(claim, fit) - _MANNER) or self._is_listed(claim, fit, named)]
        return [(fit, *pair) for fit in named for pair in pairs(fit.series, claim, self._clock)[0]]

    def _is_listed(self, claim: Claim, fit: Fit, named: list[Fit]) -> bool:
        return not unexplained(claim, fit) - _MANNER - {word for other in named for word in other.used}

    def _direction(self, at: int) -> Finding | None:
        word, claim = self._said[at], replace(self._claim)
        following = [token for token in self._tokens[at + 1 :] if token.word not in ("of", "than", "the", "our", "its")]
        claim.against = cues.SCENARIOS.get(following[0].word) if following else None
        is_stated = word in ("up", "down", *_GREATER) and not (cues.LINKS | _GOES).isdisjoint(
            self._said[max(0, at - 3) : at]
        )
        if not (claim.against or is_stated or word in cues.ROSE | cues.FELL | {"improved", "worsened"}):
            return None
        if (word.endswith(("ing", "es")) and self._said[at - 1 : at] not in (["is"], ["are"])) or self._said[
            at + 1 : at + 2
        ] == ["to"]:
            return None
        claim.direction, claim.valence = cues.direction_of(word), cues.valence_of(word)
        moves = self._moves(claim, at)
        if (
            claim.since is None and not claim.against and {"has", "have", "is", "are"} & {*self._said[:at]}
        ):  # over any stretch
            moves += [(f, p, b) for f, p, _ in moves for n in (3, 6, 12) for b in before(f.series, p, self._clock, n)]
        ways = [
            (direction_claimed(claim, fit.series) * movement(fit.series, claim, *pair), fit, pair)
            for fit, *pair in moves
        ]
        if not ways or max(way for way, _, _ in ways) == 0:
            return None
        way, fit, (point, base) = max(ways, key=lambda one: one[0])
        why = went(fit.series, (point, base), claim, movement(fit.series, claim, point, base))
        working = Working(fit.series, point.value - base.value, "", (point, base), "change")
        return resting_on("verified" if way > 0 else "contradicted", why, working)

    def _multiple(self, at: int) -> Finding | None:
        times, lead = cues.MULTIPLES[self._said[at]], self._said[max(0, at - 2) : at]
        low, high = 0.9 * times, 1.15 * times
        if "than" in lead:
            low, high = (times, times + 1) if times > 1 else (0, times)
        elif {"nearly", "almost", "roughly", "about"} & {*lead}:
            low, high = 0.8 * times, 1.15 * times
        claim = self._claim
        moves = self._moves(replace(claim, own=words_of(self._tokens[:at])), at)
        if claim.since is None:
            earlier = [(f, p, b) for f, p, _ in moves for b in in_scenario(f.series, p.scenario) if _is_before(b, p)]
            moves += [] if claim.time else earlier
        ratios = [(point.value / base.value, fit, point, base) for fit, point, base in moves if base.value]
        if not ratios:
            return Finding("unsupported", "No source shows that change.")
        ratio, fit, point, base = next((one for one in ratios if low <= one[0] <= high), ratios[0])
        why = f"{went(fit.series, (point, base), claim, 1 if ratio > 1 else -1)} That is {ratio:.1f} times."
        working = Working(fit.series, ratio, "", (point, base), "growth")
        if low <= ratio <= high:
            return resting_on("verified" if claim.since else "found", why, working)
        return resting_on("contradicted", why, working)

    def _value(self, series: Series) -> Point | None:
        points = meant(series, replace(self._claim, since=None), self._clock)[0]
        return points[0] if points else None

    def _rank(self, at: int) -> Finding | None:
        way = -1 if self._said[at] in cues.LEAST else 1
        place = _PLACES.get(self._said[at - 1] if at else "", 1)
        claim = replace(self._claim, near=self._claim.near - words(self._said[at]) | words("record") & self._claim.near)
        claim.near -= self._set_aside
        if self._has_figure and {"for", "where", "when", "with"} & {*self._said[at:]}:  # the greatest of some rows
            claim.near -= words_of(self._tokens[at + 2 :]) - words_of(self._tokens[:at])
        fits = self._rows(claim, words_of(self._tokens[at + 1 : at + 4]))
        if self._said[at] in ("best", "worst") and claim.near & cues.COSTS:
            way = -way
        verdicts = list(filter(None, (self._placed(fit, way, place, claim) for fit in fits)))
        if (not verdicts and self._claim.time is None) or (not verdicts and claim.near & _OF_TIME):
            verdicts = list(filter(None, (self._record(fit, way, claim) for fit in self._named(claim)[:2])))
        return next((one for one in verdicts if one.verdict == "verified"), verdicts[0] if verdicts else None)

    def _rows(self, claim: Claim, ranked_by: Words) -> list[Fit]:
        """The series whose row the words name. If they name no measure, any of that row's will do."""
        fits = [fit_of(claim, series) for series in self._index.named(claim.near)]
        fits = [
            fit for fit in fits if fit.series.family and not fit.series.statistic and _names_a_row(claim, fit.series)
        ]
        fits = [fit for fit in fits if not fit.series.is_total and len(self._index.families[fit.series.family]) > 1]
        measured = [fit for fit in fits if _measure_said(fit.series, claim.near - _row_words(fit.series, claim)) >= 0.5]
        closest = [fit for fit in measured if _measure_said(fit.series, ranked_by)]
        if not measured:
            return [fit for fit in fits if _is_a_size(fit.series, claim) and len(fit.series.labels) <= 1]
        best = max(fit.score for fit in closest or measured)
        return [fit for fit in closest or measured if fit.score >= best - 0.3]

    def _placed(self, fit: Fit, way: int, place: int, claim: Claim) -> Finding | None:
        series, point = fit.series, self._value(fit.series)
        is_listed = series.source.form is Form.PRINTED and bool(series.labels)
        peers = [
            one
            for one in self._index.families[series.family]
            if not (one.is_total or _names_a_row(replace(claim, near=self._set_aside), one))
        ]
        values = [
            (p, one)
            for one in peers
            for p in (one.points if is_listed and not claim.time else filter(None, [self._value(one)]))
        ]
        own = [p for p, one in values if one is series]
        if point is None or not own or len(values) < 2:
            return None
        way *= -1 if all(p.value <= 0 for p, _ in values) else 1
        ranked = sorted(values, key=lambda one: -way * one[0].value)
        shared = [(name, label) for name, label in series.labels.items() if words(label) and words(label) <= claim.near]
        fields = [
            ranked,
            *([one for one in ranked if one[1].labels.get(name) == label] for name, label in shared if len(shared) > 1),
        ]
        fields += [ranked[::-1]] if words(series.measure) & _OF_A_PLACE else []
        is_right = any(
            len(field) > max(1, place - 1) and p.value == field[place - 1][0].value for field in fields for p in own
        )
        top, holder = ranked[min(place, len(ranked)) - 1]
        plain, mine = replace(claim, quantity=None), Working(series, point.value, "", (point,))
        why = reasons.stated(mine, plain)
        if not is_right:
            why = f"{why} {reasons.stated(Working(holder, top.value, '', (top,)), plain)}"
        return resting_on("verified" if is_right else "contradicted", why, mine)

    def _record(self, fit: Fit, way: int, claim: Claim) -> Finding | None:
        """That a time is the series' highest or lowest."""
        series, point = fit.series, self._value(fit.series)
        if (
            not ((fit.is_whole and point and point.when and claim.near & _OF_TIME) or claim.since)
            or point is None
            or point.when is None
        ):
            return None
        if unexplained(claim, fit) - _MANNER - _OF_TIME - words(" ".join(cues.MOST | cues.LEAST)):
            return None
        past = [one for one in in_scenario(series, point.scenario) if _is_before(one, point)]
        if "year" in claim.near or self._claim.since:
            since = pairs(series, self._claim, self._clock)[0] if self._claim.since else []
            past = [
                one
                for one in past
                if one.when and (_is_before(since[0][1], one) if since else one.when.year == point.when.year)
            ]
        if not past:
            return None
        way *= -1 if point.value < 0 and claim.near & cues.COSTS else 1  # the smallest loss
        rival = max(past, key=lambda one: way * one.value)
        why = went(series, (point, rival), claim, 1 if point.value > rival.value else -1)
        is_right = way * point.value >= way * rival.value
        return resting_on("verified" if is_right else "contradicted", why, Working(series, point.value, "", (point,)))

    def _comparison(self, at: int) -> Finding | None:
        than = self._said.index("than", at)
        first, second = words_of(self._tokens[:than]), words_of(self._tokens[than:])
        ranked_by = words_of(self._tokens[at + 1 : than])
        lefts = self._sides(first, frozenset(), ranked_by)
        found: list[Finding] = []
        for left in lefts:
            rights = self._sides(second, first - _row_words(left.series, replace(self._claim, near=first)), ranked_by)
            for right in (one for one in rights if _are_comparable(left.series, one.series)):
                found += filter(None, [self._compared(left.series, right.series, _GREATER[self._said[at]])])
        return next((one for one in found if one.verdict == "verified"), found[0] if found else None)

    def _sides(self, own: Words, shared: Words, ranked_by: Words) -> list[Fit]:
        claim = replace(self._claim, own=own, near=own | shared, wide=own | shared)
        rows = [fit for fit in self._rows(claim, ranked_by) if _names_a_row(replace(claim, near=own), fit.series)]
        return rows or [fit for fit in self._named(replace(claim, near=own)) if fit.is_whole]

    def _compared(self, left: Series, right: Series, way: int) -> Finding | None:
        one, other = self._value(left), self._value(right)
        if one is None or other is None:
            return None
        way *= -1 if one.value < 0 and other.value < 0 else 1
        plain, workings = (
            replace(self._claim, quantity=None),
            [Working(s, p.value, "", (p,)) for s, p in ((left, one), (right, other))],
        )
        is_right = way * (one.value - other.value) > 0 or (
            bool(words(left.measure) & _OF_A_PLACE) and one.value != other.value
        )
        why = " ".join(reasons.stated(working, plain) for working in workings)
        return resting_on("verified" if is_right else "contradicted", why, workings[0])


_MANNER = words(
    "went gone ticked edged crept sharply slightly modestly steadily strongly again further too well little bit much far among across nearly almost "
    "start beginning since comfortably substantially marginally continue keep size far"
)


def _is_before(one: Point, other: Point) -> bool:
    return bool(one.when and other.when and one.when.span == other.when.span and one.when.order < other.when.order)


def _row_names(series: Series) -> list[tuple[Words, ...]]:
    """The parts of its name that tell it from the others of its family."""
    if series.source.form is Form.TYPED:
        return list(series.parts[1:] or series.parts)
    return list(series.parts[:1])


def _names_a_row(claim: Claim, series: Series) -> bool:
    parts, said = _row_names(series), claim.near - (words("growth") - claim.names)
    return bool(parts) and all(any(_is_mostly_in(wording, said) for wording in part) for part in parts)


def _is_mostly_in(wording: Words, said: Words) -> bool:
    return bool(wording - LIGHT) and len((wording - LIGHT) & said) > 0.6 * len(wording - LIGHT)


def _row_words(series: Series, claim: Claim) -> Words:
    return frozenset(
        word
        for part in _row_names(series)
        for wording in part
        if _is_mostly_in(wording, claim.near)
        for word in wording
    )


def _measure_said(series: Series, said: Words) -> float:
    parts = series.parts[:1] if series.source.form is Form.TYPED and series.labels else series.parts[1:]
    if series.source.form is Form.TYPED and not series.labels:
        parts = ((series.extra,),)
        return 1 if series.extra & said else 0
    return max((len(wording & said) / len(wording) for part in parts for wording in part), default=0)


def _is_a_size(series: Series, claim: Claim) -> bool:
    """What "our largest segment" may be ranked by."""
    if series.source.form is not Form.TYPED:
        return series.measure != "" and not series.labels and series.kind is not Kind.PERCENT
    is_of_labels = claim.near & (series.extra | words("segment tier source")) and not claim.near & words(
        "churn growth new"
    )
    return bool(is_of_labels) and any(
        point.fact and point.fact.measure in ("mrr", "customers", "revenue") for point in series.points[:1]
    )


def _are_comparable(left: Series, right: Series) -> bool:
    if left is right:
        return False
    are_wholes = left.source.form is right.source.form is Form.TYPED and not (left.labels or right.labels)
    return (left.family is not None and left.family == right.family) or (are_wholes and left.kind is right.kind)
