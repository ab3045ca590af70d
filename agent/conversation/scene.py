"""All that a message may refer to."""

from dataclasses import dataclass, field

from agent.conversation.record import Exchange, Response, Transcript
from agent.engine.state import RunState
from agent.errors import InputError
from agent.orchestrator.follow_up import may_be_revised
from agent.run.ids import short_id


@dataclass(frozen=True)
class Scene:
    transcript: Transcript
    exchange: Exchange  # that of the message
    runs: list[RunState] = field(default_factory=list)  # the latest of the conversation's, in its order
    turns: dict[int, RunState] = field(default_factory=dict)  # of earlier messages that looked, by their numbers

    @property
    def earlier(self) -> list[tuple[Exchange, Response]]:
        return [pair for pair in self.transcript.responses if pair[0].number < self.exchange.number]

    @property
    def revisable(self) -> RunState | None:
        return next(filter(may_be_revised, reversed(self.runs)), None)

    @property
    def in_view(self) -> RunState | None:
        """The run whose documents and figures a message is most likely about."""
        return self.revisable or next(reversed(self.runs), None)

    def run(self, reference: str) -> RunState:
        """With none named, the latest."""
        for state in reversed(self.runs):
            if state.run_id.startswith(reference):
                return state
        known = ", ".join(short_id(state.run_id) for state in self.runs) or "none"
        raise InputError(f"There is no such run. The runs of this conversation are: {known}.")

    def message(self, reference: str) -> tuple[Exchange, Response] | None:
        return next((pair for pair in self.earlier if str(pair[0].number) == reference), None)
