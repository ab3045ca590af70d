"""A small model's response to a message."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest

from agent.conversation import handing_on
from agent.documents.options import ReadingOptions
from agent.engine.assignment import collect_inputs
from agent.models.base import estimate_tokens
from tests.support.colleague import PAYMENTS
from tests.support.desk import CUSTOMERS, tool_step
from tests.support.plans import conforming
from tests.support.providers import Say

pytestmark = pytest.mark.parametrize("chat", ["small"], indirect=True)


def chooses(action, request="As said."):
    return json.dumps({"request": request, "action": action})


def formulas(*given):
    return json.dumps({"formulas": list(given)})


@pytest.mark.parametrize(
    ("question", "formula", "answer"),
    [
        ("How many are on basic?", "count(plan == 'basic')", ": 46."),
        ("How many by plan?", "count(by=plan)", "| basic | 46 |"),
        ("What part churned?", "sum(churned) / count(id)", ": 0.292."),
        ("And by plan?", "mean(churned, by=plan)", "Fraction of"),
        ("What share churned with tenure over 12?", "percent(churned == 'yes', where=tenure > 12)", "%."),
        ("Average monthly on pro, up to tenure 6?", "mean(monthly, where=tenure <= 6 and plan == 'pro')", "Average"),
        ("Which plan has the highest mean monthly?", "highest(plan, by=mean(monthly))", "Plan with the highest"),
    ],
)
async def test_a_question_takes_two_calls_and_an_answer_by_rule_has_no_flag(chat, tmp_path, question, formula, answer):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    chat.transcript = replace(chat.transcript, files=collect_inputs([tmp_path / "customers.csv"]))
    chat.desk.script(chooses("calculate"), formulas(formula))
    response = await chat.say(question)
    assert answer in response.answer
    assert (response.flags, len(response.looks), len(chat.desk.server.requests)) == ([], 1, 2)


async def test_only_what_can_be_done_is_offered(chat):
    chat.desk.script(chooses("chat"), "Hello.")
    await chat.say("Hi")
    offered = chat.desk.server.requests[0].schema["properties"]["action"]["enum"]
    assert not {"edit_document", "undo_edit", "redo"} & {*offered}


async def test_each_choice_becomes_its_action(chat):
    desk = chat.desk
    step = tool_step("note", "write_file", {"path": "note.md", "content": "# Note\n\nWords."})
    await desk.start(step, parameters={"period": "2026-10"}, review=False)
    chat.runs.append(await desk.state())
    for replies, expected in [
        ([chooses("edit_document")], {"act": "revise", "run": desk.run.instance_id}),
        ([chooses("redo"), '{"period": "2026-09"}'], {"act": "repeat", "period": "2026-09"}),
        ([chooses("programming")], {"act": "code", "text": "A message"}),
        ([chooses("remember")], {"act": "remember", "needs_yes": True}),
    ]:
        desk.script(*replies)
        (action,) = (await chat.say("A message")).actions
        assert expected.items() <= action.stored().items()


async def test_a_memo_builds_on_the_last_answer_and_a_new_file_replaces_its_like(chat, tmp_path):
    chat.desk.script(chooses("calculate"), formulas("count(by=plan)"))
    await chat.say("How many by plan?")
    (tmp_path / "new.csv").write_text(PAYMENTS + "2026-10-02,Pro,new,5\n")
    chat.transcript = replace(chat.transcript, files=collect_inputs([tmp_path / "payments.csv", tmp_path / "new.csv"]))
    chat.desk.script('{"use": "replace the old file"}')
    assert (await chat.say("use new.csv", ["new.csv"])).actions[0].files == ["payments.csv"]
    chat.transcript = replace(chat.transcript, files=collect_inputs([tmp_path / "new.csv"]))
    chat.desk.script(formulas("count(by=plan)"))
    assert "| Pro | 31 |" in (await chat.say("use new.csv")).answer
    chat.desk.script(chooses("new_document", "Put it in a memo."), '{"topic": "same"}')
    (action,) = (await chat.say("pon eso en una nota")).actions
    chat.desk.server.respond = lambda seen: Say(json.dumps(conforming(seen.schema)))
    run, _ = await chat.desk.runner.start(handing_on.new_work(action, chat.scene("pon eso"), ReadingOptions()))
    result, writing = run.view.cards[0].body.steps
    assert (result.exact["table"], writing.depends_on, writing.produces) == ("new", [result.id], ["note.md"])


async def test_forty_turns_stay_short_and_keep_their_prefix(chat):
    chat.desk.server.respond = lambda seen: Say(chooses("explain") if seen.schema else "It is as it was before. " * 5)
    shortened = [bool((await chat.say(f"And why is that, in case {chr(65 + n)}?")).told.shortening) for n in range(40)]
    sent = [seen.body["messages"] for seen in chat.desk.server.requests]
    assert max(estimate_tokens(" ".join(message["content"] for message in one)) for one in sent) < 2_200
    choices, replies = sent[::2], sent[1::2]
    assert all(one[:-1] == choices[0][:-1] for one in choices)
    assert 0 < sum(new[: len(old)] != old for old, new in pairwise(replies)) == sum(shortened) <= 6


@pytest.mark.parametrize(
    ("choice", "request_", "project", "acts"),
    [
        ("programming", "Where is the retry logic?", None, ["explain_code"]),
        ("programming", "Can you add a retry?", "/shop", ["code"]),
        ("explain", "Why does it retry twice?", "/shop", ["explain_code"]),
        ("explain", "Why does it retry twice?", None, []),
    ],
)
async def test_a_question_about_code_is_told_from_a_change(chat, choice, request_, project, acts):
    chat.transcript = replace(chat.transcript, project=project)
    chat.desk.script(chooses(choice, request_), "The facts do not tell.")
    assert [action.act for action in (await chat.say(request_)).actions] == acts
