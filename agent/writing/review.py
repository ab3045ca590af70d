"""The review of a run's documents: a person settles each flagged figure, asks for changes, or signs them off."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent.documents import figures
from agent.documents.options import ReadingOptions
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.handlers import run_approval
from agent.engine.scheduler import ancestors
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError
from agent.executor.services import Services
from agent.run.documents import (
    DOCUMENTS,
    RESTATED,
    REVIEW_EDITS,
    Figure,
    FiguresByFile,
    TextChange,
    Verdict,
)
from agent.run.questions import ACCEPT, ON_FIGURES, UNDO, DocumentReview, topic_of
from agent.run.steps import ReviewStep, Revision
from agent.run.stored import Json, from_json, to_json
from agent.writing import approved, checking
from agent.writing.corrections import OwnCorrection, flagged_in, with_its_unit
from agent.writing.review_question import question
from agent.writing.revision import revised_by, revision_of
from agent.writing.vouching import VOUCHED, Vouched

LONGEST_REMARK = 2_000


@dataclass(frozen=True)
class Settled:
    file: str
    figure: Figure
    new: str  # empty if it is confirmed or removed
    is_vouched_for: bool  # the person is now its source, which they are not for a value that the check gave them

    @property
    def vouched(self) -> Vouched:
        text = self.new or self.figure.text
        return Vouched(self.file, text, self.figure.sentence.replace(self.figure.text, text, 1), bool(self.new))


@dataclass(frozen=True)
class Edit:
    """What one removal or correction did."""

    changes: dict[str, TextChange]
    own: list[OwnCorrection]
    is_removal: bool

    @classmethod
    def by(cls, choice: str, settled: list[Settled], changes: dict[str, TextChange]) -> "Edit":
        own = [OwnCorrection(one.figure, one.new) for one in settled if one.is_vouched_for and choice == "correct"]
        return cls(changes, own, is_removal=choice == "remove")


async def run_review_step(services: Services, context: StepContext) -> Json:
    """A request for changes ends this review. The revision is a step of its own, and another review follows it."""
    if standing := _standing_review(context):
        return dict(standing.output)

    async def list_documents() -> list[str]:
        return list(checking.checked_documents(context.state))

    restated = await context.record(RESTATED, partial(_compare_with_memory, services, context.state))
    names = await context.record(DOCUMENTS, list_documents)
    found = await checking.seal(services, context, names)
    remark = _why_unchanged(context.state)
    edits: list[Edit] = []
    may_undo = False
    while True:
        shown, texts = found, await in_thread(_texts, context.folder, found, services.reading(context.state))
        own = [one for edit in edits for one in edit.own]
        last_edit = edits[-1].changes if edits and may_undo else {}
        answer = await context.ask(question(context.state, shown, texts, own, restated, remark, last_edit))
        found, remark = await checking.seal(services, context, names), ""  # takes in what was edited by hand meanwhile
        if answer.choice in (ACCEPT, *ON_FIGURES):
            try:
                settled = _settled_by(context.state, answer, shown, found)
                found, changes = await _settle(services, context, answer.choice, settled, found)
            except InputError as error:
                remark = f"Nothing was changed. {error}"
                continue
            if changes:
                edits.append(Edit.by(answer.choice, settled, changes))
            # After a confirmation, "undo" could be taken to withdraw it, so it stays on offer only for removed text.
            may_undo = bool(changes) or any(edit.is_removal for edit in edits)
        elif answer.choice == UNDO:
            reading = services.reading(context.state)
            if changes := await context.record(REVIEW_EDITS, partial(_undone, context.folder, last_edit, reading)):
                found = await _rewrite(services, context, changes, found)
                edits.pop()
            else:
                remark = "Nothing was undone, since the document has been edited by hand. Change it back there."
        elif answer.choice == "approve" and _identities(found) - _identities(shown):
            remark = "Not approved yet: your edits are kept, and they brought a new flag."
        else:
            break
    if answer.choice == "revise":
        context.add_steps(revision_of(context.state, answer.text or ""))
    output: Json = to_json(Verdict(answer.choice == "approve", answer.by, _feedback(context.state, answer)))
    return output


async def run_approval_step(services: Services, context: StepContext) -> Json:
    """A person may edit the documents during the pause. Those are checked again, and stay as they were approved."""
    output = await run_approval(context)
    upstream = {name for step in ancestors(context.state, context.step) for name in step.changed_files()}
    if names := [name for name in checking.checked_documents(context.state) if name in upstream]:
        await checking.check_hand_edits(services, context, names)
    return output


async def _compare_with_memory(services: Services, state: RunState) -> list[str]:
    if services.memory is None or state.details.is_sample:  # sample data contradicts nothing
        return []
    try:
        return approved.restated(state, await in_thread(services.memory.entries, ["figure"]))
    except JourneymanError:  # learning meets the same fault, and reports it
        return []


def _why_unchanged(state: RunState) -> str:
    """What the model said, if the revision that led to this review left the documents as they were."""
    last = next((s for s in reversed(state.steps.values()) if s.origin != "system" and not s.parent), None)
    if last is None or not isinstance(last.spec, Revision) or last.status != "completed":
        return ""
    if not last.children:  # a repeat brought it along, so no model was asked
        return ""
    return "" if revised_by(state, last) else str(last.output)[:LONGEST_REMARK]


def _standing_review(context: StepContext) -> StepState | None:
    """Work that wrote no file, such as answering a question, leaves the last review as it was."""
    done = [step for step in _reviews(context.state) if step.status == "completed"]
    if not done or context.step.next_pos:
        return None
    last = done[-1]
    for step in context.state.steps.values():
        if step.ended_at > last.ended_at and (step.changed_files() or isinstance(step.spec, Revision)):
            return None
    return last


def _reviews(state: RunState) -> list[StepState]:
    return [step for step in state.steps.values() if isinstance(step.spec, ReviewStep)]


def _feedback(state: RunState, answer: ev.QuestionAnswered) -> list[str]:
    """Everything that was asked for in this run, so the last review alone tells the story."""
    requests = [step.spec.request for step in state.steps.values() if isinstance(step.spec, Revision)]
    if answer.text and answer.choice == "reject":
        requests.append(answer.text)
    return requests


def _identities(found: FiguresByFile) -> Counter[tuple[str, str]]:
    return Counter((name, figure.text) for name, figure in flagged_in(found))


def _texts(folder: Path, names: Iterable[str], reading: ReadingOptions) -> dict[str, str]:
    """Blocking. The next check reports any that cannot be read."""
    texts = {}
    for name in filter(checking.is_document, names):
        with suppress(OSError, InputError):
            texts[name] = checking.read_document(folder, name, reading)
    return texts


def _settled_by(
    state: RunState, answer: ev.QuestionAnswered, shown: FiguresByFile, now: FiguresByFile
) -> list[Settled]:
    """What the answer does to each figure that it names by its number in `shown`."""
    if answer.choice == ACCEPT:
        return _accepted(state, answer, shown, now)
    flagged = flagged_in(shown)
    if answer.choice == "correct":
        wanted = _corrections(answer.text or "", len(flagged))
    else:
        wanted = dict.fromkeys(_numbers(answer.text or "", len(flagged)), "")
    settled = []
    for number, new in wanted.items():
        name, figure = flagged[number - 1]
        new = with_its_unit(new, figure)
        is_vouched_for = answer.choice != "remove" and new != figure.expected
        settled.append(Settled(name, _locate(number, name, figure, shown, now), new, is_vouched_for))
    return settled


def _accepted(state: RunState, answer: ev.QuestionAnswered, shown: FiguresByFile, now: FiguresByFile) -> list[Settled]:
    """The corrections are taken from the question, so that what is applied is what was shown."""
    review = topic_of(state.questions[answer.id])
    assert isinstance(review, DocumentReview)
    offered = {number: correction for correction in review.corrections for number in correction.numbers}
    named = (answer.text or "").strip()
    numbers = list(offered) if named.lower() in ("", "all") else _numbers(named, max(len(review.flagged), *offered))
    settled = {}
    for number in numbers:
        if number not in offered:
            raise InputError(f"No correction is on offer for number {number}. Write your own, as {number}=NEW TEXT.")
        for place in offered[number].places:
            figure = next(one for one in shown[place.file] if (one.start, one.text) == (place.start, place.old))
            moved = _locate(number, place.file, figure, shown, now)
            settled[place] = Settled(place.file, moved, place.new, is_vouched_for=offered[number].is_own)
    return list(settled.values())


async def _settle(
    services: Services, context: StepContext, choice: str, settled: list[Settled], found: FiguresByFile
) -> tuple[FiguresByFile, dict[str, TextChange]]:
    changes: dict[str, TextChange] = {}
    if choice != "confirm":
        _require_rewritable(one.file for one in settled)
        chosen = {(one.file, one.figure): one.new for one in settled}
        # The new text is recorded before it is written, so that a crash in between cannot apply a change twice.
        reading = services.reading(context.state)
        changes = await context.record(REVIEW_EDITS, partial(_edited, context.folder, chosen, reading))

    async def vouched() -> list[Vouched]:
        return [one.vouched for one in settled if one.is_vouched_for]

    await context.record(VOUCHED, vouched)
    return await _rewrite(services, context, changes, found), changes


async def _rewrite(
    services: Services, context: StepContext, changes: dict[str, TextChange], found: FiguresByFile
) -> FiguresByFile:
    def edit(name: str, text: str) -> str:
        change = changes.get(name)
        return change.new if change and text == change.old else text

    return await checking.seal(services, context, list(found), edit)


async def _undone(folder: Path, changes: dict[str, TextChange], reading: ReadingOptions) -> dict[str, TextChange]:
    """The changes that reverse these. There are none if a document is no longer as they left it."""
    texts = await in_thread(_texts, folder, changes, reading)
    if any(texts.get(name, "").strip() != change.new.strip() for name, change in changes.items()):
        return {}
    return {name: TextChange(texts[name], change.old) for name, change in changes.items()}


def _require_rewritable(names: Iterable[str]) -> None:
    if name := next(filter(checking.is_formatted, names), None):
        raise InputError(f"{name} is never rewritten. Edit it yourself, confirm the figure, or ask for a revision.")


async def _edited(
    folder: Path, chosen: dict[tuple[str, Figure], str], reading: ReadingOptions
) -> dict[str, TextChange]:
    """`chosen` has each figure's new text, which is empty for one that is removed."""
    changes = {}
    for name in {name for name, _ in chosen}:
        old = text = checking.read_document(folder, name, reading)
        own = sorted((figure for file, figure in chosen if file == name), key=lambda figure: -figure.start)
        try:
            for figure in (figure for figure in own if chosen[name, figure]):
                text = figures.replace(text, figure, chosen[name, figure])
            text = figures.remove(text, [figure for figure in own if not chosen[name, figure]])
        except InputError:  # edited in this very moment: the next question shows it as it is
            continue
        changes[name] = TextChange(old, text)
    return changes


def _locate(number: int, name: str, figure: Figure, shown: FiguresByFile, now: FiguresByFile) -> Figure:
    """The figure that was shown under this number, wherever hand edits have moved it."""
    for key in (lambda f: (f.text, f.sentence, f.is_unsupported), lambda f: (f.text, f.is_unsupported)):
        before, after = ([f for f in side.get(name, ()) if key(f) == key(figure)] for side in (shown, now))
        if len(before) == len(after):
            return after[before.index(figure)]
    raise InputError(f"Your edits changed number {number} ({figure.text}), so here is the list as it is now.")


def _numbers(text: str, most: int) -> list[int]:
    if text.strip().lower() == "all":
        return list(range(1, most + 1))
    numbers: list[int] = []
    for part in re.findall(r"[^\s,;]+", re.sub(r"\s*[-–]\s*", "-", re.sub(r"(?i)\band\b", " ", text))) or [text]:
        span = re.fullmatch(r"#?(\d{1,6})(?:-(\d{1,6}))?\.?", part)
        if not span or not 1 <= int(span[1]) <= int(span[2] or span[1]) <= most:
            valid = "the only one is 1" if most == 1 else f"they go from 1 to {most}"
            raise InputError(f"'{part[:40]}' is not a number in the list: {valid}.")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return numbers


def _corrections(text: str, most: int) -> dict[int, str]:
    corrections = {}
    for part in re.split(r"(?:[;\n]|,\s)\s*(?=\d+\s*=)", text.strip()):
        number, _, new = part.partition("=")
        if not new.strip() or len(numbers := _numbers(number, most)) != 1:
            raise InputError("Write a correction as NUMBER=NEW TEXT, such as 1=26.5%.")
        corrections[numbers[0]] = " ".join(new.split())
    return corrections


def verdict(state: RunState) -> Verdict | None:
    """The output of the latest review, once it has ended."""
    reviews = _reviews(state)
    found: Verdict | None = from_json(Verdict, reviews[-1].output) if reviews else None
    return found
