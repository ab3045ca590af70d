import json
import statistics
import threading
from types import SimpleNamespace

import pytest

from agent import Agent, ToolRegistry, WorkflowDefinition, WorkflowRunner, tool
from agent.small.answer_form import fill_in, form_in
from agent.writing import checking as documents
from agent.writing.replies import document_in, is_a_claim
from tests.support.desk import CUSTOMERS, calls, open_desk, tool_step, writer
from tests.support.plans import conforming
from tests.support.providers import PROVIDERS, Say, provider_server


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


def use(server, monkeypatch, **more):
    for name, value in (server.env | more).items():
        monkeypatch.setenv(name, value)


async def test_saying_that_a_file_was_saved_does_not_finish_the_step(desk):
    desk.script("I have saved report.md with the full analysis.")
    run = await desk.start(writer(file="report.md"), review=False)
    assert (run.status, run.outputs, len(desk.server.requests)) == ("failed", [], 3)
    assert "did not write report.md" in run.steps["note"].error
    desk.script(calls("write_file", path="report.md", content="# Report\n"), "Done.")
    assert (await desk.resume()).status == "completed"


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Saved report.md", True),
        ("Done.", True),
        ("The report has been written to the file.", True),
        ("", True),
        ("# Report\nWe saved time.", False),
        ("26.5% of customers churned.", False),
        ("Roses are red, and so is our balance sheet.", False),
    ],
)
def test_a_claim_is_told_from_a_document(text, claim):
    assert is_a_claim(text, "report.md") is claim


REPORT = "# Report\n\nRun it:\n\n```sh\nmake\n```\n\nLet me know if you have questions."


@pytest.mark.parametrize(
    ("reply", "saved"),
    [
        ("The table has no revenue column. Could you send a file with revenue by month?", None),
        ("Which audience is this note for: investors or the team?", None),
        ("I'm sorry, but I can't write this, because all 137 rows are blank.", None),
        ("There is no revenue column, so the note cannot be written from this data.", None),
        (f"Sure! Here's the report:\n\n```markdown\n{REPORT}\n```\n\nLet me know if you'd like changes!", REPORT),
        (f"Here is the report.\n\n---\n\n{REPORT}\n\nWould you like me to shorten it?", REPORT),
        (REPORT, REPORT),
        ("26.54% of customers churned.", ...),
        ("26.54% of customers churned. Would you like me to break that down?", "26.54% of customers churned."),
        ("Hi all,\n\nCould you send your hours by Friday?", ...),
        ("- Why did you sign up?\n- What nearly stopped you?", ...),
        ("To install it, run:\n\n```\nmake\n```\n\nThat is all.", ...),
    ],
)
def test_only_the_document_in_a_reply_is_saved(reply, saved):
    assert document_in(reply, "report.md") == (reply if saved is ... else saved)


def test_code_is_taken_from_its_first_fence():
    reply = "Here is the script:\n```python\nprint(1)\nprint('I cannot')\n```\nRun it:\n```sh\npython a.py\n```"
    assert document_in(reply, "a.py") == "print(1)\nprint('I cannot')"


async def test_a_question_in_place_of_the_document_fails_the_step_and_is_shown(desk):
    desk.script("There is no revenue column. Could you send a file with one?")
    run = await desk.start(writer())
    assert (run.status, run.outputs) == ("failed", [])
    assert "Could you send a file" in run.steps["note"].error


async def test_a_remark_on_a_repair_does_not_replace_a_short_document(desk):
    desk.script("Margin is 61.3%.", "I removed the figure that had no source.")
    await desk.start(writer())
    assert desk.text() == "Margin is 61.3% [unsupported].\n"


async def test_the_closing_message_is_checked_too(desk):
    note = calls("write_file", path="note.md", content="# Note\n\nWe have 137 customers.\n")
    desk.script(note, "Saved note.md, in 2 sections. We have 137 customers. Churn is 41.7%.")
    run = await desk.start(writer(), parameters={"context": "We have 137 customers."})
    assert {(f["file"], f["text"], f["status"]) for f in run.figures} == {
        ("note.md", "137", "sourced"),
        (None, "41.7%", "unsupported"),
    }


async def test_an_apology_before_the_document_is_left_out(desk):
    desk.script("I'm sorry for the confusion earlier. Here's the answer:\n\nSome customers left.")
    await desk.start(writer(), review=False)
    assert desk.text() == "Some customers left.\n"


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


async def test_independent_model_steps_run_at_the_same_time(desk):
    both = threading.Barrier(2, timeout=60)
    desk.server.respond = lambda seen: Say(f"Met as {both.wait()}")
    run = await desk.start(writer("a", produces=[]), writer("b", produces=[]))
    assert run.status == "completed"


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


@pytest.mark.parametrize(
    ("asked", "labels", "filled"),
    [
        ("Use this format: Revenue: <amount>, churn: <rate>", ["Revenue", "churn"], "Revenue: 1, churn: 2"),
        ("Answer in the format: low[a] high[b], where a is a number.", ["low", "high"], "low[1] high[2]"),
    ],
)
def test_an_answer_form_is_filled_in(asked, labels, filled):
    form = form_in(asked)
    assert (form.labels, form.filled(["1", "2"])) == (labels, filled)
    assert form_in("Pick any format: prose is fine.") is None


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


async def test_what_was_assumed_about_an_input_is_told(desk, tmp_path):
    (tmp_path / "sales.csv").write_text("Sales report\n\nday;amount\n03/04/2026;1,5\n05/06/2026;2,5\n")
    run = await desk.start(tool_step("files", "list_files"), inputs=[tmp_path / "sales.csv"])
    assert "03/04/2026" in run.notices[0]
    assert any("decimal comma" in notice for notice in run.notices)


async def test_a_form_with_more_blanks_than_results_is_not_filled_in():
    result = {"rows": [[7]], "statement": "Median age: 7"}
    answer = await fill_in(None, form_in("Use this format: low[a] high[b]"), [result])
    assert answer.startswith("Not all of the values")
    assert answer.endswith("Median age: 7")


async def test_a_model_with_no_tool_calls_is_steered_to_a_real_figure(tmp_path, monkeypatch):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    with provider_server("openai", lambda seen: Say(json.dumps(conforming(seen.schema))), window=8_192) as server:
        use(server, monkeypatch, JOURNEYMAN_TOOL_CALLS="prompted")
        asked = "What is the median tenure? Use this format: Months: <n>"
        step = {"id": "a", "type": "llm", "prompt": asked, "tools": ["measure"]}
        runner = WorkflowRunner(model=server.spec, outputs=tmp_path)
        run, _ = await runner.run(WorkflowDefinition(steps=[step]), inputs=[tmp_path / "customers.csv"])
    assert (run.answer, len(server.requests)) == (f"Months: {float(statistics.median(n % 29 for n in range(137)))}", 2)


async def test_a_document_that_is_too_large_to_check_says_so(desk, monkeypatch):
    monkeypatch.setattr(documents, "LARGEST_DOCUMENT", 2000)
    desk.script("# Note\n\nMargin is 61.3% this year.\n\n" + "Plain words here. " * 200)
    run = await desk.start(writer(), review=False)
    assert (run.status, run.figures) == ("completed", [])
    assert run.notices[0].startswith("The figures in note.md were not checked: it is too large")
