"""The questions that can be put to a run's events."""

from collections.abc import Sequence
from itertools import islice

from agent.engine import scheduler
from agent.engine.events import Event, RunCreated
from agent.engine.secrets import Redactor
from agent.engine.state import fold
from agent.tracer.decisions import Decision, DecisionFold
from agent.tracer.follow import redacted
from agent.tracer.report import CallTotals, Report
from agent.tracer.spans import Span, SpanFold
from agent.tracer.why import explain

__all__ = ["Decision", "Report", "Span", "Tracer"]


class Tracer:
    """Reads `events` when asked, so a list that is still growing gives current answers."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.events = events
        self._folded: tuple[int, DecisionFold] | None = None

    @property
    def decisions(self) -> list[Decision]:
        return list(self._fold().decisions)

    @property
    def spans(self) -> list[Span]:
        """Steps, model calls and tool calls, in the order in which they started."""
        spans = SpanFold()
        found = [span for event in redacted(self.events, Redactor()) for span in spans.feed(event)] + spans.unfinished()
        runs = {span.id for span in found if span.kind == "run"}
        for span in found:
            span.parent = None if span.parent in runs else span.parent
        return sorted((span for span in found if span.kind != "run"), key=lambda span: span.id)

    def report(self, workflow_name: str | None = None, instance_id: str | None = None) -> Report:
        state, spans = fold(self.events), self.spans
        status = scheduler.run_status(state, driven=True)
        return Report(
            workflow_name=workflow_name or Redactor()(state.created.name),
            instance_id=instance_id or state.run_id,
            status="unfinished" if status == "running" else status,  # events cannot tell whether the process lives
            steps=scheduler.statuses(state),
            duration=round(state.worked, 4),
            spans=spans,
            totals=CallTotals.of(spans),
        )

    def why(self, target: str) -> list[Decision]:
        """The decisions that lead from the task to a step, a file or a figure, oldest first."""
        created = self.events[0]
        assert isinstance(created, RunCreated)
        return explain(self._fold(), target, created.folder)

    def _fold(self) -> DecisionFold:
        size = len(self.events)
        if self._folded is None or self._folded[0] != size:
            self._folded = size, DecisionFold(redacted(islice(self.events, size), Redactor()))
        return self._folded[1]
