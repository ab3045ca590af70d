"""Finishing the documents that a step wrote: the check is part of the step, so nothing downstream is unchecked."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

from agent.documents import figures
from agent.documents.figures import Figure
from agent.documents.figures.marks import flag
from agent.engine.effects import StepContext
from agent.engine.files import file_hash, write_atomically
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.executor.evidence import gather
from agent.executor.workbench import Workbench

DOCUMENTS = (".md", ".markdown", ".txt")
ANSWER = ""  # stands for the file's name when the figures are in a step's final text

Edit = Callable[[str, str], str]  # a document's name and text -> its new text


def documents_of(context: StepContext) -> list[str]:
    names = dict.fromkeys([*context.products(), *context.step.changed_files()])
    inside = (name for name in names if not Path(name).is_absolute())
    return [name for name in inside if name.lower().endswith(DOCUMENTS) and (context.folder / name).is_file()]


def read_document(folder: Path, name: str) -> str:
    """A document without the check's marks, as the check expects it."""
    return figures.strip((folder / name).read_bytes().decode(errors="replace"))


def figures_of(state: RunState) -> dict[str, list[Figure]]:
    """The latest check of each document that the run still has."""
    checks = [(step.ended or state.updated, step.value("figures")) for step in state.steps.values() if step.records]
    latest = {name: found for _, check in sorted(checks, key=lambda c: c[0]) for name, found in (check or {}).items()}
    return {name: [Figure(**f) for f in found] for name, found in latest.items() if name in (ANSWER, *state.files)}


async def unsupported(bench: Workbench, context: StepContext, names: Iterable[str]) -> dict[str, list[Figure]]:
    """The figures with no source in these documents. Nothing is written."""

    async def check() -> dict[str, list[dict[str, object]]]:
        evidence = await in_thread(gather, context.state, bench.cache)
        found = {name: figures.check(read_document(context.folder, name), evidence) for name in names}
        return {name: [asdict(f) for f in found[name] if f.status == "unsupported"] for name in found}

    recorded = await context.value("unsupported", check)
    return {name: [Figure(**figure) for figure in found] for name, found in recorded.items() if found}


async def seal(
    bench: Workbench, context: StepContext, names: Iterable[str], edit: Edit | None = None, *, sources: bool = True
) -> dict[str, list[Figure]]:
    """Check the documents, mark what is unsupported, list the sources, and record the result."""
    changed: dict[str, str | None] = {}

    async def check() -> dict[str, list[dict[str, object]]]:
        evidence = await in_thread(gather, context.state, bench.cache)
        found = {}
        for name in names:
            path, text = context.folder / name, read_document(context.folder, name)
            text = edit(name, text) if edit else text
            found[name] = figures.check(text, evidence)
            marked = (figures.annotate if sources and not name.lower().endswith(".txt") else flag)(text, found[name])
            if marked != path.read_bytes().decode(errors="replace"):
                write_atomically(path, marked.encode())
            await context.keep(path)
            changed[name] = file_hash(path)
        return {name: [*map(asdict, found[name])] for name in found}

    recorded = await context.value("figures", check, changed)
    found = {name: [Figure(**figure) for figure in recorded[name]] for name in recorded}
    _report(context, found)
    return found


async def check_answer(bench: Workbench, context: StepContext, text: str) -> None:
    """A task's answer is no file, so it is left as it is, and its figures are reported beside it."""

    async def check() -> dict[str, list[dict[str, object]]]:
        return {ANSWER: [*map(asdict, figures.check(text, await in_thread(gather, context.state, bench.cache)))]}

    _report(context, {"the answer": [Figure(**figure) for figure in (await context.value("figures", check))[ANSWER]]})


async def check_tool_documents(bench: Workbench, context: StepContext) -> None:
    """A tool step writes exactly what it was given, so its files get flags but no list of sources."""
    if names := documents_of(context):
        await seal(bench, context, names, sources=False)


def _report(context: StepContext, found: dict[str, list[Figure]]) -> None:
    for name, checked in found.items():
        if checked:
            counts = {s: sum(f.status == s for f in checked) for s in ("sourced", "proposed", "unsupported")}
            flagged = [figure.text for figure in checked if figure.status == "unsupported"]
            why = ", ".join(f"{count} {status}" for status, count in counts.items() if count)
            context.decide(
                "check", f"Check the figures in {name}", f"Against this run's sources: {why}.", None, flagged
            )
