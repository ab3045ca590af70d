"""The one call with which `doctor` tries a model. A real step makes the request, so it is what a task would send."""

import asyncio
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from agent.engine.assignment import Assignment
from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
from agent.engine.outcomes import StepError
from agent.executor import usable
from agent.executor.services import Services
from agent.executor.tool_loop import GIVE_UP
from agent.models.base import Model, ModelError, Progress, Reply, Request, Traits, Usage
from agent.run.details import RunOptions
from agent.store.transient import TransientStore
from agent.wiring.parts import NO_OPTIONS
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings

PROMPT = "This is a test of the connection. Call no tool, and reply with the one word: ok"
HOSTED_SECONDS = 60
OWN_SERVER_SECONDS = 600  # it may have to load the model, and read the tools on a CPU


@dataclass(frozen=True)
class Answered:
    window: int
    tools: int
    shortfall: str | None  # why a step cannot have all the tools, in which case the usual ones were offered


async def try_model(services: Services) -> Answered:
    """Raises an error with the cause and the fix, unless the model gives a reply that a step could use."""
    model, seconds = services.model, HOSTED_SECONDS
    try:
        async with asyncio.timeout(seconds):
            traits = await model.traits()
        try:
            request, shortfall = await _request_of_a_step(replace(services, default_tools=None), traits), None
        except StepError as error:
            request, shortfall = await _request_of_a_step(services, traits), str(error)
        seconds = HOSTED_SECONDS if traits.hosted else OWN_SERVER_SECONDS
        async with asyncio.timeout(seconds):
            reply = await model.complete(request, _NoRetries())
    except TimeoutError:
        raise ModelError(f"{model.spec} gave no reply in {seconds} s. Check its server, or try again.") from None
    reply = usable.judged(reply, request, usable.Due.ANSWER)
    if flaw := usable.flaw_of(reply):
        fix = "A step would fail on such a reply. If it repeats, choose another --model."
        raise ModelError(f"{model.spec}: {usable.cause_of(flaw, reply, request)} {fix}")
    return Answered(traits.window, len(request.tools), shortfall)


async def _request_of_a_step(services: Services, traits: Traits) -> Request:
    """Runs a model step against a stand-in, so that no tool can be called."""
    stand_in = _StandIn(services.model, traits)

    def services_for(spec: str | None, workspace: str | None, options: RunOptions = NO_OPTIONS) -> Services:
        return replace(services, model=stand_in, memory=None)

    workflow = WorkflowDefinition(name="doctor", steps=[StepDefinition(id="try", type=StepType.LLM, prompt=PROMPT)])
    with tempfile.TemporaryDirectory(prefix="journeyman-") as outputs:
        runner = build_runner(Settings(), TransientStore(), Path(outputs), services_for)
        instance, _ = await runner.start(Assignment(workflow))
    if stand_in.request is None:
        raise StepError(instance.steps["try"].error)
    return replace(stand_in.request, tools=[*stand_in.request.tools, GIVE_UP])  # which a planned step also has


class _StandIn:
    """Has a model's name and traits, and keeps the first request in place of sending it."""

    def __init__(self, model: Model, traits: Traits) -> None:
        self.spec, self._traits = model.spec, traits
        self.request: Request | None = None

    async def traits(self) -> Traits:
        return self._traits

    async def complete(self, request: Request, progress: Progress) -> Reply:
        self.request = self.request or request
        return Reply("ok")

    def price(self, usage: Usage) -> float:
        return 0.0

    async def close(self) -> None:
        """It holds nothing open."""


class _NoRetries:
    def text(self, delta: str) -> None:
        """Only the whole reply matters."""

    def retry(self, reason: str, delay: float) -> None:
        """A run would wait and try again. Raised anew, the fault in hand is worded with its cause and its fix."""
        raise sys.exception() or ModelError(reason)
