"""What steps record about a run's documents, from the first draft to the review. Field names are stored keys."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from agent.run.values import Value

FigureStatus = Literal["sourced", "proposed", "unsupported"]
FigureVerdict = Literal["verified", "found", "assumed", "proposed", "contradicted", "unsupported"]
FigureKind = Literal["number", "quotation", "trend", "rank"]

STATUS_OF: dict[FigureVerdict, FigureStatus] = {
    "verified": "sourced",  # the value and the words around it agree with the facts
    "found": "sourced",  # a source has the value and nothing conflicts, but its meaning was not confirmed
    "assumed": "proposed",  # it rests on a number that someone chose
    "proposed": "proposed",  # a target, a design choice or an example
    "contradicted": "unsupported",  # the facts say something else
    "unsupported": "unsupported",  # nothing backs it
}
PROPOSED = "proposed"  # in place of a citation's formula

ANSWER = ""  # stands for the file's name when the figures are in a step's final text


@dataclass(frozen=True, slots=True)
class Figure:
    """One checked statement."""

    text: str  # always document[start:end]
    status: FigureStatus
    kind: FigureKind
    start: int
    end: int
    line: int  # from 1
    sentence: str  # for a table cell, its row and column, then the cell
    value: float | None = None  # as shown: 26.5 for "26.5%", 317000 for "$317K", the first end of a range
    label: str | None = None  # what the source calls it
    source: str | None = None  # the query, code or file; None unless sourced
    verdict: FigureVerdict = "found"
    reason: str = ""  # in a sentence or two that a person or a model can act on
    expected: str | None = None  # what should stand in place of `text`, if it is contradicted and that is known
    facts: list[str] = field(default_factory=list, compare=False)  # the ids of those that it was held against
    formula: str = ""  # works its value out from them, so that it can be refreshed. A word may carry its sign.
    needs_other_words: bool = False  # its digits are right and its sentence is not, so `expected` alone mends nothing

    def __post_init__(self) -> None:
        if STATUS_OF[self.verdict] != self.status:  # a check that was stored with no verdict
            object.__setattr__(self, "verdict", "found" if self.status == "sourced" else self.status)

    @property
    def correction(self) -> str | None:
        """What can be put in its place."""
        return None if self.needs_other_words else self.expected

    @property
    def is_unsupported(self) -> bool:
        return self.status == "unsupported"


FiguresByFile = dict[str, list[Figure]]


def tally(figures: Iterable[Figure]) -> str:
    """Such as "12 verified, 3 found, 1 contradicted"."""
    counts = Counter(figure.verdict for figure in figures)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in STATUS_OF if counts[verdict]) or "no figures"


@dataclass(frozen=True)
class Citation:
    """What a writer says that a span of its document is."""

    start: int
    end: int
    formula: str  # over facts' ids, or PROPOSED


@dataclass(frozen=True)
class ToolDocument:
    """A document as a script or a user's own tool left it, before any edit."""

    pos: int  # of the call, in its step
    file: str
    text: str


@dataclass(frozen=True)
class HandEdits:
    """The sentences, headings and table rows that a person changed in a document."""

    written: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Original:
    """A document as a revision found it."""

    text: str
    edits: HandEdits
    version: str  # the file that keeps a copy of it


@dataclass(frozen=True)
class TextChange:
    old: str
    new: str


@dataclass(frozen=True)
class Verdict:
    """The output of a review step."""

    approved: bool
    by: str
    feedback: list[str]  # everything that was asked for in the run


# Of any step that writes or reviews documents
DOCUMENTS: Value[list[str]] = Value("documents", list[str])  # the files that it checks
TOOL_DOCUMENTS: Value[list[ToolDocument]] = Value("written", list[ToolDocument])
UNSUPPORTED: Value[FiguresByFile] = Value("unsupported", FiguresByFile)  # what goes back to the model
FIGURES: Value[FiguresByFile] = Value("figures", FiguresByFile)  # one check; a step may record several
MESSAGE: Value[str] = Value("message", str)  # what its model said about them, for the review

# Of a revision
ORIGINALS: Value[dict[str, Original]] = Value("before", dict[str, Original])  # its files are the earlier versions
VERSIONS_REMOVED: Value[None] = Value("versions removed", None)  # those of documents that did not change

# Of a review
RESTATED: Value[list[str]] = Value("restated", list[str])  # where the run contradicts a figure approved earlier
REVIEW_EDITS: Value[dict[str, TextChange]] = Value("edits", dict[str, TextChange])
# Only earlier releases record these, which hold wherever the same figure stands.
CONFIRMED: Value[list[str]] = Value("confirmed", list[str])  # figures that the person vouches for
CORRECTED: Value[list[str]] = Value("corrected", list[str])  # what the person wrote in place of a figure
