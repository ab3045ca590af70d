"""Finishing the documents that a step wrote: the check is part of the step, so nothing downstream is unchecked."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from agent.documents import figures
from agent.documents.decoding import decode
from agent.documents.figures.marks import flag
from agent.documents.figures.text.words import plain
from agent.documents.options import ReadingOptions
from agent.documents.text import WEB_PAGES, read_visible
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.files import file_hash, write_atomically
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.services import Services
from agent.run import documents as recorded
from agent.run.documents import ANSWER, FIGURES, TOOL_DOCUMENTS, UNSUPPORTED, Figure, FiguresByFile, ToolDocument, tally
from agent.run.steps import ModelStep, ReviewStep, Rewrite, ToolStep
from agent.writing.citations import citations_of, placed
from agent.writing.evidence import checker
from agent.writing.mending import FAULTS, Fault, faults_in
from agent.writing.provenance import is_write
from agent.writing.run_check import REVIEW, in_place_of
from agent.writing.run_facts import facts_of_run, reported_period
from agent.writing.same_value import with_same_values

DOCUMENTS = (".md", ".markdown", ".txt")
FORMATTED = (*WEB_PAGES, ".docx")  # their text is checked, and the files are never rewritten
LARGEST_DOCUMENT = 2 * 2**20
LARGEST_FORMATTED = 20 * 2**20  # with its pictures
VERSIONS = "versions"  # the folder of what revisions replaced
OWN_PARTS = re.compile(  # "I wrote 3 sections" describes the work, and claims nothing
    r"(?i)[ -](?:\w+ )?(?:file|document|section|page|paragraph|bullet|word|chart|table|risk|recommendation|priorit)"
)

Edit = Callable[[str, str], str]  # a document's name and text -> its new text


def is_document(name: str) -> bool:
    """A list of packages is read by a program, which a mark would break."""
    path = Path(name.lower())
    for_programs = (
        path.stem.startswith(("requirements", "constraints", "robots", "cmakelists")) and path.suffix == ".txt"
    )
    return path.suffix in DOCUMENTS and not (path.is_absolute() or path.parts[0] == VERSIONS or for_programs)


def is_formatted(name: str) -> bool:
    path = Path(name.lower())
    return path.suffix in FORMATTED and not (path.is_absolute() or path.parts[0] == VERSIONS)


def _is_checked(name: str) -> bool:
    return is_document(name) or is_formatted(name)


def documents_of(context: StepContext, reading: ReadingOptions) -> list[str]:
    """Those that the step wrote and that can be checked. The user is told of each of the others."""
    names = dict.fromkeys([*context.products(), *context.step.changed_files()])
    return _present(context, [name for name in names if _is_text(name)], reading)


def _is_text(name: str) -> bool:
    return name.lower().endswith(DOCUMENTS + FORMATTED)


def _why_unchecked(folder: Path, name: str, reading: ReadingOptions) -> str | None:
    if Path(name).is_absolute():
        return "it is outside the run's folder"
    if not _is_checked(name):
        return "by its name, it is a program's file or an earlier version"
    largest = LARGEST_FORMATTED if is_formatted(name) else LARGEST_DOCUMENT
    try:
        if (folder / name).stat().st_size > largest or len(read_document(folder, name, reading)) > LARGEST_DOCUMENT:
            return f"it is too large. The check reads up to {LARGEST_DOCUMENT // 2**20} MB of text, so split it"
    except (OSError, InputError) as error:
        return f"it cannot be read as text ({getattr(error, 'strerror', None) or str(error).rstrip('.')})"
    return None


def read_document(folder: Path, name: str, reading: ReadingOptions) -> str:
    """A document without the check's marks, as the check expects it."""
    path = folder / name
    if path.suffix.lower() in FORMATTED:
        return read_visible(path, reading).text
    return figures.strip(text_of(path, reading))


def text_of(path: Path, reading: ReadingOptions) -> str:
    return decode(path.read_bytes(), path.name, reading.encoding)


def figures_of(state: RunState) -> FiguresByFile:
    """The latest check of each document that the run still has, and of its answer."""
    speaker = _answering_step(state)
    latest: FiguresByFile = {}
    for step, check in _checks(state):
        is_answer = speaker is not None and speaker.id in (step.id, step.parent)
        for name, found in check.items():
            if name in state.files or (name == ANSWER and is_answer):
                latest[name] = found
    if ANSWER in latest:  # a review checks only the documents again
        vouched = {figure.text for found in latest.values() for figure in found if figure.source == REVIEW}
        latest[ANSWER] = [figure for figure in latest[ANSWER] if not (figure.is_unsupported and figure.text in vouched)]
    return latest


def _checks(state: RunState) -> list[tuple[StepState, FiguresByFile]]:
    """Every check of the run, oldest first."""
    steps = list(state.steps.values())
    checks = [(step.written_at[pos], step, check) for step in steps for pos, check in step.each_recorded(FIGURES)]
    return [(step, check) for _, step, check in sorted(checks, key=lambda found: found[0])]


def _answering_step(state: RunState) -> StepState | None:
    """The step whose final text is shown as the run's answer."""
    done = [step for step in _model_steps(state) if step.status == "completed" and step.parent is None]
    needed = {name for step in done for name in step.depends_on}
    return next((step for step in reversed(done) if step.id not in needed), None)


def _model_steps(state: RunState) -> list[StepState]:
    return [step for step in state.steps.values() if isinstance(step.spec, ModelStep)]


def checked_documents(state: RunState) -> FiguresByFile:
    return {name: found for name, found in figures_of(state).items() if name != ANSWER}


async def unsupported(services: Services, context: StepContext, names: Sequence[str]) -> FiguresByFile:
    """The flags in these documents, except in what a person wrote. Nothing is written."""
    spec, reading = context.step.spec, services.reading(context.state)
    keeps = spec.keeps if isinstance(spec, Rewrite) else []
    names = [name for name in names if not is_formatted(name)]

    def is_models_fault(figure: Figure, copied: str) -> bool:
        is_copied = bool(copied) and plain(figure.sentence) in copied
        return figure.is_unsupported and not (is_copied or any(figure.sentence in sentence for sentence in keeps))

    def find(present: list[str]) -> FiguresByFile:
        check, found = checker(context.state, services.cache, reading, context.step), {}
        for name in present:
            text = read_document(context.folder, name, reading)
            checked = in_place_of(check(text, name), check.broken_citations(text, name))
            copied = check.copied_wording(text, name)
            found[name] = [figure for figure in checked if is_models_fault(figure, copied)]
        return found

    await _note_written(context, names, reading)
    flagged = await context.record(UNSUPPORTED, lambda: in_thread(find, _present(context, names, reading)))
    return {name: found for name, found in flagged.items() if found}


async def faults(services: Services, context: StepContext, flagged: FiguresByFile) -> list[Fault]:
    """The sentences that hold these flags."""
    reading, cited = services.reading(context.state), citations_of(context.state)

    def find(present: list[str]) -> list[Fault]:
        found = []
        facts = facts_of_run(context.state, with_history=True).values() if present else ()
        period = reported_period(context.state)
        for name in present:
            text = read_document(context.folder, name, reading)
            for fault in faults_in(name, text, flagged[name], placed(text, cited.get(name, []))):
                found.append(with_same_values(fault, text, facts, period))
        return found

    return await context.record(FAULTS, lambda: in_thread(find, _present(context, list(flagged), reading)))


async def faults_in_answer(services: Services, context: StepContext, text: str) -> list[Fault]:
    """Its sentences whose citations cannot be worked out. Any other flag is shown beside it."""

    def find() -> list[Fault]:
        check = checker(context.state, services.cache, services.reading(context.state), context.step)
        return faults_in(ANSWER, text, check.broken_citations(text, ANSWER), check.citations(text, ANSWER))

    return await context.record(FAULTS, lambda: in_thread(find))


def _present(context: StepContext, names: Sequence[str], reading: ReadingOptions) -> list[str]:
    """Those that are there and can be checked. Any may have been deleted, or have grown, by a person's hand."""
    checked = []
    for name in names:
        if not (context.folder / name).is_file():
            continue
        if cause := _why_unchecked(context.folder, name, reading):
            context.notify(f"The figures in {name} were not checked: {cause}.", "It would pass for checked.")
        else:
            checked.append(name)
    return checked


async def seal(
    services: Services, context: StepContext, names: Sequence[str], edit: Edit | None = None
) -> FiguresByFile:
    """Check the documents, mark what is unsupported, list the sources, and record the result.

    After a crash this runs again on files that it may have rewritten, so `edit` must be safe to apply twice.
    """
    reading = services.reading(context.state)
    changed: dict[str, str | None] = {}

    async def check() -> FiguresByFile:
        figures_in = await in_thread(checker, context.state, services.cache, reading, context.step)
        found = {}
        changed.update({name: None for name in names if not (context.folder / name).is_file()})  # it stays deleted
        for name in _present(context, names, reading):
            path, text = context.folder / name, read_document(context.folder, name, reading)
            if is_formatted(name):
                found[name] = await in_thread(figures_in, text, name)
            else:
                text = edit(name, text) if edit else text
                found[name] = await in_thread(figures_in, text, name)
                mark = figures.annotate if _lists_sources(context.state, name) else flag
                if (marked := mark(text, found[name])) != text_of(path, reading):
                    write_atomically(path, marked.encode())
            await context.keep(path)
            changed[name] = file_hash(path)
        return found

    if not isinstance(context.step.spec, ReviewStep):
        await _note_written(context, names, reading)
    found = await context.record(FIGURES, check, changed)
    report(context, found)
    return found


async def check_hand_edits(services: Services, context: StepContext, names: Sequence[str]) -> None:
    """Record the figures of those documents that were edited since their last check. Nothing is written."""
    reading = services.reading(context.state)

    def check(present: list[str]) -> FiguresByFile:
        folder, files = context.folder, context.state.files
        edited = [name for name in present if file_hash(folder / name) != files.get(name)]
        if not edited:
            return {}
        figures_in = checker(context.state, services.cache, reading)
        return {name: figures_in(read_document(folder, name, reading), name) for name in edited}

    report(context, await context.record(FIGURES, lambda: in_thread(check, _present(context, names, reading))))


async def _note_written(context: StepContext, names: Sequence[str], reading: ReadingOptions) -> None:
    """A document that a script or a user's own tool wrote is that call's result, so it is recorded before any edit."""

    async def written() -> list[ToolDocument]:
        found = []
        for name in _present(context, names, reading):
            call = _call_that_wrote(context.step, name, file_hash(context.folder / name))
            if call and not is_write(call):
                found.append(ToolDocument(call.pos, name, read_document(context.folder, name, reading)))
        return found

    await context.record(TOOL_DOCUMENTS, written)


def _call_that_wrote(step: StepState, name: str, digest: str | None) -> ev.EffectStarted | None:
    # A user's own tool does not say what it writes, so a tool step's file is put down to its last call.
    is_untold = isinstance(step.spec, ToolStep) and name not in step.changed_files()
    for call in reversed(step.effects("tool")):
        if call.outcome and not call.outcome.error and (is_untold or call.outcome.changed.get(name) == digest):
            return call.intent
    return None


def _lists_sources(state: RunState, name: str) -> bool:
    """A tool step writes exactly what it was given, so its files get flags but no list of sources."""
    return not name.lower().endswith(".txt") and any(name in step.changed_files() for step in _model_steps(state))


async def check_answer(services: Services, context: StepContext, text: str, *, about_files: bool) -> None:
    """An answer is no file, so it is left as it is, and its figures are reported beside it.

    A message about files repeats their figures, so of its own only the unsupported ones are kept.
    """

    def check() -> FiguresByFile:
        figures_in = checker(context.state, services.cache, services.reading(context.state))
        return {ANSWER: [one for one in figures_in(text, ANSWER) if not about_files or is_open_in_a_message(one, text)]}

    report(context, await context.record(FIGURES, lambda: in_thread(check)))


def is_open_in_a_message(figure: Figure, text: str) -> bool:
    counts_parts = figure.text.isdecimal() and OWN_PARTS.match(text, figure.end)
    return figure.is_unsupported and not counts_parts


async def check_tool_documents(services: Services, context: StepContext) -> None:
    async def list_documents() -> list[str]:
        return documents_of(context, services.reading(context.state))

    if any(map(_is_text, [*context.products(), *context.step.changed_files()])):
        await seal(services, context, await context.record(recorded.DOCUMENTS, list_documents))


def report(context: StepContext, found: FiguresByFile) -> None:
    for name, checked in found.items():
        if checked:
            flagged = [figure.text for figure in checked if figure.is_unsupported]
            why = f"Against this run's sources: {tally(checked)}."
            context.decide("check", f"Check the figures in {name or 'the answer'}", why, None, flagged)
