"""What the writer is told beside a document that was carried over: only what the document does not say already."""

from contextlib import suppress

from agent.documents.blocks import blocks
from agent.documents.figures import Evidence
from agent.documents.figures.arithmetic import RATIO
from agent.documents.metrics.amounts import whole
from agent.documents.options import ReadingOptions
from agent.documents.periods import Period
from agent.documents.update.notes import goals_in, news_in
from agent.documents.update.parts import FROM_FACTS
from agent.documents.update.review import Review, is_review
from agent.documents.update.sheet import definitions
from agent.engine.effects import StepContext
from agent.engine.expressions import as_text, task_of
from agent.engine.scheduler import ancestors
from agent.engine.state import RunState
from agent.errors import InputError
from agent.executor.prompts import joined, section
from agent.executor.window import clip
from agent.repeat.earlier_work import CannotCarry, new_documents
from agent.repeat.passages import spliced, units_of
from agent.repeat.periods import period_of
from agent.repeat.refreshing import Refreshed
from agent.repeat.shifting import Shift
from agent.repeat.tool_steps import COMPUTED, calls_of
from agent.run.deliverable import Part
from agent.tools.conduct import Does, Gives
from agent.words import clipped_line
from agent.writing.briefing import request_of
from agent.writing.company_draft import DRAFT
from agent.writing.evidence import input_text
from agent.writing.last_time import LastTime

LONGEST_NOTES = 8_000  # characters; more is material for a new document
RESULTS = 1_200  # tokens
EARLIER_TEXTS = 1_500  # tokens
MOST_GOALS = 12  # of one document
FINDINGS = (Part.SUMMARY, Part.CAUSES, Part.RISKS)


def purpose_of(context: StepContext, shift: Shift) -> str:
    """Where the period is no parameter, the task and the prompt still name the earlier one."""
    said = dict.fromkeys([task_of(context.state), request_of(context).removesuffix(COMPUTED)])
    purpose = "\n".join(clipped_line(text, 400) for text in said)
    return section("Purpose", purpose if period_of(context.state.parameters) else shift.text(purpose))


def last_time(texts: dict[str, str], own: list[str], before: Period, now: Period) -> LastTime:
    """`texts` are the earlier run's documents, and `own` the names of those that this step wrote there."""
    goals = {name: [clipped_line(one, 300) for one in goals_in(text, now)[:MOST_GOALS]] for name, text in texts.items()}
    prose = {name: clip(_without_tables(texts[name]), EARLIER_TEXTS // len(own)) for name in own if name in texts}
    return LastTime(str(before), {name: found for name, found in goals.items() if found}, prose)


def _without_tables(text: str) -> str:
    return spliced(text, [(block.start, block.end, "") for block in blocks(text) if block.kind == "table"])


def facts_for(refreshed: Refreshed, evidence: Evidence) -> str:
    """Those that the open sentences had, as they are now."""
    lines = []
    for formula in dict.fromkeys(formula for one in refreshed.open for formula in one.formulas):
        with suppress(InputError):
            worked = evidence.work_out(formula)
            value = whole(worked.value * 100, "%") if worked.unit == RATIO else whole(worked.value, worked.unit)
            lines.append(f"{formula} = {value}")
    return "\n".join(lines)


def findings(context: StepContext, document: str) -> str:
    """What the data shows for the period. Of a company's month, that is what the rules have to say of it."""
    lines = []
    for step in [*ancestors(context.state, context.step), context.step]:
        for call in calls_of(step):
            output, conduct = call.outcome.output, call.conduct
            if conduct.gives is Gives.METRIC and is_review(output):
                units = (unit for part in FINDINGS for unit in units_of(FROM_FACTS[part](Review.of(output)).text))
                lines += [unit.text for unit in units if unit.text not in document]
                lines += definitions(output)
            elif conduct.gives is Gives.METRIC and not output.get("chart"):
                lines.append(output["statement"])
            elif conduct.does is Does.COMPUTES and conduct.gives not in (Gives.CHART, Gives.METRIC):
                lines.append(f"{call.why or step.spec.description}: {clip(as_text(output), RESULTS // 3)}")
    return clip("\n".join(dict.fromkeys(lines)), RESULTS)


def news(context: StepContext, earlier: RunState, period: Period, reading: ReadingOptions) -> str:
    """Blocking. This period's notes. What the earlier run was given too is not news, nor is an update for another."""
    state, draft = context.state, context.step.recorded(DRAFT)
    context_now, fresh = as_text(state.parameters.get("context") or ""), new_documents(state, earlier)
    told = context_now if context_now != earlier.parameters.get("context") else ""
    if draft:
        notes = [f"- {note.text}{f' ({note.kind})' if note.kind else ''}" for note in draft.notes]
        return joined(told, *notes, by="\n") if draft.to_sort and fresh else told
    texts = {given.name: input_text(given, reading).strip() for given in fresh}
    if sum(map(len, texts.values())) > LONGEST_NOTES:
        raise CannotCarry("Its new input documents are too long to be notes.")
    left_out = news_in(texts, period).left_out
    return joined(told, *(f"{name}:\n{text}" for name, text in texts.items() if name not in left_out))
