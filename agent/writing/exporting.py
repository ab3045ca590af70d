"""A run's documents on their way out. They are checked as they are now, since a person may have edited them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from agent.documents import figures
from agent.documents.export.files import export, refuse_own_folder, save
from agent.documents.export.formats import FORMATS
from agent.documents.export.source import Copy
from agent.documents.export.templates import Templates
from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.text import read_visible
from agent.engine.state import RunState
from agent.errors import InputError
from agent.run.details import RunKind
from agent.run.documents import Figure, FiguresByFile
from agent.writing import checking
from agent.writing.evidence import checker
from agent.writing.review import verdict
from agent.writing.run_facts import has_numbers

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
    of_documents = [name for name in formats if not (name in FORMATS and FORMATS[name].is_of_run)]
    is_workbook_only = bool(formats) and not of_documents
    names, warnings = (_present(state), []) if is_workbook_only else _documents_in(state, folder)
    checked, is_checked, files = _checked(state, cache, reading, names), _is_checked(state), []
    # First, so that a run which has none is refused before any file is written.
    book = _workbook(state, checked) if len(of_documents) < len(formats) else None
    for name, found in checked.items():
        if not is_workbook_only:
            place = destination / _place_of(name, names)
            files += export(
                folder / name,
                found,
                place,
                of_documents,
                with_evidence=is_checked,
                warn=warnings.append,
                templates=templates,
            )
        if not is_checked and state.details.use_case is None:
            warnings.append(f"{name} was written by a graph's own code, so its figures were not checked.")
        if flagged := [figure.text for figure in found if figure.is_unsupported]:
            listed = ", ".join(flagged[:MOST_NAMED]) + (", ..." if len(flagged) > MOST_NAMED else "")
            warnings.append(f"{name} has {len(flagged)} figure(s) with no source, marked in every copy: {listed}")
    if book:
        refuse_own_folder(destination, folder)
        save({book.name: Copy(book.content)}, destination)
        files.append(destination / book.name)
        warnings += [f"{book.name}: {warning}" for warning in book.warnings]
    return Exported(files, warnings + _warnings_about(state))


@dataclass(frozen=True)
class Download:
    name: str
    content: bytes
    warnings: Sequence[str] = ()  # the file itself has them too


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
    return _workbook(state, _checked(state, cache, reading, _present(state)))


def _workbook(state: RunState, checked: FiguresByFile) -> Download:
    # The review page imports this module, and most exports have no workbook.
    from agent.documents.workbook.book import workbook
    from agent.writing.run_workbook import contents_of

    # The answer, and a document that is not text, are as they were last checked.
    recorded = {name: found for name, found in checking.figures_of(state).items() if not checking.is_document(name)}
    flags = {
        name or "the answer": [figure for figure in found if figure.is_unsupported]
        for name, found in (checked | recorded).items()
    }
    book = workbook(contents_of(state, flags))
    return Download(f"{_workbook_name(state)}.xlsx", book.content, book.warnings)


def _workbook_name(state: RunState) -> str:
    """That of its use case or its one document, so that it is found beside the other copies."""
    names = [name for name in state.files if checking.is_document(name)]
    return state.details.use_case or (Path(names[0]).stem if len(names) == 1 else "workbook")


def _checked(state: RunState, cache: Path, reading: ReadingOptions, names: list[str]) -> FiguresByFile:
    if not (names and _is_checked(state)):
        return {name: [] for name in names}
    check, folder = checker(state, cache, reading), Path(state.created.folder)
    return {name: check(checking.read_document(folder, name, reading), name) for name in names}


def _is_checked(state: RunState) -> bool:
    """A graph's report is written by its own code, which the journal cannot see into."""
    return state.created.kind != RunKind.GRAPH


def _present(state: RunState) -> list[str]:
    return [name for name in state.files if checking.is_document(name) and Path(state.created.folder, name).is_file()]


def _documents_in(state: RunState, folder: Path) -> tuple[list[str], list[str]]:
    """Those that are still there, and a warning for each of the others."""
    names = [name for name in state.files if checking.is_document(name)]
    present = _present(state)
    if not present:
        cause = f"{', '.join(names)} is no longer in {folder}" if names else "it wrote no Markdown or text document"
        advice = " For its numbers as a workbook, use: --format xlsx" if has_numbers(state) else ""
        raise InputError(f"Run {state.run_id} has nothing to export: {cause}.{advice}")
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
    path = document_path(state, path)
    name = next((name for name in state.files if Path(state.created.folder, name).resolve() == path.resolve()), None)
    return checker(state, cache, reading)(figures.strip(read_visible(path, reading).text), name)
