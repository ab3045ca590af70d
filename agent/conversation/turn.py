"""A turn: the response to one message. It is a run of one step, so it is traced, priced and resumed like any other."""

from dataclasses import replace
from functools import partial

from agent.conversation.answers import checked
from agent.conversation.history import statements_in
from agent.conversation.record import RESPONSE, Response
from agent.conversation.responding import Responder
from agent.conversation.scene import Scene
from agent.engine.assignment import Assignment
from agent.engine.effects import StepContext
from agent.engine.events import StepsAdded
from agent.engine.expressions import escape
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.executor.conversation import traits_of
from agent.executor.services import Services
from agent.orchestrator.handlers import StepKind
from agent.orchestrator.runner import Runner
from agent.repeat.handover import Handover
from agent.run.details import RATES, READ_BY_TOOLS, Details, Lead, RunKind
from agent.run.steps import FollowUp
from agent.tools.conduct import Gives
from agent.words import clipped_line
from agent.writing.run_facts import results_of
from agent.writing.tool_step import tell_assumptions

STEP = "respond"
LONGEST_SAID = 8_000  # characters of the user's latest statements that count as sources


def turn_assignment(scene: Scene) -> Assignment:
    """It works in the folder of the latest documents, so that the model can read them. It can write nothing."""
    message = scene.exchange.message
    checked = Assignment(message)
    step = FollowUp(id=STEP, description="Respond to the message", prompt=escape(message), question=message)
    latest = scene.in_view
    parameters = latest.parameters if latest else {}
    details = Details(lead=Lead(said=users_words(scene)))
    return replace(
        checked,
        work=[StepsAdded(steps=[step.stored()], why="The model chooses what a message wants.")],
        inputs=scene.transcript.files,
        parameters={name: parameters[name] for name in (*READ_BY_TOOLS, RATES) if name in parameters},
        name=clipped_line(message, 60),
        task=message,
        details=details.stored() | Handover(kind=RunKind.TURN.value).stored(),
        run_id=scene.exchange.turn,
        folder=latest.folder if latest else None,
    )


def users_words(scene: Scene) -> str:
    """What the user has stated so far."""
    messages = [*(exchange.message for exchange, _ in scene.earlier), scene.exchange.message]
    latest = statements_in(scene.exchange.message)
    return "\n\n".join(filter(None, map(statements_in, messages)))[-max(LONGEST_SAID, len(latest)) :]


def turn_runner(runner: Runner, turns: Store, scene: Scene) -> Runner:
    """The same settings, with the store of turns and this conversation in view."""
    kind = StepKind(lambda parts: partial(_respond, parts.services, scene), calls_model=True, spec=FollowUp)
    return replace(runner, store=turns, step_kinds={**runner.step_kinds, "follow_up": kind})


def response_in(turn: RunState) -> Response | None:
    return turn.steps[STEP].recorded(RESPONSE)


async def _respond(services: Services, scene: Scene, context: StepContext) -> str:
    traits = await traits_of(services, context)
    responder = services.strategy_for(traits).choose(Responder)(services, context, traits, scene)
    response = await responder.respond()
    for _, _, metric in results_of(context.state, Gives.METRIC):
        tell_assumptions(context, metric)
    if response.answer.strip():
        response = await checked(services, context, scene, response, responder.mend)
    for action in response.actions:
        why = "The model chose it, with the conversation in view."
        context.decide("choice", f"Choose to {action.act.replace('_', ' ')}", why, None, action.stored())

    async def as_it_is() -> Response:
        return response

    return (await context.record(RESPONSE, as_it_is)).answer
