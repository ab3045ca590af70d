"""The real engine in its real process, with the smallest instruction-tuned model."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import jsonschema
import openai
import pytest
from huggingface_hub import constants

from agent.models.base import (
    ContextOverflowError,
    ModelError,
    Request,
    ToolSpec,
    UserMessage,
)
from agent.models.embedded import EmbeddedModel, weights

pytestmark = pytest.mark.real_model

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[2]
HELLO = Request("Be brief.", [UserMessage("Say hello.")], 8)
STORY = Request("", [UserMessage("Write a very long story about a lighthouse.")], 2000)
CITY = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
WEATHER = ToolSpec("weather", "Today's weather in a city.", CITY)


class Screen:
    def __init__(self):
        self.deltas, self.started = [], asyncio.Event()

    def text(self, delta):
        self.deltas.append(delta)
        self.started.set()


@pytest.fixture(scope="module", autouse=True)
def downloaded(tmp_path_factory):
    if not weights.installed(TINY):
        weights.download(TINY, lambda *_: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)  # which would move with the next one
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
async def model():
    model = EmbeddedModel(TINY)
    yield model
    await model.close()


def processes():
    """The pid, parent and group of every living process."""
    table = subprocess.check_output(["ps", "-Ao", "pid=,ppid=,pgid=,stat="], text=True)
    return [tuple(map(int, row[:3])) for row in map(str.split, table.splitlines()) if not row[3].startswith("Z")]


def engine_of(parent):
    """An earlier test may have left a warm query process beside it."""
    children = [pid for pid, ppid, group in processes() if ppid == parent and group == pid]
    (engine,) = [pid for pid in children if "embedded" in subprocess.getoutput(f"ps -ww -o args= -p {pid}")]
    return engine


async def ended(engine):
    async with asyncio.timeout(10):
        while any(group == engine for _, _, group in processes()):
            await asyncio.sleep(0.05)


async def test_streaming_schema_tool_call_and_cancellation(model, monkeypatch, capfd):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key-that-must-stay-here")
    screen = Screen()
    story, hello = await asyncio.gather(
        model.complete(replace(STORY, max_tokens=12), screen), model.complete(HELLO, Screen())
    )
    assert len(screen.deltas) > 1
    assert (story.text, story.stop, story.usage.output_tokens) == ("".join(screen.deltas), "length", 12)
    assert hello.text and 10 < hello.usage.input_tokens < 40
    engine = engine_of(os.getpid())
    if sys.platform == "linux":
        assert b"must-stay-here" not in Path(f"/proc/{engine}/environ").read_bytes()

    properties = {
        "zone": {"anyOf": [{"enum": ["north", "south"]}, {"type": "null"}]},
        "pair": {"type": "array", "prefixItems": [{"const": 7}, CITY], "minItems": 2, "maxItems": 2},
        "file": {"type": "string", "pattern": r"^[a-z]{2,5}\.md$"},
        "about": {"type": "array", "items": {"type": "string", "maxLength": 6}, "minItems": 2, "maxItems": 3},
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    text = (await model.complete(replace(HELLO, schema=schema, max_tokens=150), Screen())).text
    jsonschema.validate(json.loads(text), schema)
    assert list(json.loads(text)) == list(properties)
    assert "\n" not in text

    ask = Request("", [UserMessage("What is the weather in Oslo?")], 40, [WEATHER], "required")
    (call,) = (await model.complete(ask, Screen())).tool_calls
    assert call.name == "weather"
    jsonschema.validate(call.arguments, CITY)

    with pytest.raises(ContextOverflowError, match="8,192"):
        await model.complete(replace(HELLO, system="7" * 8200), Screen())

    screen = Screen()
    writing = asyncio.create_task(model.complete(STORY, screen))
    await screen.started.wait()
    writing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await writing
    await ended(engine)
    assert (await model.complete(HELLO, Screen())).text
    assert capfd.readouterr() == ("", "")


async def test_a_killed_engine_is_one_line_and_the_next_call_works(model):
    screen = Screen()
    writing = asyncio.create_task(model.complete(STORY, screen))
    await screen.started.wait()
    os.kill(engine_of(os.getpid()), signal.SIGKILL)
    with pytest.raises(ModelError, match=r"\A.*lack of memory.*\Z"):
        await writing
    assert (await model.complete(HELLO, Screen())).text


async def test_json_that_loops_is_ended(model):
    schema = {"type": "array", "items": {"const": "international development"}, "minItems": 500}
    reply = await model.complete(replace(STORY, schema=schema), Screen())
    assert reply.stop == "malformed"
    assert reply.usage.output_tokens < 300


async def test_a_model_whose_template_knows_tools_is_still_held_to_a_schema(tmp_path):
    for file in weights.locate(TINY).iterdir():
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "chat_template.jinja").write_text(
        "{% if tools %}<tool_call>{{ raise_exception('it was given tools') }}{% endif %}"
        "{% for message in messages %}{{ message.content }}{% endfor %}"
    )
    model = EmbeddedModel(str(tmp_path))
    try:
        assert not (await model.traits()).native_tools
        reply = await model.complete(
            Request("", [UserMessage("Lima?")], 80, [WEATHER], tool_choice="required"), Screen()
        )
    finally:
        await model.close()
    assert (reply.stop, reply.text) == ("tool_calls", "")
    jsonschema.validate(reply.tool_calls[0].arguments, CITY)


async def test_the_benchmark_server_answers_the_openai_client_and_its_engine_dies_with_it():
    command = [sys.executable, "-m", "benchmarks.local_server", "--model", TINY, "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            with openai.OpenAI(base_url=server.stdout.readline().strip(), api_key="none") as client:
                messages = [{"role": "user", "content": [{"type": "text", "text": "Describe the sea."}]}]
                answer = client.chat.completions.create(model="local", messages=messages, stop=[" "], max_tokens=30)
            engine = engine_of(server.pid)
            os.kill(engine, signal.SIGSTOP)  # like an engine too busy to notice that its input has closed
        finally:
            server.kill()
    await ended(engine)
    assert len(answer.choices[0].message.content.split()) == 1
    assert answer.choices[0].finish_reason == "stop"
    assert answer.usage.prompt_tokens > answer.usage.completion_tokens > 0
