"""Whole runs whose model gives replies that cannot be used."""

import json

import pytest

from agent import Graph, ToolRegistry, WorkflowDefinition, WorkflowRunner, node
from agent.coding.start import coding_assignment
from agent.executor import usable
from agent.orchestrator.assignment import Assignment
from tests.support.coding_team import Team, change, plan
from tests.support.desk import calls, open_desk, writer
from tests.support.projects import write
from tests.support.providers import PROVIDERS, Say, in_turn, provider_server
from tests.test_whole_task import finish, start

NOTE = "# Note\n\nAll is well."
CALL = "<tool_call>\n<function=measure>\n<parameter=metric>mrr</parameter>\n</function>\n</tool_call>"
CUT = {"anthropic": "max_tokens", "gemini": "MAX_TOKENS", "openai": "length"}
REFUSED = {"anthropic": "refusal", "gemini": "SAFETY", "openai": "content_filter"}
SECTIONS = writer(tools=[], sections={"Risks": "What are the risks?"})


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


@pytest.fixture
async def small(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        yield desk


def error_of(run):
    assert run.status == "failed"
    return next(step.error for step in run.steps.values() if step.error)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_no_provider_gets_an_unusable_reply_saved(provider, tmp_path, monkeypatch):
    half = [("write_file", {"path": "note.md", "content": "# Note\n\nAll is"})]
    causes = [
        (Say(CALL), "tool call as plain text"),
        (Say("# Note\n"), "empty"),
        (Say("All is well.\n<think>Is it"), "reasoning"),
        (Say("I must decline this request."), "declined"),
        (Say(NOTE, stop=REFUSED[provider]), "declined"),
        (Say(NOTE, stop=CUT[provider]), "cut off"),
        (Say(calls=half, stop=CUT[provider]), "cut off"),
    ]
    with provider_server(provider, None) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        runner = WorkflowRunner(ToolRegistry.with_builtins(), model=server.spec, outputs=tmp_path)
        work = WorkflowDefinition(steps=[writer(tools=["write_file"])])
        for reply, cause in causes:
            server.respond = in_turn(reply)
            run, _ = await runner.run(work)
            assert cause in error_of(run) and "another model" in error_of(run)
        assert list(tmp_path.rglob("*.md")) == []
        server.respond = in_turn(Say(CALL), Say(" "), Say(f"They want a note.</think>{NOTE}"))
        run, _ = await runner.run(work)
    assert (run.status, (run.folder / "note.md").read_text().strip(), server.violations) == ("completed", NOTE, [])
    assert "nothing ran" in server.requests[-1].text and "<function" not in json.dumps(server.requests[-1].body)


def test_the_command_fails_with_the_cause_and_writes_nothing(tmp_path):
    (tmp_path / "note.json").write_text(json.dumps({"name": "note", "steps": [writer()]}))
    with provider_server("openai", in_turn(Say(CALL))) as server:
        status, run = finish(start(tmp_path, server.env, "run", "--workflow", "note.json", "--model", server.spec))
    assert (status, run["status"], run["outputs"], len(server.requests)) == (1, "failed", [], 3)
    assert "tool-call parser" in json.dumps(run)


async def test_a_resume_asks_again_and_pays_for_nothing_twice(desk):
    desk.script("")
    assert "empty" in error_of(await desk.start(writer(produces=[])))
    desk.script("All is well.")
    run = await desk.resume()
    assert (run.answer, run.notices, len(desk.server.requests)) == ("All is well.", [], 4)


async def test_a_reply_that_was_accepted_when_it_was_recorded_still_stands(desk, monkeypatch):
    @node
    async def greet(state, context):
        said = await context.complete("Greet them.")
        await context.ask("Go on?")
        return {"said": said}

    desk.script(CALL, "Hello.")
    with monkeypatch.context() as earlier:
        earlier.setattr(usable, "judged", lambda reply, *_, **__: reply)
        await start_graph(desk, greet)
    run = await desk.answer("approve")
    assert (run.status, run.state["said"], run.notices, len(desk.server.requests)) == ("completed", CALL, [], 1)


async def start_graph(desk, greet):
    desk.runner.services_for.registry.register_node(greet)
    desk.run, _ = await desk.runner.start(Assignment(Graph(nodes={"greet": greet}, edges={}, start="greet")))
    return desk.run


async def test_a_graph_node_gets_only_a_usable_reply(desk):
    @node
    async def greet(state, context):
        return {"said": await context.complete("Greet them.")}

    desk.script(CALL, "Hm.</think>Hello.")
    assert (await start_graph(desk, greet)).state["said"] == "Hello."


async def test_an_answer_that_declines_is_kept_and_flagged(desk):
    desk.script("I'm sorry, but I can't answer that from this data.")
    run = await desk.start(writer(produces=[]))
    assert run.answer.startswith("I'm sorry") and "seems to have declined" in run.notices[0]


async def test_a_model_that_has_written_its_file_may_say_nothing(desk):
    desk.script(calls("write_file", path="note.md", content=NOTE), "")
    assert ((await desk.start(writer(), review=False)).status, len(desk.server.requests)) == ("completed", 2)
    desk.script(calls("write_file", path="scratch.md", content=NOTE), "")
    assert "empty" in error_of(await desk.start(writer(produces=[]), review=False))


async def test_a_tool_does_not_write_reasoning(desk):
    desk.script(calls("write_file", path="note.md", content=f"<think>Hm.</think>{NOTE}"))
    run = await desk.start(writer())
    assert "holds your reasoning" in error_of(run) and not (run.folder / "note.md").exists()


async def test_a_document_about_such_markup_is_saved(desk):
    document = f"# Formats\n\nReasoning ends at `</think>`, and a call looks like this:\n\n```\n{CALL}\n```"
    desk.script(document)
    await desk.start(writer(), review=False)
    assert desk.text().strip() == document


@pytest.mark.parametrize("reply", ["", Say("", stop="length"), "The risks are:", "I cannot help with that."])
async def test_a_section_does_not_vanish(small, reply):
    small.script(reply)
    run = await small.start(SECTIONS, review=False)
    assert (run.status, run.outputs, len(small.server.requests)) == ("failed", [], 3)


async def test_a_section_whose_room_went_on_thinking_gets_more(small):
    small.script(Say("<think>The risks", stop="length"), Say("Costs may rise. So may", stop="length"))
    await small.start(SECTIONS, review=False)
    first, second = (seen.body["max_tokens"] for seen in small.server.requests)
    assert "## Risks\n\nCosts may rise.\n" in small.text() and "So may" not in small.text()
    assert second > 2 * first


async def test_a_revision_leaves_the_document_alone(small):
    small.script(NOTE)
    await small.start(writer(tools=[]))
    small.script(f"# Note\n\n{CALL}")
    assert "tool call" in error_of(await small.answer("revise", "Make it warmer"))
    assert small.text().strip() == NOTE


async def code(desk, tmp_path, respond):
    desk.server.respond = respond
    work = coding_assignment("Write double in double.js", write(tmp_path / "project", {}), tmp_path / "storage")
    desk.run, _ = await desk.runner.start(work)
    return desk.run


ONE_FILE = plan(("code", "Write it", ["double.js"]))


async def test_a_coding_step_whose_call_is_only_printed_fails(desk, tmp_path):
    printed = Say(json.dumps({"name": "change_files", "arguments": change(("double.js", "2")).calls[0][1]}))
    team = Team([ONE_FILE])
    run = await code(desk, tmp_path, lambda seen: printed if "You are Code" in seen.system else team(seen))
    assert "tool call as plain text" in error_of(run)


async def test_a_small_model_writes_no_reasoning_or_half_a_file_as_code(small, tmp_path):
    def answering(reply):
        return lambda seen: Say(json.dumps(ONE_FILE)) if seen.tools else reply

    run = await code(small, tmp_path, answering(Say("Maybe:\n```js\nwrong()\n```\n</think>")))
    assert "reasoning" in error_of(run) and not (run.folder / "double.js").exists()
    await code(small, tmp_path, answering(Say("```js\nconst double = (n) =>", stop="length")))
    assert small.question.data["changes"] == [] and "too long for this model" in small.question.text
