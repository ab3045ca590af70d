"""A graph's events for readers outside Journeyman, who expect each node's output whole and know nothing of deltas."""

from dataclasses import replace

from agent.engine import deltas
from agent.engine import events as ev
from agent.engine.state import RunState


class WholeOutputs:
    """Call it with each of a run's events in order, from the first. Those of other kinds of run pass as they are."""

    def __init__(self) -> None:
        self._state: RunState | None = None

    def __call__(self, event: ev.Event) -> ev.Event:
        if isinstance(event, ev.RunCreated):
            self._state = RunState(event) if event.kind == "graph" else None
            return event
        if self._state is None:
            return event
        whole = event
        if isinstance(event, ev.EffectFinished | ev.StepCompleted | ev.StepReused) and event.deltas:
            whole = replace(event, output=deltas.join(self._state.graph_state, event.output, event.deltas), deltas={})
        self._state.apply(event)
        return whole
