"""Finishing the documents that a step wrote: the check is part of the step, so nothing downstream is unchecked."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent.documents import figures
from agent.documents.figures import Figure
from agent.documents.figures.marks import flag
from agent.documents.text import encoding_of, read_text
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.files import file_hash, write_atomically
from agent.engine.state import RunState, StepState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.services import Services
from agent.writing.evidence import checker

DOCUMENTS = (".md", ".markdown", ".txt")
FORMATTED = (".html", ".htm", ".docx")  # their text is checked, and the files are never rewritten
LARGEST_DOCUMENT = 2 * 2**20
LARGEST_FORMATTED = 20 * 2**20  # with its pictures
VERSIONS = "versions"  # the folder of what revisions replaced
ANSWER = ""  # stands for the file's name when the figures are in a step's final text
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


def documents_of(context: StepContext) -> list[str]:
    """Those that the step wrote and that can be checked. The user is told of each of the others."""
    names = dict.fromkeys([*context.products(), *context.step.changed_files()])
    return _present(context, [name for name in names if _is_text(name)])


def _is_text(name: str) -> bool:
    return name.lower().endswith(DOCUMENTS + FORMATTED)


def _why_unchecked(folder: Path, name: str) -> str | None:
    if Path(name).is_absolute():
        return "it is outside the run's folder"
    if not _is_checked(name):
        return "by its name, it is a program's file or an earlier version"
    largest = LARGEST_FORMATTED if is_formatted(name) else LARGEST_DOCUMENT
    try:
        if (folder / name).stat().st_size > largest or len(read_document(folder, name)) > LARGEST_DOCUMENT:
            return f"it is too large. The check reads up to {LARGEST_DOCUMENT // 2**20} MB of text, so split it"
    except (OSError, InputError) as error:
        return f"it cannot be read as text ({getattr(error, 'strerror', None) or str(error).rstrip('.')})"
    return None


def read_document(folder: Path, name: str) -> str:
    """A document without the check's marks, as the check expects it."""
    path = folder / name
    return visible_text(path) if path.suffix.lower() in FORMATTED else figures.strip(_text(path))


def visible_text(path: Path) -> str:
    """What a reader sees of a file. HTML becomes Markdown, so that its headings and tables still label figures."""
    text = read_text(path)
    if path.suffix.lower() not in (".html", ".htm"):
        return text
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(text, "lxml")
    for unseen in page(["head", "script", "style", "template", "svg", "img"]):
        unseen.decompose()
    converter = MarkdownConverter(heading_style="ATX", table_infer_header=True, escape_underscores=False)
    try:
        return converter.convert_soup(page).strip()
    except RecursionError:
        return page.get_text("\n")


def _text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(encoding_of(content, path.name), errors="replace").removeprefix("\ufeff")


def figures_of(state: RunState) -> dict[str, list[Figure]]:
    """The latest check of each document that the run still has."""
    steps, speaker = list(state.steps.values()), _answering_step(state)
    checks = [
        (step.written_at[record.pos], record, speaker is not None and speaker.id in (step.id, step.parent))
        for step in steps
        for record in step.records.values()
        if isinstance(record, ev.ValueRecorded) and record.name == "figures"
    ]
    latest = {
        name: [Figure(**figure) for figure in found]
        for _, check, is_answer in sorted(checks, key=lambda found: found[0])
        for name, found in check.value.items()
        if name in state.files or (name == ANSWER and is_answer)
    }
    if ANSWER in latest:  # a review checks only the documents again
        vouched = {figure.text for found in latest.values() for figure in found if figure.source == "your review"}
        latest[ANSWER] = [f for f in latest[ANSWER] if f.status != "unsupported" or f.text not in vouched]
    return latest


def _answering_step(state: RunState) -> StepState | None:
    """The step whose final text is shown as the run's answer."""
    done = [s for s in state.steps.values() if s.type == "llm" and s.status == "completed" and s.parent is None]
    needed = {name for step in done for name in step.depends_on}
    return next((step for step in reversed(done) if step.id not in needed), None)


def checked_documents(state: RunState) -> dict[str, list[Figure]]:
    return {name: found for name, found in figures_of(state).items() if name != ANSWER}


async def unsupported(services: Services, context: StepContext, names: Sequence[str]) -> dict[str, list[Figure]]:
    """The figures with no source in these documents, except in what a person wrote. Nothing is written."""
    keeps, names = context.step.stored_spec.get("keeps", ()), [name for name in names if not is_formatted(name)]

    def is_models_fault(figure: Figure) -> bool:
        return figure.status == "unsupported" and not any(figure.sentence in sentence for sentence in keeps)

    def check(present: list[str]) -> dict[str, list[dict[str, Any]]]:
        figures_in = checker(context.state, services.cache, context.step)
        found = {name: figures_in(read_document(context.folder, name)) for name in present}
        return {name: [asdict(figure) for figure in found[name] if is_models_fault(figure)] for name in found}

    await _note_written(context, names)
    recorded = await context.value("unsupported", lambda: in_thread(check, _present(context, names)))
    return {name: [Figure(**figure) for figure in found] for name, found in recorded.items() if found}


def _present(context: StepContext, names: Sequence[str]) -> list[str]:
    """Those that are there and can be checked. Any may have been deleted, or have grown, by a person's hand."""
    checked = []
    for name in (name for name in names if (context.folder / name).is_file()):
        if cause := _why_unchecked(context.folder, name):
            context.notify(f"The figures in {name} were not checked: {cause}.", "It would pass for checked.")
        else:
            checked.append(name)
    return checked


async def seal(
    services: Services, context: StepContext, names: Sequence[str], edit: Edit | None = None
) -> dict[str, list[Figure]]:
    """Check the documents, mark what is unsupported, list the sources, and record the result.

    After a crash this runs again on files that it may have rewritten, so `edit` must be safe to apply twice.
    """
    changed: dict[str, str | None] = {}

    async def check() -> dict[str, list[dict[str, Any]]]:
        figures_in = await in_thread(checker, context.state, services.cache, context.step)
        found = {}
        changed.update({name: None for name in names if not (context.folder / name).is_file()})  # it stays deleted
        for name in _present(context, names):
            path, text = context.folder / name, read_document(context.folder, name)
            if is_formatted(name):
                found[name] = await in_thread(figures_in, text)
            else:
                text = edit(name, text) if edit else text
                found[name] = await in_thread(figures_in, text)
                marked = (figures.annotate if _lists_sources(context.state, name) else flag)(text, found[name])
                if marked != _text(path):
                    write_atomically(path, marked.encode())
            await context.keep(path)
            changed[name] = file_hash(path)
        return {name: [*map(asdict, found[name])] for name in found}

    if context.step.type != "review":
        await _note_written(context, names)
    return _report(context, await context.value("figures", check, changed))


async def check_hand_edits(services: Services, context: StepContext, names: Sequence[str]) -> None:
    """Record the figures of those documents that were edited since their last check. Nothing is written."""

    def check(present: list[str]) -> dict[str, list[dict[str, Any]]]:
        folder, files = context.folder, context.state.files
        edited = [name for name in present if file_hash(folder / name) != files.get(name)]
        if not edited:
            return {}
        figures_in = checker(context.state, services.cache)
        return {name: [*map(asdict, figures_in(read_document(folder, name)))] for name in edited}

    _report(context, await context.value("figures", lambda: in_thread(check, _present(context, names))))


async def _note_written(context: StepContext, names: Sequence[str]) -> None:
    """A document that a script or a user's own tool wrote is that call's result, so it is recorded before any edit."""

    async def written() -> list[dict[str, Any]]:
        step, found = context.step, []
        calls = [(e.intent, e.outcome.changed) for e in step.effects("tool") if e.outcome and not e.outcome.error]
        for name in _present(context, names):
            digest = file_hash(context.folder / name)
            untold = step.type == "tool" and name not in step.changed_files()
            writers = [intent for intent, changed in calls if untold or changed.get(name) == digest]
            if writers and writers[-1].name not in ("write_file", "edit_file"):
                found.append({"pos": writers[-1].pos, "file": name, "text": read_document(context.folder, name)})
        return found

    await context.value("written", written)


def _lists_sources(state: RunState, name: str) -> bool:
    """A tool step writes exactly what it was given, so its files get flags but no list of sources."""
    by_model = (step for step in state.steps.values() if step.type == "llm")
    return not name.lower().endswith(".txt") and any(name in step.changed_files() for step in by_model)


async def check_answer(services: Services, context: StepContext, text: str, *, about_files: bool = False) -> None:
    """An answer is no file, so it is left as it is, and its figures are reported beside it.

    A message about files repeats their figures, so of its own only the unsupported ones are kept.
    """

    def is_kept(figure: Figure) -> bool:
        counts_parts = figure.text.isdecimal() and OWN_PARTS.match(text, figure.end)
        return not about_files or (figure.status == "unsupported" and not counts_parts)

    def check() -> dict[str, list[dict[str, Any]]]:
        return {ANSWER: [*map(asdict, filter(is_kept, checker(context.state, services.cache)(text)))]}

    _report(context, await context.value("figures", lambda: in_thread(check)))


async def check_tool_documents(services: Services, context: StepContext) -> None:
    async def list_documents() -> list[str]:
        return documents_of(context)

    if any(map(_is_text, [*context.products(), *context.step.changed_files()])):
        await seal(services, context, await context.value("documents", list_documents))


def tally(checked: list[Figure]) -> str:
    counts = Counter(figure.status for figure in checked)
    return ", ".join(f"{counts[s]} {s}" for s in ("sourced", "proposed", "unsupported") if counts[s]) or "no figures"


def _report(context: StepContext, recorded: dict[str, list[dict[str, Any]]]) -> dict[str, list[Figure]]:
    found = {name: [Figure(**figure) for figure in recorded[name]] for name in recorded}
    for name, checked in found.items():
        if checked:
            flagged = [figure.text for figure in checked if figure.status == "unsupported"]
            why = f"Against this run's sources: {tally(checked)}."
            context.decide("check", f"Check the figures in {name or 'the answer'}", why, None, flagged)
    return found
