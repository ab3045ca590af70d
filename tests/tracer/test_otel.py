import json
import sys

import pytest

from agent import Graph
from agent.engine import events as ev
from agent.engine.state import fold
from agent.errors import InputError
from agent.tracer import otel
from agent.tracer.logs import trace_id
from tests.support.collector import collecting

pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")


@pytest.fixture
def receiver(monkeypatch):
    with collecting() as server:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
        monkeypatch.setenv("LANGSMITH_ENDPOINT", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


async def exported(rig, running):
    rig.observers[:] = [exporter := otel.from_environment()]
    try:
        return await running
    finally:
        exporter.close()


def attributes(span):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}


@pytest.mark.parametrize(
    "settings",
    [{}, {"LANGSMITH_API_KEY": "a-key"}, {"LANGSMITH_TRACING": "true"}, {"JOURNEYMAN_TRACE_CONTENT": "1"}],
)
def test_there_is_no_exporter_unless_one_is_asked_for(receiver, monkeypatch, settings):
    monkeypatch.delenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert otel.from_environment() is None


def test_a_missing_extra_is_named_unless_export_is_disabled(receiver, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.sdk.resources", None)
    with pytest.raises(InputError, match=r"\[otel\]"):
        otel.from_environment()
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    assert otel.from_environment() is None


async def test_a_run_arrives_as_one_tree_without_its_content(rig, receiver, run_note):
    from opentelemetry import trace

    instance, tracer = await exported(rig, run_note())
    assert {span.trace_id.hex() for span in receiver.spans} == {trace_id(instance.instance_id)}
    assert len(receiver.spans) == len(tracer.spans) + 1
    [root], [step] = receiver.named("invoke_workflow demo"), receiver.named("invoke_agent note")
    chats = receiver.named("chat claude-sonnet-5-5")
    assert (root.parent_span_id, step.parent_span_id) == (b"", root.span_id)
    assert {span.parent_span_id for span in (*chats, *receiver.named("execute_tool query_data"))} == {step.span_id}
    expected = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "anthropic",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.cache_read.input_tokens": 400,
        "gen_ai.conversation.id": instance.instance_id,
        "langsmith.span.kind": "llm",
    }
    assert {key: attributes(chats[0])[key] for key in expected} == expected
    tokens = sum(attributes(span).get("gen_ai.usage.output_tokens", 0) for span in receiver.spans)
    assert tokens == tracer.report().totals.output_tokens
    assert not any(words in receiver.raw for words in (b"confidentially", b"avg(churned)", b"37.5%", b"is ready"))
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


async def test_content_is_sent_on_request(rig, receiver, run_note, monkeypatch):
    monkeypatch.setenv("JOURNEYMAN_TRACE_CONTENT", "1")
    await exported(rig, run_note())
    chat = attributes(receiver.named("chat claude-sonnet-5-5")[0])
    assert "confidentially" in json.loads(chat["gen_ai.input.messages"])[0]["parts"][0]["content"]
    assert [turn["role"] for turn in json.loads(chat["gen_ai.prompt"])["messages"]] == ["system", "user"]
    assert json.loads(chat["gen_ai.output.messages"])[0]["parts"][0]["name"] == "query_data"
    query = attributes(receiver.named("execute_tool query_data")[1])
    assert json.loads(query["gen_ai.tool.call.result"])["rows"] == [[37.5]]


@pytest.mark.parametrize("content", ["", "1"])
async def test_an_error_text_is_content_and_a_key_is_never_sent(rig, receiver, monkeypatch, content):
    monkeypatch.setenv("JOURNEYMAN_TRACE_CONTENT", content)
    monkeypatch.setenv("CRM_API_KEY", key := "crm-0123456789abcdef")
    rig.broken.add(key)
    await exported(rig, rig.run({"id": "save", "tool": "use", "inputs": {"thing": key}}))
    [call] = receiver.named("execute_tool use")
    assert call.status.code == call.status.STATUS_CODE_ERROR
    assert (b"[redacted] is broken" in receiver.raw) == bool(call.events) == bool(content)
    assert key.encode() not in receiver.raw


async def test_langsmith_and_a_collector_each_get_their_own_key_only(rig, receiver, monkeypatch):
    settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "ls-key", "LANGSMITH_PROJECT": "board"}
    for name, value in (settings | {"OTEL_EXPORTER_OTLP_HEADERS": "authorization=collector-key"}).items():
        monkeypatch.setenv(name, value)
    await exported(rig, rig.run({"id": "a", "tool": "echo"}))
    names = ("authorization", "x-api-key", "langsmith-project")
    assert {(path, *(headers[name] or None for name in names)) for path, headers in receiver.requests} == {
        ("/v1/traces", "collector-key", None, None),
        ("/otel/v1/traces", None, "ls-key", "board"),
    }


async def test_an_organisations_key_is_refused_aloud_until_it_names_a_workspace(rig, receiver, monkeypatch, capfd):
    receiver.is_organisation = True
    monkeypatch.delenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_API_KEY", "ls-key")
    instance, _ = await exported(rig, rig.run({"id": "a", "tool": "echo"}))
    [told] = capfd.readouterr().err.splitlines()
    assert "refused by LangSmith" in told and "HTTP 403" in told and "needs LANGSMITH_WORKSPACE_ID" in told
    assert (instance.status, receiver.spans) == ("completed", [])

    monkeypatch.setenv("LANGSMITH_WORKSPACE_ID", "a-workspace")
    await exported(rig, rig.run({"id": "a", "tool": "echo"}))
    assert receiver.requests[-1][1]["x-tenant-id"] == "a-workspace"
    assert receiver.named("step a") and capfd.readouterr().err == ""


async def test_a_resume_after_a_crash_joins_the_trace_and_repeats_no_span(rig, receiver):
    instance, tracer = await rig.run({"id": "a", "tool": "echo"}, {"id": "b", "tool": "echo", "depends_on": "a"})
    length = 1 + max(n for n, event in enumerate(tracer.events) if isinstance(event, ev.EffectStarted))
    rig.keep_only(instance, length)
    killed = otel.from_environment()
    for batch in (tracer.events[:2], tracer.events[2:length]):
        killed.on_events(batch, fold(tracer.events))
    killed.close()

    await exported(rig, rig.resume(instance))
    ids = [span.span_id for span in receiver.spans]
    assert len(set(ids)) == len(ids) and len({span.trace_id for span in receiver.spans}) == 1
    assert [span.parent_span_id for span in receiver.spans if span.parent_span_id not in ids] == [b""]
    assert len(receiver.named("step a")) == 1
    for name in ("step b", "invoke_workflow demo"):
        assert [attributes(span)["journeyman.status"] for span in receiver.named(name)] == ["interrupted", "completed"]


async def test_a_silent_collector_holds_up_neither_the_run_nor_the_exit(rig, receiver, monkeypatch):
    monkeypatch.setattr(otel, "CLOSE_SECONDS", 0.2)
    receiver.answering.clear()
    steps = {"id": "a", "tool": "echo"}, {"id": "b", "tool": "pause", "inputs": {"seconds": 0.8}}
    instance, _ = await exported(rig, rig.run(*steps))
    assert instance.status == "completed"
    assert (len(receiver.requests), receiver.answered) == (1, 0)


async def test_a_nodes_span_has_its_whole_output(rig, receiver, monkeypatch):
    async def grow(state, context):
        return {"lines": [*state["lines"], "last"]}

    monkeypatch.setenv("JOURNEYMAN_TRACE_CONTENT", "1")
    lines = [f"line {n} " * 12 for n in range(10)]
    await exported(rig, rig.start(Graph({"grow": grow}), parameters={"lines": lines}))
    completions = [json.loads(said) for span in receiver.spans if (said := attributes(span).get("gen_ai.completion"))]
    assert {"output": {"lines": [*lines, "last"]}} in completions
