"""A run as a list of sections, in reading order. The page replaces only those that have changed."""

from collections.abc import Callable, Iterator, Sequence

from agent.engine.events import Event
from agent.engine.step_state import Question
from agent.html import Markup
from agent.run.card import ChangeBody, DocumentsBody
from agent.run.details import RunKind
from agent.server.listing import is_rejected
from agent.server.page import changes
from agent.server.page.again import request_of
from agent.server.page.cards import draw_alterations, draw_card
from agent.server.page.documents import Documents
from agent.server.page.drawing import draw, finished, shortened
from agent.server.page.readings import ReadingFiles
from agent.server.views import View
from agent.tracer.page import TraceParts
from agent.tracer.text import one_line
from agent.words import counted

MOST_QUESTIONS = 20
MOST_FILES = 200
LONGEST_TITLE = 140
CHANGE_TITLES = {"applied": "The change, as approved", "undone": "The change that was undone"}


class Sections:
    """Blocking. `refusal` says why this server lets no client approve a question, if it does not."""

    def __init__(
        self,
        view: View,
        events: Sequence[Event],
        documents: Documents,
        readings: ReadingFiles,
        refusal: Callable[[Question], str | None],
    ) -> None:
        self._run, self._state = view.run, view.state
        self._cards = view.run.cards[:MOST_QUESTIONS]
        self._refusals = {card.id: refusal(view.state.questions[card.id]) for card in self._cards}
        self._trace = TraceParts(events, is_live=view.driven)
        self._documents, self._readings = documents, readings
        self.title = one_line(view.run.task or view.run.name, LONGEST_TITLE)

    def all(self, with_trace: bool) -> list[str]:
        """Each is one element."""
        return [finished(section) for section in self._sections(with_trace) if section]

    def _sections(self, with_trace: bool) -> Iterator[Markup | None]:
        run, state, trace, documents = self._run, self._state, self._trace, self._documents
        is_working = run.status == "running"  # then the steps are the news, and come first
        yield draw("heading.html", run=run, title=self.title)
        yield draw("progress.html", run=run, trace=trace, is_rejected=is_rejected(state), request=request_of(state))
        yield from self._questions()
        if is_working:
            yield draw("steps.html", trace=trace)
        yield _section("Answer", self._answer())
        if not self._asks_about(DocumentsBody):
            yield _section("Documents", documents.show("results"))
            yield _section("Changed after writing", draw_alterations(run.alterations))
        if not self._asks_about(ChangeBody):
            yield self._last_change()
        if run.kind != RunKind.CODE:  # its files are its working copy, which the diffs stand for
            more = {"edited": documents.edited(), "has_workbook": documents.has_workbook}
            yield _section("Files", draw("files.html", run=run, most=MOST_FILES, **more))
        if not is_working:
            yield draw("steps.html", trace=trace)
        yield _section("Time and cost", trace.totals())
        yield draw("trace.html", trace=trace, is_open=with_trace)

    def _questions(self) -> Iterator[Markup]:
        for card in self._cards:
            yield draw_card(card, self._run.run_id, self._documents, self._readings, self._refusals[card.id])
        if more := len(self._run.cards) - len(self._cards):
            yield draw("note.html", text=f"{counted(more, 'more question')} will follow.")

    def _asks_about(self, body: type) -> bool:
        return any(isinstance(card.body, body) for card in self._cards)

    def _answer(self) -> Markup | None:
        run, text = self._run, shortened(self._run.answer)
        if run.cards or not text.strip():
            return None
        prose = self._documents.answer(text) if run.answer_format == "markdown" else None
        return draw("answer.html", run=run, text=text, prose=prose)

    def _last_change(self) -> Markup | None:
        run = self._run
        if run.change is None:
            return None
        title = CHANGE_TITLES.get(run.review, "The change, as last reviewed")
        return _section(title, changes.change(run.change, run.run_id))


def _section(title: str, body: Markup | None) -> Markup | None:
    return draw("section.html", title=title, body=body) if body else None
