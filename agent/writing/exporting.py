"""A run's documents on their way out. They are checked as they are now, since a person may have edited them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from agent.documents import figures
from agent.documents.export.files import export
from agent.documents.export.templates import Templates
from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.text import read_visible
from agent.engine.state import RunState
from agent.errors import InputError
from agent.run.details import RunKind
from agent.run.documents import Figure
from agent.writing import checking
from agent.writing.evidence import checker
from agent.writing.review import verdict
from agent.writing.run_facts import facts_of_run

MOST_NAMED = 5


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    warnings: list[str]


def export_run(
    state: RunState,
    cache: Path,
    destination: Path | None = None,
    formats: Collection[str] = (),
    reading: ReadingOptions | None = None,
    templates: Templates | None = None,
) -> Exported:
    """Blocking. The copies go to `destination`, by default `export/` in the run's folder."""
    if state.created.kind == RunKind.CODE:
        raise InputError(
            f"A coding run has no documents to export. See its change with: journeyman show {state.run_id}"
        )
    reading = reading or options_or_variables(state.details.options)
    folder = Path(state.created.folder)
    destination = Path(destination).expanduser().absolute() if destination else folder / "export"
    names, warnings = _documents_in(state, folder)
    # A graph's report is written by its own code, which the journal cannot see into.
    is_checked = state.created.kind != RunKind.GRAPH
    check, files = checker(state, cache, reading), []
    for name in names:
        found = check(checking.read_document(folder, name, reading)) if is_checked else []
        place = destination / _place_of(name, names)
        files += export(
            folder / name, found, place, formats, with_evidence=is_checked, warn=warnings.append, templates=templates
        )
        if not is_checked and state.details.use_case is None:
            warnings.append(f"{name} was written by a graph's own code, so its figures were not checked.")
        if flagged := [figure.text for figure in found if figure.is_unsupported]:
            listed = ", ".join(flagged[:MOST_NAMED]) + (", ..." if len(flagged) > MOST_NAMED else "")
            warnings.append(f"{name} has {len(flagged)} figure(s) with no source, marked in every copy: {listed}")
    return Exported(files, warnings + _warnings_about(state))


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes


def one_copy(document: Path, figures: Sequence[Figure], suffix: str, templates: Templates) -> Download:
    """Blocking. What `export_run` writes for a document in one format: a file, or a ZIP if it has charts beside it."""
    with TemporaryDirectory() as name:
        scratch = Path(name)
        [copy] = export(document, figures, scratch, [suffix], with_evidence=False, templates=templates)
        files = sorted(path for path in scratch.rglob("*") if path.is_file())
        if files == [copy]:
            return Download(copy.name, copy.read_bytes())
        packed = BytesIO()
        with ZipFile(packed, "w") as archive:
            for path in files:
                archive.write(path, path.relative_to(scratch))
        return Download(f"{copy.stem}.zip", packed.getvalue())


def workbook_copy(state: RunState, cache: Path, reading: ReadingOptions) -> Download:
    """Blocking. The run's one workbook. It raises InputError if the run has neither facts nor tables."""
    import xlsxwriter

    if not (facts := facts_of_run(state, with_history=True)):
        raise InputError(f"Run {state.run_id} has no workbook: it measured nothing and queried no table.")
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Facts")
        for row, fact in enumerate(facts.values()):
            sheet.write_string(row, 0, fact.id)
            sheet.write_number(row, 1, fact.value)
    names = [name for name in state.files if checking.is_document(name)]
    return Download(f"{Path(names[-1]).stem if names else state.run_id}.xlsx", content.getvalue())


def _documents_in(state: RunState, folder: Path) -> tuple[list[str], list[str]]:
    """Those that are still there, and a warning for each of the others."""
    names = [name for name in state.files if checking.is_document(name)]
    present = [name for name in names if (folder / name).is_file()]
    if not present:
        cause = f"{', '.join(names)} is no longer in {folder}" if names else "it wrote no Markdown or text document"
        raise InputError(f"Run {state.run_id} has nothing to export: {cause}.")
    return present, [f"{name} is no longer in {folder}, so it was left out." for name in names if name not in present]


def _place_of(name: str, names: list[str]) -> Path:
    """The folder for a document's copies. Those of notes.txt would replace those of notes.md, so they go in txt/."""
    path = Path(name)
    first = next(other for other in names if Path(other).with_suffix("") == path.with_suffix(""))
    return path.parent if name == first else path.parent / path.suffix[1:]


def _warnings_about(state: RunState) -> list[str]:
    warnings = [
        f"{name} is not Markdown or text, so it was left out. Check it with: "
        f"journeyman check {name} --run {state.run_id}"
        for name in filter(checking.is_formatted, checking.checked_documents(state))
    ]
    if any(question.kind == "review" for question in state.open_questions.values()):
        warnings.append(f"The review is still open. Finish it with: journeyman resume {state.run_id}")
    elif (reviewed := verdict(state)) and not reviewed.approved:
        warnings.append("The last review did not approve these documents.")
    return warnings


def document_path(state: RunState, path: Path) -> Path:
    """Any file, or one of the run's by its name."""
    path = Path(path).expanduser()
    if not path.exists() and (own := Path(state.created.folder, path)).exists():
        path = own
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return path


def check_document(state: RunState, cache: Path, path: Path, reading: ReadingOptions | None = None) -> list[Figure]:
    """Blocking. Any document, or one of the run's by its name, against the run's sources."""
    reading = reading or options_or_variables(state.details.options)
    document = read_visible(document_path(state, path), reading)
    return checker(state, cache, reading)(figures.strip(document.text))
