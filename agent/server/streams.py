"""A run's journal over a WebSocket. Each socket reads the store at its own pace, so there is no queue to grow."""

import asyncio
import json
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from starlette.exceptions import HTTPException

from agent.engine import codec
from agent.engine import events as ev
from agent.engine.whole import WholeOutputs
from agent.errors import JourneymanError
from agent.run.details import RunKind
from agent.server.refusals import response_to
from agent.server.service import Service

MOST_STREAMS = 2000
BATCH = 2000  # entries that a socket holds while its client is slow
OVER, TRY_AGAIN, BAD_REQUEST = 1000, 1013, 1008

router = APIRouter()


@router.websocket("/runs/{run_id}/stream")
@router.websocket("/graph/stream/{run_id}")
async def stream(socket: WebSocket, run_id: str, after: Annotated[str, Query()] = "0") -> None:
    service: Service = socket.app.state.service
    try:
        if not (after.isascii() and after.isdigit() and len(after) < 10):
            raise HTTPException(422, "'after' must be a whole number: the seq of the last event that you have.")
        if len(service.wakeups) >= MOST_STREAMS:
            raise HTTPException(429, f"This server has {MOST_STREAMS:,} streams open. Try again later.")
        await service.is_driven(run_id)
    except (HTTPException, JourneymanError) as error:
        return await socket.send_denial_response(response_to(error))
    await socket.accept("journeyman" if "journeyman" in socket.scope["subprotocols"] else None)
    sending = asyncio.create_task(_send(socket, service, run_id, int(after)))
    try:
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
    finally:
        sending.cancel()
        with suppress(asyncio.CancelledError, WebSocketDisconnect, RuntimeError):  # the client left in mid-send
            await sending


async def _send(socket: WebSocket, service: Service, run_id: str, after: int) -> None:
    store, whole, may_be_over = service.store, WholeOutputs(), True
    try:
        # A graph's outputs are put together from all that came before, also from what the client has already.
        read = 0 if after == 0 or (await service.view(run_id)).state.created.kind == RunKind.GRAPH else after
        with service.wakeups.on(run_id) as wakeup:
            while True:
                entries = (await store.read(run_id, after=read))[:BATCH]
                for entry in entries:  # one at a time: an entry may stand for a large blob
                    [event] = await codec.decode([entry], store, run_id, read)
                    event, read = whole(event), read + 1
                    if read > after:
                        await socket.send_text(json.dumps(ev.to_json(event) | {"seq": read}))
                    may_be_over = isinstance(event, ev.DriverStopped | ev.RunCancelled)
                    await asyncio.sleep(0)
                if len(entries) == BATCH:
                    continue
                if may_be_over:
                    view = await service.view(run_id)
                    if view.is_over and view.seq <= read:
                        return await socket.close(OVER)
                    may_be_over = view.is_over or view.state.cancelled
                    del view
                await wakeup.wait(had_news=bool(entries))
    except (HTTPException, JourneymanError) as error:
        if isinstance(error, HTTPException | ValueError):
            await socket.close(BAD_REQUEST, "The run was deleted.")
        else:
            await socket.close(TRY_AGAIN, "The store failed.")
