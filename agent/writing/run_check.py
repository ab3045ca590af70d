"""The figure check as a run applies it: with its citations, and without an input that the text only repeats."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from agent.documents import figures
from agent.documents.figures import Evidence
from agent.documents.figures.sources.evidence import GIVEN
from agent.documents.figures.text.words import plain
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import as_markdown, definitions_markdown
from agent.documents.twins import Wording
from agent.errors import InputError
from agent.run.documents import ANSWER, PROPOSED, Citation, Figure
from agent.writing.citations import CitationsByFile, placed
from agent.writing.provenance import numbers_in
from agent.writing.sources import KeptEvidence
from agent.writing.vouching import Vouched, labels_of

REVIEW = "your review"  # the source of a figure that a person confirmed or corrected
SHORTEST_COPIED_ANSWER = 25  # words; a shorter one quotes its source


@dataclass(frozen=True)
class RunCheck:
    """Get one with `evidence.checker`. Every method blocks. `file` is the text's name in the run, if it has one."""

    evidence_without: Callable[[frozenset[str]], KeptEvidence]  # the inputs of those names
    inputs: dict[str, str]  # the text of each that is a document
    metrics: list[MetricResult]
    dictated: dict[str, str]  # the step that dictated each line
    cited: CitationsByFile
    vouched: list[Vouched]

    def __call__(self, text: str, file: str | None = None) -> list[Figure]:
        """A figure whose citation cannot be worked out may still be bound by its words."""
        copied = self._copied(text, file)
        broken = self.broken_citations(text, file)
        sound = [one for one in self.citations(text, file) if not any(_overlap(one, other) for other in broken)]
        lines = text.split("\n")
        found = self.evidence_without(copied).check(text, sound)
        labels = labels_of(found, file, self.vouched)
        found = [_as_reviewed(figure, labels.get(figure)) for figure in found]
        found = [_noting(copied, self._by_line(figure, lines[figure.line - 1].strip())) for figure in found]
        passed = [figure for figure in found if not figure.is_unsupported]
        return in_place_of(found, [one for one in broken if not any(_overlap(one, other) for other in passed)])

    def evidence_for(self, text: str, file: str | None = None) -> Evidence:
        return self.evidence_without(self._copied(text, file))

    def citations(self, text: str, file: str | None = None) -> list[Citation]:
        """A sentence that was taken from another of the run's documents keeps its citations, unless it has its own."""
        by_file = sorted(self.cited.items(), key=lambda entry: entry[0] == file)
        return placed(text, [one for _, cited in by_file for one in cited])

    def broken_citations(self, text: str, file: str | None = None) -> list[Figure]:
        """A flag for each with an unknown id or a bad formula."""
        evidence, flags = self.evidence_for(text, file), []
        for cited in self.citations(text, file):
            try:
                if cited.formula != PROPOSED:
                    evidence.work_out(cited.formula)
            except InputError as error:
                line = text.count("\n", 0, cited.start)
                where = cited.start, cited.end, line + 1, " ".join(text.split("\n")[line].split())[:600]
                flags.append(Figure(text[cited.start : cited.end], "unsupported", "number", *where, reason=str(error)))
        return flags

    def copied_wording(self, text: str, file: str | None = None) -> str:
        """The sentences and cells of the inputs that the text repeats, as `plain` gives a figure's sentence."""
        texts = [self.inputs[name] for name in self._copied(text, file)]
        return " ".join(plain(one.sentence) for given in texts for one in figures.check(given, Evidence()))

    def _copied(self, text: str, file: str | None) -> frozenset[str]:
        if file == ANSWER and len(text.split()) < SHORTEST_COPIED_ANSWER:
            return frozenset()
        return frozenset(name for name, given in self.inputs.items() if _is_a_copy(text, given))

    def _by_line(self, figure: Figure, line: str) -> Figure:
        """Two sources hold only on a line of their own."""
        if figure.status == "sourced":
            return figure
        sourced = replace(figure, status="sourced", reason="", expected=None, facts=[], formula="")
        for metric in reversed(self.metrics):
            if _defines(metric, line, figure):
                return replace(sourced, label=f"Definition of {metric['name']}", source=metric["sql"])
        if figure.is_unsupported and line in self.dictated:
            return replace(sourced, label=GIVEN, source=f"step '{self.dictated[line]}' of the workflow")
        return figure


def in_place_of(found: list[Figure], flags: list[Figure]) -> list[Figure]:
    """The figures, with these flags instead of any that stand at the same place."""
    kept = [figure for figure in found if not any(_overlap(figure, flag) for flag in flags)]
    return sorted([*kept, *flags], key=lambda figure: (figure.start, figure.end))


@lru_cache(maxsize=64)
def _is_a_copy(text: str, given: str) -> bool:
    """A document that takes all its figures from someone's notes, and says much else, is no copy of them."""
    shorter, longer = sorted([len(text), len(given)])
    return longer <= 2 * shorter and Wording(text).is_twin_of(Wording(given))


def _as_reviewed(figure: Figure, label: str | None) -> Figure:
    """A figure that a person vouches for follows no fact, so nothing works it out again."""
    if label is None or figure.status == "sourced":
        return figure
    unbound = replace(figure, reason=f"{label}.", expected=None, facts=[], formula="")
    return replace(unbound, status="sourced", verdict="found", label=label, source=REVIEW)


def _overlap(one: Figure | Citation, other: Figure) -> bool:
    return one.start < other.end and other.start < one.end


def _noting(copied: frozenset[str], figure: Figure) -> Figure:
    if not (copied and figure.verdict == "unsupported"):
        return figure
    why = f"This text is largely a copy of {' and '.join(sorted(copied))}, which is therefore no source for it."
    return replace(figure, reason=f"{figure.reason} {why}".strip())


def _defines(metric: MetricResult, line: str, figure: Figure) -> bool:
    """A metric's definition and row labels repeat its filters and groups: true there, and no source elsewhere."""
    labels = [row.split(" | ")[0] for row in as_markdown([metric | {"chart": None}]).split("\n")[2:]]
    is_label = line.split(" | ")[0] in labels and figure.sentence.endswith(line.split(" | ")[0][2:])
    own = [metric["definition"], metric["left_out"], [row[: len(metric["groups"])] for row in metric["rows"]]]
    return (is_label or line == definitions_markdown([metric])) and abs(figure.value or 0) in numbers_in(own)
