"""`POST /check`: a document's claims, against the files sent with it or against a run. Nothing is stored."""

from base64 import b64encode
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request

from agent.documents.options import options_or_variables
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.server import bodies, schemas, uploads
from agent.server.guard import client_of
from agent.server.refusals import Json, Refusal
from agent.server.runs import Serving
from agent.server.service import Service
from agent.server.uploads import Upload
from agent.wiring.session import Session

if TYPE_CHECKING:
    from agent.documents.findings import Findings

router = APIRouter(tags=["Checks"])


@dataclass(frozen=True)
class Outcome:
    name: str  # of the document
    run_id: str | None
    findings: "Findings"
    notices: list[str]
    annotated: dict[str, str] | None


@router.post("/check", response_model=schemas.Checked, openapi_extra=bodies.described(schemas.NewCheck, form=True))
async def check(request: Request, service: Serving) -> Json:
    """Check a document's claims against files or a run, with no model. A flagged figure is still a 200.

    As a form, the document is the part named `document`, each file a part named `files`, and `parameters` JSON text.
    """
    found = await outcome_of(request, service)
    listed = [{"file": found.name, "place": found.findings.place(one)} | asdict(one) for one in found.findings.figures]
    return Json({"run_id": found.run_id, "figures": listed, "notices": found.notices, "annotated": found.annotated})


async def outcome_of(request: Request, service: Service) -> Outcome:
    new, document, files = await bodies.read_check(request, service.settings)
    state, notices = await service.as_it_ran(new.run_id) if new.run_id else (None, [])
    await service.count("checks", client_of(request.scope), service.settings.runs_per_hour)
    async with service.checking:
        return await in_thread(_check, new, document, files, state, notices, service.session)


def _check(
    new: schemas.NewCheck,
    document: Upload,
    files: list[Upload],
    state: RunState | None,
    notices: list[str],
    session: Session,
) -> Outcome:
    """Blocking."""
    # The check is slow to load, and a server should start at once.
    from agent.documents.annotated.copy import suggested_name, write_annotated
    from agent.documents.findings import Findings
    from agent.writing.any_document import Checked, check_file, is_table, open_document, placed_in, unread
    from agent.writing.exporting import check_document

    with TemporaryDirectory(prefix="journeyman-check-") as folder:
        path = Path(uploads.save(Path(folder, "document"), [document])[0].path)
        if is_table(path):
            cause = f"{path.name} is a table."
            plain = f"{cause} Choose a document to check, and put tables with the files that back it."
            raise Refusal(422, f"{cause} Give a document as 'document', and tables as 'files'.", plain)
        inputs, cache = uploads.save(Path(folder, "files"), files), session.places.cache
        if state:
            reading = options_or_variables(state.details.options)
            visible = open_document(path, reading)
            checked = Checked(visible, placed_in(visible, check_document(state, cache, path, reading)), unread(visible))
        else:
            reading, told = session.for_exports(new.parameters.rates)
            parameters = new.parameters.model_dump() | {"context": new.context}
            checked = check_file(path, inputs, cache, reading, told, parameters)
        findings, notices, annotated = Findings(checked.document, checked.figures), [*notices, *checked.notices], None
        if new.annotate:
            write_annotated(copy := Path(folder, f"copy{suggested_name(path).suffix}"), path, findings, notices)
            annotated = {"name": suggested_name(path).name, "content_base64": b64encode(copy.read_bytes()).decode()}
    return Outcome(document.name, new.run_id, findings, notices, annotated)
