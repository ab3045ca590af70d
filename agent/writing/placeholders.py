"""In a use case's document, a day or an owner that nobody gave, and a blank, all become one visible marker."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from agent.documents.figures.layout import Passage, passages
from agent.documents.figures.proposals import is_marked, is_proposed
from agent.documents.tables import load_readable
from agent.engine.expressions import as_text, task_of
from agent.engine.state import RunState
from agent.writing.evidence import input_text

TO_CONFIRM = "[to confirm]"
PLACEHOLDER = re.compile(
    r"\[(?:your|insert|company|product|name|date|owner|team|tbd|price|link|x+\b)[^\]\n]{0,40}\](?![(\[:])", re.I
)
MONTH = "January|February|March|April|May|June|July|August|September|October|November|December"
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
class Known:
    said: str  # by the user or a tool, in lower case
    documents: str  # the inputs that are not tables, likewise
    data_ends: str  # the first and last day of each date column
    keeps_deadlines: bool


def known_in(state: RunState, cache: Path, *, compact: bool) -> Known:
    """Blocking. A small model's days are noise, even when it words one as a deadline."""
    tables = load_readable(state.inputs, cache)[0] if state.inputs else []
    dated = [column for table in tables for column in table.columns if column.kind in ("date", "timestamp")]
    steps = [replace(step, records=dict(step.records)) for step in list(state.steps.values())]  # others are running
    calls = (call for step in steps for call in step.effects("tool") if call.intent.name != "edit_file")
    said = [
        task_of(state),
        [value for name, value in state.parameters.items() if name != "assumptions"],  # those are a model's
        [question.answer.text for question in list(state.questions.values()) if question.answer],
        [step.stored_spec.get("request") for step in steps],
        [call.outcome.output for call in calls if call.outcome],
    ]
    prose = (given for given in state.inputs if given not in {table.source for table in tables})
    return Known(
        as_text(said).lower(),
        " ".join(map(input_text, prose)).lower(),
        "" if compact else " ".join(f"{column.minimum} {column.maximum}" for column in dated),
        not compact,
    )


def mark_unknowns(known: Known, text: str) -> str:
    text = PLACEHOLDER.sub(TO_CONFIRM, text)
    for passage in reversed(passages(text)):
        piece = text[passage.start : passage.end]
        spans = [span for span in _owners(passage, piece) if not _is_named(known, piece[slice(*span)])]
        if not known.documents:  # which may have given the day in any spelling
            spans += [day.span() for day in CALENDAR_DAY.finditer(piece) if not _may_stand(known, passage, day)]
        for start, end in sorted(spans, reverse=True):
            text = text[: passage.start + start] + TO_CONFIRM + text[passage.start + end :]
    return text


def _owners(passage: Passage, piece: str) -> list[tuple[int, int]]:
    """Where it names a person as an owner. A team or a role is a fair proposal."""
    found = list(NAMED_OWNER.finditer(piece))
    labels = (passage.column, "" if " | " in passage.row or passage.first else passage.row)
    if not found and any(re.fullmatch(OWNS, label.strip("*_: ")) for label in labels):
        found = list(re.finditer(rf"(?:^[*_]*|, | and | & )({NAME})", piece))
    return [match.span(1) for match in found if not (ROLE.search(match[1]) or re.match(rf"(?:{MONTH}) \d", piece))]


def _is_named(known: Known, name: str) -> bool:
    whole = re.compile(rf"(?:\b|(?<=\\n)){re.escape(name.lower())}\b")
    return bool(whole.search(known.said) or whole.search(known.documents))


def _may_stand(known: Known, passage: Passage, day: re.Match[str]) -> bool:
    text = day.string
    if _is_in(known.said, day[0]) or (_is_in(known.data_ends, day[0]) and ABOUT_DATA.search(text)):
        return True
    is_deadline = DEADLINE.search(text[: day.start()]) or re.match(r"(?i)\W*(?:proposed|target)", passage.column)
    proposed = is_marked(text, day.end()) or (is_deadline and is_proposed(passage, text, *day.span()))
    return known.keeps_deadlines and bool(proposed)


def _is_in(known: str, day: str) -> bool:
    number = int(re.findall(r"\d+", day)[0])
    month = next(index for index, word in enumerate(MONTH.split("|"), start=1) if word in day)
    word = MONTH.split("|")[month - 1][:3].lower()
    spellings = rf"-{month:02}-{number:02}|{word}\w*\.? 0?{number}(?!\d)|(?<!\d)0?{number}\w*\.? (?:of )?{word}"
    return bool(re.search(rf"{spellings}|\b0?{number}[./]0?{month}\b|\b0?{month}/0?{number}\b", known))
