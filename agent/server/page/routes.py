"""The page's routes. `public` serves its code, which holds no data; `private` sits behind the token.

What draws a run is imported on first use: it brings in the Markdown parser and the figure check.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import Response

from agent.documents.options import ReadingOptions
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.html import stylesheet
from agent.orchestrator.origin import model_of
from agent.run.details import RunKind, RunOptions
from agent.server.refusals import Json
from agent.server.runs import INERT, Serving
from agent.server.service import Service

if TYPE_CHECKING:
    from agent.server.page.documents import Documents

STATIC = Path(__file__).with_name("static")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types sections"
)
SHOWN = (".md", ".markdown", ".txt", ".html", ".htm", ".docx", ".png", ".jpg", ".jpeg", ".gif")

public = APIRouter(include_in_schema=False)
private = APIRouter(prefix="/page/runs", include_in_schema=False)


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


@private.get("/{run_id}")
async def run_sections(run_id: str, service: Serving, have: str = "", trace: bool = False) -> Json:
    """A section's key is a hash of its HTML, which is left out if `have` lists that key."""
    from agent.server.page.drawing import key
    from agent.server.page.sections import Sections

    view = await service.view(run_id)
    events = (await service.events(run_id))[: view.seq]
    refusal = partial(service.run_policy.refusal, model=model_of(view.state) or service.session.model)
    async with _documents(service, view.state) as documents:
        drawn = await in_thread(Sections, view, events, documents, refusal)
        sections = {key(html): html for html in await in_thread(drawn.all, trace)}
    known = set(have.split(","))
    listed = [{"key": name} | ({} if name in known else {"html": html}) for name, html in sections.items()]
    return Json({"title": drawn.title, "status": view.status, "seq": view.seq, "sections": listed})


@private.get("/{run_id}/copies/{name:path}")
async def document_copy(run_id: str, name: str, format: str, service: Serving) -> Response:
    async with _documents(service, (await service.view(run_id)).state) as documents:
        content = await in_thread(documents.copy, name, format)
    return Response(content, media_type="application/octet-stream", headers=INERT)


@private.get("/{run_id}/edited/{name:path}")
async def edited_document(run_id: str, name: str, service: Serving) -> Response:
    async with _documents(service, (await service.view(run_id)).state) as documents:
        content = await in_thread(documents.as_it_is, name)
    return Response(content, media_type="application/octet-stream", headers=INERT)


@asynccontextmanager
async def _documents(service: Service, state: RunState) -> AsyncIterator["Documents"]:
    """From the run's folder, where a person may have edited them; from the store if that folder is a worker's."""
    from agent.server.page.documents import Documents

    cache = service.session.places.cache
    # The run's own choices, and the server's where it made none.
    reading = ReadingOptions.of(RunOptions.read(service.settings.lasting | state.details.options.stored()))
    if state.created.kind == RunKind.CODE or (not service.settings.temporal and state.folder.is_dir()):
        yield Documents(state, state.folder, cache, reading)
        return
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        for name, digest in state.files.items():
            path = (folder / name).resolve()
            is_shown = path.suffix.lower() in SHOWN and path.is_relative_to(folder)
            if is_shown and (content := await service.store.get_blob(state.run_id, digest)) is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                await in_thread(path.write_bytes, content)
        yield Documents(state, folder, cache, reading)
