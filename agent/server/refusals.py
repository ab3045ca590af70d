"""How a request is turned down: always `{"detail": "the cause and the fix"}`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from agent.engine.secrets import Redactor
from agent.errors import InputError, JourneymanError, RunBusyError

KINDS = (HTTPException, RequestValidationError, JourneymanError, Exception)
LONGEST_DETAIL = 4000


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()  # as ASCII, so that half of a surrogate pair is no error


class Refusal(HTTPException):
    """One whose `detail` names a flag, a field or a route. The page shows `plain` in its place."""

    def __init__(self, status: int, detail: str, plain: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(status, detail, headers)
        self.plain = plain


def conflict(detail: str, run_id: str) -> Refusal:
    """Someone who is looking at the run needs no id to know which is meant."""
    return Refusal(409, detail, detail.replace(f"Run {run_id}", "This run").replace(f"run {run_id}", "this run"))


def response_to(error: Exception) -> Json:
    if isinstance(error, Refusal):
        return _refusal(error.status_code, error.detail, error.headers, plain=error.plain)
    if isinstance(error, HTTPException):
        return _refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return _refusal(422, explain([item | {"loc": item["loc"][1:]} for item in error.errors()]))
    if not isinstance(error, JourneymanError):
        return _refusal(500, "The server met a bug. Its operator finds the details in storage/logs/journeyman.jsonl.")
    if isinstance(error, InputError):
        return _refusal(422, str(error))
    if isinstance(error, RunBusyError):
        return _refusal(409, str(error))
    return _refusal(503, str(error))


def explain(problems: Sequence[Any]) -> str:
    said = ((".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")) for item in problems[:5])
    return " ".join(f"'{where}': {what.rstrip('.')}." if where else f"{what.rstrip('.')}." for where, what in said)


def _refusal(status: int, detail: str, headers: Mapping[str, str] | None = None, **more: str) -> Json:
    wordings = {"detail": detail} | more
    return Json({key: Redactor()(words)[:LONGEST_DETAIL] for key, words in wordings.items()}, status, headers)
