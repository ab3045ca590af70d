"""Real runs against a loopback model, for tests of the figure check and of review."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

from agent.engine import runs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.events import StepsAdded
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.follow_up import in_place_of_review
from agent.orchestrator.runner import Runner
from agent.run.steps import FollowUp
from agent.tools.registry import ToolRegistry
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from agent.writing.revision import revision_of
from tests.support.providers import Say, provider_server

CUSTOMERS = "id,plan,tenure,monthly,churned\n" + "".join(
    f"c{n},{'pro' if n % 3 else 'basic'},{n % 29},{20 + n * 1.37:.2f},{'yes' if n % 7 < 2 else 'no'}\n"
    for n in range(137)
)  # 137 customers, of whom 40 (29.2%) churned


def writer(id="note", file="note.md", **fields):
    return {"id": id, "type": "llm", "prompt": "Write the note.", "produces": [file]} | fields


def tool_step(id, tool, inputs=None, **fields):
    return {"id": id, "type": "tool", "tool": tool, "inputs": inputs or {}} | fields


def calls(tool, **arguments):
    return Say(calls=[(tool, arguments)])


def mends(*texts):
    """The model's new text for each sentence that it was sent back."""
    return Say(json.dumps({"sentences": [{"number": at, "text": text} for at, text in enumerate(texts, start=1)]}))


def revising(request):
    """For `resume(more=...)`."""
    return lambda state: in_place_of_review(state, revision_of(state, request))


def asking(question, *about):
    """The step that earlier releases added for a question about a run."""
    step = FollowUp(id="question_1", prompt=question, question=question, depends_on=list(about))
    return lambda state: StepsAdded(steps=[step.stored()])


@dataclass
class Desk:
    runner: Runner
    server: object
    cache: object
    run: object = None

    def script(self, *answers):
        """The model's next answers. It repeats the last one, so it never mends what it is sent back."""
        waiting = [Say(answer) if isinstance(answer, str) else answer for answer in answers]
        self.server.respond = lambda seen: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    async def start(self, *steps, inputs=(), parameters=None, review=True):
        work = WorkflowDefinition(name="test", steps=list(steps))
        self.run, _ = await self.runner.start(Assignment(work, inputs, parameters or {}, details={"review": review}))
        return self.run

    async def resume(self, **options):
        self.run, _ = await self.runner.resume(self.run.instance_id, **options)
        return self.run

    async def answer(self, choice, text=None):
        await runs.answer(self.runner.store, self.run.instance_id, {self.question.id: (choice, text)})
        return await self.resume()

    async def state(self):
        return await runs.load_state(self.runner.store, self.run.instance_id)

    @property
    def question(self):
        (question,) = self.run.questions
        return question

    @property
    def flagged(self):
        return [figure["text"] for figure in self.run.figures if figure["status"] == "unsupported"]

    def text(self, name="note.md"):
        return (self.run.folder / name).read_text()

    def edit(self, old, new, name="note.md"):
        assert old in self.text(name)
        (self.run.folder / name).write_text(self.text(name).replace(old, new, 1))


@asynccontextmanager
async def open_desk(folder, monkeypatch, *, compact=False, memory=None, hooks=None):
    with provider_server("openai", None, window=8192 if compact else 131_072) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        services_for = ServicesFactory(
            ToolRegistry.with_builtins(), folder / "cache", memory, storage=folder / "storage"
        )
        settings = Settings().with_flags(model=server.spec)
        runner = build_runner(settings, open_store(folder / "storage"), folder / "outputs", services_for, hooks)
        try:
            yield Desk(runner, server, folder / "cache")
        finally:
            await services_for.close()
    assert server.violations == []
