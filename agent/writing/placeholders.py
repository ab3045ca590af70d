"""Finds what a person has to confirm in a document: a blank, and a day or an owner that nobody gave."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from agent.documents.figures.text.layout import Passage, passages
from agent.documents.figures.text.proposals import is_marked, is_proposed
from agent.documents.options import ReadingOptions
from agent.engine.expressions import as_text, task_of
from agent.engine.state import RunState
from agent.run.alterations import Unconfirmed
from agent.run.steps import Revision
from agent.words import MONTH_NAMES, SHORT_MONTHS
from agent.writing.evidence import input_text, inputs_in_view
from agent.writing.provenance import is_partial_write

BLANK = re.compile(
    r"(?<![\w\]!])\[(?:your|insert|company|product|name|date|owner|team|tbd|to confirm|price|link|x+)\b[^\]\n]{0,40}\]"
    r"(?![(\[:])",
    re.IGNORECASE,
)
MONTH = "|".join(MONTH_NAMES)
CALENDAR_DAY = re.compile(
    rf"\b(?:(?:{MONTH}) \d\d?(?:st|nd|rd|th)?|\d\d?(?:st|nd|rd|th)? (?:of )?(?:{MONTH}))\b(?:,? 20\d\d\b)?"
)
ABOUT_DATA = re.compile(r"(?i)\b(?:data\w*|rows|records|export|figures|period|covers?|since|as of|between|through)\b")
DEADLINE = re.compile(r"(?i)\b(?:by|before|no later than|(?:proposed|target|suggested) (?:\w+ )?\w+:?)[*_ ]+$")
OWNS = r"(?i:owners?|DRI|assignee|responsible|author|prepared by)"
NAME = r"(?:[A-Z][a-zà-ÿ]*(?:['’-]?[A-Z])?[a-zà-ÿ]+)(?: [A-Z](?:[\w'’-]+|\.)){0,2}\b"
NAMED_OWNER = re.compile(rf"\b(?:{OWNS}[*_]*:[*_]*|(?i:owned by|assigned to)) [*_]*({NAME})(?!:)")
ROLE = re.compile(
    r"(?i)\b(?:product|eng(?:ineer\w*)?|design\w*|marketing|sales|support|success|finance|legal|data|analy\w+|growth"
    r"|op(?:eration)?s|devops|security|platform|infra\w*|(?:back|front)-?end|mobile|web|billing|people|customer|content"
    r"|comm\w+s|docs|research|(?:co-?)?founders?|lead\w*|manage\w+|head|chief|director|exec\w*|board|teams?|all"
    r"|everyone|none|unassigned|unknown|you|the|to|not)\b"
)


@dataclass(frozen=True)
class Placeholders:
    """What a run was given, in lower case. A day or an owner that is not in it was made up."""

    said: str  # by the user or a tool
    documents: str  # the inputs that are not tables
    data_ends: str  # the first and last day of each date column

    @classmethod
    def of_run(cls, state: RunState, cache: Path, reading: ReadingOptions) -> Self:
        """Blocking."""
        seen = inputs_in_view(state, cache, reading)
        dated = [column for table in seen.tables for column in table.columns if column.kind in ("date", "timestamp")]
        return cls(
            said=as_text(_said_in(state)).lower(),
            documents=" ".join(input_text(given, reading) for given in seen.documents).lower(),
            data_ends=" ".join(f"{column.minimum} {column.maximum}" for column in dated),
        )

    def made_up(self, name: str, text: str) -> Iterator[Unconfirmed]:
        for passage in passages(text):
            piece = text[passage.start : passage.end]
            for start, end in _owners(passage, piece):
                if not self._is_named(piece[start:end]):
                    yield Unconfirmed(name, piece[start:end], _sentence(passage, piece), "Nobody named this owner.")
            for day in CALENDAR_DAY.finditer(piece):
                if not (_is_in(self.said, day[0]) or _is_in(self.documents, day[0]) or self.is_fair_day(passage, day)):
                    yield Unconfirmed(name, day[0], _sentence(passage, piece), "Nobody gave this day.")

    def is_fair_day(self, passage: Passage, day: re.Match[str]) -> bool:
        """Whether a day that nobody gave is in order: it is where the data starts or ends, or a proposed deadline."""
        text = day.string
        if _is_in(self.data_ends, day[0]) and ABOUT_DATA.search(text):
            return True
        if is_marked(text, day.end()):
            return True
        is_deadline = DEADLINE.search(text[: day.start()]) or re.match(r"(?i)\W*(?:proposed|target)", passage.column)
        return bool(is_deadline) and is_proposed(passage, text, *day.span())

    def _is_named(self, name: str) -> bool:
        whole = re.compile(rf"(?:\b|(?<=\\n)){re.escape(name.lower())}\b")
        return bool(whole.search(self.said) or whole.search(self.documents))


def blanks(name: str, text: str) -> Iterator[Unconfirmed]:
    """Such as [Your name]. A list item's checkbox is outside its passage."""
    for passage in passages(text):
        piece = text[passage.start : passage.end]
        for blank in BLANK.finditer(piece):
            yield Unconfirmed(name, blank[0], _sentence(passage, piece), "It is a blank to fill in.")


def _sentence(passage: Passage, piece: str) -> str:
    row = "" if passage.first else passage.row.partition(" | ")[0]
    names = ", ".join(filter(None, [row, passage.column]))
    return " ".join(f"{names}: {piece}".removeprefix(": ").split())


def _said_in(state: RunState) -> list[object]:
    steps = [replace(step, records=dict(step.records)) for step in list(state.steps.values())]  # others are running
    calls = [call for step in steps for call in step.effects("tool") if not is_partial_write(call.intent)]
    return [
        [task_of(state), state.details.lead.said or "", *state.remarks.values()],
        [value for name, value in state.parameters.items() if name != "assumptions"],  # those are a model's
        [question.answer.text for question in list(state.questions.values()) if question.answer],
        [step.spec.request for step in steps if isinstance(step.spec, Revision)],
        [call.outcome.output for call in calls if call.outcome],
    ]


def _owners(passage: Passage, piece: str) -> list[tuple[int, int]]:
    """Where it names a person as an owner. A team or a role is a fair proposal."""
    found = list(NAMED_OWNER.finditer(piece))
    labels = (passage.column, "" if " | " in passage.row or passage.first else passage.row)
    if not found and any(re.fullmatch(OWNS, label.strip("*_: ")) for label in labels):
        found = list(re.finditer(rf"(?:^[*_]*|, | and | & )({NAME})", piece))
    return [match.span(1) for match in found if not (ROLE.search(match[1]) or re.match(rf"(?:{MONTH}) \d", piece))]


def _is_in(known: str, day: str) -> bool:
    number = int(re.findall(r"\d+", day)[0])
    month = next(index for index, word in enumerate(MONTH_NAMES, start=1) if word in day)
    word = SHORT_MONTHS[month - 1]
    spellings = rf"-{month:02}-{number:02}|{word}\w*\.? 0?{number}(?!\d)|(?<!\d)0?{number}\w*\.? (?:of )?{word}"
    return bool(re.search(rf"{spellings}|\b0?{number}(?:/0?{month}\b|\.0?{month}\.)|\b0?{month}/0?{number}\b", known))
