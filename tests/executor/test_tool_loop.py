import json
from types import SimpleNamespace

import pytest

from agent import Agent, ToolRegistry, WorkflowDefinition, WorkflowRunner, tool
from agent.tools import WriteFileTool
from tests.support.desk import calls, open_desk, tool_step, writer
from tests.support.providers import PROVIDERS, Say, provider_server


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


def use(server, monkeypatch, **more):
    for name, value in (server.env | more).items():
        monkeypatch.setenv(name, value)


async def test_one_failing_call_is_stopped_after_three_tries(desk):
    desk.script(calls("read_file", path="missing.txt"))
    run = await desk.start(writer(produces=[]))
    assert len(desk.server.requests) == 3
    assert "same failing call of read_file 3 times" in run.steps["note"].error
    assert "missing.txt" in run.steps["note"].error


async def test_a_huge_result_goes_to_a_file_and_the_model_sees_a_preview(desk):
    desk.script(calls("run_python", code="print('x' * 24_000_000)"), "That was long.")
    run = await desk.start(writer(produces=[]))
    (preview,) = desk.server.requests[-1].results
    (kept,) = (run.folder / "tool-output").iterdir()
    assert (run.status, run.answer) == ("completed", "That was long.")
    assert len(preview) < 30_000
    assert kept.name in preview
    assert kept.stat().st_size >= 24_000_000


async def test_the_trace_has_the_models_reason_and_the_tool_does_not(desk):
    desk.script(calls("list_files", why="To see what there is."), "Nothing.")
    _, tracer = await desk.runner.resume((await desk.start(writer(produces=[]))).instance_id)
    (decision,) = [d for d in tracer.decisions if "list_files" in d.what]
    assert (decision.why, decision.inputs) == ("To see what there is.", {})


@tool(repeatable=True)
def page(number: int) -> str:
    """One page of a long book."""
    return f"page {number} " + "lorem ipsum " * 250


@pytest.mark.parametrize("window", [8_000, 4_096])
async def test_every_request_fits_the_window_and_trimming_is_visible(monkeypatch, tmp_path, window):
    monkeypatch.chdir(tmp_path)
    turns = iter(range(31))

    def respond(seen):
        return calls("page", number=number) if (number := next(turns)) < 30 else Say("Read it all.")

    with provider_server("openai", respond, window=window) as server:
        use(server, monkeypatch)
        work = WorkflowDefinition(steps=[{"id": "read", "type": "llm", "prompt": "Read the book."}])
        run, tracer = await WorkflowRunner(ToolRegistry([page]), model=server.spec).run(work)
    assert (run.answer, server.violations) == ("Read it all.", [])
    assert max(len(json.dumps(seen.body)) // 4 + seen.body["max_tokens"] for seen in server.requests) <= window
    assert "page 29" in server.requests[-1].results[-1]
    assert "Read the book." in server.requests[-1].text
    assert any(decision.kind == "trim" for decision in tracer.decisions)


async def test_a_prompt_that_cannot_fit_is_refused_unsent(monkeypatch):
    with provider_server("openai", lambda seen: Say("Hm."), window=4_096) as server:
        use(server, monkeypatch)
        work = WorkflowDefinition(steps=[{"id": "a", "type": "llm", "prompt": "word " * 9_000}])
        run, _ = await WorkflowRunner(ToolRegistry(), model=server.spec).run(work)
    assert "window holds 4,096" in run.steps["a"].error
    assert server.requests == []


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_call_that_was_cut_off_is_not_run(monkeypatch, provider):
    sent = []

    @tool
    def send(text: str) -> str:
        sent.append(text)
        return "sent"

    cut = {"anthropic": "max_tokens", "gemini": "MAX_TOKENS", "openai": "length"}[provider]
    answers = iter([Say(calls=[("send", {"text": "hal"})], stop=cut), calls("send", text="whole"), Say("Sent.")])
    with provider_server(provider, lambda seen: next(answers)) as server:
        use(server, monkeypatch)
        assert await Agent(ToolRegistry([send]), model=server.spec).run("Send {{it}}.") == "Sent."
    assert (sent, server.violations, server.requests[0].text) == (["whole"], [], "Send {{it}}.")


async def test_a_script_whose_outcome_was_lost_does_not_append_twice(desk, monkeypatch):
    append = tool_step("append", "run_python", {"code": "open('log.csv', 'a').write('line\\n')"}, depends_on=["start"])
    monkeypatch.setattr("agent.executor.tool_calls.shutil", SimpleNamespace(rmtree=lambda *_, **__: None))
    run = await desk.start(tool_step("start", "write_file", {"path": "log.csv", "content": "head\n"}), append)
    (journal,) = desk.runner.store.runs.glob("*/journal.jsonl")
    lines = journal.read_text().splitlines(keepends=True)
    lost = next(n for n, line in enumerate(lines) if '"effect_finished"' in line and '"step":"append"' in line)
    journal.write_text("".join(lines[:lost]))  # as if the process had died just after the merge
    assert (await desk.resume()).status == "completed"
    assert (run.folder / "log.csv").read_text() == "head\nline\n"


async def test_a_failing_check_may_be_run_again_after_each_write(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    @tool(repeatable=True)
    def check() -> str:
        raise ValueError("Not yet.")

    tries = [turn for n in range(4) for turn in (calls("check"), calls("write_file", path="a.py", content=f"a = {n}"))]
    turns = iter([*tries, Say("I give up.")])
    with provider_server("openai", lambda seen: next(turns)) as server:
        use(server, monkeypatch)
        assert await Agent(ToolRegistry([check, WriteFileTool()]), model=server.spec).run("Mend it.") == "I give up."
