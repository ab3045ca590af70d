"""A run as a list of sections, in reading order. The page replaces only those that have changed."""

from collections.abc import Callable, Iterator, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from agent.documents.export import html
from agent.engine.events import Event
from agent.engine.state import Question
from agent.orchestrator.instance import WorkflowInstance
from agent.server.driving import ENDED
from agent.server.page import changes, questions
from agent.server.page.documents import Documents
from agent.server.page.markup import clipped, demoted, disclosure, download, finished, listing, notes, prose
from agent.server.views import View
from agent.tracer.page import TraceParts
from agent.tracer.text import count, duration, iso, one_line
from agent.writing.checking import ANSWER, figures_of

MOST_QUESTIONS = 20
MOST_FILES = 200
LONGEST_TITLE = 140


class Sections:
    """Blocking. `refusal` says why this server lets no client approve a question, if it does not."""

    def __init__(
        self, view: View, events: Sequence[Event], documents: Documents, refusal: Callable[[Question], str | None]
    ) -> None:
        self._view, self._state, self.status = view, view.state, view.status
        self._parts, self._documents, self._refusal = TraceParts(events, is_live=view.driven), documents, refusal
        self._run = WorkflowInstance(view.state, driven=view.driven)
        self._address = f"/runs/{view.state.run_id}"
        self.title = one_line(view.state.created.task or view.state.created.name, LONGEST_TITLE)

    def all(self, with_trace: bool) -> list[str]:
        return [finished(section) for section in self._sections(with_trace) if section]

    def _sections(self, with_trace: bool) -> Iterator[str]:
        parts, asked = self._parts, self._run.questions[:MOST_QUESTIONS]
        yield self._heading()
        yield self._progress()
        yield from (
            questions.card(question, self._address, self._documents, self._refusal(question)) for question in asked
        )
        if more := len(self._run.questions) - len(asked):
            yield notes([f"{count(more, 'more question')} will follow."])
        steps = _section("Steps", f'<div id="graph" class="scroll">{parts.graph()}</div>')
        is_working = self.status == "running"  # then the steps are the news
        yield steps if is_working else ""
        yield _section("Answer", self._answer())
        if not any("documents" in question.data for question in asked):
            yield _section("Documents", self._documents.show("results"))
        if not any("changes" in question.data for question in asked):
            yield self._last_change()
        yield _section("Files", self._files())
        yield "" if is_working else steps
        yield _section("Time and cost", parts.totals())
        trace = f"<h3>Timeline</h3>{parts.timeline()}<h3>Decisions</h3>{parts.decisions()}" if with_trace else ""
        summary = '<summary id="trace-title"><h2>Timeline and decisions</h2></summary>'
        yield f'<details id="trace">{summary}{trace}</details>'

    def _heading(self) -> str:
        created = self._state.created
        task = created.task.strip()
        whole = disclosure("task", "The whole request", f'<p class="lines">{escape(clipped(task))}</p>')
        given = ", ".join(file.name for file in self._state.inputs)
        facts = [created.details.get("project"), one_line(given, 200), f"run {created.run_id}"]
        return (
            f'<header><h1 id="title" tabindex="-1">{escape(self.title)}</h1><p class="soft">'
            f'<time datetime="{iso(created.ts)}"></time> · {escape(" · ".join(filter(None, facts)))}</p>'
            f"{whole if task and task != self.title else ''}</header>"
        )

    def _progress(self) -> str:
        state, status = self._state, self.status
        running = (step for step in state.steps.values() if step.id in state.running and status == "running")
        doing = ", ".join(step.stored_spec.get("description") or step.id for step in running)
        cost = [f"cost {self._parts.report.totals.cost_text}"] if state.usage.model_calls else []
        facts = [one_line(doing, 120), duration(state.worked) * (status != "running"), *self._parts.models, *cost]
        cancel = '<button type="button" id="cancel" class="small danger">Cancel run</button>' * (status not in ENDED)
        is_rejected = any(step.status == "rejected" for step in state.steps.values())
        resume = f'<p class="soft">To continue it: <code>journeyman resume {state.run_id}</code></p>'
        may_resume = status in ("failed", "interrupted") and not is_rejected and not self._view.held
        return (
            f'<div><div class="progress"><span class="status" data-status="{status}">{status}</span>'
            f'<span class="soft">{escape(" · ".join(filter(None, facts)))}</span>{cancel}</div>'
            f'<div class="errors">{self._parts.errors()}</div>{notes(self._view.as_run()["notices"])}'
            f"{resume if may_resume else ''}</div>"
        )

    def _answer(self) -> str:
        state, folder = self._state, self._documents.folder
        if not (text := clipped(self._run.answer)).strip() or self._run.questions:
            return ""
        if state.created.kind == "code":
            undo = f'<p class="soft">To take it back: <code>journeyman undo {state.run_id}</code></p>'
            is_undone = any(step.type == "undo" for step in state.steps.values())
            return f'<p class="lines">{escape(text)}</p>{"" if is_undone else undo}'
        if state.created.kind == "workflow" and not any(step.type == "llm" for step in state.steps.values()):
            return f"<pre>{escape(text)}</pre>"  # a tool's output is not prose
        found = figures_of(state).get(ANSWER, [])
        if found and all(text[figure.start : figure.end] == figure.text for figure in found):
            return f'<div class="document">{demoted(html.evidence(text, found, folder, "answer-")[1])}</div>'
        flagged = ", ".join(figure.text for figure in found if figure.status == "unsupported")
        return prose(text, folder) + notes([f"No source was found for: {flagged}"] if flagged else [], "bad")

    def _last_change(self) -> str:
        last = next((q for q in reversed(self._state.questions.values()) if "changes" in q.data), None)
        if last is None:
            return ""
        is_approved = last.answer is not None and last.answer.choice == "approve" and self.status == "completed"
        title = "The change, as approved" if is_approved else "The change, as last reviewed"
        return _section(title, changes.review_of(last.data, self._address))

    def _files(self) -> str:
        # A coding run's files are its working copy, which the diffs stand for.
        names = [] if self._state.created.kind == "code" else self._view.results
        buttons = [
            download(f"↓ {name}", f"{self._address}/files/{quote(name)}", Path(name).name)
            for name in names[:MOST_FILES]
        ]
        more = [f"and {len(names) - MOST_FILES:,} more"] * (len(names) > MOST_FILES)
        return listing([*buttons, *more], "files")


def _section(title: str, html: str) -> str:
    return f"<section><h2>{title}</h2>{html}</section>" if html else ""
