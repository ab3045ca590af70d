"""A capable model's response to a message."""

import json
from itertools import pairwise

import pytest

from agent.conversation import handing_on
from agent.conversation.history import statements_in
from agent.conversation.record import Action
from agent.documents.options import ReadingOptions
from agent.models.base import estimate_tokens
from tests.support.colleague import everything_in, is_turn, message_in, query
from tests.support.desk import calls, mends, writer
from tests.support.plans import is_planning, llm, plan
from tests.support.providers import Say

COUNT = "SELECT count(*) AS starter_payments FROM payments WHERE plan = 'Starter'"


async def test_a_question_takes_two_calls_and_its_result_backs_a_later_answer(chat):
    chat.desk.script(query(COUNT), "There were 60 Starter payments.")
    assert (await chat.say("How many are on Starter?")).flags == []
    assert (len(chat.desk.server.requests), chat.instance.questions) == (2, [])
    chat.desk.script("As I said, there were 60 Starter payments.")
    await chat.say("Wie viele?")
    assert [figure["verdict"] for figure in chat.instance.figures] == ["verified"]


async def test_a_flagged_sentence_goes_back_once_and_the_others_keep_their_citations(chat):
    said = "Twice that is [?](=starter_payments + starter_payments). There were 61 Starter payments."
    chat.desk.script(query(COUNT), said, mends("There were 60 Starter payments."))
    response = await chat.say("How many?")
    assert (response.answer, response.flags) == ("Twice that is 120. There were 60 Starter payments.", [])


async def test_a_number_in_a_question_is_no_source_and_one_in_a_statement_is(chat):
    chat.desk.script("Yes, margin is 73.4%, with 14 employees.", mends())
    response = await chat.say("We have 14 employees. Is margin 73.4%?")
    assert [flag.split('"')[1] for flag in response.flags] == ["73.4%"]
    assert statements_in("¿Es 5? Somos 9。是7吗？") == "Somos 9。"


@pytest.mark.parametrize(
    ("call", "refusal"),
    [
        (calls("revise_document", text="Shorter"), "no finished document"),
        (calls("repeat_run", period="2026-09"), "no such run"),
        (calls("plan_work", text="A memo", builds_on=["7"]), "no earlier message"),
        (calls("set_files_aside", files=["payment.csv"]), "payments.csv"),
        (calls("remember", text="x"), "is_lasting"),
        (calls("run_python", code="print(1)"), "no tool 'run_python'"),
    ],
)
async def test_what_cannot_be_done_goes_back_to_the_model(chat, call, refusal):
    chat.desk.script(call, "I cannot do it here.")
    assert (await chat.say("Do it")).actions == []
    assert refusal in chat.desk.server.requests[-1].results[0]


async def test_an_unusable_reply_is_asked_for_again_and_endless_looking_is_stopped(chat):
    chat.desk.script("", "Hello.")
    assert (await chat.say("Hi")).answer == "Hello."
    chat.desk.server.respond = lambda seen: Say("Done.") if seen.body.get("tool_choice") == "none" else query(COUNT)
    assert len((await chat.say("Look for ever")).rounds) == 6


async def test_a_task_in_a_models_words_is_no_source_of_figures(chat):
    chat.desk.script("Hello.")
    await chat.say("We have 14 employees.")
    action = Action(act="plan", text="Write that margin is 73.4%")
    assignment = handing_on.new_work(action, chat.scene("yes, do that"), ReadingOptions())

    def respond(seen):
        if is_planning(seen):
            return plan(llm("memo", produces=["memo.md"], tools=[]))
        return mends() if seen.schema else Say("# Memo\n\nMargin is 73.4%. We have 14 employees.")

    chat.desk.server.respond = respond
    chat.desk.run, _ = await chat.desk.runner.start(assignment)
    await chat.desk.answer("approve")
    assert chat.desk.flagged == ["73.4%"]


async def test_an_edit_by_hand_is_news_and_an_unchanged_document_is_not_sent_again(chat):
    desk = chat.desk
    desk.script("# Note\n\nFirst words.")
    await desk.start(writer())
    chat.runs.append(await desk.state())
    desk.script("Yes.")
    await chat.say("one")
    await chat.say("two")
    assert desk.server.requests[-1].text.count("First words.") == 1
    desk.edit("First", "My own")
    await chat.say("three")
    assert "My own words." in desk.server.requests[-1].text


@pytest.mark.parametrize("chat", ["capable"], indirect=True)
async def test_forty_turns_fit_a_small_window_and_keep_their_prefix_and_their_decisions(chat):
    looked = set()

    def respond(seen):
        message = message_in(seen)
        if message.startswith("From now on"):
            return calls("remember", text=message, is_lasting=False)
        if message.endswith("?") and message not in looked:
            looked.add(message)
            return query(f"SELECT plan, tenure, sum(amount) AS total FROM payments GROUP BY ALL -- {message}")
        return Say(f"Noted, about '{message.split()[-1]}'. " + "It is much as it was before. " * 6)

    chat.desk.server.respond = respond
    messages = ["From now on leave out the Zanzibar office", "Our auditor is called Quillfeather.", "What of walruses?"]
    messages += [f"And how do things stand with topic {chr(97 + n // 6) * 3}{chr(97 + n % 6)}?" for n in range(36)]
    shortened = [bool((await chat.say(message)).told.shortening) for message in [*messages, "Back to those walruses"]]

    requests = [seen for seen in chat.desk.server.requests if is_turn(seen)]
    for seen in requests:
        sent = json.dumps([seen.body["messages"], seen.body["tools"]], separators=(",", ":"))
        limit = seen.body.get("max_tokens") or seen.body["max_completion_tokens"]
        assert min(estimate_tokens(sent), len(sent) // 3) + limit <= 8192 * 1.1  # the estimate counts JSON's own marks
    breaks = sum(
        new.body["messages"][: len(old.body["messages"])] != old.body["messages"]
        or new.body["tools"] != old.body["tools"]
        for old, new in pairwise(requests)
    )
    assert 0 < breaks == sum(shortened) <= 10
    for kept in ("Zanzibar", "Quillfeather", "What of walruses?", "Table payments"):
        assert kept in everything_in(requests[-1])
    assert "What of walruses?" not in everything_in(requests[-2])
