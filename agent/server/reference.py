"""`/docs`: the OpenAPI document as one plain page, with no script and nothing from elsewhere."""

import json
import re

from fastapi import APIRouter, Request
from starlette.responses import HTMLResponse

from agent.html import render
from agent.run.stored import Json

POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def reference(request: Request) -> HTMLResponse:
    return HTMLResponse(reference_page(request.app.openapi()), headers=POLICY)


def reference_page(api: Json) -> str:
    return render("reference.html", api=api, refusals=_refusals(api), split_code=_split_code, as_json=json.dumps)


def _refusals(api: Json) -> dict[str, str]:
    """The meaning of each status other than 200 that any route may answer with."""
    routes = (route for methods in api["paths"].values() for route in methods.values())
    replies = (reply for route in routes for reply in route["responses"].items())
    return {code: reply["description"] for code, reply in replies if code != "200"}


def _split_code(text: str) -> list[str]:
    """Every second piece stood between backticks."""
    return re.split("`([^`]+)`", text)
