"""What tells one run from another in a list, and finding a run by it."""

from dataclasses import asdict, dataclass

from agent.documents.periods import as_period
from agent.engine.runs import RunEntry
from agent.engine.state import RunState
from agent.run.stored import Json
from agent.words import clipped_line

LONGEST_CONTEXT = 300


@dataclass(frozen=True)
class Description:
    """Field names are stored keys."""

    period: str | None = None  # the one that it was given, or else the one that it measured
    context: str = ""  # its opening, which names the company if anything does
    is_rejected: bool = False


def described(state: RunState) -> Json:
    from agent.writing.run_facts import reported_period  # it loads the figure check, and a server should start at once

    measured = reported_period(state)
    period = state.period or (str(measured) if measured else None)
    context = clipped_line(str(state.parameters.get("context") or ""), LONGEST_CONTEXT)
    return asdict(Description(period, context, is_rejected(state)))


def is_rejected(state: RunState) -> bool:
    """Whether it ended at a no: to its work, to its plan or at an approval."""
    asked = next((question for question in reversed(state.questions.values()) if question.answer), None)
    if asked is None or asked.answer is None or asked.answer.choice != "reject":
        return False
    if asked.kind == "review":
        return state.stopped in ("completed", "failed")
    is_stopped_there = state.stopped == "failed" and state.steps[asked.step].status == "rejected"
    return asked.kind in ("plan", "approval") and is_stopped_there


def listed(entry: RunEntry) -> Json:
    """As `GET /runs` gives it."""
    own = asdict(entry)
    return own | asdict(Description(**own.pop("described")))


def mentions(run: Json, words: str) -> bool:
    """Whether each word is somewhere in a listed run, in any letter case. A period counts in either spelling."""
    shown = [run[key] for key in ("run_id", "name", "workspace", "project", "period", "context")]
    if period := as_period(run["period"]):
        shown += [str(period), period.code]
    text = " ".join(filter(None, shown)).casefold()
    return all(word in text for word in words.casefold().split())
