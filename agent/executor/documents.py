"""Finishing the documents that a step wrote: the check is part of the step, so nothing downstream is unchecked."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from agent.documents import figures
from agent.documents.figures import Figure
from agent.documents.figures.marks import flag
from agent.documents.text import encoding_of
from agent.engine import events as ev
from agent.engine.effects import StepContext
from agent.engine.files import file_hash, write_atomically
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.executor.evidence import checker
from agent.executor.workbench import Workbench

DOCUMENTS = (".md", ".markdown", ".txt")
LARGEST_DOCUMENT = 2 * 2**20
VERSIONS = "versions"  # the folder of what revisions replaced
ANSWER = ""  # stands for the file's name when the figures are in a step's final text

Edit = Callable[[str, str], str]  # a document's name and text -> its new text


def is_document(name: str) -> bool:
    """A list of packages is read by a program, which a mark would break."""
    path = Path(name.lower())
    for_programs = (
        path.stem.startswith(("requirements", "constraints", "robots", "cmakelists")) and path.suffix == ".txt"
    )
    return path.suffix in DOCUMENTS and not (path.is_absolute() or path.parts[0] == VERSIONS or for_programs)


def documents_of(context: StepContext) -> list[str]:
    names = dict.fromkeys([*context.products(), *context.step.changed_files()])
    return [name for name in names if is_document(name) and _is_readable(context.folder / name)]


def _is_readable(path: Path) -> bool:
    """A huge or binary file is data, whatever its name."""
    try:
        return path.stat().st_size <= LARGEST_DOCUMENT and _text(path) is not None
    except (OSError, InputError):
        return False


def read_document(folder: Path, name: str) -> str:
    """A document without the check's marks, as the check expects it."""
    return figures.strip(_text(folder / name))


def _text(path: Path) -> str:
    content = path.read_bytes()
    return content.decode(encoding_of(content, path.name), errors="replace").removeprefix("\ufeff")


def figures_of(state: RunState) -> dict[str, list[Figure]]:
    """The latest check of each document that the run still has."""
    steps = list(state.steps.values())
    work = [step for step in steps if step.origin != "system"]
    current = (step for step in steps if "question" not in step.spec or step is work[-1])  # old answers are gone
    records = (record for step in current for record in step.records.values())
    checks = [record for record in records if isinstance(record, ev.ValueRecorded) and record.name == "figures"]
    latest = {name: found for check in sorted(checks, key=lambda c: c.ts) for name, found in check.value.items()}
    return {name: [Figure(**f) for f in found] for name, found in latest.items() if name in (ANSWER, *state.files)}


def checked_documents(state: RunState) -> dict[str, list[Figure]]:
    return {name: found for name, found in figures_of(state).items() if name != ANSWER}


async def unsupported(bench: Workbench, context: StepContext, names: Sequence[str]) -> dict[str, list[Figure]]:
    """The figures with no source in these documents, except in what a person wrote. Nothing is written."""
    keeps = context.step.spec.get("keeps", ())

    def is_models_fault(figure: Figure) -> bool:
        return figure.status == "unsupported" and not any(figure.sentence in sentence for sentence in keeps)

    def check() -> dict[str, list[dict[str, Any]]]:
        figures_in = checker(context.state, bench.cache, context.step)
        found = {name: figures_in(read_document(context.folder, name)) for name in _present(context, names)}
        return {name: [asdict(figure) for figure in found[name] if is_models_fault(figure)] for name in found}

    await _note_written(context, names)
    recorded = await context.value("unsupported", lambda: in_thread(check))
    return {name: [Figure(**figure) for figure in found] for name, found in recorded.items() if found}


def _present(context: StepContext, names: Sequence[str]) -> list[str]:
    return [name for name in names if (context.folder / name).is_file()]


async def seal(
    bench: Workbench, context: StepContext, names: Sequence[str], edit: Edit | None = None
) -> dict[str, list[Figure]]:
    """Check the documents, mark what is unsupported, list the sources, and record the result.

    After a crash this runs again on files that it may have rewritten, so `edit` must be safe to apply twice.
    """
    changed: dict[str, str | None] = {}

    async def check() -> dict[str, list[dict[str, Any]]]:
        figures_in = await in_thread(checker, context.state, bench.cache, context.step)
        found = {}
        changed.update(dict.fromkeys(names))  # one that a person has deleted stays deleted
        for name in _present(context, names):
            path, text = context.folder / name, read_document(context.folder, name)
            text = edit(name, text) if edit else text
            found[name] = figures_in(text)
            marked = (figures.annotate if _lists_sources(context.state, name) else flag)(text, found[name])
            if marked != _text(path):
                write_atomically(path, marked.encode())
            await context.keep(path)
            changed[name] = file_hash(path)
        return {name: [*map(asdict, found[name])] for name in found}

    if context.step.type != "review":
        await _note_written(context, names)
    recorded = await context.value("figures", check, changed)
    found = {name: [Figure(**figure) for figure in recorded[name]] for name in recorded}
    _report(context, found)
    return found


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


async def check_answer(bench: Workbench, context: StepContext, text: str) -> None:
    """A task's answer is no file, so it is left as it is, and its figures are reported beside it."""

    def check() -> dict[str, list[dict[str, Any]]]:
        return {ANSWER: [*map(asdict, checker(context.state, bench.cache)(text))]}

    recorded = await context.value("figures", lambda: in_thread(check))
    _report(context, {"the answer": [Figure(**figure) for figure in recorded[ANSWER]]})


async def check_tool_documents(bench: Workbench, context: StepContext) -> None:
    async def list_documents() -> list[str]:
        return documents_of(context)

    if any(map(is_document, [*context.products(), *context.step.changed_files()])):
        await seal(bench, context, await context.value("documents", list_documents))


def tally(checked: list[Figure]) -> str:
    counts = Counter(figure.status for figure in checked)
    return ", ".join(f"{counts[s]} {s}" for s in ("sourced", "proposed", "unsupported") if counts[s]) or "no figures"


def _report(context: StepContext, found: dict[str, list[Figure]]) -> None:
    for name, checked in found.items():
        if checked:
            flagged = [figure.text for figure in checked if figure.status == "unsupported"]
            why = f"Against this run's sources: {tally(checked)}."
            context.decide("check", f"Check the figures in {name}", why, None, flagged)
