"""The verdict on one claim, from all that it was tried against."""

from dataclasses import replace

from agent.documents.figures.sources.evidence import Evidence
from agent.documents.figures.sources.series import Form, Naming, Series
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.numbers import scan
from agent.documents.figures.text.words import LIGHT, words
from agent.documents.figures.verifier import reasons
from agent.documents.figures.verifier.accidents import is_credible
from agent.documents.figures.verifier.findings import Finding, resting_on, sourced
from agent.documents.figures.verifier.naming import is_about_another, unexplained
from agent.documents.figures.verifier.rivals import outranks
from agent.documents.figures.verifier.tolerance import is_comparable, is_precise
from agent.documents.figures.verifier.trials import Trial, belongs_elsewhere, holds_as_a_bound, right_one
from agent.documents.figures.verifier.workings import Working

NOT_NAMED = "The sentence does not name it, so only the value was compared."
NOT_DATED = "The words do not say which time or change is meant."
NOTHING = "No source has it."

_LENGTHS = words("day week month quarter year")


class Judge:
    def __init__(self, claim: Claim, trials: list[Trial], evidence: Evidence, subjects: set[Series]) -> None:
        """`subjects` are the series that the other figures of the claim's group were bound to."""
        assert claim.quantity is not None
        self._claim, self._quantity, self._evidence, self._subjects = claim, claim.quantity, evidence, subjects
        self._trials = sorted(trials, key=self._rank)

    def _rank(self, trial: Trial) -> tuple[bool, float, bool, bool, bool, int]:
        series, fit = trial.series, trial.fit
        return (
            not (fit.is_named or series.root in self._subjects),
            -round(fit.score + 0.7 * min(trial.mates, 2), 1),
            bool(trial.agrees and trial.agrees.is_vague),
            bool(series.statistic),
            series.source.form is Form.PROSE,
            self._evidence.index.position(series),
        )

    def accepted(self) -> Trial | None:
        matches = (trial for trial in self._trials if trial.agrees and not self._rival(trial))
        return next((one for one in matches if is_credible(self._claim, one, self._trials, self._evidence.index)), None)

    def _rival(self, match: Trial) -> Trial | None:
        others = (trial for trial in self._trials if not trial.agrees)
        return next((other for other in others if outranks(self._claim, other, match, self._subjects)), None)

    def finding(self, text: str) -> Finding:
        if (match := self.accepted()) and match.agrees:
            return sourced(self._claim, match.agrees, self._doubt(match, match.agrees))
        if naming := next(filter(self._repeats, self._evidence.namings), None):
            what = f"a limit on {naming.name}" if naming.is_a_limit else f"part of the name '{naming.name.strip()}'"
            return Finding("found", f"It is {what}.", f"{naming.source.label}: {what}", naming.source.origin)
        if self._trials and (right := holds_as_a_bound(self._claim, self._trials[0])):
            return replace(sourced(self._claim, right, "That is within the limit given."), formula="")
        refused = (one.refusal for one in self._trials if one.refusal and not is_about_another(self._claim, one.fit))
        if refusal := next(refused, ""):
            return Finding("unsupported", refusal, is_explained=True)
        return self._flag(text)

    def _doubt(self, match: Trial, working: Working) -> str:
        """What keeps a figure that is found from being verified."""
        if working.doubt:
            return working.doubt
        fit, form = match.fit, match.series.source.form
        is_a_whole_row = form is Form.PRINTED and fit.is_whole
        is_open = working.is_vague and not (match.mates or is_a_whole_row)
        if is_open or (form is Form.PROSE and self._is_stale(working)):
            return NOT_DATED
        is_named = (fit.is_named and bool(fit.used or fit.cover == 1)) or bool(match.mates and fit.used)
        return "" if is_named and (fit.used or form is not Form.TYPED) else NOT_NAMED

    def _is_stale(self, working: Working) -> bool:
        """Whether it is of an earlier time, and the claim does not say so."""
        when, now = working.points[0].when, self._evidence.latest
        is_earlier = bool(when and now and when.year and when.order < now.order)
        return is_earlier and not (self._claim.time or self._claim.is_base)

    def _repeats(self, naming: Naming) -> bool:
        """The 12 of "under 12 months" may be a filter's edge, or part of a row's name."""
        claim, quantity = self._claim, self._quantity
        if naming.value != abs(quantity.readings[0].value):
            return False
        own = {word for word in words(naming.name) - LIGHT if not word.isdecimal()}
        is_an_edge = quantity.hedge in ("over", "under") or quantity.ranged
        if naming.is_a_limit:
            return is_an_edge and quantity.unit != "%" and bool(own & claim.near or claim.noun in _LENGTHS)
        if (quantity.unit == "%") != any(one.unit == "%" for one in scan(naming.name)):
            return False
        return len(own & claim.own) * 2 >= len(own) > 0 or (is_an_edge and claim.noun in _LENGTHS)

    def _flag(self, text: str) -> Finding:
        """It is contradicted only if the words leave no doubt of which fact they mean."""
        claim = self._claim
        match = next((one for one in self._trials if one.agrees and self._rival(one)), None)
        rival = self._rival(match) if match else None
        bound = next(filter(self._is_bound, self._trials), None)
        meant = bound if bound and (bound.fault or not rival) else rival
        if meant is None:
            return Finding("unsupported", NOTHING)
        right = meant.fault.right if meant.fault else right_one(meant.wanted, claim)
        is_plain = self._is_plain(meant)
        why = self._why(meant, right, match, is_plain)
        if why is None or right is None:
            return self._unsupported(meant, right, why)
        is_explained = bool(meant.fault or (rival and is_plain))
        return replace(self._contradicted(text, meant, right, why), is_explained=is_explained)

    def _unsupported(self, meant: Trial, right: Working | None, why: str | None) -> Finding:
        nearest = f" The nearest fact: {reasons.stated(right, self._claim)}" if right and meant.fit.is_whole else ""
        is_explained = bool(why and meant.fault)
        return Finding("unsupported", why or NOTHING + nearest, series=meant.series, is_explained=is_explained)

    def _contradicted(self, text: str, meant: Trial, right: Working, why: str) -> Finding:
        value = reasons.value_of(right, self._claim)
        if not (meant.fault and meant.fault.is_in_the_words):
            return resting_on("contradicted", why, right, reasons.in_style(text, self._claim, right) or value)
        value = f"+{value}" if right.is_change and right.value > 0 else value
        why = why if value in why else f"{why} That is {value}."
        return replace(resting_on("contradicted", why, right, value), needs_other_words=True)

    def _is_plain(self, meant: Trial) -> bool:
        """Whether the words name the series and say nothing besides. "It" may be something else."""
        claim = self._claim
        if claim.is_borrowed or (claim.refers_back and (claim.role is Role.SHARE or not meant.fit.is_own)):
            return False
        if all(weight < 1 for weight in meant.fit.used.values()) and meant.series.root not in self._subjects:
            return False  # only by a related word
        return not unexplained(claim, meant.fit) or meant.series.root in self._subjects

    def _why(self, meant: Trial, right: Working | None, match: Trial | None, is_plain: bool) -> str | None:
        """What contradicts it, if anything surely does."""
        claim, fault = self._claim, meant.fault
        if fault:
            return fault.why if fault.is_firm or fault.is_in_the_words or is_plain else None
        if right is None:
            return None
        if match and match.agrees and self._is_no_accident(match):
            is_sure = is_plain or (meant.fit.is_whole and match.fit.is_named and not claim.refers_back)
            return belongs_elsewhere(claim, right, match.agrees) if is_sure else None
        return reasons.stated(right, claim) if is_plain and self._is_asked_for(meant, right) else None

    def _is_no_accident(self, match: Trial) -> bool:
        return match.fit.is_named or bool(match.fit.used and not match.series.labels) or is_precise(self._claim)

    def _is_asked_for(self, meant: Trial, right: Working) -> bool:
        """Whether the words pick this very value, and the figure is of about its size."""
        is_picked = bool(right.others) or not (right.is_vague or self._claim.role is Role.SHARE)
        return is_picked and meant.fit.is_whole and is_comparable(self._claim, right.value)

    def _is_bound(self, trial: Trial) -> bool:
        if trial.agrees or not (trial.wanted or trial.fault) or is_about_another(self._claim, trial.fit):
            return False
        if self._claim.is_of_all and trial.series.source.form is Form.TYPED and trial.series.labels:
            return False
        is_named = (trial.fit.is_named and bool(trial.fit.used)) or trial.series.root in self._subjects
        return is_named or bool(trial.fault and trial.fault.is_in_the_words and is_precise(self._claim, 2))
