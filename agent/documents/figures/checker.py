"""Gives each figure in a document its status."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agent.documents.figures.evidence import Evidence
from agent.documents.figures.facts import spoken
from agent.documents.figures.layout import Passage, passages
from agent.documents.figures.matching import Match, Source, Surroundings, digits
from agent.documents.figures.numbers import CURRENCIES, Quantity, scan
from agent.documents.figures.proposals import is_marked, is_proposed, under_a_label
from agent.documents.figures.quotations import quotations
from agent.documents.figures.trends import trends
from agent.documents.figures.words import words
from agent.run.documents import Citation, Figure, FigureKind, FigureStatus

_REACH = 300  # characters on each side of a figure that count as its sentence
_NAMES_THINGS = re.compile(
    r"(?i)\b(?:id|ids|year|date|when|version|line|zip|phone|code|sku|week|quarter|priority|rank)\W*$"
)
_CODE_OR_COMMENT = re.compile(r"`[^`\n]*(?:[=(_/\\]|\s-)[^`\n]*`|^\[[^\]]+\]:\s+\S+$")


def check(document: str, evidence: Evidence, citations: Sequence[Citation] = ()) -> list[Figure]:
    """The figures of a document without marks (see `strip`), in order."""
    breaks = [match.start() for match in re.finditer("\n", document)]
    figures: list[Figure] = []
    previous = ""
    for passage in passages(document):
        text = document[passage.start : passage.end]
        found = _Checker(document, passage, text, previous, evidence).figures()
        figures += (replace(figure, line=bisect_left(breaks, figure.start) + 1) for figure in found)
        previous = text[-_REACH:] if passage.kind == "prose" or passage.end < passage.block[1] - 2 else ""
    return sorted(figures, key=lambda figure: (figure.start, figure.end))


class _Checker:
    def __init__(self, document: str, passage: Passage, text: str, previous: str, evidence: Evidence) -> None:
        self.document, self.passage, self.text, self.evidence = document, passage, text, evidence
        self.previous = "" if passage.kind == "cell" else previous

    def figures(self) -> Iterator[Figure]:
        text = _CODE_OR_COMMENT.sub(lambda match: "\0" * len(match[0]), self.text)
        for start, end in quotations(self.document, self.passage):
            source = self.evidence.quotation(self.text[start:end])
            yield self._figure(
                "quotation", start, end, source, is_marked(self.text, end) or self.text.endswith("(assumed)", 0, end)
            )
            text = text[:start] + "\0" * (end - start) + text[end:]
        yield from self._numbers(text)
        if not self.evidence.has_history and not (self.passage.first and self.passage.kind == "cell"):
            for claim in trends(text):
                claimed = self.text[claim.start : claim.end]
                marked = claimed.endswith("(assumed)")
                hoped = is_proposed(self.passage, text, claim.verb, claim.end) and under_a_label(self.passage)
                if marked or not hoped:
                    yield self._figure("trend", claim.start, claim.end, self.evidence.trend(claim, claimed), marked)

    def _numbers(self, text: str) -> Iterator[Figure]:
        groups = self._quantities(text)
        matches = [self._match_all(group) for group in groups]
        rows = {label for match in matches if match and not match.fact.bound for label in match.fact.row}
        for group, match in zip(groups, matches, strict=True):
            # The 12 of GROUP BY tenure is sourced as the name of a row that the passage draws on, and not alone.
            if match and match.fact.bound and not (self.passage.first or rows.issuperset(match.fact.row)):
                match = None
            yield self._number(text, group, match)

    def _quantities(self, text: str) -> list[list[Quantity]]:
        """Those of each figure: "10-15%" is one figure, and needs a source for both ends."""
        passage = self.passage
        bare = passage.kind == "cell" and text.strip("*_ ").isdecimal()
        if bare and _NAMES_THINGS.search(spoken(passage.column)):
            return []
        dated = re.search(r"(?i)year|date|founded|since|launch", f"{passage.column} {passage.row}")
        groups: list[list[Quantity]] = []
        for quantity in scan(text, years=bare and not passage.first and not dated):
            if groups and text[groups[-1][-1].end : quantity.start] in ("-", "–"):
                groups[-1].append(quantity)
            else:
                groups.append([quantity])
        return groups

    def _number(self, text: str, group: list[Quantity], match: Match | None) -> Figure:
        start, end = group[0].start, group[-1].end
        marked = is_marked(text, end)
        proposed = marked or is_proposed(self.passage, text, start, end)
        # A round target that happens to equal a result is still a target.
        if match and proposed and not match.fact.prose and (marked or digits(group[0].readings[0]) < 3):
            match = None
        source = match.source if match else self.evidence.confirmation(text[start:end])
        figure = self._figure("number", start, end, source, proposed)
        value = float(f"{group[0].readings[0].value:.15g}")
        return replace(figure, value=value, label=_label(match) if match else figure.label)

    def _match_all(self, group: list[Quantity]) -> Match | None:
        around = self._surroundings(group[0].start, group[-1].end)
        matches = [self._match(quantity, around) for quantity in group]
        return matches[0] if all(matches) else None

    def _match(self, quantity: Quantity, around: Surroundings) -> Match | None:
        """A cell may leave its unit to its header, as in "Churn (%)" or "MRR ($K)"."""
        header = f"{self.passage.column} {self.passage.row.partition(' | ')[0]}"
        if unit := re.search(r"\((?:in )?([%$€£])? ?([KkM]|000s?|thousands|millions)?\)|(%)", header):
            sign, scale = unit[1] or unit[3] or "", unit[2]
            headed = replace(quantity, unit=quantity.unit or CURRENCIES.get(sign, sign))
            if scale and quantity.scale == 1:
                headed = headed.times(1e6 if scale[0] in "Mm" else 1e3)
            if match := self.evidence.number(headed, around):
                return match
        return self.evidence.number(quantity, around)

    def _surroundings(self, start: int, end: int) -> Surroundings:
        passage = self.passage
        sentence = f"{self.text[max(0, start - _REACH) : start]} {self.text[end : end + _REACH]}"
        near = words(f"{sentence} {passage.column} {passage.row[:_REACH]} {passage.lead[-_REACH:]}")
        wide = near | words(f"{self.previous} {' '.join(passage.sections[-1:])}")
        return Surroundings(
            f"{passage.column} {passage.row[:_REACH]} {self.text[max(0, start - _REACH) : end + _REACH]}", near, wide
        )

    def _figure(self, kind: FigureKind, start: int, end: int, source: Source | None, proposed: bool) -> Figure:
        passage = self.passage
        shown = self.text[max(0, start - _REACH) : end + _REACH]
        if passage.kind == "cell":
            names = ("" if passage.first else passage.row.partition(" | ")[0], passage.column)
            shown = f"{', '.join(filter(None, names))}: {shown}".lstrip(": ")
        status: FigureStatus = "unsupported"
        if source:
            status = "sourced"
        elif proposed:
            status = "proposed"
        return Figure(
            text=self.text[start:end],
            status=status,
            kind=kind,
            start=passage.start + start,
            end=passage.start + end,
            line=0,
            sentence=" ".join(shown.split()),
            label=source.label if source else None,
            source=source.origin if source else None,
        )


def _label(match: Match) -> str:
    fact, source = match.fact, match.source
    name = "" if fact.prose else " ".join(spoken(fact.name).split())
    detail = ", ".join(filter(None, (f"limit on {name}" if fact.bound else name, *fact.row[:3])))
    label = source.label if detail.lower() in source.label.lower() else f"{source.label}: {detail}"
    if source.definition and spoken(source.label).lower() in detail.lower():  # a metric names its columns
        label = detail
    return f"{label}. {source.definition}" if source.definition else label
