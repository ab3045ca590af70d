"""Reads request bodies within the server's limits: JSON whatever its Content-Type says, or a form with files."""

import base64
import json
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from agent.engine.threads import in_thread
from agent.engine.workflow_file import parse_document
from agent.engine.yaml_text import TooDeepError, TooMuchTextError
from agent.errors import InputError
from agent.server.guard import MB, too_large_for
from agent.server.refusals import explain
from agent.server.schemas import Body, NewFile, NewRun
from agent.server.uploads import MOST_FILES, Upload
from agent.wiring.option import SWITCH
from agent.wiring.settings import Settings

B = TypeVar("B", bound=Body)


def described(model: type[Body], *, form: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    content: dict[str, Any] = {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}
    if form:
        parts: dict[str, Any] = {name: {"type": "string"} for name in model.model_fields}
        parts["files"] = {"type": "array", "items": {"type": "string", "format": "binary"}}
        content["multipart/form-data"] = {"schema": {"type": "object", "properties": parts}}
    return {"requestBody": {"required": True, "content": content}}


def parse(text: bytes | str, settings: Settings, what: str, *, is_json: bool = True) -> Any:
    """Blocking."""
    too_deep = InputError(f"{what} is nested more than {settings.max_nesting} deep (--max-nesting). Flatten it.")
    try:
        data = parse_document(
            text, is_json=is_json, most_characters=settings.max_body * MB, deepest=settings.max_nesting
        )
    except TooMuchTextError:
        raise HTTPException(413, too_large_for(settings)) from None
    except TooDeepError:
        raise too_deep from None
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
    level = [data]
    for _ in range(settings.max_nesting + 1):
        level = _level_below(level)
    if level:
        raise too_deep
    return data


def _level_below(level: list[Any]) -> list[Any]:
    below: list[Any] = []
    for item in level:
        if isinstance(item, dict):
            below += item.values()
        elif isinstance(item, list):
            below += item
    return below


async def read(request: Request, model: type[B], settings: Settings) -> B:
    try:
        content = await request.body()
    except ClientDisconnect:
        raise InputError("The request was cut off. Send it again.") from None
    return await in_thread(lambda: _checked(model, parse(content, settings, "The body")))


def _checked(model: type[B], data: Any) -> B:
    if not isinstance(data, dict):
        raise InputError(f"The body must be a JSON object. Its keys: {', '.join(model.model_fields)}.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None


async def read_run(request: Request, settings: Settings) -> tuple[NewRun, list[Upload]]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        new, uploads = await _read_form(request, settings)
    else:
        new, uploads = await read(request, NewRun, settings), []
    return new, await in_thread(_all_uploads, new, uploads, settings)


def _all_uploads(new: NewRun, parts: list[Upload], settings: Settings) -> list[Upload]:
    """Blocking. Files have a limit of their own, and the rest of the request is held to that of any other body."""
    uploads = [*parts, *map(_upload, new.files)]
    rest = json.dumps([new.task, new.workflow, new.parameters, new.context], ensure_ascii=False)
    if sum(len(upload.content) for upload in uploads) > settings.max_upload * MB or len(rest) > settings.max_body * MB:
        raise HTTPException(413, too_large_for(settings))
    return uploads


def _upload(file: NewFile) -> Upload:
    if (file.content is None) == (file.content_base64 is None):
        raise InputError(f"Give the file {file.name!r} either 'content' or 'content_base64'.")
    try:
        if file.content is not None:
            return Upload(file.name, file.content.encode(), file.role)
        return Upload(
            file.name, base64.b64decode("".join((file.content_base64 or "").split()), validate=True), file.role
        )
    except ValueError:
        raise InputError(f"The content of {file.name!r} is not {'text' if file.content else 'base64'}.") from None


async def _read_form(request: Request, settings: Settings) -> tuple[NewRun, list[Upload]]:
    """A file is a part named `files`, or one named after its role. `workflow=@flow.yaml` is the workflow."""
    data: dict[str, Any] = {}
    uploads = []
    try:
        async with request.form(max_files=MOST_FILES, max_fields=50, max_part_size=settings.max_body * MB) as form:
            for key, part in form.multi_items():
                if isinstance(part, str):
                    data[key] = part
                elif key in NewRun.model_fields and key != "files":
                    data[key] = (await part.read()).decode("utf-8-sig", errors="replace")
                elif part.filename or part.size:  # a browser sends an empty part when no file was chosen
                    role = None if key in ("files", "file") else key
                    uploads.append(Upload(part.filename or "", await part.read(), role))
    except (ValueError, LookupError, ClientDisconnect) as error:
        raise InputError(f"The form cannot be read: {error}") from None
    if "files" in data:
        raise InputError("'files' must be a file. With curl: -F files=@PATH")
    if "parameters" in data:
        data["parameters"] = await in_thread(parse, data["parameters"], settings, "'parameters'")
    data |= {key: SWITCH.get(data[key].lower(), data[key]) for key in ("sample", "auto_plan") if key in data}
    return _checked(NewRun, data), uploads
