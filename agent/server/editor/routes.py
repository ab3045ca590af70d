"""The extension's own routes, which only read. It acts through those under /runs.

`editors/vscode/src/served.d.ts` has their shapes. An installed extension outlives an upgrade, so only add to them.
"""

import time
from contextlib import suppress
from dataclasses import asdict

from fastapi import APIRouter
from starlette.responses import Response

from agent.documents.decoding import decode
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.server.editor.setup import setup_of
from agent.server.editor.wording import standing
from agent.server.refusals import Json
from agent.server.runs import Serving, download_headers, find_runs, reviewed_content
from agent.server.service import Service
from agent.server.views import View

LONGEST_WAIT = 20.0  # seconds, well within a client's and a proxy's patience
MOST_RUNS = 100

router = APIRouter(prefix="/editor", include_in_schema=False)


@router.get("/setup")
async def setup(service: Serving) -> Json:
    return Json(asdict(await in_thread(setup_of, service)))


@router.get("/runs")
async def runs_of_project(project: str, service: Serving) -> Json:
    listed = []
    for run in await find_runs(service, project=project, limit=MOST_RUNS):
        status = standing(run["status"], is_rejected=run["is_rejected"])
        listed.append({"id": run["run_id"], "name": run["name"], "status": status, "created": run["created"]})
    return Json(listed)


@router.get("/runs/{run_id}")
async def run(run_id: str, service: Serving, have: str = "") -> Json:
    """While its `version` is the one in `have`, the reply waits. Any process may change a run, even an ended one."""
    from agent.server.editor.shown import shown_run  # it loads the Markdown parser, and a server should start at once

    view = await service.view(run_id)
    if _version(view) == have:
        await _wait_for_news(service, view)
        view = await service.view(run_id)
    events = (await service.events(run_id))[: view.seq]
    shown = await in_thread(shown_run, view, events, service.run_policy, service.model_of(view.state))
    return Json(shown | {"version": _version(view)})


@router.get("/runs/{run_id}/text/{sha256}")
async def content_as_text(run_id: str, sha256: str, service: Serving) -> Response:
    """Read as the team read it, and sent as UTF-8."""
    state = (await service.view(run_id)).state
    content = await reviewed_content(service, state, sha256)
    with suppress(InputError):  # a binary file goes as it is
        text = await in_thread(decode, content, "It", service.reading_of(state).encoding)
        content = text.encode()
    return Response(content, headers=download_headers(sha256))


def _version(view: View) -> str:
    return f"{view.seq}-{view.status}"


async def _wait_for_news(service: Service, view: View) -> None:
    run_id, deadline = view.state.run_id, time.monotonic() + LONGEST_WAIT
    with service.wakeups.on(run_id) as wakeup:
        while time.monotonic() < deadline and not service.wakeups.is_closing:
            if await service.is_driven(run_id) != view.driven or await service.store.read(run_id, after=view.seq):
                return
            await wakeup.wait(had_news=False)
