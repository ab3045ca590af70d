"""A use case's document as far as the company's facts and the user's notes write it, before any model does."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from agent.documents.formats import DOCUMENT_SUFFIXES
from agent.documents.options import ReadingOptions
from agent.documents.text import read_text
from agent.documents.update.bound import BoundSentence
from agent.documents.update.notes import Note, news_in
from agent.documents.update.parts import FROM_FACTS, Written
from agent.documents.update.review import Review, is_review
from agent.documents.update.slides import slide
from agent.engine.effects import StepContext
from agent.engine.expressions import as_text
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.opening import StepOpening
from agent.executor.prompts import joined, section
from agent.executor.services import Services
from agent.run.deliverable import Outline, Part
from agent.run.documents import Figure
from agent.run.steps import ModelStep, Rewrite
from agent.run.values import Value
from agent.tools.chart import place_for_chart, save_chart
from agent.tools.context import ToolContext
from agent.writing.metric_steps import metrics_before

NOTES = (".md", ".markdown", ".txt", *DOCUMENT_SUFFIXES)
FROM_NOTES = (Part.HIGHLIGHTS, Part.LOWLIGHTS, Part.ASKS)
SHOWN_WHOLE = (
    Part.KEY_FIGURES,
    Part.BRIDGE,
    Part.PLAN,
    Part.MRR,
    Part.RETENTION,
    Part.CASH,
    Part.ALL_FIGURES,
    Part.STATEMENT,
    Part.DEFINITIONS,
    Part.WORKINGS,
)
HOW_TO_USE = """\
Write the document from this draft, which is made from the measured figures. Keep its order and its figures, and say \
what it says of where a change came from. You may reword its prose, and add what the task asks for. Copy each line \
that ends in (=draft) as it is: the finished table or list takes its place. Add no other table of the same figures, \
and no definitions."""
FROM_THE_NOTES = """\
Take {headings} only from these notes, and leave out a heading that they give nothing for. Any other input document \
is background, and not this period's news."""


@dataclass(frozen=True)
class CompanyDraft:
    file: str
    wanted: dict[str, str]  # each heading, and what goes under it
    written: dict[str, Written]  # the sections that are finished, by heading
    to_sort: dict[str, Part]  # the headings that the notes go under
    notes: list[Note]
    left_out: dict[str, str]  # by input, why it gave no notes
    read: list[str]  # the inputs that notes were looked for in
    fixed: list[str] = field(default_factory=list)  # the headings whose text a model names, and need not copy

    @property
    def bound(self) -> list[BoundSentence]:
        return [sentence for section in self.written.values() for sentence in section.bound]

    def has_written(self, figure: Figure) -> bool:
        """Whether the figure stands in a sentence or a cell of the draft, as the rules wrote it."""
        return any(figure.sentence in sentence.text or _is_cell(figure, sentence.text) for sentence in self.bound)

    def filled_in(self, text: str) -> str:
        """A model's document, with each fixed section that it names."""
        for heading in self.fixed:
            text = text.replace(_stand_in(heading), self.written[heading].text)
        return text

    def shortened(self, text: str) -> str:
        """The finished document for a later step, which has the measured figures already."""
        for heading in self.fixed:
            text = text.replace(self.written[heading].text, "(From the measured figures.)")
        return text


def _is_cell(figure: Figure, row: str) -> bool:
    """A cell's sentence is its row's name, its column's, and then the cell."""
    name, *cells = row.strip("| ").split(" | ")
    return figure.sentence.startswith(f"{name}, ") and figure.sentence.rpartition(": ")[2] in cells


def _stand_in(heading: str) -> str:
    return f"[{heading}](=draft)"


class InputDocuments(NamedTuple):
    texts: dict[str, str]
    unreadable: dict[str, str]  # each with the cause


DRAFT: Value[CompanyDraft] = Value("company draft", CompanyDraft)


def is_an_update(state: RunState) -> bool:
    """Whether a document of the run was filled from the company's facts and the period's notes."""
    return any(step.recorded(DRAFT) for step in state.steps.values())


def is_notes(name: str) -> bool:
    return name.lower().endswith(NOTES)


def outline_of(state: RunState, file: str) -> Outline | None:
    return next((wanted.outline for wanted in state.details.deliverables if wanted.file == file), None)


def review_before(context: StepContext) -> Review | None:
    """The company's period, if a step that this one builds on has measured it whole. The latest, of several."""
    reviews = [Review.of(metric) for metric in metrics_before(context.state, context.step) if is_review(metric)]
    return max(reviews, key=lambda review: review.period.end, default=None)


async def company_draft(services: Services, context: StepContext) -> CompanyDraft | None:
    """None unless the step's document has an outline, and there are facts to fill it from."""
    state, spec = context.state, context.step.spec.as_kind(ModelStep)
    outlines = {file: outline for file in context.products() if (outline := outline_of(state, file))}
    if not outlines or isinstance(spec, Rewrite) or (review := review_before(context)) is None:
        return None
    file, outline = outlines.popitem()  # of several, the last builds on the others
    outline = replace(outline, sections=context.fill(spec.sections) or outline.sections)  # a saved step may be edited
    tools = services.tool_context(context)
    write = partial(in_thread, _drafted, state, file, outline, review, tools)
    draft = await context.record(DRAFT, write, tools.changed if outline.is_for_slides else None)
    if draft.to_sort:
        for name, why in draft.left_out.items():
            context.notify(f"No news was taken from {name}: {why}.", "Only the period's own notes are its news.")
    return draft


def _drafted(state: RunState, file: str, outline: Outline, review: Review, tools: ToolContext) -> CompanyDraft:
    parts = {heading: part for heading, part in outline.parts.items() if heading in outline.sections}
    written = {}
    for heading, part in parts.items():
        if part in FROM_FACTS and outline.is_for_slides:
            made = slide(part, review)
            for path, chart in made.charts.items():
                save_chart(chart, place_for_chart(str(PurePosixPath(file).parent / path), tools), tools)
            written[heading] = made.written
        elif part in FROM_FACTS:
            written[heading] = FROM_FACTS[part](review)
        elif part == Part.CONTEXT:
            written[heading] = Written(as_text(state.parameters.get("context") or "").strip())
    documents = read_notes(state, tools.reading)
    news = news_in(documents.texts, review.period)
    return CompanyDraft(
        file=file,
        wanted=outline.sections,
        written=written,
        to_sort={heading: part for heading, part in parts.items() if part in FROM_NOTES},
        notes=news.notes,
        left_out=documents.unreadable | news.left_out,
        read=list(documents.texts),
        fixed=[heading for heading, part in parts.items() if part in SHOWN_WHOLE and written[heading].text],
    )


def read_notes(state: RunState, reading: ReadingOptions) -> InputDocuments:
    """Blocking."""
    found = InputDocuments({}, {})
    for given in state.inputs:
        if is_notes(given.name) and not _is_a_table(state, given.name):
            try:
                found.texts[given.name] = read_text(Path(given.path), reading)
            except InputError as error:
                found.unreadable[given.name] = str(error).rstrip(".")
    return found


def _is_a_table(state: RunState, name: str) -> bool:
    """A text file that a metric was worked out from is an export, whatever its suffix."""
    calls = (call for step in list(state.steps.values()) if step.spec.tool_name for call in step.effects("tool"))
    return name.lower().endswith(".txt") and any(
        call.outcome and f"input:{name}" in call.outcome.read for call in calls
    )


def with_draft(opening: StepOpening, draft: CompanyDraft) -> StepOpening:
    """For a model that writes the whole document. Under each heading is its text, or else what is wanted there."""
    if opening.material:  # it is written a section at a time, from the draft itself
        return opening
    sections = []
    for heading, wanted in draft.wanted.items():
        text = draft.written[heading].text if heading in draft.written else f"({wanted})"
        if heading in draft.fixed:
            text = _stand_in(heading)
        if text:
            sections.append(f"## {heading}\n\n{text}")
    notes = ""
    if draft.to_sort:
        points = [f"- {note.text}{f' ({note.kind})' if note.kind else ''}" for note in draft.notes]
        notes = joined(
            FROM_THE_NOTES.format(headings=", ".join(draft.to_sort)), *(points or ["There are none."]), by="\n"
        )
    prompt = joined(opening.prompt, section("The draft", joined(HOW_TO_USE, *sections)), section("Notes", notes))
    return replace(opening, prompt=prompt, inputs_shown=[*(opening.inputs_shown or ()), *draft.read])
