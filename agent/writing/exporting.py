"""A run's documents on their way out. They are checked as they are now, since a person may have edited them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.documents import figures
from agent.documents.export import FORMATS, export
from agent.documents.figures import Figure
from agent.engine.state import RunState
from agent.errors import InputError
from agent.writing import checking
from agent.writing.evidence import checker
from agent.writing.review import verdict


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    warnings: list[str]


def export_run(
    state: RunState, cache: Path, destination: Path | None = None, formats: Sequence[str] = FORMATS
) -> Exported:
    """Blocking. The copies go to `destination`, by default `export/` in the run's folder."""
    if state.created.kind == "code":
        raise InputError(
            f"A coding run has no documents to export. See its change with: journeyman show {state.run_id}"
        )
    folder = Path(state.created.folder)
    destination = Path(destination).expanduser().absolute() if destination else folder / "export"
    names = [name for name in state.files if checking.is_document(name)]
    present = [name for name in names if (folder / name).is_file()]
    if not present:
        cause = f"{', '.join(names)} is no longer in {folder}" if names else "it wrote no Markdown or text document"
        raise InputError(f"Run {state.run_id} has nothing to export: {cause}.")
    warnings = [f"{name} is no longer in {folder}, so it was left out." for name in names if name not in present]
    check, files = checker(state, cache), []
    for name in present:
        # A graph's report is written by its own code, which the journal cannot see into.
        found = [] if state.created.kind == "graph" else check(checking.read_document(folder, name))
        twins = [other for other in present if Path(other).with_suffix("") == Path(name).with_suffix("")]
        place = destination / Path(name).parent / (Path(name).suffix[1:] if name != twins[0] else "")
        files += export(folder / name, found, place, formats)
        if state.created.kind == "graph":
            files.pop().unlink()  # a page of evidence would claim that it has no figures
            if "use_case" not in state.created.details:
                warnings.append(f"{name} was written by a graph's own code, so its figures were not checked.")
        if flagged := [figure.text for figure in found if figure.status == "unsupported"]:
            listed = ", ".join(flagged[:5]) + (", ..." if len(flagged) > 5 else "")
            warnings.append(f"{name} has {len(flagged)} figure(s) with no source, marked in every copy: {listed}")
    for name in filter(checking.is_formatted, checking.checked_documents(state)):
        warnings.append(
            f"{name} is not Markdown or text, so it was left out. Check it with: "
            f"journeyman check {name} --run {state.run_id}"
        )
    if any(question.kind == "review" for question in state.open_questions.values()):
        warnings.append(f"The review is still open. Finish it with: journeyman resume {state.run_id}")
    elif (reviewed := verdict(state)) and not reviewed["approved"]:
        warnings.append("The last review did not approve these documents.")
    return Exported(files, warnings)


def check_document(state: RunState, cache: Path, path: Path) -> list[Figure]:
    """Blocking. Any text, PDF or Word file, or one of the run's by its name, against the run's sources."""
    path = Path(path).expanduser()
    if not path.exists() and (own := Path(state.created.folder, path)).exists():
        path = own
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    return checker(state, cache)(figures.strip(checking.visible_text(path)))
