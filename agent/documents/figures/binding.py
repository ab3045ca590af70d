"""Binds a sentence's claims to series by their words, and only then compares values.

A series that has the value counts unless the words name another one better. One that the words hardly name counts
only if so few values are near the figure that a match is no accident, and the figure is then merely found.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from agent.documents.figures import cues, reasons
from agent.documents.figures.claims import Claim, Role
from agent.documents.figures.combinations import combined
from agent.documents.figures.evidence import Evidence
from agent.documents.figures.findings import Finding, resting_on, sourced
from agent.documents.figures.naming import Fit, beats, fit_of, is_about_another, unexplained
from agent.documents.figures.numbers import scan
from agent.documents.figures.series import Form, Kind, Series
from agent.documents.figures.times import When
from agent.documents.figures.tolerance import bounds, chance, digits
from agent.documents.figures.verifier import Trial, belongs_elsewhere, holds_as_a_bound, right_one, try_out
from agent.documents.figures.words import LIGHT, words
from agent.documents.figures.workings import Clock

MOST_TRIED = 40  # of the series that a claim's words name
HANDFUL = 8  # with no more series than this, each is tried
MAX_CHANCE = 0.08  # of an accidental match, when the words do not name the series
MAX_NAMED_CHANCE = 0.3  # the same, when they name many alike

_LENGTHS = words("day week month quarter year")
_ALL = words("total sum combined altogether")

NOT_NAMED = "The sentence does not name it, so only the value was compared."
NOT_DATED = "The words do not say which time or change is meant."
NOTHING = "No source has it."


def bind(claims: Sequence[Claim], texts: Sequence[str], evidence: Evidence, clock: Clock) -> list[Finding]:
    """`texts` are the figures as written."""
    trials = {claim: _trials(claim, evidence, clock) for claim in claims}
    for claim in claims:  # what one figure of a group agrees with is tried for the others
        mates = [mate for mate in claims if mate.group == claim.group and mate is not claim]
        agreed = Counter(trial.series for mate in mates for trial in trials[mate] if _is_telling(mate, trial))
        tried = {trial.series for trial in trials[claim]}
        trials[claim] += (try_out(claim, fit_of(claim, series), clock) for series in agreed if series not in tried)
    for claim in claims:
        mates = [mate for mate in claims if mate.group == claim.group and mate.quantity != claim.quantity]
        agreed = Counter(_root(trial.series) for mate in mates for trial in trials[mate] if _is_telling(mate, trial))
        for trial in trials[claim]:
            trial.mates = agreed[_root(trial.series)]
    alone = {claim: _Judge(claim, trials[claim], evidence).accepted() for claim in claims}
    findings = []
    for claim, text in zip(claims, texts, strict=True):
        mates = [mate for mate in claims if mate.group == claim.group and mate is not claim]
        subjects = {_root(own.series) for mate in mates if (own := alone[mate]) and _is_telling(mate, own)}
        findings.append(_Judge(claim, trials[claim], evidence, subjects).finding(text))
    return findings


def _root(series: Series) -> Series:
    return series.of or series


def _is_telling(claim: Claim, trial: Trial) -> bool:
    """Whether it agrees by more than accident."""
    assert claim.quantity is not None
    return (
        trial.agrees is not None
        and not claim.is_a_key
        and (trial.fit.is_named or digits(claim.quantity.readings[0]) >= 2)
    )


def _trials(claim: Claim, evidence: Evidence, clock: Clock) -> list[Trial]:
    assert claim.quantity is not None
    index = evidence.index
    fits = [fit_of(claim, series) for series in index.named(claim.near | claim.whole or claim.wide)]
    fits = sorted((fit for fit in fits if _is_eligible(claim, fit)), key=lambda fit: -fit.score)[:MOST_TRIED]
    valued = [one for reading in claim.quantity.readings for one in index.valued(*bounds(claim.quantity, reading))]
    tried = {fit.series for fit in fits}
    few = index.small if len(index.small) <= HANDFUL else [one for one in index.small if one.is_total][:HANDFUL]
    others = [fit_of(claim, one) for one in dict.fromkeys([*valued[:MOST_TRIED], *few]) if one not in tried]
    return [
        try_out(claim, fit, clock, list(combined(claim, fit, fits, index, clock)) if number < 8 else ())
        for number, fit in enumerate([*fits, *(fit for fit in others if _is_eligible(claim, fit))])
    ]


def _is_eligible(claim: Claim, fit: Fit) -> bool:
    series = fit.series
    if series.source.is_bulk:
        return fit.weakest >= 0.5 or (fit.is_named and len(series.parts) < 2) or _names_its_row(claim, series)
    if series.statistic in cues.STATISTICS:
        return bool(claim.near & cues.STATISTICS[series.statistic]) and fit.is_named
    if series.statistic == "sum":
        return fit.is_named or bool(claim.near & _ALL)
    return (
        not series.statistic
        or (fit.is_named and bool(fit.used))
        or (bool(claim.noun) and fit.used.keys() >= {claim.noun})
    )


def _names_its_row(claim: Claim, series: Series) -> bool:
    return bool(series.labels and series.parts) and any(wording <= claim.near for wording in series.parts[0])


class _Judge:
    def __init__(
        self, claim: Claim, trials: list[Trial], evidence: Evidence, subjects: set[Series] | None = None
    ) -> None:
        """`subjects` are the series that the other figures of the claim's group were bound to."""
        assert claim.quantity is not None
        self._claim, self._quantity, self._evidence, self._subjects = claim, claim.quantity, evidence, subjects or set()
        self._trials = sorted(trials, key=self._rank)

    def _rank(self, trial: Trial) -> tuple[object, ...]:
        series, fit = trial.series, trial.fit
        return (
            not (fit.is_named or _root(series) in self._subjects),
            -round(fit.score + 0.7 * min(trial.mates, 2), 1),
            bool(trial.agrees and trial.agrees.is_vague),
            bool(series.statistic),
            series.source.form is Form.PROSE,
            self._evidence.index.position(series),
        )

    def accepted(self) -> Trial | None:
        return next(
            (one for one in self._trials if one.agrees and not self._rival(one) and self._is_credible(one)), None
        )

    def _rival(self, trial: Trial) -> Trial | None:
        """A series that the claim is about rather than this one, and that does not bear it out."""
        return next((other for other in self._trials if not other.agrees and self._outranks(other, trial)), None)

    def _outranks(self, other: Trial, trial: Trial) -> bool:
        claim, fit = self._claim, trial.fit
        if other.series.measure == trial.series.measure and other.series.unit != trial.series.unit:
            return False  # the same measure in another currency
        if other.series.of is trial.series and trial.agrees and trial.agrees.is_change:
            return False  # a column of changes may be signed by what is favourable
        if (
            claim.role is Role.SHARE
            and other.series.source.form is Form.TYPED
            and other.fit.missing > fit.missing + 0.3
        ):
            return False
        if other.fault and other.fault.is_in_the_words and other.fit.is_named:
            return other.fit.score >= fit.score - 0.25 or _root(other.series) is _root(trial.series)
        if not any(not one.is_vague for one in other.wanted) and not (other.fault and other.fault.is_firm):
            return False
        if _root(other.series) is _root(trial.series) or other.series.statistic == "count":
            return False
        working, is_precise = trial.agrees, digits(self._quantity.readings[0]) >= 3
        if working and (
            (working.is_change and "net" in claim.near - other.fit.used.keys())
            or (working.others and fit.is_whole and other.series.kind is Kind.PERCENT and claim.role is Role.SHARE)
        ):
            return False
        if (
            other.series.source.form is Form.TYPED
            and other.fit.missing > 0.3
            and is_precise
            and unexplained(claim, other.fit)
        ):
            return False
        is_printed = trial.series.source.form is Form.PRINTED
        if trial.mates > other.mates and (
            not other.fit.is_whole or (is_printed and (fit.is_named or fit.used.keys() - LIGHT))
        ):
            return False
        if _root(other.series) in self._subjects and _root(trial.series) not in self._subjects:
            is_its_own = fit.is_named and bool(
                (fit.used.keys() & claim.own) - other.fit.used.keys() - cues.FRAME - LIGHT
            )
            if not is_its_own and (claim.own != claim.near or fit.score <= other.fit.score + 0.25):
                return True
        if trial.series.statistic in cues.STATISTICS and not other.series.statistic and not other.fit.is_own:
            return False
        if other.series.statistic in cues.STATISTICS and not trial.series.statistic:
            return other.fit.score >= fit.score + (0 if fit.weakest < 0.5 else 0.5)
        if other.series.statistic == "sum" and (other.series.measure == "Total" or not claim.near & _ALL):
            return False
        return beats(claim, other.fit, fit)

    def _is_credible(self, trial: Trial) -> bool:
        """Whether a match with this series is more than an accident."""
        assert trial.agrees is not None
        fit, working, size = trial.fit, trial.agrees, abs(self._quantity.readings[0].value)
        if is_about_another(self._claim, fit) and not trial.mates:
            return False
        if trial.mates or (
            self._claim.is_a_key
            and fit.series.labels
            and not fit.series.source.is_bulk
            and size < 1000
            and self._claim.role is Role.EITHER
            and fit.series.source.form is Form.PRINTED
            and not fit.used.keys() - LIGHT
        ):
            return True
        if (
            isinstance(self._claim.time, When)
            and len(fit.series.points) < 4
            and working.points[0].when
            and not working.is_vague
            and fit.series.labels
            and fit.series.source.form is Form.PRINTED
            and not fit.series.source.is_bulk
        ):
            return True  # its date names its row
        if fit.is_named:
            alike = (one for one in self._trials if one.fit.score >= fit.score and one is not trial and not one.agrees)
            near = {w.value for one in alike for w in one.wanted if size / 2 <= abs(w.value) <= size * 2}
            return (fit.is_whole and len(near) < 12) or chance(self._quantity, len(near)) <= MAX_NAMED_CHANCE
        if trial.series.source.is_bulk:
            return _names_its_row(self._claim, trial.series)
        if trial.series.source.form is Form.TYPED and trial.series.labels and working.what == "level":
            is_said = all(words(label) <= self._claim.wide for label in trial.series.labels.values())
            return is_said and digits(self._quantity.readings[0]) >= 3
        if trial.series.source.form is Form.TYPED and (trial.series.labels or digits(self._quantity.readings[0]) < 3):
            return not trial.series.labels and bool(fit.used) and not unexplained(self._claim, fit)
        if working.what != "level":
            return len(self._evidence.index.small) <= HANDFUL or (
                fit.series.is_total and digits(self._quantity.readings[0]) > 1
            )
        others = [one for one in self._evidence.index.valued(size / 2, size * 2) if self._could_be(one)]
        if trial.series.source.form is Form.PROSE:
            others = [one for one in others if one.source.form is Form.PROSE]
        elif trial.series.source.form is not Form.PRINTED:  # a direct answer is not lost among a table's cells
            others = [
                one
                for one in others
                if (one.source.form is not Form.PRINTED and not one.labels) or one.source is fit.series.source
            ]
        limit = MAX_CHANCE * (3 if fit.used.keys() - LIGHT else 1)
        return chance(self._quantity, len(others) - 1) <= limit

    def _could_be(self, series: Series) -> bool:
        is_a_rate = series.kind in (Kind.PERCENT, Kind.RATE)
        return series.kind is Kind.UNKNOWN or is_a_rate == (self._quantity.unit == "%")

    def finding(self, text: str) -> Finding:
        if trial := self.accepted():
            return self._sourced(trial)
        if named := self._as_a_name():
            return named
        for trial in self._trials[:1]:
            if (right := holds_as_a_bound(self._claim, trial)) and not (trial.fault and trial.fault.is_in_the_words):
                return replace(sourced(self._claim, right, "That is within the limit given."), formula="")
        for trial in self._trials:
            if trial.refusal and not is_about_another(self._claim, trial.fit):
                return Finding("unsupported", trial.refusal, is_explained=True)
        return self._flag(text)

    def _sourced(self, trial: Trial) -> Finding:
        assert trial.agrees is not None
        is_named = (trial.fit.is_named and bool(trial.fit.used or trial.fit.cover == 1)) or (
            trial.mates > 0 and bool(trial.fit.used)
        )
        is_stale = trial.series.source.form is Form.PROSE and self._is_stale(trial)
        is_vague = trial.agrees.is_vague and not (
            trial.mates or (trial.series.source.form is Form.PRINTED and trial.fit.is_whole)
        )
        if trial.agrees.doubt:
            return sourced(self._claim, trial.agrees, trial.agrees.doubt)
        return sourced(self._claim, trial.agrees, NOT_DATED if is_vague or is_stale else "" if is_named else NOT_NAMED)

    def _is_stale(self, trial: Trial) -> bool:
        """Whether an earlier document gave the figure, and the claim does not say that it is of that time."""
        assert trial.agrees is not None
        when, now = trial.agrees.points[0].when, self._evidence.latest
        is_timed = self._claim.time or self._claim.is_base
        return bool(when and now and when.year and when.order < now.order and not is_timed)

    def _as_a_name(self) -> Finding | None:
        """The 12 of "under 12 months" may be a filter's edge or a row's name."""
        claim, quantity = self._claim, self._quantity
        for naming in self._evidence.namings:
            if naming.value != abs(quantity.readings[0].value):
                continue
            own = {word for word in words(naming.name) - LIGHT if not word.isdecimal()}
            is_an_edge = quantity.hedge in ("over", "under") or quantity.ranged
            if naming.is_a_limit:
                is_meant = is_an_edge and quantity.unit != "%" and bool(own & claim.near or claim.noun in _LENGTHS)
            else:
                is_alike = (quantity.unit == "%") == any(one.unit == "%" for one in scan(naming.name))
                is_meant = is_alike and bool(
                    len(own & claim.own) * 2 >= len(own) > 0 or (is_an_edge and claim.noun in _LENGTHS)
                )
            if is_meant:
                what = f"a limit on {naming.name}" if naming.is_a_limit else f"part of the name '{naming.name.strip()}'"
                found = Finding.from_source("found", f"It is {what}.", naming.source)
                return replace(found, label=f"{naming.source.label}: {what}")
        return None

    def _flag(self, text: str) -> Finding:
        claim = self._claim
        matched = next((one for one in self._trials if one.agrees and self._rival(one)), None)
        bound = next((one for one in self._trials if not one.agrees and self._is_bound(one)), None)
        rival = self._rival(matched) if matched else None
        trial = bound if bound and (bound.fault or not rival) else rival
        if trial is None:
            return Finding("unsupported", NOTHING)
        right = trial.fault.right if trial.fault else right_one(trial.wanted, claim)
        is_plain = not unexplained(claim, trial.fit) or _root(trial.series) in self._subjects
        if trial.fault:
            why, is_sure = trial.fault.why, trial.fault.is_firm or trial.fault.is_in_the_words or is_plain
        elif matched and matched.agrees and rival and (matched.fit.used or digits(self._quantity.readings[0]) >= 3):
            why, is_sure = (
                belongs_elsewhere(claim, right, matched.agrees),
                is_plain or (trial.fit.is_whole and matched.fit.is_named),
            )
        else:
            why, is_sure = reasons.stated(right, claim) if right else "", is_plain and trial.fit.is_whole
            is_sure = (is_sure and bool(right and not right.is_vague) and claim.role is not Role.SHARE) or (
                is_sure and bool(right and right.others)
            )
        if not is_sure or right is None:
            nearest = f" The nearest fact: {reasons.stated(right, claim)}" if right and trial.fit.is_whole else ""
            is_explained = bool(trial.fault and is_sure)
            return Finding(
                "unsupported",
                why if is_explained else NOTHING + nearest,
                series=trial.series,
                is_explained=is_explained,
            )
        is_reworded = bool(trial.fault and trial.fault.is_in_the_words)
        styled = None if is_reworded else reasons.in_style(text, claim, right)
        finding = resting_on("contradicted", why, right, styled or reasons.value_of(right, claim))
        return replace(finding, is_explained=bool(trial.fault or (rival and is_plain)), needs_other_words=is_reworded)

    def _is_bound(self, trial: Trial) -> bool:
        has_something = bool(trial.wanted or trial.fault)
        is_named = (trial.fit.is_named and bool(trial.fit.used)) or _root(trial.series) in self._subjects
        is_firm = bool(
            trial.fault
            and trial.fault.is_firm
            and trial.fault.is_in_the_words
            and digits(self._quantity.readings[0]) > 1
        )
        return has_something and (is_named or is_firm) and not is_about_another(self._claim, trial.fit)
