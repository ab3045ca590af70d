"""The adapters' tests mean something only if the servers refuse what the real services do."""

import httpx2
import pytest

from tests.support.providers import KEY, Say, in_turn, provider_server

PATHS = {
    "anthropic": "/v1/messages",
    "gemini": "/v1/models/m:streamGenerateContent?alt=sse",
    "openai": "/v1/chat/completions",
}
USER = {"role": "user", "content": "Hi."}
PARTS = {"role": "user", "parts": [{"text": "Hi."}]}


def after(block):
    return {"messages": [USER, {"role": "assistant", "content": [block]}, USER]}


@pytest.mark.parametrize(
    ("provider", "body", "words"),
    [
        ("anthropic", after({"type": "tool_use", "id": "a", "name": "f", "input": {}}), "do not pair"),
        ("anthropic", after({"type": "thinking", "thinking": "", "signature": "x."}), "different conversation"),
        ("anthropic", after({"type": "text", "text": " "}), "whitespace"),
        ("anthropic", {"tool_choice": {"type": "any"}}, "forced"),
        ("anthropic", {"output_config": {"format": {"schema": {"type": "string", "maxLength": 1}}}}, "maxLength"),
        ("gemini", {"contents": [PARTS, {"role": "model", "parts": [{"functionCall": {}}]}, PARTS]}, "signature"),
        ("gemini", {"contents": [PARTS], "generationConfig": {"presencePenalty": 1}}, "presencePenalty"),
        ("openai", {"messages": [USER, {"role": "tool", "tool_call_id": "a", "content": ""}]}, "answer a call"),
    ],
)
def test_a_faulty_request_is_refused(provider, body, words):
    headers = {"authorization": f"Bearer {KEY}", "x-goog-api-key": KEY}
    body = {"model": "m", "stream": True, "max_tokens": 10, "messages": [USER]} | body
    with provider_server(provider, in_turn(Say("Hi."))) as server:
        url = f"http://127.0.0.1:{server.server_port}{PATHS[provider]}"
        status = httpx2.post(url, json=body, headers=headers, trust_env=False).status_code
    assert status == 400 and words in server.violations[0] and server.requests == []
