"""The period's news in the user's own notes, a line at a time. No word of it is changed or added."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from agent.documents.blocks import blocks
from agent.documents.periods import Period, periods_in
from agent.run.deliverable import Part
from agent.words import MONTHS, SHORT_MONTHS, words

MOST_LINES = 40  # of one document. A longer one is a report or a contract rather than notes.
LONGEST_TITLE = 8  # words
WRAPPED = 60  # characters; a line that is this long and ends no sentence goes on in the next
# What people call the three kinds, in a heading or before a colon. A line with no such label is sorted by a model.
LABELS = {
    Part.HIGHLIGHTS: {"highlight", "highlights", "win", "wins", "good", "good news", "what went well"},
    Part.LOWLIGHTS: {"lowlight", "lowlights", "bad", "bad news", "challenges", "concerns", "misses", "problems"},
    Part.ASKS: {
        *("ask", "asks", "help", "help needed", "help wanted", "requests", "how you can help"),
        *("for approval", "for the board", "decisions needed", "board approvals"),
    },
}
GOALS = re.compile(
    r"(?:\w+ )?(?:goals|priorities|targets|plans|next steps)(?: for(?: \w+){1,2})?|next (?:month|quarter)"
)
REQUEST = re.compile(  # how a line opens that asks for something. A small model cannot tell one from news.
    r"(?:(?:we|i)(?:['’](?:d|re|m)| are| am)? )?(?:please|looking for|would (?:love|like|welcome)|(?<=d )(?:love|like)"
    r"|need (?:help|advice|intro\w*)|intro(?:duction)?s to|(?:can|could|does) (?:you|anyone))\b|.*\bknow any\w+.*\?",
    re.IGNORECASE,
)
BELOW_HEADINGS = 7  # the level of a line such as "Asks:"


@dataclass(frozen=True)
class Note:
    text: str
    kind: Part | None = None  # as its writer labelled it


@dataclass(frozen=True)
class News:
    notes: list[Note] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # by file, why nothing was taken from it


@dataclass(frozen=True)
class _Heading:
    level: int
    kind: Part | None
    is_of_period: bool | None  # None if it names no time


def news_in(documents: Mapping[str, str], period: Period) -> News:
    """`documents` has each one's text by its name. What stands under the name of another period is not news."""
    notes, left_out = [], {}
    for name, text in documents.items():
        found = list(_notes(text, period, is_named_for_period=_is_of(PurePath(name).stem, period)))
        current = [note for note, is_current in found if is_current]
        if found and not current:
            left_out[name] = f"it is about another period than {period}"
        elif len(current) > MOST_LINES:
            left_out[name] = f"with more than {MOST_LINES} points, it is too long to be notes"
        else:
            notes += current
    return News(list(dict.fromkeys(notes)), left_out)


def goals_in(text: str, period: Period) -> list[str]:
    """The points under a heading of goals. Those of a heading that names another period are not this one's."""
    goals: list[str] = []
    under = None  # the level of the heading of goals
    for level, line in _lines(text):
        if level is None:
            goals += [] if under is None else [line]
        elif _is_of_goals(line):
            under = None if _is_of(line, period) is False else level
        elif under is not None and level <= under:
            under = None
    return goals


def _notes(text: str, period: Period, is_named_for_period: bool | None) -> Iterator[tuple[Note, bool]]:
    above: list[_Heading] = []
    for level, line in _lines(text):
        if level is not None:
            label = re.split(r"\s+(?:for|in|from|this)\s", line)[0]
            above = [heading for heading in above if heading.level < level]
            above.append(_Heading(level, _kind_of(label), False if _is_of_goals(line) else _is_of(line, period)))
            continue
        # "Asks for November" in October's notes is October's news.
        dated = [heading for heading in above if heading.is_of_period is not None and heading.kind is not Part.ASKS]
        is_current = all(heading.is_of_period for heading in dated)
        if not any(heading.level <= 1 for heading in dated) and is_named_for_period is False:
            is_current = False
        kind = next((heading.kind for heading in reversed(above) if heading.kind), None)
        for note in _labelled(line):
            yield replace(note, kind=note.kind or kind or (Part.ASKS if REQUEST.match(note.text) else None)), is_current


def _lines(text: str) -> Iterator[tuple[int | None, str]]:
    """Each heading with its level, and each point with None."""
    for position, block in enumerate(blocks(text, is_prose=lambda code: code.kind == "indented code")):
        if block.kind == "heading":
            yield block.level, block.text(text)
        elif block.kind == "paragraph" and not block.text(text).startswith(("![", "<")):
            lines = [" ".join(block.text(text).split())] if block.depth else _unwrapped(block.text(text))
            for at, line in enumerate(lines):
                bare = line.strip("*_ ")
                if position == at == 0 and not block.depth and _is_a_title(line):
                    yield 1, line
                elif bare.endswith(":") or _kind_of(bare) or (not block.depth and _is_of_goals(bare)):
                    yield BELOW_HEADINGS, bare
                else:
                    yield None, line


def _unwrapped(paragraph: str) -> list[str]:
    lines: list[str] = []
    goes_on = False
    for line in map(str.strip, paragraph.splitlines()):
        if goes_on:
            lines[-1] += f" {line}"
        else:
            lines.append(line)
        goes_on = len(line) >= WRAPPED and not line.endswith((".", "!", "?", ":"))
    return lines


def _is_a_title(line: str) -> bool:
    """Plain text has no mark for one, so it must say what it is, or little but its period."""
    own = words(line)
    if len(own) > LONGEST_TITLE or line.endswith("."):
        return False
    return bool({"notes", "update"} & set(own)) or (len(own) <= 3 and bool(periods_in(line) or set(own) & set(MONTHS)))


def _is_of_goals(heading: str) -> bool:
    """What is only intended is not news, whatever period it is for."""
    return bool(GOALS.fullmatch(" ".join(words(heading))))


def _kind_of(label: str) -> Part | None:
    said = " ".join(word for word in words(label) if word not in ("our", "the", "key", *MONTHS) and not word.isdigit())
    return next((kind for kind, names in LABELS.items() if said in names), None)


def _labelled(line: str) -> list[Note]:
    """The line "asks: this; that" is two asks."""
    label, colon, rest = line.partition(":")
    kind = _kind_of(label) if colon else None
    if kind is None:
        return [Note(_as_a_sentence(line))]
    return [Note(_as_a_sentence(point), kind) for point in rest.lstrip("*_").split(";") if point.strip()]


def _as_a_sentence(text: str) -> str:
    text = text.strip()
    first = text.split()[0]
    if first.islower() and not re.search(r"[./@]\w", first):  # not iOS, nor an address
        text = text[0].upper() + text[1:]
    ends_in_an_address = "://" in text.split()[-1]
    return f"{text}." if (text[-1].isalnum() or text[-1] in "%)") and not ends_in_an_address else text


def _is_of(title: str, period: Period) -> bool | None:
    """Whether a time that it names overlaps the period. None if it names none."""
    if named := periods_in(title.replace("_", " ")).values():
        return any(one.start < period.end and period.start < one.end for one in named)
    months: set[int] = set()
    for word in words(title):
        if word in MONTHS or word in SHORT_MONTHS or word == "sept":
            is_a_verb = word == "may" and "May" not in title and len(words(title)) > 2
            months |= set() if is_a_verb else {SHORT_MONTHS.index(word[:3]) + 1}
        elif re.fullmatch("q[1-4]", word):
            months |= {int(word[1]) * 3 - back for back in range(3)}
    if not months:
        return None
    return any(period.shifted(offset).month in months for offset in range(period.months))
