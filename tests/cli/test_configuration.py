import json
import sys

import pytest

from tests.support.providers import Say, provider_server
from tests.support.terminal import ROOT, tool_step, workflow

PLUGIN = '''
from pathlib import Path
from agent import WorkflowDefinition, tool
from agent.orchestrator.assignment import Assignment
from use_cases import UseCase

Path("loaded").touch()

@tool
def shout(text: str) -> str:
    """Say it louder."""
    print("noise")
    return text.upper()

def build(inputs, parameters, sample):
    step = {"id": "a", "type": "tool", "tool": "shout", "inputs": {"text": "hi"}}
    return Assignment(WorkflowDefinition(steps=[step]))

GREET = UseCase("greet", "Greet", "Says hello", build)
'''


def scope(journeyman, *words, **options):
    return journeyman("memory", "add", "A fact", "--json", *words, **options).json["scope"].removeprefix("workspace:")


def test_precedence(journeyman, tmp_path):
    (checkout := tmp_path / "checkout").mkdir()
    (checkout / "journeyman.toml").write_text('workspace = "config"')
    assert scope(journeyman, checkout=checkout) == "config"
    (checkout / ".env").write_text("JOURNEYMAN_WORKSPACE=dotenv")
    assert scope(journeyman, checkout=checkout) == "dotenv"
    assert scope(journeyman, checkout=checkout, JOURNEYMAN_WORKSPACE="variable") == "variable"
    assert scope(journeyman, "--workspace", "flag", checkout=checkout, JOURNEYMAN_WORKSPACE="variable") == "flag"
    scope(journeyman, checkout=checkout, JOURNEYMAN_HOME="")
    assert (checkout / "storage/long_term_memory.json").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_env_as_people_save_it(journeyman, tmp_path, encoding):
    (tmp_path / ".env").write_bytes('export JOURNEYMAN_WORKSPACE = "café" # ours\r\n\r\nA: b\r\n'.encode(encoding))
    assert scope(journeyman) == "café"
    assert "Line 3 of" in journeyman("runs").err


@pytest.mark.parametrize(
    ("content", "told"),
    [("modle = 'local'", "Did you mean 'model'?"), ("parallel = 'many'", "'parallel' in"), ("model =", "line 1")],
)
def test_a_bad_config_names_its_file(journeyman, tmp_path, content, told):
    (tmp_path / "journeyman.toml").write_text(f"{content}\n")
    ended = journeyman("runs")
    assert ended.status == 2
    assert told in ended.err
    assert "journeyman.toml" in ended.err


def test_a_folder_redirects_no_key_until_trusted(journeyman, tmp_path):
    with provider_server("anthropic", lambda seen: Say("ok")) as server:
        (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in server.env.items()))

        def is_used():
            before = len(server.requests)
            journeyman("doctor")
            return len(server.requests) > before

        assert not is_used()
        assert "ANTHROPIC_BASE_URL" in journeyman("runs").err
        assert journeyman("trust").status == 0
        assert is_used()
        with (tmp_path / ".env").open("a") as file:
            file.write("JOURNEYMAN_AUTO_PLAN=1\n")
        assert not is_used()


def test_a_key_alone_needs_no_trust(journeyman, tmp_path):
    (tmp_path / ".env").write_text("GEMINI_API_KEY=not-a-real-key-0000\nDATABASE_URL=for-another-program\n")
    ended = journeyman("doctor", "--offline")
    assert "Set: GEMINI_API_KEY" in ended.out
    assert "trust" not in ended.out + ended.err


def test_plugins_and_servers_start_only_when_trusted_and_a_broken_one_is_reported(journeyman, tmp_path):
    pytest.importorskip("mcp")
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "journeyman.toml").write_text('tools = ["gone.py", "mine.py"]\nuse_cases = ["mine.py:GREET"]')
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": {"quits": {"command": "touch", "args": ["ran"]}}}))
    assert journeyman("run", "--use-case", "greet").status == 2
    assert "shout" not in journeyman("tools").out
    assert not (tmp_path / "loaded").exists()
    assert not (tmp_path / "ran").exists()
    journeyman("trust")
    ended = journeyman("run", "--use-case", "greet", "--json")
    assert ended.json["answer"] == "HI"
    assert "gone.py" in ended.err
    assert "MCP server 'quits'" in ended.err
    assert (tmp_path / "ran").exists()


def test_tools_from_an_entry_point(journeyman, tmp_path, monkeypatch):
    (about := tmp_path / "site/loud-1.0.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: loud\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[journeyman.tools]\nshout = loud_tools:shout\n")
    (tmp_path / "site/loud_tools.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path / "site")
    flow = workflow(tmp_path, tool_step("a", "shout", text="hey"))
    assert journeyman("run", "--workflow", flow, "--json").json["answer"] == "HEY"
    del sys.modules["loud_tools"]


def test_a_run_keeps_its_date_order_and_its_lack_of_memory(journeyman, tmp_path):
    (tmp_path / "days.csv").write_text("day\n03/04/2026\n")
    wait = {"id": "wait", "type": "approval", "prompt": "Go?"}
    flow = workflow(tmp_path, wait, tool_step("a", "query_data", ["wait"], sql="select day from days"))
    journeyman("run", "--workflow", flow, "--input", "days.csv", "--date-order", "dmy", "--no-memory")
    ended = journeyman("resume", "last", "--approve", "wait", "--json", JOURNEYMAN_DATE_ORDER="mdy")
    assert ended.json["steps"]["a"]["output"]["rows"] == [["2026-04-03"]]
    assert journeyman("memory", "--json").json == []


def test_stored_permissions_of_format_1_are_read_and_a_broken_file_is_kept(journeyman, tmp_path):
    (path := tmp_path / "home/storage/permissions.json").parent.mkdir(parents=True)
    path.write_text('{"version": 1, "entries": {"http_request example.com": "2026-01-05"}}')
    assert journeyman("permissions", "--json").json == [{"scope": "http_request example.com", "since": "2026-01-05"}]
    path.write_text("{")
    assert journeyman("permissions", "revoke", "all").status == 1
    assert path.read_text() == "{"


def test_the_example_env_is_valid(journeyman, tmp_path):
    (tmp_path / ".env").write_text((ROOT / ".env.example").read_text())
    assert journeyman("runs").err == ""


def test_a_code_review_reads_its_file_in_the_encoding_that_the_flag_gives(journeyman, tmp_path):
    (tmp_path / "shop.py").write_bytes('def total():\n    return "Итого"\n'.encode("cp1251"))
    ended = journeyman("run", "--use-case", "code-review", "--input", "shop.py", "--encoding", "cp1251", "--json")
    assert "Итого" in ended.json["state"]["input"]


def test_a_code_review_reads_with_the_encoding_from_its_start_or_its_resume(journeyman, tmp_path):
    faulty = 'import os\n\n\ndef f(x=[]):\n    return eval("{}")\n'
    review, cyrillic = ("run", "--use-case", "code-review", "--input", "c.py"), ("--encoding", "cp1251", "--json")
    (tmp_path / "c.py").write_text(faulty.format("x"))
    journeyman(*review)

    (tmp_path / "c.py").write_bytes(faulty.format("ђЃ").encode("cp1251"))  # no text in cp1252
    resumed = journeyman("resume", "last", "--answer", "review_wait.1=recheck", *cyrillic).json
    assert "check_complexity.2" in resumed["steps"]
    assert [question["id"] for question in journeyman(*review, *cyrillic).json["questions"]] == ["review_wait.1"]
