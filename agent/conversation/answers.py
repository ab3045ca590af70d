"""Holds an answer against all that its conversation has found out."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from agent.conversation.record import Response
from agent.conversation.scene import Scene
from agent.engine.effects import StepContext
from agent.engine.threads import in_thread
from agent.executor.services import Services
from agent.run.documents import ANSWER, FIGURES, Citation, Figure, FiguresByFile
from agent.run.questions import finding
from agent.run.values import Value
from agent.writing import checking
from agent.writing.citations import anchored
from agent.writing.evidence import checker
from agent.writing.markup import take_out, with_markup
from agent.writing.mending import Fault, faults_in
from agent.writing.run_facts import facts_of_run
from agent.writing.same_value import with_same_values

Mend = Callable[[list[Fault], Response], Awaitable[dict[int, str]]]  # the new text of each fault, by its index


@dataclass(frozen=True)
class CheckedAnswer:
    text: str  # without its markup
    citations: list[Citation]
    figures: list[Figure]
    faults: list[Fault]

    @property
    def flagged(self) -> list[Figure]:
        return [figure for figure in self.figures if figure.is_unsupported]


CHECKED: Value[CheckedAnswer] = Value("checked answer", CheckedAnswer)


async def checked(services: Services, context: StepContext, scene: Scene, response: Response, mend: Mend) -> Response:
    """Flagged sentences go back to the model once. Any flag that remains is shown beside the answer."""

    async def check(marked: str) -> CheckedAnswer:
        return await context.record(CHECKED, partial(in_thread, _check, services, context, scene, marked))

    answer = await check(response.answer)
    if answer.faults and (texts := await mend(answer.faults, response)):
        mended = await check(_mended(answer, texts) or response.answer)
        answer = mended if len(mended.flagged) <= len(answer.flagged) else answer

    async def by_file() -> FiguresByFile:
        return {ANSWER: answer.figures}

    checking.report(context, await context.record(FIGURES, by_file))
    flags = [f'"{one.text}" is flagged. {finding(one.verdict, one.reason, one.expected)}' for one in answer.flagged]
    return replace(response, answer=answer.text, flags=flags)


def _check(services: Services, context: StepContext, scene: Scene, marked: str) -> CheckedAnswer:
    """Blocking."""
    earlier = [*scene.runs, *scene.turns.values()]
    figures_in = checker(context.state, services.cache, services.reading(context.state), earlier=earlier)
    plain = take_out(marked, lambda text: figures_in.evidence_for(text, ANSWER))
    figures = replace(figures_in, cited={ANSWER: anchored(plain.text, plain.citations)})(plain.text, ANSWER)
    faults = faults_in(ANSWER, plain.text, [one for one in figures if one.is_unsupported], plain.citations)
    states = [*earlier, context.state] if faults else []
    facts = {id: fact for state in states for id, fact in facts_of_run(state, with_history=True).items()}
    faults = [with_same_values(fault, plain.text, facts.values(), None) for fault in faults]
    return CheckedAnswer(plain.text, plain.citations, figures, faults)


def _mended(answer: CheckedAnswer, texts: dict[int, str]) -> str:
    """With its markup, so that the other sentences keep their citations."""
    pieces, done = [], 0
    for at, fault in enumerate(answer.faults):
        if at in texts:
            pieces += [with_markup(answer.text, answer.citations, done, fault.start), texts[at]]
            done = fault.end
    return "".join([*pieces, with_markup(answer.text, answer.citations, done, len(answer.text))]).strip()
