"""The statements of an input document, the task or a memory, as series with their own times."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agent.documents.blocks import blocks
from agent.documents.facts import Scenario
from agent.documents.figures.sources.grid import BULK_ROWS, Sheet
from agent.documents.figures.sources.series import Form, Kind, Point, Series, Source
from agent.documents.figures.sources.tabular import Contents, read_sheet
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.layout import Passage, passages
from agent.documents.figures.text.numbers import scan
from agent.documents.figures.text.proposals import is_marked, is_proposed
from agent.documents.figures.text.sentences import claims_in
from agent.documents.figures.text.times import Ago, Time, When, dated
from agent.documents.figures.text.words import words
from agent.words import clipped_line

# A figure that its writer disowns is no source.
_DISOWNED = re.compile(
    r"(?i)\b(?:(?:do not|don['’]t|never|not to|stop) (?:use|using|quote|cite|mention|repeat|say|report|claim)|ignore"
    r"|disregard|(?:old|wrong|outdated|incorrect|stale)(?= \S*\d)|not(?= \S*\d))\b[^,;]*$"
)
_WAS_WRONG = re.compile(r"(?i)[^,;]{0,30}\b(?:is|was|are|were) (?:wrong|incorrect|outdated|stale|a mistake|a typo)\b")


def time_of(text: str, name: str = "") -> When | None:
    """The time that a document is about, by its title or else its file's name."""
    title = next((line for line in text[:2_000].splitlines() if line.strip()), "")
    is_a_title = (
        len(title) < 120
        and "|" not in title[:2]
        and (title.startswith(("#", "**")) or not title.rstrip().endswith("."))
    )
    found = filter(None, (dated(title)[0] if is_a_title else None, dated(name.rpartition("/")[2].replace("_", " "))[0]))
    return next((when if when.span else When(when.year, None, when.month, None, 1) for when in found), None)


def read_prose(text: str, source: Source, when: When | None) -> Contents:
    contents = Contents()
    for table in (block for block in blocks(text) if len(block.rows) > 1):
        header, *rows = ([text[start:end].strip("*_ ") for start, end in row.cells] for row in table.rows)
        caption = text[max(0, table.start - 200) : table.start].strip().rpartition("\n")[2]
        printed = replace(source, form=Form.PRINTED, is_bulk=len(rows) > BULK_ROWS)
        found = read_sheet(Sheet(header, rows, caption=caption), printed)
        for series in found.series:
            series.points = [_in_time(point, when) for point in series.points]
        contents.series += found.series
        contents.namings += found.namings
    for passage in passages(text, is_source=True):
        piece = text[passage.start : passage.end]
        if passage.kind != "cell" or len(piece.split()) > 3:
            contents.series += _statements(passage, piece, source, when)
    return contents


def _in_time(point: Point, when: When | None) -> Point:
    if when and (point.when is None or point.when.year is None):
        return replace(point, when=_resolved(point.when, when))
    return point


def _statements(passage: Passage, text: str, source: Source, when: When | None) -> Iterator[Series]:
    headed = dated(" ".join([*passage.sections[-1:], passage.lead]))[0]
    setting = _resolved(headed, when)
    for claim in claims_in(text, scan(text)):
        assert claim.quantity is not None
        if _DISOWNED.search(text, max(0, claim.start - 80), claim.start) or _WAS_WRONG.match(text, claim.end):
            continue
        scenario = claim.scenario
        if scenario is Scenario.ACTUAL and (
            is_marked(text, claim.end) or is_proposed(passage, text, claim.start, claim.end)
        ):
            scenario = Scenario.GOAL
        time = _resolved(claim.time or (Ago(None) if claim.is_base else None), setting)
        sign = -1 if claim.direction < 0 and claim.role is Role.CHANGE else 1
        points = [Point(sign * reading.value, time, scenario, reading.step) for reading in claim.quantity.readings]
        yield _series(claim, points, source, clipped_line(text, 100), passage)


def _series(claim: Claim, points: list[Point], source: Source, sentence: str, passage: Passage) -> Series:
    assert claim.quantity is not None
    unit = claim.quantity.unit
    kind = Kind.PERCENT if unit == "%" else Kind.MONEY if len(unit) == 3 else Kind.PLAIN
    own = (claim.near | claim.whole | words(passage.column)) - cues.FRAME
    return Series(
        source,
        f"“{sentence}”",
        ((own,),) if own else (),
        extra=(claim.wide | words(f"{passage.lead[-80:]} {passage.row[:80]} {' '.join(passage.sections[-1:])}"))
        - cues.FRAME,
        kind=kind,
        unit=unit if kind is Kind.MONEY else claim.noun,
        points=points,
        is_change=claim.role is Role.CHANGE,
    )


def _resolved(time: Time | None, setting: When | None) -> When | None:
    """With the year of the document, and "last month" counted back from its time."""
    if isinstance(time, When):
        if time.year or not (setting and setting.year):
            return time
        is_next_year = time.last_month - setting.last_month < -9
        return replace(time, year=setting.year + is_next_year - (time.last_month - setting.last_month > 3))
    if isinstance(time, Ago) and setting and time.months != 0:
        return setting.earlier(time.months or setting.span or 1)
    return setting
