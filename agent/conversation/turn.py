"""A turn: the response to one message. It is a run of one step, so it is traced, priced and resumed like any other."""

from dataclasses import replace
from functools import cache, partial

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
from agent.engine.threads import in_thread
from agent.executor.conversation import traits_of
from agent.executor.services import Services
from agent.orchestrator.handlers import StepKind
from agent.orchestrator.runner import Runner
from agent.repeat.handover import Handover
from agent.run.details import RATES, READ_BY_TOOLS, Details, Lead, RunKind
from agent.run.documents import ANSWER, FIGURES, Figure, FiguresByFile
from agent.run.questions import finding
from agent.run.steps import FollowUp
from agent.run.values import Value
from agent.tools.conduct import Gives
from agent.words import clipped_line
from agent.writing import checking
from agent.writing.citations import anchored
from agent.writing.evidence import checker
from agent.writing.markup import take_out
from agent.writing.run_facts import results_of
from agent.writing.tool_step import tell_assumptions

STEP = "respond"
LONGEST_SAID = 8_000  # characters of the user's latest statements that count as sources
SETTLED: Value[str] = Value("settled answer", str)


def turn_assignment(scene: Scene) -> Assignment:
    """It works in the folder of the latest documents, so that the model can read them. It can write nothing."""
    message = scene.exchange.message
    checked = Assignment(message)
    step = FollowUp(id=STEP, description="Respond to the message", prompt=escape(message), question=message)
    latest = scene.revisable or next(reversed(scene.runs), None)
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
    response = await services.strategy_for(traits).choose(Responder)(services, context, traits, scene).respond()
    for _, _, metric in results_of(context.state, Gives.METRIC):
        tell_assumptions(context, metric)
    if response.answer.strip():
        response = await _checked(services, context, scene, response)
    for action in response.actions:
        why = "The model chose it, with the conversation in view."
        context.decide("choice", f"Choose to {action.act.replace('_', ' ')}", why, None, action.stored())

    async def as_it_is() -> Response:
        return response

    return (await context.record(RESPONSE, as_it_is)).answer


async def _checked(services: Services, context: StepContext, scene: Scene, response: Response) -> Response:
    """Against all that the conversation has found out. A flag is shown beside the answer, and costs no further call."""

    @cache
    def check() -> tuple[str, list[Figure]]:
        earlier = [*scene.runs, *scene.turns.values()]
        figures_in = checker(context.state, services.cache, services.reading(context.state), earlier=earlier)
        plain = take_out(response.answer, lambda text: figures_in.evidence_for(text, ANSWER))
        cited = {ANSWER: anchored(plain.text, plain.citations)}
        return plain.text, replace(figures_in, cited=cited)(plain.text, ANSWER)

    def by_file() -> FiguresByFile:
        return {ANSWER: check()[1]}

    answer = await context.record(SETTLED, partial(in_thread, lambda: check()[0]))
    found = await context.record(FIGURES, partial(in_thread, by_file))
    checking.report(context, found)
    flagged = [figure for figure in found[ANSWER] if figure.is_unsupported]
    flags = [f"{one.text}. {finding(one.verdict, one.reason, one.expected)}" for one in flagged]
    return replace(response, answer=answer, flags=flags)
