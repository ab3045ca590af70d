"""The routes under /runs."""

import mimetypes
import os
from contextlib import aclosing
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from agent.engine import runs
from agent.engine.effects import LARGEST_KEPT_FILE
from agent.engine.secrets import Redactor
from agent.engine.state import RunState
from agent.engine.threads import in_thread
from agent.run.questions import ChangeReview, topic_of
from agent.server import bodies, intake, listing, schemas
from agent.server.guard import client_of
from agent.server.refusals import Json, Refusal
from agent.server.service import Service

# A file is a download, and if a browser shows one anyway, it has no scripts and no origin.
INERT = {"Content-Security-Policy": "sandbox; default-src 'none'", "Cross-Origin-Resource-Policy": "same-origin"}
PLAIN_TYPES = ("image/png", "image/jpeg", "text/csv", "text/markdown", "text/plain", "application/json")
BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {"schema": {"type": "string", "format": "binary"}}}}}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
router = APIRouter(prefix="/runs", tags=["Runs"])


@router.post("", response_model=schemas.RunId, openapi_extra=bodies.described(schemas.NewRun, form=True))
async def start_run(request: Request, service: Serving) -> Json:
    """Start a task, a use case, a workflow or a coding task, and return at once.

    As a form, each file is a part named `files` or named after its role, and `parameters` is JSON text.
    """
    new, files = await bodies.read_run(request, service.settings)
    follows = None if new.follows is None else (await service.view(new.follows)).state
    build = partial(intake.assignment_for, new, session=service.session, projects=service.projects, follows=follows)
    return Json({"run_id": await service.start(client_of(request.scope), build, files, auto_plan=new.auto_plan)})


@router.get("", response_model=list[schemas.RunEntry])
async def list_runs(
    service: Serving,
    status: Annotated[str, Query(description="Only runs with this status.")] = "",
    project: Annotated[str, Query(description="Only coding runs in this folder.")] = "",
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    search: Annotated[
        str, Query(max_length=200, description="Words in its id, name, workspace, project, period or context.")
    ] = "",
    page: Annotated[int, Query(ge=1, description="Each page has `limit` runs.")] = 1,
    sleeping: Annotated[bool, Query(description="False leaves out the runs that wait for their time alone.")] = True,
) -> Json:
    """The runs in the store, newest first, wherever they were started."""
    return Json(
        await find_runs(
            service, status=status, project=project, search=search, limit=limit, page=page, sleeping=sleeping
        )
    )


async def find_runs(
    service: Service,
    *,
    status: str = "",
    project: str = "",
    search: str = "",
    limit: int,
    page: int = 1,
    sleeping: bool = True,
) -> list[dict[str, Any]]:
    """Newest first. An empty filter lets every run through."""
    folder = os.path.realpath(project) if project and "\0" not in project else project
    found = []
    settled = runs.FINISHED if status in (*runs.UNFINISHED, "running") else ()
    async with aclosing(runs.each_run(service.store, limit, settled, listing.described)) as entries:
        async for entry in entries:
            if entry.is_sleeping and not sleeping:
                continue
            run = listing.listed(entry)
            if folder not in ("", entry.project) or not listing.mentions(run, search):
                continue
            if entry.status == "interrupted" and status in ("", "interrupted", "running"):
                run["status"] = (await service.view(entry.run_id)).status
            if status in ("", run["status"]):
                found.append(run)
            if len(found) == page * limit:
                break
    return found[(page - 1) * limit :]


@router.get("/{run_id}", response_model=schemas.Run)
async def get_run(run_id: str, service: Serving) -> Json:
    """A run's steps, result, files and open questions."""
    return Json((await service.view(run_id)).as_run())


@router.post("/{run_id}/answers", response_model=schemas.Run, openapi_extra=bodies.described(schemas.NewAnswer))
async def answer_question(run_id: str, request: Request, service: Serving) -> Json:
    """Answer an open question. The run goes on by itself. Of two answers, the first stands and the second gets 409."""
    given = await bodies.read(request, schemas.NewAnswer, service.settings)
    await service.answer(run_id, given.id, given.choice, given.text)
    return await get_run(run_id, service)


@router.post("/{run_id}/resume", response_model=schemas.Run)
async def resume_run(
    run_id: str,
    request: Request,
    service: Serving,
    raise_limit: Annotated[bool, Query(description="If it was stopped at a limit, raise that as proposed.")] = False,
) -> Json:
    """Go on with a run whose `may_resume` is true. Its failed steps are tried again, and no finished one is."""
    await service.resume(client_of(request.scope), run_id, raises_limit=raise_limit)
    return await get_run(run_id, service)


@router.post("/{run_id}/undo", response_model=schemas.Run)
async def undo_run(run_id: str, service: Serving) -> Json:
    """Take back the change of a run whose `may_undo` is true, and return at once.

    Later edits are kept. If one is in the way, nothing is undone: the run's `answer` says why, and `may_undo` stays.
    """
    await service.undo(run_id)
    return await get_run(run_id, service)


@router.post("/{run_id}/cancel", response_model=schemas.Run)
async def cancel_run(run_id: str, service: Serving) -> Json:
    """Stop a run for good, whichever process drives it. Its record and files stay."""
    await service.cancel(run_id)
    return await get_run(run_id, service)


@router.get("/{run_id}/files/{path:path}", response_class=Response, responses=BYTES)
async def get_file(run_id: str, path: str, service: Serving) -> Response:
    """One of the run's `files`, as the run last wrote it."""
    view = await service.view(run_id)
    if digest := view.files.get(path):  # the path is a key in the journal, never a way into the disk
        if (content := await service.store.get_blob(run_id, digest)) is not None:
            return Response(content, headers=download_headers(path))
        file = Path(os.path.realpath(view.state.folder / path))  # too large for the store, or it holds a key
        if file.is_relative_to(os.path.realpath(view.state.folder)) and file.is_file():
            if file.stat().st_size > LARGEST_KEPT_FILE:
                return FileResponse(file, headers=download_headers(path))
            text = Redactor()((await in_thread(file.read_bytes)).decode("latin-1"))
            return Response(text.encode("latin-1"), headers=download_headers(path))
    missing = f"Run {run_id} has no file {path[:200]!r}."
    raise Refusal(404, f"{missing} Its 'files' lists them.", f"{missing} It may have been deleted.")


@router.get("/{run_id}/content/{sha256}", response_class=Response, responses=BYTES)
async def get_content(run_id: str, sha256: str, service: Serving) -> Response:
    """The `before` or `after` of a change in one of the run's code reviews."""
    content = await reviewed_content(service, (await service.view(run_id)).state, sha256)
    return Response(content, headers=download_headers(sha256))


async def reviewed_content(service: Service, state: RunState, sha256: str) -> bytes:
    run_id = state.run_id
    reviews = (topic for topic in map(topic_of, state.questions.values()) if isinstance(topic, ChangeReview))
    is_reviewed = any(sha256 in (change.before, change.after) for review in reviews for change in review.changes)
    if is_reviewed and (content := await service.store.get_blob(run_id, sha256)) is not None:
        return content
    raise HTTPException(404, f"No review of run {run_id} has that content. Use a change's 'before' or 'after'.")


def download_headers(path: str) -> dict[str, str]:
    kind = mimetypes.guess_type(path)[0] or ""
    return INERT | {
        "Content-Type": kind if kind in PLAIN_TYPES else "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(Path(path).name, safe='')}",
    }
