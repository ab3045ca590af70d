"""Works a document's figures out again from their formulas, and finds the sentences that cannot stand as they are."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeVar

from agent.documents.facts import Fact, Standing
from agent.documents.figures.arithmetic import Worked, work_out
from agent.documents.figures.showing import restyled
from agent.documents.figures.text.numbers import Quantity, scan
from agent.errors import InputError
from agent.repeat.bearings import Facts, only_states_figures, sign, turn_in
from agent.repeat.by_rule import RuleTexts, rewritten_by_rule
from agent.repeat.passages import Unit, units_of
from agent.repeat.shifting import Shift
from agent.run.alterations import Alteration
from agent.run.documents import PROPOSED, Citation, Figure
from agent.words import clipped_line
from agent.writing.citations import Cited, anchored
from agent.writing.mending import Fault, faults_in
from agent.writing.run_check import REVIEW, RunCheck

Span = TypeVar("Span", Figure, Citation)


@dataclass(frozen=True)
class EarlierText:
    """A document as an earlier run left it, without marks."""

    text: str
    checked: str  # the same, before any edit that came after its last check
    figures: list[Figure]  # of `checked`
    by_hand: list[str]  # the sentences that a person wrote


@dataclass(frozen=True)
class Basis:
    """What a run's text was written from."""

    facts: Facts
    rules: RuleTexts


@dataclass(frozen=True)
class OpenUnit:
    """A sentence, a heading or a row for the writer. Field names are stored keys."""

    start: int
    reasons: list[str]  # with none, it may only hold for the period that it was written for
    formulas: list[str]  # of its figures, for this period


@dataclass(frozen=True)
class Refreshed:
    """Field names are stored keys."""

    text: str
    cited: list[Cited]
    open: list[OpenUnit]
    faults: list[Fault]  # the flags of those
    alterations: list[Alteration]
    by_hand: list[str]


@dataclass
class _Carried:
    """One unit on its way into the new text. Positions are within it."""

    unit: Unit
    text: str
    figures: list[Figure] = field(default_factory=list)  # as they were
    citations: list[Citation] = field(default_factory=list)
    alterations: list[Alteration] = field(default_factory=list)
    formulas: list[str] = field(default_factory=list)
    flags: list[Figure] = field(default_factory=list)  # what is no longer true
    is_news: bool = False
    is_fixed: bool = False  # by a rule or a person, so that no model may change it
    start: int = 0  # in the new text


class Refresher:
    """Blocking. `shift` is None when the period is the same, and the data was corrected."""

    def __init__(self, old: Basis, new: Basis, check: RunCheck, shift: Shift | None) -> None:
        self._old, self._new, self._check, self._shift = old, new, check, shift
        self._evidence = check.evidence_for("")

    def refresh(self, file: str, earlier: EarlierText) -> Refreshed:
        ruled = rewritten_by_rule(earlier.text, self._old.rules, self._new.rules)
        figures = _figures_by_unit(earlier)
        carried, by_hand = [], []
        for unit in units_of(ruled.text):
            if unit.line in ruled.lines:
                carried.append(_Carried(unit, unit.text, is_fixed=True))
                continue
            carried.append(one := self._carry(unit, figures[unit.text].pop(0) if figures[unit.text] else []))
            if not self._shift and any(unit.line in line or line in unit.line for line in earlier.by_hand):
                one.is_fixed = True
                by_hand.append(" ".join(one.text.split()))
        text = _put_together(ruled.text, carried)
        citations = [_moved(citation, one.start) for one in carried for citation in one.citations]
        cited = anchored(text, citations)
        found = replace(self._check, cited={file: cited})(_without_fixed(text, carried), file)
        for one in carried:
            own = [figure for figure in found if one.start <= figure.start < one.start + len(one.text)]
            if not one.is_news:
                one.flags = [*_newly_flagged(one, own)] or [_moved(flag, one.start) for flag in one.flags]
        opened = [one for one in carried if (one.flags or one.is_news) and not one.is_fixed]
        return Refreshed(
            text,
            cited,
            [OpenUnit(one.start, [flag.reason for flag in one.flags], one.formulas) for one in opened],
            faults_in(file, text, [flag for one in opened for flag in one.flags], citations),
            [*ruled.alterations, *(alteration for one in carried for alteration in one.alterations)],
            by_hand,
        )

    def _carry(self, unit: Unit, figures: list[Figure]) -> _Carried:
        one, done = _Carried(unit, "", figures), 0
        wording, facts, unbound = "", list[Fact](), 0
        for figure in figures:
            if figure.kind != "number" or figure.start < done:
                unbound += figure.verdict != "verified" or figure.kind == "quotation"
                continue
            between, done = unit.text[done : figure.start], figure.end
            one.text += self._shift.text(between) if self._shift else between
            wording += f"{self._shift.without_periods(between) if self._shift else between} "
            worked = self._work_out(one, figure)
            facts += worked.facts if worked else ()
            unbound += worked is None
        rest = unit.text[done:]
        if self._shift is None:
            one.text += rest
            return one
        one.text += self._shift.text(rest)
        wording += self._shift.without_periods(rest)
        if unit.kind in ("header", "picture") or unit.text in self._new.rules.headings:
            return one
        if unbound or not only_states_figures(wording, facts):
            text = one.text if unit.kind == "heading" else unit.text  # old news is shown as it was written
            return _Carried(unit, text, formulas=one.formulas, is_news=True)
        return one

    def _work_out(self, one: _Carried, figure: Figure) -> Worked | None:
        """Adds the figure to the unit's text: with its new value and its citation, if it has a formula."""
        formula, worked = self._formula_of(figure)
        text = figure.text
        if worked:
            is_a_limit = any(quantity.hedge in ("over", "under") for quantity in _quantities(one.unit, figure))
            shown = replace(worked, value=-worked.value) if self._is_a_deduction(one.unit, figure) else worked
            text = text if is_a_limit else _rewritten(text, shown)
            one.formulas.append(formula)
            if turn := self._turn(one.unit, figure, worked):
                at = len(one.text)
                one.flags.append(replace(figure, text=text, start=at, end=at + len(text), reason=turn))
        if worked or figure.verdict == "proposed":
            one.citations.append(Citation(len(one.text), len(one.text) + len(text), formula if worked else PROPOSED))
        if text != figure.text:
            why = f'Worked out again, in "{clipped_line(figure.sentence, 60)}"'
            one.alterations.append(Alteration(figure.text, text, why))
        one.text += text
        return worked

    def _is_a_deduction(self, unit: Unit, figure: Figure) -> bool:
        """As in a bridge, where churn of $500 is written -$500."""
        if not any(quantity.signed and quantity.readings[0].value < 0 for quantity in _quantities(unit, figure)):
            return False
        try:
            return work_out(figure.formula, self._old_fact).value > 0
        except InputError:
            return False

    def _formula_of(self, figure: Figure) -> tuple[str, Worked | None]:
        """What somebody stated, or chose, holds for its own period alone."""
        formula = self._shift.formula(figure.formula) if self._shift else figure.formula
        if formula and formula != PROPOSED and not figure.is_unsupported:
            with suppress(InputError):
                worked = self._evidence.work_out(formula)
                is_given = worked.chosen or any(fact.standing is Standing.STATED for fact in worked.facts)
                if worked.facts and not (self._shift and is_given):
                    return formula, worked
        return "", None

    def _turn(self, unit: Unit, figure: Figure, now: Worked) -> str | None:
        """The check reads the words too. This holds for words that it may not know."""
        try:
            before = work_out(figure.formula, self._old_fact)
        except InputError:
            return None
        has_turned = sign(before.value) * sign(now.value) < 0
        if has_turned and not any(quantity.signed for quantity in _quantities(unit, figure)):
            return f"What was {figure.text} has changed its sign, and is now {'above' if now.value > 0 else 'below'} 0."
        if unit.kind == "row":
            return None
        # The first fact of a formula is its subject, and the others are what it is held against.
        old, new = before.facts[0], self._new.facts.get(now.facts[0].id)
        return turn_in(unit.text, old, new, self._old.facts, self._new.facts) if new else None

    def _old_fact(self, id: str) -> Fact:
        if id not in self._old.facts:
            raise InputError(f"There was no fact '{id}'.")
        return self._old.facts[id]


def _rewritten(text: str, worked: Worked) -> str:
    """In the same style, with two more decimals if that style would leave little of it, as "$0.01M" does."""
    new = restyled(text, worked.value, worked.unit) or text
    if _digits(new) >= min(_digits(text) - 1, 3):
        return new
    pattern = re.sub(r"(\d)(\.\d+)?(?=\D*$)", lambda last: f"{last[1]}{last[2] or '.'}00", text)
    finer = restyled(pattern, worked.value, worked.unit) or new
    return new if re.search(r"00\D*$", finer) else finer


def _digits(text: str) -> int:
    return len(re.sub(r"\D", "", text).lstrip("0"))


def _quantities(unit: Unit, figure: Figure) -> Iterator[Quantity]:
    return (quantity for quantity in scan(unit.text) if figure.start <= quantity.start < figure.end)


def _figures_by_unit(earlier: EarlierText) -> defaultdict[str, list[list[Figure]]]:
    """For each time that a unit's text occurs, its figures at their places within it."""
    found: defaultdict[str, list[list[Figure]]] = defaultdict(list)
    for unit in units_of(earlier.checked):
        own = [figure for figure in earlier.figures if unit.start <= figure.start and figure.end <= unit.end]
        found[unit.text].append([_moved(figure, -unit.start) for figure in own])
    return found


def _put_together(text: str, carried: list[_Carried]) -> str:
    result, done = "", 0
    for one in carried:
        result += text[done : one.unit.start]
        one.start, done = len(result), one.unit.end
        result += one.text
    return result + text[done:]


def _without_fixed(text: str, carried: list[_Carried]) -> str:
    """Blanks each paragraph or table that no model may change, and so saves checking it twice. Positions stay."""
    for _, group in groupby(carried, key=lambda one: one.unit.block):
        block = list(group)
        if all(one.is_fixed and one.unit.kind != "heading" for one in block):
            start, end = block[0].start, block[-1].start + len(block[-1].text)
            text = text[:start] + re.sub(r"\S", " ", text[start:end]) + text[end:]
    return text


def _moved(span: Span, by: int) -> Span:
    return replace(span, start=span.start + by, end=span.end + by)


def _newly_flagged(one: _Carried, found: list[Figure]) -> Iterator[Figure]:
    """A figure that was flagged before, or that a person vouched for, is still a person's to settle."""
    cited = {one.start + citation.start for citation in one.citations if citation.formula != PROPOSED}
    before = {(figure.kind, figure.text): figure for figure in one.figures}
    for figure in found:
        old = None if figure.start in cited else before.get((figure.kind, figure.text))
        if old and (old.is_unsupported or old.source == REVIEW):
            continue
        if figure.is_unsupported:
            yield figure
        elif old and _has_lost_its_source(old, figure):
            yield replace(figure, reason="Its source has changed, and it has no formula to be worked out by.")


def _has_lost_its_source(old: Figure, new: Figure) -> bool:
    """Another source may have the same value by chance."""
    if old.status != "sourced" or new.verdict == "verified":
        return False
    return old.verdict == "verified" or old.label != new.label
