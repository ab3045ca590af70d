"""The page's routes. `public` serves its code, which holds no data; `private` sits behind the token.

What draws a run is imported on first use: it brings in the Markdown parser and the figure check.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request
from starlette.exceptions import HTTPException
from starlette.responses import Response

from agent.documents.export.formats import FORMATS
from agent.documents.told import Told, workspace_folder
from agent.engine.scheduler import is_sleeping
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.html import stylesheet
from agent.run.details import RunKind
from agent.run.questions import PlanApproval, topic_of
from agent.server import bodies, checks
from agent.server.refusals import Json
from agent.server.runs import Serving, download_headers
from agent.server.schemas import NewAnswer
from agent.server.service import NO_LONGER_OPEN, Service

if TYPE_CHECKING:
    from agent.server.page.documents import Documents
    from agent.server.page.readings import ReadingFiles
    from agent.writing.exporting import Download

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types sections"
)
SHOWN = (".md", ".markdown", ".txt", ".html", ".htm", ".docx", ".png", ".jpg", ".jpeg", ".gif")

public = APIRouter(include_in_schema=False)
private = APIRouter(prefix="/page", include_in_schema=False)


@public.get("/")
def index() -> Response:
    return static_file("index.html")


@public.get("/static/report.css")
def report_style() -> Response:
    """The style of the parts that the page shares with the HTML report and the evidence page."""
    return Response(stylesheet("base.css", "columns.css", "trace.css"), media_type=TYPES[".css"])


@public.get("/static/{name}")
def static_file(name: str) -> Response:
    file = next((file for file in STATIC.iterdir() if file.name == name and file.suffix in TYPES), None)
    if file is None:
        raise HTTPException(404, f"The page has no file {name[:100]!r}. Reload it.")
    return Response(file.read_bytes(), media_type=TYPES[file.suffix], headers={"Content-Security-Policy": POLICY})


@private.get("/runs/{run_id}")
async def run_sections(run_id: str, service: Serving, have: str = "", trace: bool = False) -> Json:
    """A section's key is a hash of its HTML, which is left out if `have` lists that key."""
    from agent.server.page.drawing import key
    from agent.server.page.sections import Sections

    view = await service.view(run_id)
    events = (await service.events(run_id))[: view.seq]
    refusal = partial(service.run_policy.refusal, model=service.model_of(view.state))
    async with _documents(service, view.state) as documents:
        drawn = await in_thread(Sections, view, events, documents, _readings(service, view.state), refusal)
        sections = {key(html): html for html in await in_thread(drawn.all, trace)}
    known = set(have.split(","))
    listed = [{"key": name} | ({} if name in known else {"html": html}) for name, html in sections.items()]
    standing = {"status": view.status, "is_sleeping": is_sleeping(view.state)}
    return Json({"title": drawn.title, **standing, "seq": view.seq, "sections": listed})


@private.get("/runs/{run_id}/copies/{name:path}")
async def document_copy(run_id: str, name: str, format: str, service: Serving, charts: bool = False) -> Response:
    """With `charts`, a copy whose charts lie beside it comes in a ZIP with them."""
    if format in FORMATS and FORMATS[format].is_of_run:
        return await workbook(run_id, service)
    return await _made_by(service, run_id, lambda documents: documents.copy(name, format, charts))


@private.get("/runs/{run_id}/evidence/{name:path}")
async def evidence_page(run_id: str, name: str, service: Serving) -> Response:
    return await _made_by(service, run_id, lambda documents: documents.evidence(name))


@private.get("/runs/{run_id}/edited/{name:path}")
async def edited_document(run_id: str, name: str, service: Serving) -> Response:
    return await _made_by(service, run_id, lambda documents: documents.as_it_is(name))


@private.get("/runs/{run_id}/workbook")
async def workbook(run_id: str, service: Serving) -> Response:
    from agent.writing.exporting import workbook_copy

    state, _ = await service.as_it_ran(run_id)
    return _sent(await in_thread(workbook_copy, state, service.session.places.cache, service.reading_of(state)))


@private.post("/runs/{run_id}/readings")
async def save_reading(run_id: str, request: Request, service: Serving) -> Json:
    """The body is like an answer to the open plan, whose `choice` is the reading's place there, from 0."""
    given = await bodies.read(request, NewAnswer, service.settings)
    state = (await service.view(run_id)).state
    question = state.open_questions.get(given.id)
    if question is None or not isinstance(plan := topic_of(question), PlanApproval):
        raise HTTPException(409, NO_LONGER_OPEN)
    readings = {str(place): reading for place, reading in enumerate(plan.readings or ())}
    if given.choice not in readings:
        raise HTTPException(404, "The plan has no such reading. Reload the page.")
    await in_thread(_readings(service, state).save, readings[given.choice], given.text or "")
    return Json({})


@private.post("/check")
async def check(request: Request, service: Serving) -> Json:
    """The body is that of `POST /check`."""
    from agent.server.page.findings import draw_findings

    return Json({"html": await in_thread(draw_findings, await checks.outcome_of(request, service))})


async def _made_by(service: Service, run_id: str, make: Callable[["Documents"], "Download"]) -> Response:
    async with _documents(service, (await service.view(run_id)).state) as documents:
        return _sent(await in_thread(make, documents))


def _sent(file: "Download") -> Response:
    return Response(file.content, headers=download_headers(file.name) | {"Content-Type": "application/octet-stream"})


def _workspace(service: Service, state: RunState) -> Path:
    return workspace_folder(service.session.places.storage, state.details.workspace)


def _readings(service: Service, state: RunState) -> "ReadingFiles":
    from agent.server.page.readings import ReadingFiles

    return ReadingFiles(None if service.settings.temporal else Told(_workspace(service, state)).shelf)


@asynccontextmanager
async def _documents(service: Service, state: RunState) -> AsyncIterator["Documents"]:
    """From the run's folder, where a person may have edited them; from the store if that folder is a worker's."""
    from agent.server.page.documents import Documents

    workspace, cache, reading = _workspace(service, state), service.session.places.cache, service.reading_of(state)
    if state.created.kind == RunKind.CODE or (not service.settings.temporal and state.folder.is_dir()):
        yield Documents(state, state.folder, workspace, cache, reading)
        return
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for name, digest in state.files.items():
            path = (folder / name).resolve()
            is_shown = path.suffix.lower() in SHOWN and path.is_relative_to(folder)
            if is_shown and (content := await service.store.get_blob(state.run_id, digest)) is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                await in_thread(path.write_bytes, content)
        yield Documents(state, folder, workspace, cache, reading)
