"""The review of a run's documents: a person settles each flagged figure, asks for changes, or signs them off."""

import re
from functools import partial
from typing import Any

from agent.documents import figures
from agent.documents.figures import Figure
from agent.engine import events as ev
from agent.engine.effects import Ask, StepContext
from agent.engine.handlers import run_approval
from agent.engine.scheduler import ancestors
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError
from agent.executor.services import Services
from agent.writing import checking
from agent.writing.revision import revised_by, revision_of

ON_FIGURES = ("confirm", "remove", "correct")
CHOICES = ("approve", "revise", *ON_FIGURES, "reject")
NEEDS_TEXT = ["revise", *ON_FIGURES]
MOST_LISTED = 40
LONGEST_REMARK = 2_000

Flagged = list[tuple[str, Figure]]  # with the document's name; people count them from 1


async def run_review_step(services: Services, context: StepContext) -> dict[str, Any]:
    """A request for changes ends this review. The revision is a step of its own, and another review follows it."""
    if standing := _standing_verdict(context):
        return standing

    async def list_documents() -> list[str]:
        return list(checking.checked_documents(context.state))

    async def compare_with_memory() -> list[str]:
        from agent.writing.approved import restated

        if services.memory is None or context.state.created.details.get("notice"):  # sample data contradicts nothing
            return []
        try:
            return restated(context.state, await in_thread(services.memory.entries, ["figure"]))
        except JourneymanError:  # learning meets the same fault, and reports it
            return []

    await context.value("restated", compare_with_memory)
    names: list[str] = await context.value("documents", list_documents)
    found, remark = await checking.seal(services, context, names), _why_unchanged(context)
    while True:
        shown = _flagged(found)
        answer = await context.ask(_question(context, found, remark))
        found, remark = await checking.seal(services, context, names), ""  # takes in what was edited by hand meanwhile
        if answer.choice in ON_FIGURES:
            try:
                found = await _settle(services, context, answer, shown, found)
            except InputError as error:
                remark = f"Nothing was changed. {error}"
        elif answer.choice == "approve" and _identities(_flagged(found)) - _identities(shown):
            remark = "Not approved yet: your edits are kept, and they brought a figure with no source."
        else:
            if answer.choice == "revise":
                context.add_steps(revision_of(context.state, answer.text or ""))
            return {"approved": answer.choice == "approve", "by": answer.by, "feedback": _feedback(context, answer)}


async def run_approval_step(services: Services, context: StepContext) -> dict[str, Any]:
    """A person may edit the documents during the pause. Those are checked again, and stay as they were approved."""
    output = await run_approval(context)
    upstream = {name for step in ancestors(context.state, context.step) for name in step.changed_files()}
    if names := [name for name in checking.checked_documents(context.state) if name in upstream]:
        await checking.check_hand_edits(services, context, names)
    return output


def _why_unchanged(context: StepContext) -> str:
    """What the model said, if the revision that led to this review left the documents as they were."""
    last = next((s for s in reversed(context.state.steps.values()) if s.origin != "system" and not s.parent), None)
    is_a_revision = last is not None and "revises" in last.stored_spec and last.status == "completed"
    return str(last.output)[:LONGEST_REMARK] if last and is_a_revision and not revised_by(context.state, last) else ""


def _standing_verdict(context: StepContext) -> dict[str, Any] | None:
    """Work that wrote no file, such as answering a question, leaves the last review as it was."""
    steps = context.state.steps.values()
    last = next((s for s in reversed(steps) if s.type == "review" and s.status == "completed"), None)
    if last is None or context.step.next_pos:
        return None
    since = (s for s in steps if s is not last and s.ended_at > last.ended_at)
    return None if any(step.changed_files() or "revises" in step.stored_spec for step in since) else dict(last.output)


def _feedback(context: StepContext, answer: ev.QuestionAnswered) -> list[str]:
    """Everything that was asked for in this run, so the last review alone tells the story."""
    requests = [step.stored_spec["request"] for step in context.state.steps.values() if "revises" in step.stored_spec]
    return [*requests, answer.text] if answer.text and answer.choice == "reject" else requests


def _flagged(found: dict[str, list[Figure]]) -> Flagged:
    return [(name, figure) for name in found for figure in found[name] if figure.status == "unsupported"]


def _identities(flagged: Flagged) -> set[tuple[str, str]]:
    return {(name, figure.text) for name, figure in flagged}


def _question(context: StepContext, found: dict[str, list[Figure]], remark: str) -> Ask:
    flagged = _flagged(found)
    lines = [remark] if remark else []
    lines.append(f"Review {'these documents' if len(found) > 1 else 'this document'} in {context.state.created.folder}")
    lines += [f"  {name}: {checking.tally(checked)}" for name, checked in found.items()]
    if unmarked := dict.fromkeys(name for name, _ in flagged if checking.is_formatted(name)):
        lines.append(f"Flags are not marked in {', '.join(unmarked)}. To change a figure there, edit the file.")
    lines += [f"Restated: {line}." for line in context.step.value("restated")]
    if flagged:
        lines.append("No source was found for:")
        for number, (name, figure) in enumerate(flagged[:MOST_LISTED], start=1):
            lines.append(f"  {number}. {figure.text} ({name}, line {figure.line}): {figure.sentence[:200]}")
        lines += [f"  and {len(flagged) - MOST_LISTED} more, marked in the files"] * (len(flagged) > MOST_LISTED)
        lines.append("Confirm or remove them by number (1, 3-4 or all), or correct one (1=NEW TEXT).")
    lines.append("Approve, ask for changes with revise, or reject. Edits that you make in the files are kept.")
    listed = [
        {"number": number, "file": name, "text": figure.text, "sentence": figure.sentence}
        for number, (name, figure) in enumerate(flagged, start=1)
    ]
    data = {"documents": list(found), "flagged": listed, "needs_text": NEEDS_TEXT}
    return Ask(
        "review",
        "\n".join(lines),
        [c for c in CHOICES if flagged or c not in ON_FIGURES],
        data,
        ("documents", "flagged"),
    )


async def _settle(
    services: Services,
    context: StepContext,
    answer: ev.QuestionAnswered,
    shown: Flagged,
    found: dict[str, list[Figure]],
) -> dict[str, list[Figure]]:
    text = answer.text or ""
    wanted = (
        _corrections(text, len(shown)) if answer.choice == "correct" else dict.fromkeys(_numbers(text, len(shown)), "")
    )
    chosen = {_locate(number, shown, _flagged(found)): new for number, new in wanted.items()}
    if answer.choice != "confirm" and (fixed := next((n for n, _ in chosen if checking.is_formatted(n)), None)):
        raise InputError(f"{fixed} is never rewritten. Edit it yourself, confirm the figure, or ask for a revision.")

    async def vouched() -> list[str]:
        return [] if answer.choice == "remove" else [new or figure.text for (_, figure), new in chosen.items()]

    # The new text is recorded before it is written, so that a crash in between cannot apply a change twice.
    edits = {} if answer.choice == "confirm" else await context.value("edits", partial(_edited, context, chosen))
    await context.value("corrected" if answer.choice == "correct" else "confirmed", vouched)

    def edit(name: str, text: str) -> str:
        return str(edits[name]["new"]) if name in edits and text == edits[name]["old"] else text

    return await checking.seal(services, context, list(found), edit)


async def _edited(context: StepContext, chosen: dict[tuple[str, Figure], str]) -> dict[str, dict[str, str]]:
    edits = {}
    for name in {name for name, _ in chosen}:
        old = text = checking.read_document(context.folder, name)
        own = sorted((figure for file, figure in chosen if file == name), key=lambda figure: -figure.start)
        try:
            for figure in (figure for figure in own if chosen[name, figure]):
                text = figures.replace(text, figure, chosen[name, figure])
            text = figures.remove(text, [figure for figure in own if not chosen[name, figure]])
        except InputError:  # edited in this very moment: the next question shows it as it is
            continue
        edits[name] = {"old": old, "new": text}
    return edits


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


def verdict(state: RunState) -> dict[str, Any] | None:
    """The output of the latest review, once it has ended."""
    last = next((step for step in reversed(state.steps.values()) if step.type == "review"), None)
    return last.output if last else None
