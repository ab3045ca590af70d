"""`/docs`: the OpenAPI document as one plain page, with no script and nothing from elsewhere."""

import json
import re
from collections.abc import Iterator
from html import escape
from typing import Any

from fastapi import APIRouter, Request
from starlette.responses import HTMLResponse

STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #8886 } h3 { margin: 2rem 0 0 }
table { border-collapse: collapse; width: 100% } pre { overflow-x: auto; background: #8882; padding: .5rem }
td { border-top: 1px solid #8884; padding: .25rem 1rem .25rem 0; vertical-align: top }
"""
POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def reference(request: Request) -> HTMLResponse:
    return HTMLResponse("\n".join(_page(request.app.openapi())), headers=POLICY)


def _page(document: dict[str, Any]) -> Iterator[str]:
    yield '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    yield f"<title>Journeyman API</title><style>{STYLE}</style><h1>Journeyman API</h1>"
    yield _prose(document["info"]["description"])
    yield '<p>For programs: <a href="openapi.json">openapi.json</a></p><h2>Routes</h2>'
    refusals: dict[str, str] = {}
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            yield f"<h3><code>{method.upper()} {escape(path)}</code></h3>{_prose(route.get('description', ''))}"
            rows = [
                (f"?{escape(given['name'])}=", _type(given["schema"]), _text(given.get("description", "")))
                for given in route.get("parameters", ())
                if given["in"] == "query"
            ]
            for label, part in (("Send", route.get("requestBody")), ("Get", route["responses"]["200"])):
                rows += [(label, _type(next(iter(part["content"].values()))["schema"]), "")] if part else []
            yield _table(rows)
            refusals |= {code: reply["description"] for code, reply in route["responses"].items() if code != "200"}
    yield '<h2>Refusals</h2><p>Each is a <a href="#Problem">Problem</a>.</p>'
    yield _table([(code, _text(meaning)) for code, meaning in refusals.items()])
    yield "<h2>Objects</h2>"
    for name, schema in sorted(document["components"]["schemas"].items()):
        yield f'<h3 id="{escape(name)}">{escape(name)}</h3>{_prose(schema.get("description", ""))}'
        required = schema.get("required", ())
        yield _table(
            [
                (
                    _text(f"`{key}`{'' if key in required else ' (optional)'}"),
                    _type(it),
                    _text(it.get("description", "")),
                )
                for key, it in schema["properties"].items()
            ]
        )
        yield from (f"<pre>{escape(json.dumps(example))}</pre>" for example in schema.get("examples", ()))


def _type(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        name = escape(schema["$ref"].rpartition("/")[2])
        return f'<a href="#{name}">{name}</a>'
    if "anyOf" in schema:
        return " or ".join(map(_type, schema["anyOf"]))
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"{_type(values)} by name"
    return "bytes" if schema.get("format") == "binary" else escape(schema.get("type", "any"))


def _text(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def _prose(text: str) -> str:
    return "".join(f"<p>{_text(paragraph)}</p>" for paragraph in text.split("\n\n") if paragraph)


def _table(rows: list[Any]) -> str:
    return f"<table>{''.join('<tr><td>' + '<td>'.join(row) for row in rows)}</table>"
