"""The HTTP application: the routes, behind the guard."""

from importlib import metadata
from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic.json_schema import models_json_schema
from starlette.requests import Request

from agent.server import checks, graphs, reference, refusals, runs, schemas, streams
from agent.server.editor import routes as editor
from agent.server.guard import Guard
from agent.server.page import routes as page
from agent.server.refusals import Json
from agent.server.service import Service

DESCRIPTION = """Start runs, follow them and answer their questions. Send the token as `Authorization: Bearer TOKEN`.

`WS /runs/{run_id}/stream?after=N` and `WS /graph/stream/{run_id}?after=N` send each event of the run's journal after \
the first N, as JSON with its `seq`, and close with 1000 when the run has ended. A browser gives the token as the \
subprotocols `journeyman` and `bearer.TOKEN`."""
PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": description}
    for status, description in {
        400: "A form that cannot be read.",
        401: "The token is missing or wrong.",
        403: "The host, the origin, the project or the answer is not allowed.",
        404: "There is no such run, graph, question or file.",
        409: "The question has been answered, or the run has completed.",
        413: "The request is too large.",
        422: "The request cannot be used as given.",
        429: "Too many new runs or checks from this address. See Retry-After.",
        503: "The store cannot be used.",
    }.items()
}
BODIES = (schemas.NewRun, schemas.NewAnswer, schemas.NewGraph, schemas.NewGraphRun, schemas.NewCheck)

router = APIRouter(tags=["Server"])


@router.get("/health", response_model=schemas.Health, openapi_extra={"security": []})
async def health() -> Json:
    """Whether the server is up. It needs no token."""
    return Json({"status": "ok"})


@router.get("/about", response_model=schemas.About)
async def about(request: Request, service: runs.Serving) -> Json:
    """What this server offers."""
    cases = service.session.use_cases.values()
    return Json(
        {
            "version": request.app.version,
            "model": service.session.model,
            "strategy": service.session.settings.strategy,
            "projects": [str(folder) for folder in service.projects],
            "use_cases": [{key: getattr(case, key) for key in schemas.UseCase.model_fields} for case in cases],
            "nodes": list(service.registry.nodes),
            "tools": list(service.registry.names()),
        }
    )


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Routes read their own bodies, and the guard checks the token, so FastAPI knows of neither."""
        document = super().openapi()
        if "security" not in document:
            models = [(model, "validation") for model in BODIES]
            _, bodies = models_json_schema(models, ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
            document["components"]["schemas"] |= bodies["$defs"]
            document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{"token": []}]
        return document


def create_app(service: Service) -> FastAPI:
    """The service must be open."""
    app = _Api(
        title="Journeyman",
        version=_version(),
        description=DESCRIPTION,
        docs_url=None,  # both stock pages load their code from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for routes in (graphs.router, runs.router, checks.router, router):
        app.include_router(routes, responses=PROBLEMS)
    for routes in (streams.router, reference.router, page.public, page.private, editor.router):
        app.include_router(routes)

    async def refuse(request: Request, error: Exception) -> Json:
        return refusals.response_to(error)

    for kind in refusals.KINDS:
        app.add_exception_handler(kind, refuse)
    app.add_middleware(Guard, settings=service.settings, token=service.token)
    return app


def _version() -> str:
    try:
        return metadata.version("journeyman")
    except metadata.PackageNotFoundError:
        return "unreleased"
