"""Gives each figure in a document its verdict."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.documents.facts import Scenario
from agent.documents.figures.sources.evidence import Evidence
from agent.documents.figures.sources.prose import time_of
from agent.documents.figures.sources.series import Form
from agent.documents.figures.text import cues
from agent.documents.figures.text.cells import claims_in_cell, quantities_in_cell
from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.layout import Passage, passages
from agent.documents.figures.text.numbers import Quantity, scan
from agent.documents.figures.text.proposals import is_marked, is_proposed, under_a_label
from agent.documents.figures.text.quotations import quotations
from agent.documents.figures.text.sentences import claims_in
from agent.documents.figures.text.surroundings import Surroundings
from agent.documents.figures.text.times import When
from agent.documents.figures.text.tokens import tokens_of
from agent.documents.figures.text.trends import trends
from agent.documents.figures.text.words import words
from agent.documents.figures.verifier.binding import bind
from agent.documents.figures.verifier.citing import cited
from agent.documents.figures.verifier.findings import Finding
from agent.documents.figures.verifier.forecasts import NAMES_A_FORECAST, Written, is_of_a_forecast, with_forecasts
from agent.documents.figures.verifier.moments import Clock
from agent.documents.figures.verifier.tolerance import is_precise
from agent.documents.figures.verifier.wordless import wordless_claims
from agent.run.documents import PROPOSED, STATUS_OF, Citation, Figure, FigureKind

_REACH = 300  # characters on each side of a figure that count as its sentence
_LONGEST = 3_000  # characters that are read as one sentence
_MOST_AT_ONCE = 40  # figures of one sentence that are read together
_CODE_OR_COMMENT = re.compile(r"`[^`\n]*(?:[=(_/\\]|\s-)[^`\n]*`|^\[[^\]]+\]:\s+\S+$")
_A_PROPOSAL = Finding("proposed", "The text gives it as a target, a design choice or an example.")


def check(document: str, evidence: Evidence, citations: Sequence[Citation] = ()) -> list[Figure]:
    """The figures of a document without marks (see `strip`), in order."""
    breaks = [match.start() for match in re.finditer("\n", document)]
    report = When.of(evidence.period) if evidence.period else time_of(document)
    clock = Clock(report, evidence.latest)
    figures: list[Figure] = []
    surroundings = Surroundings()
    for passage in (piece for whole in passages(document) for piece in _pieces(document, whole)):
        surroundings.enter(passage, document[passage.start : passage.end])
        checker = _Checker(document, passage, surroundings, evidence, clock, citations)
        figures += (replace(figure, line=bisect_left(breaks, figure.start) + 1) for figure in checker.figures())
    return sorted(figures, key=lambda figure: (figure.start, figure.end))


def _pieces(document: str, passage: Passage) -> Iterator[Passage]:
    """No real sentence is so long, and reading one takes more than its length in time."""
    start = passage.start
    while passage.end - start > _LONGEST:
        end = document.rfind(", ", start + _REACH, start + _LONGEST) + 1 or document.find(" ", start + _LONGEST)
        if not start < end < passage.end:
            break
        yield replace(passage, start=start, end=end)
        start = end
    yield replace(passage, start=start)


class _Checker:
    def __init__(
        self,
        document: str,
        passage: Passage,
        surroundings: Surroundings,
        evidence: Evidence,
        clock: Clock,
        citations: Sequence[Citation],
    ) -> None:
        self._document, self._passage, self._evidence, self._clock = document, passage, evidence, clock
        self._text, self._citations = document[passage.start : passage.end], citations
        self._surroundings = surroundings

    def figures(self) -> Iterator[Figure]:
        text = _CODE_OR_COMMENT.sub(lambda match: "\0" * len(match[0]), self._text)
        for start, end in quotations(self._document, self._passage):
            yield self._quotation(start, end)
            text = text[:start] + "\0" * (end - start) + text[end:]
        is_cell, caption = self._passage.kind == "cell", self._surroundings.caption
        quantities = quantities_in_cell(self._passage, text, caption) if is_cell else scan(text)
        for first in range(0, len(quantities), _MOST_AT_ONCE):
            some = quantities[first : first + _MOST_AT_ONCE]
            claims = claims_in_cell(self._passage, text, some, caption) if is_cell else claims_in(text, some)
            yield from self._numbers(text, claims)
        if is_cell and (self._passage.first or len(text.split()) < 4):
            return
        judged = list(self._wordless(text, quantities))
        yield from judged
        if not self._evidence.has_history and not judged:
            yield from self._trends(text)

    def _quotation(self, start: int, end: int) -> Figure:
        if source := self._evidence.quotation(self._text[start:end]):
            finding = Finding.from_source("verified", f"These words are in {source.label}.", source)
        elif is_marked(self._text, end) or self._text.endswith("(assumed)", 0, end):
            finding = _A_PROPOSAL
        else:
            finding = Finding("unsupported", "No source has these words.")
        return self._figure("quotation", start, end, finding)

    def _numbers(self, text: str, claims: list[Claim]) -> Iterator[Figure]:
        self._surroundings.lend_to(claims)
        findings = bind(claims, [text[claim.start : claim.end] for claim in claims], self._evidence, self._clock)
        if self._evidence.forecasts:
            written = [self._as_written(claim, text) for claim in claims]
            findings = with_forecasts(claims, written, findings, self._evidence, self._clock)
        joined: list[list[tuple[Claim, Finding]]] = []  # "10-15%" is one figure, and needs a source for both ends
        for claim, finding in zip(claims, findings, strict=True):
            if joined and text[joined[-1][-1][0].end : claim.start] in ("-", "–"):
                joined[-1].append((claim, finding))
            else:
                joined.append([(claim, finding)])
        for ends in joined:
            claim, start, end = ends[0][0], ends[0][0].start, ends[-1][0].end
            finding = next((one for _, one in ends if STATUS_OF[one.verdict] == "unsupported"), ends[0][1])
            if _is_part_of_a_name(text, claim, finding):
                continue
            if len(ends) > 1:
                finding = replace(finding, formula="", expected=None)
            assert claim.quantity is not None
            figure = self._figure("number", start, end, self._settled(claim, text, end, finding))
            yield replace(figure, value=float(f"{claim.quantity.readings[0].value:.15g}"))

    def _as_written(self, claim: Claim, text: str) -> Written:
        start, end, passage = claim.start, claim.end, self._passage
        around = " ".join([text, passage.column, passage.row, passage.lead, *passage.sections[-1:]])
        proposed = is_proposed(passage, text, start, end)
        return Written(text[start:end], self._formula_at(start, end), proposed, bool(NAMES_A_FORECAST.search(around)))

    def _settled(self, claim: Claim, text: str, end: int, finding: Finding) -> Finding:
        """The verdict, once the writer's citation, a person's word and the wording of a proposal are weighed."""
        assert claim.quantity is not None
        written = text[claim.start : end]
        if finding.formula and claim.quantity.implied != 1:
            finding = replace(finding, formula=f"({finding.formula}) / {claim.quantity.implied:.0f}")
        formula = self._formula_at(claim.start, end)
        if formula == PROPOSED:
            return finding if finding.is_explained and not self._is_proposed(claim, text, end, finding) else _A_PROPOSAL
        if formula:
            finding = cited(claim, written, formula, finding, self._evidence)
        is_flagged = STATUS_OF[finding.verdict] == "unsupported"
        if is_flagged and (source := self._evidence.confirmation(written)):
            return Finding.from_source("verified", f"{source.label}.", source)
        if formula or (is_of_a_forecast(finding) and not is_marked(text, end)):
            return finding
        if not (is_marked(text, end) or self._is_proposed(claim, text, end, finding)):
            return finding
        return finding if _is_no_proposal(claim, finding, is_marked(text, end)) else _A_PROPOSAL

    def _is_proposed(self, claim: Claim, text: str, end: int, finding: Finding) -> bool:
        """A word such as "expected" proposes nothing where it is part of a fact's own name."""
        own = finding.series.words if finding.series and finding.facts else frozenset()
        for word in re.findall(r"[A-Za-z]{4,}", text) if own else ():
            if word.lower() not in cues.SCENARIOS and words(word) & own:
                text = text.replace(word, "_" * len(word))
        return not claim.against and is_proposed(self._passage, text, claim.start, end)

    def _formula_at(self, start: int, end: int) -> str:
        start, end = self._passage.start + start, self._passage.start + end
        return next((one.formula for one in self._citations if one.start < end and start < one.end), "")

    def _wordless(self, text: str, quantities: Sequence[Quantity]) -> Iterator[Figure]:
        tokens = tokens_of(text, quantities)
        for claim in wordless_claims(text, tokens, self._surroundings.blank(), self._evidence.index, self._clock):
            finding = claim.finding
            if STATUS_OF[finding.verdict] == "unsupported":
                if source := self._evidence.confirmation(text[claim.start : claim.end]):
                    finding = Finding.from_source("verified", f"{source.label}.", source)
                elif is_marked(text, claim.end) or self._formula_at(claim.start, claim.end) == PROPOSED:
                    finding = _A_PROPOSAL
                elif under_a_label(self._passage):
                    continue
                elif not finding.series and (source := self._evidence.wording(text[claim.start : claim.end], text)):
                    finding = Finding.from_source("found", f"{source.label} says so.", source)
            yield self._figure(claim.kind, claim.start, claim.end, finding)

    def _trends(self, text: str) -> Iterator[Figure]:
        """With no dated source, only the user's word can back a change over time."""
        for claim in trends(text):
            claimed = self._text[claim.start : claim.end]
            is_assumed = claimed.endswith("(assumed)")
            if (
                not is_assumed
                and is_proposed(self._passage, text, claim.verb, claim.end)
                and under_a_label(self._passage)
            ):
                continue
            if source := self._evidence.trend(claim, claimed):
                finding = Finding.from_source("found", f"{source.label} says so.", source)
            else:
                finding = (
                    _A_PROPOSAL
                    if is_assumed
                    else Finding("unsupported", "No source has dates, so none shows a change.")
                )
            yield self._figure("trend", claim.start, claim.end, finding)

    def _figure(self, kind: FigureKind, start: int, end: int, finding: Finding) -> Figure:
        passage, status = self._passage, STATUS_OF[finding.verdict]
        shown = self._text[max(0, start - _REACH) : end + _REACH]
        if passage.kind == "cell":
            names = ("" if passage.first else passage.row.partition(" | ")[0], passage.column)
            shown = f"{', '.join(filter(None, names))}: {shown}".lstrip(": ")
        is_backed = status == "sourced" or finding.verdict == "assumed"
        return Figure(
            text=self._text[start:end],
            status=status,
            kind=kind,
            start=passage.start + start,
            end=passage.start + end,
            line=0,
            sentence=" ".join(shown.split()),
            label=finding.label if is_backed else None,
            source=finding.origin if is_backed else None,
            verdict=finding.verdict,
            reason=finding.reason,
            expected=finding.expected,
            facts=finding.facts,
            formula=finding.formula,
            needs_other_words=finding.needs_other_words,
        )


def _is_no_proposal(claim: Claim, finding: Finding, is_marked: bool) -> bool:
    """Whether a figure that is worded as one is a fact after all. A round target that equals a result is not."""
    if finding.verdict == "contradicted":
        return claim.scenario is Scenario.PLAN and bool(finding.facts)
    if finding.verdict == "unsupported" or finding.series is None:
        return False
    was_told = claim.scenario is not Scenario.ACTUAL or finding.series.source.form is Form.PROSE
    assert claim.quantity is not None
    reading = claim.quantity.readings[0]
    is_round = not is_precise(claim, 2) or (not is_precise(claim) and round(reading.value / reading.step) % 5 == 0)
    return was_told or (finding.verdict == "verified" and not (is_round or is_marked))


def _is_part_of_a_name(text: str, claim: Claim, finding: Finding) -> bool:
    """The 4 of "the Rosamond 4 project" is no figure."""
    is_small = text[claim.start : claim.end].isdecimal() and claim.end - claim.start <= 2
    follows_a_name = re.search(r"[a-z,] [A-Z][a-z]+ $", text[max(0, claim.start - 40) : claim.start])
    return bool(is_small and follows_a_name and finding.verdict == "unsupported" and claim.is_a_key)
