"""A reply that never ends is cut off with its cause, through each provider's real SDK."""

import gzip

import pytest

from agent.models import meter, retry
from agent.models.base import ModelError
from tests.support.providers import PROVIDERS, Endless, Say
from tests.support.providers.anthropic_wire import _event
from tests.support.providers.client import READ, session
from tests.support.providers.wire import data

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)

WORDS = "again and " * 500


def chat(**delta):
    return data({"choices": [{"index": 0, "delta": delta}]})


def claude(kind, **delta):
    return _event("content_block_delta", index=0, delta={"type": kind, **delta})


def gemini(**part):
    return data({"candidates": [{"content": {"role": "model", "parts": [part]}}]})


EVENTS = {
    "openai": {
        "text": chat(content=WORDS),
        "thinking": chat(reasoning_content=WORDS),
        "arguments": chat(tool_calls=[{"index": 0, "function": {"name": "read_file", "arguments": WORDS}}]),
        "empty": chat(),
        "letters": chat(content="a"),
    },
    "anthropic": {
        "text": claude("text_delta", text=WORDS),
        "thinking": claude("thinking_delta", thinking=WORDS),
        "arguments": claude("input_json_delta", partial_json=WORDS),
        "empty": claude("text_delta", text=""),
        "letters": claude("text_delta", text="a"),
    },
    "gemini": {
        "text": gemini(text=WORDS),
        "thinking": gemini(text=WORDS, thought=True),
        "arguments": gemini(functionCall={"name": "read_file", "args": {"path": WORDS}}),
        "empty": gemini(text=""),
        "letters": gemini(text="a"),
    },
}


async def failure(provider, answer):
    async with session(provider, answer) as s:
        with pytest.raises(ModelError) as raised:
            await s.ask(tools=[READ], max_tokens=100)
    assert len(str(raised.value)) < 600
    return str(raised.value), len(s.server.requests)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("text", "over 65,600 characters of text when asked for at most 100 tokens"),
        ("arguments", "over 65,600 characters of text"),
        ("thinking", "over 65,600 characters of thinking"),
        ("empty", "over 150 empty chunks"),
        ("letters", "over 450 chunks"),
    ],
)
async def test_endless_events_are_cut_off_and_not_asked_for_again(provider, kind, cause, monkeypatch):
    monkeypatch.setattr(meter, "SPARE_EMPTY_CHUNKS", 50)
    monkeypatch.setattr(meter, "SPARE_CHUNKS", 50)
    monkeypatch.setattr(meter, "SPARE_CHARACTERS", 64_000)
    message, requests = await failure(provider, Endless(EVENTS[provider][kind].encode()))
    assert "did not end" in message and cause in message and requests == 1


@pytest.mark.parametrize(
    "answer",
    [
        Endless(b"x" * 2**16, start=b'data: {"text": "'),
        Endless(gzip.compress(b"x" * 2**24)[10:-8], gzip.compress(b"")[:10], headers={"content-encoding": "gzip"}),
    ],
    ids=["one line", "compressed"],
)
async def test_bytes_that_bring_nothing_are_cut_off(provider, answer, monkeypatch):
    monkeypatch.setattr(meter, "LARGEST_GAP", 2**17)
    assert "with no usable content" in (await failure(provider, answer))[0]


@pytest.mark.parametrize("line", [b"\n", b"{ x\n"])
async def test_lines_that_bring_nothing_are_cut_off(provider, line, monkeypatch):
    monkeypatch.setattr(meter, "MOST_IDLE_LINES", 500)
    assert "over 500 lines" in (await failure(provider, Endless(line * 100)))[0]


async def test_slow_signs_of_life_do_not_keep_a_call_open_for_ever(provider, monkeypatch):
    monkeypatch.setattr(meter, "LONGEST_WAIT", 0.3)
    assert "no content for" in (await failure(provider, Endless(EVENTS[provider]["empty"].encode(), pause=0.05)))[0]


async def test_an_endless_error_is_judged_by_its_status(provider, monkeypatch):
    monkeypatch.setitem(retry.RETRIES, retry.Cause.BUSY, 0)
    assert "is busy or failing" in (await failure(provider, Endless(b"x" * 2**16, status=500)))[0]


async def test_a_long_reply_within_its_tokens_is_whole(provider):
    async with session(provider, Say(WORDS, remark=WORDS)) as s:
        assert (await s.ask(max_tokens=1000)).text == WORDS
