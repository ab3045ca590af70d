from dataclasses import dataclass, field, replace

import pytest

from agent.conversation.record import Exchange, Transcript
from agent.conversation.scene import Scene
from agent.conversation.turn import response_in, turn_assignment, turn_runner
from agent.engine import runs
from agent.engine.assignment import collect_inputs
from tests.support.colleague import PAYMENTS
from tests.support.desk import open_desk


@dataclass
class Chat:
    """Real turns with no terminal. Actions are returned, and not carried out."""

    desk: object
    transcript: Transcript
    runs: list = field(default_factory=list)
    turns: dict = field(default_factory=dict)
    instance: object = None

    def scene(self, message, attached=()):
        number = len(self.transcript.exchanges) + 1
        exchange = Exchange(number=number, message=message, turn=f"{number:012x}", attached=list(attached))
        return Scene(self.transcript, exchange, self.runs, dict(self.turns))

    async def say(self, message, attached=()):
        scene, store = self.scene(message, attached), self.desk.runner.store
        self.instance, _ = await turn_runner(self.desk.runner, store, scene).start(turn_assignment(scene))
        assert self.instance.status == "completed", self.instance.view.errors
        state = self.turns[scene.exchange.number] = await runs.load_state(store, scene.exchange.turn)
        exchange = replace(scene.exchange, response=response_in(state), outcome="")
        self.transcript = Transcript.read(
            replace(self.transcript, exchanges=[*self.transcript.exchanges, exchange]).stored()
        )
        return exchange.response


@pytest.fixture
async def chat(tmp_path, monkeypatch, request):
    """The parameter is a strategy, which then has a window of 8,192 tokens."""
    strategy = getattr(request, "param", None)
    (tmp_path / "payments.csv").write_text(PAYMENTS)
    async with open_desk(tmp_path, monkeypatch, compact=bool(strategy)) as desk:
        desk.runner.strategy = strategy
        yield Chat(desk, Transcript(id="c", title="t", files=collect_inputs([tmp_path / "payments.csv"])))
