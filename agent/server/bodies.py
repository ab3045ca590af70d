"""Reads request bodies within the server's limits: JSON whatever its Content-Type says, or a form with files."""

import base64
import json
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request

from agent.engine.threads import in_thread
from agent.engine.workflow_file import parse_document
from agent.engine.yaml_text import TooDeepError, TooMuchTextError
from agent.errors import InputError
from agent.server.guard import MB, too_large_for
from agent.server.refusals import explain
from agent.server.schemas import Body, NewCheck, NewFile, NewRun
from agent.server.uploads import MOST_FILES, Upload
from agent.wiring.option import SWITCH
from agent.wiring.settings import Settings

B = TypeVar("B", bound=Body)
SWITCHES = ("sample", "auto_plan", "attended", "annotate")
DOCUMENT = "document"  # the field of a check, which in a form is a file


def described(model: type[Body], *, form: bool = False) -> dict[str, Any]:
    """A route's `openapi_extra`."""
    content: dict[str, Any] = {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}
    if form:
        parts: dict[str, Any] = {name: {"type": "string"} for name in model.model_fields}
        file = {"type": "string", "format": "binary"}
        parts["files"] = {"type": "array", "items": file}
        if DOCUMENT in parts:
            parts[DOCUMENT] = file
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
        raise too_large_for(settings) from None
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
    new, parts = await _read_either(request, NewRun, settings)
    rest = [new.task, new.workflow, new.parameters, new.context]
    return new, await in_thread(_all_uploads, parts, new.files, rest, settings)


async def read_check(request: Request, settings: Settings) -> tuple[NewCheck, Upload, list[Upload]]:
    """With the document, and the files to check it against."""
    new, parts = await _read_either(request, NewCheck, settings)
    listed = [*new.files, new.document.model_copy(update={"role": DOCUMENT})] if new.document else new.files
    uploads = await in_thread(_all_uploads, parts, listed, [new.parameters.model_dump(), new.context], settings)
    documents = [upload for upload in uploads if upload.role == DOCUMENT]
    files = [upload for upload in uploads if upload.role != DOCUMENT]
    if len(documents) != 1:
        raise InputError("Give one file to check, as 'document'. With curl: -F document=@PATH")
    if bool(files) == bool(new.run_id):
        raise InputError("Give either 'files' or 'run_id' to check it against. With curl: -F files=@PATH")
    if new.run_id and (new.context or new.parameters.model_fields_set):
        raise InputError("'context' and 'parameters' go with 'files'. A run has its own.")
    return new, documents[0], files


async def _read_either(request: Request, model: type[B], settings: Settings) -> tuple[B, list[Upload]]:
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await _read_form(request, model, settings)
    return await read(request, model, settings), []


def _all_uploads(parts: list[Upload], listed: list[NewFile], others: list[Any], settings: Settings) -> list[Upload]:
    """Blocking. Files have a limit of their own, and the rest of the request is held to that of any other body."""
    uploads = [*parts, *map(_upload, listed)]
    rest = json.dumps(others, ensure_ascii=False)
    if sum(len(upload.content) for upload in uploads) > settings.max_upload * MB or len(rest) > settings.max_body * MB:
        raise too_large_for(settings)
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


async def _read_form(request: Request, model: type[B], settings: Settings) -> tuple[B, list[Upload]]:
    """A file is a part named `files`, or one named after its role. `workflow=@flow.yaml` is the workflow."""
    data: dict[str, Any] = {}
    uploads = []
    try:
        async with request.form(max_files=MOST_FILES, max_fields=50, max_part_size=settings.max_body * MB) as form:
            for key, part in form.multi_items():
                if isinstance(part, str):
                    data[key] = part
                elif key in model.model_fields and key not in ("files", DOCUMENT):
                    data[key] = (await part.read()).decode("utf-8-sig", errors="replace")
                elif part.filename or part.size:  # a browser sends an empty part when no file was chosen
                    role = None if key in ("files", "file") else key
                    uploads.append(Upload(part.filename or "", await part.read(), role))
    except (ValueError, LookupError, ClientDisconnect) as error:
        raise InputError(f"The form cannot be read: {error}") from None
    for key in ("files", DOCUMENT):
        if key in data and key in model.model_fields:
            raise InputError(f"'{key}' must be a file. With curl: -F {key}=@PATH")
    for key in ("parameters", "output_schema"):
        if key in data:
            data[key] = await in_thread(parse, data[key], settings, f"'{key}'")
    data |= {key: SWITCH.get(data[key].lower(), data[key]) for key in SWITCHES if key in data}
    return _checked(model, data), uploads
