"""What a review opens with: what the writers said of their documents, and what the last revision changed."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import partial
from itertools import groupby

from agent.documents.figures.marks import flag
from agent.engine.effects import StepContext
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.engine.threads import in_thread
from agent.executor.services import Services
from agent.run.documents import ANSWER, MESSAGE, ORIGINALS
from agent.run.questions import RevisedPassage, WriterMessage
from agent.run.steps import ReviewStep, Revision
from agent.words import clipped
from agent.writing.checking import is_open_in_a_message
from agent.writing.evidence import checker

HOW_TO_ADD_A_MESSAGE = (
    "One exception: end your final reply with two or three sentences for the person who reviews this, between "
    "<to-reviewer> and </to-reviewer>. Say what you assumed, left out or doubt. They are not saved in the file."
)
LONGEST_MESSAGE = 2_000
MOST_PASSAGES = 100
MOST_WORDS = 2_000  # of a passage that is compared word by word
_MESSAGE = re.compile(r"<to-reviewer>(.*?)(?:</to-reviewer>|\Z)", re.DOTALL)

Words = list[tuple[str, bool]]  # in stretches, each with the space before it, and whether the other side lacks it


def split_message(reply: str) -> tuple[str, str]:
    """The reply without its message to the reviewer, and that message."""
    if not (found := _MESSAGE.search(reply)):
        return reply, ""
    return _MESSAGE.sub("", reply).strip(), found[1].strip()


async def record_message(services: Services, context: StepContext, text: str) -> None:
    """With a mark on each figure that nothing supports."""

    def marked(text: str) -> str:
        check = checker(context.state, services.cache, services.reading(context.state))
        return flag(text, [figure for figure in check(text, ANSWER) if is_open_in_a_message(figure, text)])

    if text.strip():
        await context.record(MESSAGE, partial(in_thread, marked, clipped(text.strip(), LONGEST_MESSAGE)))


def messages_of(state: RunState) -> list[WriterMessage]:
    """Of the work that has ended since the last review began."""
    said = ((step, step.recorded(MESSAGE)) for step in _unreviewed(state))
    return [WriterMessage(list(step.changed_files()), text) for step, text in said if text]


def revised_passages(state: RunState, texts: Mapping[str, str]) -> list[RevisedPassage]:
    """Against the texts that were last reviewed."""
    before: dict[str, str] = {}
    for step in _unreviewed(state):
        originals = step.recorded(ORIGINALS) if isinstance(step.spec, Revision) else None
        before = {name: original.text for name, original in (originals or {}).items()} | before
    passages = [passage for name in before if name in texts for passage in changes_in(name, before[name], texts[name])]
    return passages[:MOST_PASSAGES]


def _unreviewed(state: RunState) -> list[StepState]:
    reviews = [step for step in state.steps.values() if isinstance(step.spec, ReviewStep)]
    since = reviews[-2].started_at if len(reviews) > 1 else 0
    return [step for step in state.steps.values() if step.status == "completed" and step.ended_at > since]


def changes_in(name: str, before: str, now: str) -> list[RevisedPassage]:
    old, new = ([line for line in text.splitlines() if line.strip()] for text in (before, now))
    return [
        RevisedPassage(name, "\n".join(old[start:end]), "\n".join(new[new_start:new_end]))
        for change, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if change != "equal"
    ]


def compared(passage: RevisedPassage) -> tuple[Words, Words]:
    """The old words and the new."""
    old, new = (re.findall(r"\s*\S+", text) for text in (passage.old, passage.new))
    is_short = max(len(old), len(new)) <= MOST_WORDS
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks() if is_short else []

    def side(words: list[str], index: int) -> Words:
        same = {block[index] + at for block in blocks for at in range(block.size)}
        stretches = groupby(range(len(words)), lambda at: at not in same)
        return [("".join(words[at] for at in stretch), differs) for differs, stretch in stretches]

    return side(old, 0), side(new, 1)
