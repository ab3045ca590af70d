import json
import sys

import pytest

from agent.tools import BUILTIN_NAMES
from tests.support import raw_mcp_server
from tests.support.collector import collecting
from tests.support.providers import PROVIDERS, Overloaded, Say, Status, provider_server, unreachable_env
from tests.support.terminal import workflow


def findings(ended, check):
    return [(found["status"], found["text"]) for found in ended.json["checks"] if found["check"] == check]


def doctor(journeyman, server, **variables):
    return journeyman("doctor", "--json", "--model", server.spec, **server.env | variables)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_one_call_offers_every_tool_and_runs_none(journeyman, tmp_path, provider):
    write = Say(calls=[("write_file", {"path": "a.txt", "content": "x"})])
    with provider_server(provider, lambda seen: write) as server:
        ended = doctor(journeyman, server, JOURNEYMAN_CONTEXT_WINDOW="128000")
    [seen] = server.requests
    assert (ended.status, server.violations) == (0, [])
    assert set(seen.tools) == {*BUILTIN_NAMES, "cannot_continue"}
    assert not list(tmp_path.rglob("a.txt")) and journeyman("runs", "--json").out.count("doctor") == 0


def test_the_request_is_that_of_a_step_with_the_users_own_tools(journeyman, tmp_path):
    pytest.importorskip("mcp")
    servers = {"bank": {"command": sys.executable, "args": ["-SP", raw_mcp_server.__file__]}}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    journeyman("trust")
    with provider_server("anthropic", lambda seen: Say("ok")) as server:
        doctor(journeyman, server)
        step = {"id": "a", "type": "llm", "prompt": "Say ok.", "tools": server.requests[0].tools[:-1]}
        journeyman("run", "--workflow", workflow(tmp_path, step), **server.env)
    tried, real = server.requests
    assert "bank__pay" in tried.tools
    assert tried.body["tools"][:-1] == real.body["tools"]
    assert (tried.system, tried.body["max_tokens"]) == (real.system, real.body["max_tokens"])


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Status(400, "Function tools are not supported"), ["Function tools are not supported", "--model"]),
        (Overloaded(), ["is busy or failing", "Try again"]),
        (Say(""), ["reply was empty", "--model"]),
        (Say("Let me", stop="max_tokens"), ["was cut off"]),
        (Say('<tool_call>{"name": "list_files", "arguments": {}}</tool_call>'), ["tool call as plain text"]),
    ],
)
def test_a_model_that_fails_only_with_tools_is_a_problem_with_its_cause_and_fix(journeyman, answer, words):
    with provider_server("anthropic", lambda seen: answer if seen.tools else Say("ok")) as server:
        ended = doctor(journeyman, server)
    [(status, text)] = findings(ended, "model")
    assert (ended.status, status, len(server.requests)) == (1, "problem", 1)
    assert [word for word in words if word not in text] == []


def test_an_unreachable_provider_is_told_with_its_fix(journeyman):
    [(_, text)] = findings(journeyman("doctor", "--json", **unreachable_env("anthropic")), "model")
    assert "cannot be reached" in text and "ANTHROPIC_BASE_URL" in text


def test_a_window_that_is_too_small_for_all_the_tools_is_a_warning(journeyman):
    with provider_server("openai", lambda seen: Say("ok")) as server:
        found = findings(doctor(journeyman, server, JOURNEYMAN_CONTEXT_WINDOW="2048"), "model")
    assert [status for status, _ in found] == ["ok", "warning"]
    assert "a larger window" in found[1][1]


def test_a_local_model_is_not_started_and_a_missing_engine_is_named(journeyman, tmp_path, monkeypatch):
    (tmp_path / "broken.gguf").write_text("Loading this would fail.")
    words = "doctor", "--json", "--model", "local:broken.gguf"
    assert [status for status, _ in findings(journeyman(*words), "model")] == ["ok"]

    monkeypatch.setitem(sys.modules, "mistralrs", None)
    [(status, text)] = findings(journeyman(*words), "model")
    assert status == "problem" and "Intel Macs" in text and "ANTHROPIC_API_KEY" in text
    with provider_server("anthropic", lambda seen: Say("ok")) as server:
        assert doctor(journeyman, server).status == 0


def test_traces_count_as_sent_only_if_they_are_accepted(journeyman):
    pytest.importorskip("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
    with collecting() as receiver:
        receiver.is_organisation = True
        settings = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "ls-key", "LANGSMITH_ENDPOINT": receiver.url}
        offline = journeyman("doctor", "--json", "--offline", **settings)
        assert (findings(offline, "tracing")[0][0], receiver.requests) == ("warning", [])
        refused = journeyman("doctor", "--json", **settings)
        accepted = journeyman("doctor", "--json", **settings, LANGSMITH_WORKSPACE_ID="a-workspace")
    assert (refused.status, accepted.status) == (1, 0)
    assert "needs LANGSMITH_WORKSPACE_ID" in findings(refused, "tracing")[0][1]
    assert [span.name for span in receiver.spans] == ["journeyman doctor"]
