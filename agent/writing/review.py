"""The review of a run's documents: a person settles each flagged figure, asks for changes, or signs them off."""

import re
from collections.abc import Iterable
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
    CONFIRMED,
    CORRECTED,
    DOCUMENTS,
    RESTATED,
    REVIEW_EDITS,
    Figure,
    FiguresByFile,
    TextChange,
    Verdict,
)
from agent.run.questions import ON_FIGURES, Ask, DocumentReview, FlaggedFigure
from agent.run.steps import ReviewStep, Revision
from agent.run.stored import Json, from_json, to_json
from agent.writing import approved, checking
from agent.writing.revision import revised_by, revision_of

MOST_LISTED = 40
LONGEST_REMARK = 2_000

Flagged = list[tuple[str, Figure]]  # with the document's name; people count them from 1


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
    while True:
        shown = _flagged(found)
        answer = await context.ask(_question(context.state, found, restated, remark))
        found, remark = await checking.seal(services, context, names), ""  # takes in what was edited by hand meanwhile
        if answer.choice in ON_FIGURES:
            try:
                found = await _settle(services, context, answer, shown, found)
            except InputError as error:
                remark = f"Nothing was changed. {error}"
        elif answer.choice == "approve" and _identities(_flagged(found)) - _identities(shown):
            remark = "Not approved yet: your edits are kept, and they brought a figure with no source."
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


def _flagged(found: FiguresByFile) -> Flagged:
    return [(name, figure) for name in found for figure in found[name] if figure.is_unsupported]


def _identities(flagged: Flagged) -> set[tuple[str, str]]:
    return {(name, figure.text) for name, figure in flagged}


def _question(state: RunState, found: FiguresByFile, restated: list[str], remark: str) -> Ask:
    """`DocumentReview` says in which order the lines must stay."""
    flagged = _flagged(found)
    lines = [remark] if remark else []
    lines.append(f"Review {'these documents' if len(found) > 1 else 'this document'} in {state.created.folder}")
    lines += [f"  {name}: {checking.tally(checked)}" for name, checked in found.items()]
    if unmarked := dict.fromkeys(name for name, _ in flagged if checking.is_formatted(name)):
        lines.append(f"Flags are not marked in {', '.join(unmarked)}. To change a figure there, edit the file.")
    lines += [f"Restated: {line}." for line in restated]
    if flagged:
        lines += _listing(flagged)
    lines.append("Approve, ask for changes with revise, or reject. Edits that you make in the files are kept.")
    listed = [
        FlaggedFigure(number=number, file=name, text=figure.text, sentence=figure.sentence)
        for number, (name, figure) in enumerate(flagged, start=1)
    ]
    return DocumentReview(documents=list(found), flagged=listed).ask("\n".join(lines))


def _listing(flagged: Flagged) -> list[str]:
    lines = ["No source was found for:"]
    for number, (name, figure) in enumerate(flagged[:MOST_LISTED], start=1):
        lines.append(f"  {number}. {figure.text} ({name}, line {figure.line}): {figure.sentence[:200]}")
    if len(flagged) > MOST_LISTED:
        lines.append(f"  and {len(flagged) - MOST_LISTED} more, marked in the files")
    lines.append("Confirm or remove them by number (1, 3-4 or all), or correct one (1=NEW TEXT).")
    return lines


async def _settle(
    services: Services, context: StepContext, answer: ev.QuestionAnswered, shown: Flagged, found: FiguresByFile
) -> FiguresByFile:
    """Confirms, removes or corrects the figures that the answer names by their numbers in `shown`."""
    if answer.choice == "correct":
        wanted = _corrections(answer.text or "", len(shown))
    else:
        wanted = dict.fromkeys(_numbers(answer.text or "", len(shown)), "")
    chosen = {_locate(number, shown, _flagged(found)): new for number, new in wanted.items()}
    changes: dict[str, TextChange] = {}
    if answer.choice != "confirm":
        _require_rewritable(name for name, _ in chosen)
        # The new text is recorded before it is written, so that a crash in between cannot apply a change twice.
        reading = services.reading(context.state)
        changes = await context.record(REVIEW_EDITS, partial(_edited, context.folder, chosen, reading))

    async def vouched() -> list[str]:
        return [] if answer.choice == "remove" else [new or figure.text for (_, figure), new in chosen.items()]

    def edit(name: str, text: str) -> str:
        change = changes.get(name)
        return change.new if change and text == change.old else text

    await context.record(CORRECTED if answer.choice == "correct" else CONFIRMED, vouched)
    return await checking.seal(services, context, list(found), edit)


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


def _locate(number: int, shown: Flagged, now: Flagged) -> tuple[str, Figure]:
    """The figure that had this number, wherever hand edits have moved it."""
    name, figure = shown[number - 1]
    for key in (lambda f: (f.text, f.sentence), lambda f: f.text):
        before, after = ([f for file, f in side if file == name and key(f) == key(figure)] for side in (shown, now))
        if len(before) == len(after):
            return name, after[before.index(figure)]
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
