"""From an action to the work that it stands for, with all that the work needs of the conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from agent.conversation.record import Act, Action
from agent.conversation.scene import Scene
from agent.conversation.situation import documents_of
from agent.conversation.turn import users_words
from agent.documents.options import ReadingOptions
from agent.engine.assignment import Assignment
from agent.engine.events import StepsAdded
from agent.engine.expressions import NEVER_EXPANDED, escape
from agent.engine.files import InputFile
from agent.engine.state import RunState
from agent.executor.looking import for_looking
from agent.executor.prompts import decided, joined
from agent.executor.tool_calls import has_no_rows
from agent.executor.window import clip
from agent.orchestrator.follow_up import in_place_of_review
from agent.repeat.rewriting import each_text
from agent.run.details import Details, Lead
from agent.run.steps import PlanStep, ToolStep
from agent.tools.catalogue import conduct_of
from agent.words import clipped_line
from agent.writing.revision import revision_of

MOST_RESULTS = 12
FOR_AN_ANSWER = "The conversation drew on it."
LONGEST_BACKGROUND = 6_000  # tokens


@dataclass
class Material:
    """What an action builds on."""

    texts: list[str] = field(default_factory=list)
    results: list[ToolStep] = field(default_factory=list)

    @property
    def background(self) -> str:
        return joined(*(clip(text, LONGEST_BACKGROUND // len(self.texts)) for text in self.texts))


def task_of(action: Action, scene: Scene) -> str:
    """A first message has nothing to refer to, so it is the task as it stands."""
    return action.text if scene.earlier or scene.runs else scene.exchange.message


def new_work(action: Action, scene: Scene, reading: ReadingOptions) -> Assignment:
    """Blocking."""
    task, transcript = task_of(action, scene), scene.transcript
    material = _material(action, scene, transcript.files, reading)
    is_verbatim = task == scene.exchange.message
    message = "" if is_verbatim else f"The user's message was: {scene.exchange.message}"
    lead = Lead(
        said=None if is_verbatim and not scene.earlier else users_words(scene),
        is_a_document=action.is_a_document,
        decisions=transcript.decisions,
        background=joined(material.background, message),
        results=[step.stored() for step in material.results],
    )
    return Assignment(task, transcript.files, details=Details(lead=lead, notice=transcript.sample_notice).stored())


def revision(action: Action, scene: Scene, reading: ReadingOptions, state: RunState) -> StepsAdded:
    """The request stays in the user's own words, since those count as a source of figures."""
    message = scene.exchange.message
    if action.act == Act.RESTORE:
        return in_place_of_review(state, revision_of(state, message, only=action.files, restores=action.version))
    others = [
        reference
        for reference in action.builds_on
        if scene.message(reference) or not state.run_id.startswith(reference)
    ]
    material = _material(replace(action, builds_on=others), scene, state.inputs, reading)
    since = [decision for decision in scene.transcript.decisions if decision not in state.details.lead.decisions]
    meaning = joined(
        f"In the conversation, that means: {action.text}" if action.text not in ("", message) else "",
        material.background,
        *decided(since),
    )
    steps = revision_of(state, message, only=action.files, meaning=meaning, results=material.results)
    return in_place_of_review(state, steps)


def code_context(scene: Scene) -> str:
    lines = decided(scene.transcript.decisions)
    if scene.earlier or scene.runs:
        lines.append(f"The user's message was: {scene.exchange.message}")
    return "\n".join(lines)


def _material(action: Action, scene: Scene, inputs: Sequence[InputFile], reading: ReadingOptions) -> Material:
    material, steps = Material(), dict[str, ToolStep]()
    for reference in action.builds_on:
        if pair := scene.message(reference):
            exchange, response = pair
            material.texts.append(joined(f"Asked: {exchange.message}\nAnswered: {response.answer}", *response.flags))
            source = scene.turns.get(exchange.number)
        else:
            source = scene.run(reference)
            material.texts += [f"The earlier {name}:\n{text}" for name, text in documents_of(source, reading).items()]
        for step in _steps_that_give_again(source, {file.sha256 for file in inputs}) if source else ():
            steps.setdefault(repr((step.tool, step.inputs)), step)
    chosen = list(steps.values())[-MOST_RESULTS:]
    material.results = [replace(step, id=f"result_{number}") for number, step in enumerate(chosen, start=1)]
    return material


def _steps_that_give_again(state: RunState, contents: set[str]) -> list[ToolStep]:
    """A query costs nothing to run again, and the new work can then be checked, saved and repeated on its own."""
    steps = []
    for step in state.steps.values():
        for call in () if isinstance(step.spec, PlanStep) else step.effects("tool"):
            name, outcome = call.intent.name, call.outcome
            if outcome is None or outcome.error or not conduct_of(name).gives_rows or has_no_rows(name, outcome.output):
                continue
            if any(label.startswith("input:") and digest not in contents for label, digest in outcome.read.items()):
                continue
            arguments = for_looking(call.intent.request, conduct_of(name))
            inputs = {key: one if key in NEVER_EXPANDED else each_text(one, escape) for key, one in arguments.items()}
            what = escape(clipped_line(call.intent.why, 100)) or "An earlier result"
            steps.append(ToolStep(tool=name, inputs=inputs, description=what, explanation=FOR_AN_ANSWER))
    return steps
