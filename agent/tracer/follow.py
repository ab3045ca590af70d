"""Reading the events of a run that is going on in this process."""

import json
from collections.abc import Iterable, Iterator, Sequence

from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.engine.whole import WholeOutputs
from agent.tracer.spans import Span, SpanFold


def redacted(events: Iterable[ev.Event], redact: Redactor) -> Iterator[ev.Event]:
    """The events as the store holds them. In memory, only results have had their keys hidden."""
    for event in events:
        if isinstance(event, ev.StepStarted | ev.EffectFinished | ev.ValueRecorded):
            yield event
            continue
        text = json.dumps(ev.to_json(event), default=str)
        hidden = redact(text)
        yield event if hidden == text else ev.from_json(json.loads(hidden))


class Follower:
    """Lets one observer follow any number of runs, and tells news from the history that each drive begins with."""

    def __init__(self, *, with_outputs: bool = False) -> None:
        self._with_outputs = with_outputs  # a graph's are put together from deltas, which takes time
        self._runs: dict[str, tuple[SpanFold, Redactor, WholeOutputs]] = {}

    def news(self, run_id: str, events: Sequence[ev.Event]) -> list[tuple[ev.Event, list[Span]]]:
        """Each new event with the spans that it ends."""
        is_history = bool(events) and isinstance(events[0], ev.RunCreated)
        if is_history:
            self._runs[run_id] = SpanFold(), Redactor(), WholeOutputs()
        if run_id not in self._runs:
            return []
        spans, redact, whole = self._runs[run_id]
        shown = redacted(map(whole, events) if self._with_outputs else events, redact)
        fed = [(event, spans.feed(event)) for event in shown]
        if not is_history and any(isinstance(event, ev.DriverStopped) for event in events):
            del self._runs[run_id]
        return [] if is_history else fed
