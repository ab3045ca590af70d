"""A run as one HTML page: totals, the step graph, a timeline and the decisions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from agent import html
from agent.engine.events import Event
from agent.engine.secrets import Redactor
from agent.engine.state import fold
from agent.html import Markup
from agent.tracer import diagram, timeline
from agent.tracer.follow import redacted
from agent.tracer.report import CallTotals, Report, status_words
from agent.tracer.text import LARGEST_VALUE, bounded, duration, iso, one_line, plain
from agent.tracer.tracer import Decision, Tracer
from agent.words import counted

GROUP = 200  # decisions; a run with more shows them in closed groups
ROOM_FOR_VALUES = 2_000_000  # characters, shared by all decisions
MOST_ERRORS = 10
DECISION_TONES = {"fail": "bad", "reject": "bad"} | dict.fromkeys(("retry", "replan", "repair", "question"), "warn")
# What the templates in `trace/` call to put values into words.
WORDING = {word.__name__: word for word in (bounded, counted, diagram.tone, duration, iso, one_line, status_words)}


@dataclass(frozen=True)
class DecisionRow:
    number: int  # from 0
    decision: Decision
    texts: dict[str, str]  # its inputs and outputs, if it has any

    @property
    def tone(self) -> str:
        return "bad" if self.decision.error else DECISION_TONES.get(self.decision.kind, "")

    @property
    def unnamed_step(self) -> str:
        """Its step, unless its own words name that."""
        step = self.decision.step
        return "" if f"'{step}'" in self.decision.what else step


class TraceParts:
    """The report's parts, for any page that has `trace.css`. Steps link to their decisions."""

    def __init__(self, events: Sequence[Event], *, is_live: bool = False) -> None:
        """`is_live` says that a process drives the run, so that what is unfinished was not cut off."""
        events = list(redacted(events, Redactor()))
        tracer = Tracer(events)
        self.state = fold(events)
        self.report = _as_running(tracer.report()) if is_live else tracer.report()
        self._decisions = tracer.decisions
        self._starts = {d.step: n for n, d in enumerate(self._decisions) if d.kind in ("step", "skip", "reuse")}

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(span.name for span in self.report.spans if span.kind == "model"))

    def totals(self) -> Markup:
        return self._render("totals.html", report=self.report)

    def errors(self) -> Markup:
        latest = {span.step: span for span in self.report.spans if span.kind == "step"}
        ended = [span for span in latest.values() if span.error and self.report.steps[span.step] != "superseded"]
        return self._render("errors.html", spans=ended[:MOST_ERRORS], more=len(ended[MOST_ERRORS:]))

    def graph(self) -> Markup:
        steps = self.state.steps
        statuses = {name: "reused" if steps[name].reused else status for name, status in self.report.steps.items()}
        spent: defaultdict[str, float] = defaultdict(float)
        for span in self.report.spans:
            if span.kind == "step":
                spent[span.step] += span.duration
        notes = {name: duration(time) for name, time in spent.items() if statuses[name] in ("completed", "failed")}
        return self._render("graph.html", diagram=diagram.lay_out(self.state, statuses, notes))

    def timeline(self) -> Markup:
        return self._render("timeline.html", timeline=timeline.lay_out(self.report))

    def decisions(self) -> Markup:
        room = min(LARGEST_VALUE, max(200, ROOM_FOR_VALUES // (2 * len(self._decisions))))
        rows = [DecisionRow(n, decision, _texts(decision, room)) for n, decision in enumerate(self._decisions)]
        return self._render("decisions.html", rows=rows, group_size=GROUP)

    def page(self) -> Markup:
        waiting = list(self.state.open_questions.values())[:MOST_ERRORS]
        return self._render("report.html", parts=self, created=self.state.created, waiting=waiting)

    def _render(self, template: str, **values: Any) -> Markup:
        return html.render(f"trace/{template}", starts=self._starts, **WORDING, **values)


def report_page(events: Sequence[Event]) -> str:
    return html.printable(TraceParts(events).page())


def _as_running(report: Report) -> Report:
    spans = [replace(span, status="running") if span.status == "unfinished" else span for span in report.spans]
    return replace(report, spans=spans, totals=CallTotals.of(spans))


def _texts(decision: Decision, room: int) -> dict[str, str]:
    values = {"Inputs": decision.inputs, "Outputs": decision.outputs}
    return {name: plain(value, room) for name, value in values.items() if value not in (None, "", [], {})}
