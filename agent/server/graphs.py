"""The routes under /graph. A stored graph is names and edges, never code."""

import hashlib
import json
import re

from fastapi import APIRouter, Request
from starlette.exceptions import HTTPException

from agent.engine.assignment import Assignment
from agent.engine.graph import Graph
from agent.errors import InputError, nearest
from agent.run.details import Details, RunKind
from agent.server import bodies, schemas
from agent.server.guard import client_of
from agent.server.refusals import Json
from agent.server.runs import Serving
from agent.server.service import Service
from use_cases import code_review

BUILT_IN = "code-review"
GRAPHS_PER_HOUR = 1000
GRAPH_ID = re.compile(r"[0-9a-f]{16}")

router = APIRouter(prefix="/graph", tags=["Graphs"])


@router.post("/create", response_model=schemas.GraphId, openapi_extra=bodies.described(schemas.NewGraph))
async def create_graph(request: Request, service: Serving) -> Json:
    """Store a graph of registered nodes. The same graph always gets the same id."""
    new, known = await bodies.read(request, schemas.NewGraph, service.settings), service.registry.nodes
    if unknown := [name[:100] for name in new.nodes if name not in known]:
        raise InputError(f"No node is registered as '{unknown[0]}'.{nearest(unknown[0], known)}")
    shape = Graph(dict.fromkeys(new.nodes).keys(), new.edges, new.start, new.max_visits).shape()
    graph_id = hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()[:16]
    if await service.shared.get(f"graphs/{graph_id}") is None:
        await service.count("graphs", client_of(request.scope), GRAPHS_PER_HOUR)
        await service.shared.update(f"graphs/{graph_id}", lambda _: shape)
    return Json({"graph_id": graph_id})


@router.post("/run", response_model=schemas.GraphRun, openapi_extra=bodies.described(schemas.NewGraphRun))
async def run_graph(request: Request, service: Serving) -> Json:
    """Run a graph. A run that waits for a person returns at once, with `finished` false and its `questions`."""
    new = await bodies.read(request, schemas.NewGraphRun, service.settings)
    graph = await _graph(service, new.graph_id)
    assignment = Assignment(graph, parameters=new.state, details=Details(graph_id=new.graph_id).stored())
    run_id = await service.start(client_of(request.scope), lambda _: assignment)
    with service.wakeups.on(run_id) as wakeup:
        while True:
            view = await service.view(run_id)
            if (
                view.status != "running"
                or not new.wait
                or service.wakeups.is_closing
                or await request.is_disconnected()
            ):
                return Json(view.as_graph_run())
            await wakeup.wait(had_news=False)


@router.get("/state/{run_id}", response_model=schemas.GraphRun)
async def get_graph_run(run_id: str, service: Serving) -> Json:
    """A graph run's state, and its visits so far."""
    view = await service.view(run_id)
    if view.state.created.kind != RunKind.GRAPH:
        raise HTTPException(404, f"Run {run_id} is not a graph's. Use GET /runs/{run_id}")
    return Json(view.as_graph_run())


async def _graph(service: Service, graph_id: str) -> Graph:
    if graph_id == BUILT_IN:
        return code_review.graph()
    if GRAPH_ID.fullmatch(graph_id) and (shape := await service.shared.get(f"graphs/{graph_id}")):
        return Graph(**shape)
    raise HTTPException(404, f"There is no graph {graph_id[:100]!r}. Use '{BUILT_IN}', or POST /graph/create.")
