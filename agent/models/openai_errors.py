"""Reads the errors of OpenAI and of compatible servers, which differ in where they put the cause."""

import json
import re

from agent.models.retry import Cause, Fault, http_fault, network_fault, retry_after

POLICY_CODES = ("content_filter", "invalid_prompt", "bio_policy", "cyber_policy", "misalignment_policy_violation")
LM_STUDIO_OVERFLOW = re.compile(r"greater than the context length|context the overflows|Context size has been exceeded")
LM_STUDIO_NO_ROUTE = "Unexpected endpoint"


class Refused(Exception):
    """The provider's filter blocked the request. That is the model's answer, and no fault of the connection."""


def sdk_fault(error: Exception) -> Fault | Refused:
    import openai

    if not isinstance(error, openai.APIError) or isinstance(error, openai.APIConnectionError):
        return network_fault(error)
    if isinstance(error, openai.APIStatusError):
        return body_fault(error.body or error.message, error.status_code, retry_after(error.response.headers))
    return body_fault(error.body or error.message)


def body_fault(error: object, status: int | None = None, delay: float | None = None) -> Fault | Refused:
    """`error` is the value of a body's `error` key. One that came under status 200 has no status of its own."""
    fields = error if isinstance(error, dict) else {}
    message, code = _message(error), fields.get("code")
    if code in POLICY_CODES:
        return Refused(message)
    if LM_STUDIO_OVERFLOW.search(message):
        return Fault(Cause.OVERFLOW, message)
    return http_fault(status or _implied_status(code, fields.get("type"), message), message, code, delay)


def _implied_status(code: object, kind: object, message: str) -> int:
    if isinstance(code, int) and code >= 400:  # OpenRouter and llama.cpp
        return code
    if code in ("rate_limit_exceeded", "too_many_requests"):
        return 429
    if message.startswith(LM_STUDIO_NO_ROUTE):
        return 404
    return 400 if kind == "invalid_request_error" else 500


def _message(error: object) -> str:
    if not isinstance(error, dict):
        return str(error)  # LM Studio's errors are plain text
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # OpenRouter's own message says only that a provider failed
        return f"{metadata.get('provider_name') or 'The provider'}: {_upstream_message(metadata['raw'])}"
    return str(error.get("message") or error)


def _upstream_message(raw: object) -> str:
    """`raw` is the body that the provider behind OpenRouter sent, as text or decoded."""
    try:
        body = json.loads(raw) if isinstance(raw, str) else raw
    except (ValueError, RecursionError):
        body = raw
    error = body.get("error", body) if isinstance(body, dict) else body
    return str(error.get("message") or raw) if isinstance(error, dict) else str(error)
