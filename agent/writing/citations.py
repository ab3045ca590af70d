"""A run's citations: what a writer said that each figure is, kept beside the documents and found again by sentence.

- `citations_of(state)` gives the run's citations by file, and `placed(text, cited)` those that apply to a text now.
- `record_citations(context, compute)` adds new ones, which `anchored(text, citations)` makes from positions.

None is ever removed. One stops applying when its figure, or the words of its sentence, are no longer in the text.
"""

import re
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from agent.documents.figures.text.layout import Passage, passages
from agent.documents.figures.text.words import plain
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.state import RunState
from agent.run.documents import Citation
from agent.run.values import Value

_NOT_WORDING = re.compile(r"\d[\d.,]*[A-Za-z]{0,2}\b|\(assumed\)")


@dataclass(frozen=True)
class Cited:
    """A citation that survives edits elsewhere in its document. Field names are stored keys."""

    text: str  # the figure, as it stands
    formula: str  # over facts' ids, or PROPOSED
    sentence: str  # or the heading or the table's cell that holds it
    nth: int = 0  # how often the same text stands before it there
    cell: str = ""  # the names of a cell's row and column
    heading: str = ""  # the nearest above it, which tells equal sentences apart


CitationsByFile = dict[str, list[Cited]]  # an answer's are under ANSWER

CITATIONS: Value[CitationsByFile] = Value("citations", CitationsByFile)


def citations_of(state: RunState) -> CitationsByFile:
    """Oldest first, as `placed` takes them."""
    records = []
    for step in list(state.steps.values()):
        # A step that starts again finds its files already without markup, so what it set aside still counts.
        for slot in [*step.set_aside.values(), *map(step.slot, list(step.written_at))]:
            if isinstance(slot.record, ev.ValueRecorded) and slot.record.name == CITATIONS.name:
                records.append((slot.written_at, CITATIONS.read(slot.record.value)))
    found: CitationsByFile = {}
    for _, by_file in sorted(records, key=lambda record: record[0]):
        for name, cited in by_file.items():
            found.setdefault(name, []).extend(cited)
    return found


async def record_citations(context: StepContext, compute: Callable[[], Awaitable[CitationsByFile]]) -> None:
    """Call it before the file is written, by a call or a `record` with `changed`: either first makes these durable."""
    await context.record(CITATIONS, compute)


def anchored(text: str, citations: Iterable[Citation]) -> list[Cited]:
    """One in a block of code is left out, since nothing there is checked."""
    found = passages(text)
    starts = [passage.start for passage in found]
    cited = []
    for citation in citations:
        at = bisect_right(starts, citation.start) - 1
        if at < 0 or citation.end > found[at].end:
            continue
        passage, figure = found[at], text[citation.start : citation.end]
        nth = sum(start < citation.start for start in _occurrences(figure, text, passage))
        sentence = text[passage.start : passage.end]
        cited.append(Cited(figure, citation.formula, sentence, nth, _cell(passage), _heading(passage)))
    return cited


def placed(text: str, cited: Sequence[Cited]) -> list[Citation]:
    """Where they stand in a text without marks, in its order. Of two for one figure, the closer fit wins, or the later.

    A citation still applies when another figure of its sentence was corrected, or its emphasis or wrapping changed.
    """
    by_wording: dict[tuple[str, str], list[Cited]] = {}
    for one in cited:
        by_wording.setdefault((one.cell, _wording(one.sentence)), []).append(one)
    found: dict[int, Citation] = {}
    for passage in passages(text) if cited else ():
        sentence = text[passage.start : passage.end]
        alike = by_wording.get((_cell(passage), _wording(sentence)), [])
        for one in sorted(alike, key=lambda one: (one.sentence == sentence, one.heading == _heading(passage))):
            for start in _occurrences(one.text, text, passage)[one.nth : one.nth + 1]:
                found[start] = Citation(start, start + len(one.text), one.formula)
    return [found[start] for start in sorted(found)]


def _occurrences(figure: str, text: str, passage: Passage) -> list[int]:
    """The 5 of 15, or of 5.2, is not the figure 5."""
    before = r"(?<!\d)(?<!\d[.,])" if figure[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if figure[-1:].isdigit() else ""
    whole = re.compile(before + re.escape(figure) + after)
    return [match.start() for match in whole.finditer(text, passage.start, passage.end)]


def _wording(sentence: str) -> str:
    return plain(_NOT_WORDING.sub(" ", sentence))


def _cell(passage: Passage) -> str:
    if passage.kind != "cell":
        return ""
    row = "" if passage.first else passage.row.partition(" | ")[0]
    return f"{plain(row)} | {plain(passage.column)}"


def _heading(passage: Passage) -> str:
    return passage.sections[-1] if passage.sections else ""
