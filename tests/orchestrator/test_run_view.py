"""A run's view, and the cards in it."""

import pytest

from agent.engine import events as ev
from agent.engine.state import fold
from agent.orchestrator.run_view import view_of
from agent.run.questions import CHECK_AND_CHOOSE, ChangeReview, FileDiff, GoAhead, UnknownOutcome
from tests.support.desk import calls, open_desk, writer
from tests.terminal.cards import card_for

NOTE = "# Update\n\nWe have 137 customers. Margin is 61.3% this year.\n"
CONTEXT = {"context": "We have 137 customers."}
REVIEW = ChangeReview(project="/shop", changes=[FileDiff(path="a.py", status="added")]).ask("Apply it?")


def reviewed(choice=None, ask=REVIEW):
    events = [
        ev.RunCreated(run_id="r1", name="Work", kind="code", format=2, folder="/runs/r1"),
        ev.StepsAdded(steps=[{"id": "review", "type": "role", "role": "reviewer"}]),
        ev.StepStarted(step="review"),
        ev.QuestionAsked(id="q", step="review", kind=ask.kind, text=ask.text, choices=[*ask.choices], data=ask.data),
        ev.StepWaited(step="review", question="q"),
    ]
    return [*events, ev.QuestionAnswered(id="q", choice=choice)] if choice else events


def completed(step, **output):
    return [ev.StepStarted(step=step), ev.StepCompleted(step=step, output={"statement": "Done."} | output)]


APPLIED = [*reviewed("approve"), *completed("review", outputs=["/shop/a.py"])]
UNDOING = [*APPLIED, ev.StepsAdded(steps=[{"id": "undo", "type": "undo", "applied": {}}])]


@pytest.mark.parametrize(
    ("events", "review", "may_undo"),
    [
        (reviewed(), "waiting", False),
        ([*reviewed(), ev.RunCancelled()], "none", False),
        (reviewed("revise"), "revising", False),
        (reviewed("reject"), "rejected", False),
        (reviewed("approve"), "approved", False),
        (APPLIED, "applied", True),
        ([*UNDOING, *completed("undo", refused=True)], "applied", True),
        ([*UNDOING, *completed("undo", outputs=[])], "undone", False),
        ([*reviewed("approve", GoAhead().ask("Go on?")), *completed("review")], "none", False),
    ],
)
def test_a_change_can_be_undone_only_while_it_is_applied(events, review, may_undo):
    view = view_of(fold(events))
    assert (view.review, view.may_undo) == (review, may_undo)


def test_an_applied_change_is_the_runs_result():
    view = view_of(fold([*APPLIED, ev.DriverStopped(status="completed")]), only_in_store=["/shop/a.py"])
    assert (view.answer, view.answer_format, view.outputs, view.notices) == ("Done.", "lines", ["/shop/a.py"], [])
    assert view.change.project == "/shop"


def test_a_resume_is_suggested_only_where_it_would_get_further():
    def ended(status):
        last = ev.StepEnded(step="review", status=status, why="No.")
        return [*reviewed("reject"), ev.StepStarted(step="review"), last, ev.DriverStopped(status="failed")]

    runs = (ended("failed"), ended("rejected"), reviewed())
    assert [view_of(fold(events)).may_resume for events in runs] == [True, False, False]


async def test_a_review_of_documents_carries_its_remarks(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(NOTE)
        await desk.start(writer(), parameters=CONTEXT)
        view = desk.run.view
        assert (view.review, view.files) == ("waiting", ["note.md"])
        assert view.tally == f"1 {view.figures[0].verdict}, 1 unsupported" and view.tally in view.cards[0].text
        flagged = desk.run.to_json()["figures"][1]
        assert (NOTE[flagged["start"] : flagged["end"]], flagged["verdict"]) == ("61.3%", "unsupported")
        assert [figure.text for figure in view.cards[0].body.flagged] == ["61.3%"]
        assert view.cards[0].body.remarks == []

        await desk.answer("confirm", "7")
        assert desk.run.view.cards[0].body.remarks == [
            "Nothing was changed. '7' is not a number in the list: the only one is 1."
        ]
        await desk.answer("confirm", "1")
        assert desk.run.view.cards[0].body.remarks == []
        await desk.answer("approve")
        assert (desk.run.view.review, desk.run.view.may_undo, desk.run.view.cards) == ("approved", False, [])


async def test_notes_after_the_list_of_documents_are_remarks_too(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(calls("write_file", path="r.html", content="<p>Margin is 61.3% this year.</p>"), "Done.")
        await desk.start(writer(file="r.html"), parameters=CONTEXT)
        assert desk.run.view.cards[0].body.remarks == [
            "Flags are not marked in r.html. To change a figure there, edit the file."
        ]


def test_a_text_body_sets_its_diff_apart():
    body = card_for(GoAhead().ask("Change a.py\n@@ -1 +1 @@\n-a\n+b")).body
    assert (body.text, body.diff) == ("Change a.py", "@@ -1 +1 @@\n-a\n+b")


def test_the_body_of_an_unknown_outcome_leaves_the_choices_to_their_labels():
    card = card_for(UnknownOutcome().ask(f"send was started.\n{CHECK_AND_CHOOSE}"))
    assert card.body.text == "send was started.\nCheck whether it happened."
    assert card.text.endswith("reject stops the step.")


@pytest.mark.parametrize(
    ("tool", "answer", "answer_format"),
    [("measure", "Done.", "lines"), ("own_tool", '{"statement": "Done."}', "exact")],
)
def test_only_a_metric_answers_with_its_statement(tool, answer, answer_format):
    created = ev.RunCreated(run_id="r1", name="Work", kind="workflow", format=2, folder="/runs/r1")
    added = ev.StepsAdded(steps=[{"id": "a", "type": "tool", "tool": tool}])
    view = view_of(fold([created, added, *completed("a"), ev.DriverStopped(status="completed")]))
    assert (view.answer, view.answer_format) == (answer, answer_format)


def test_a_card_names_its_step_where_that_tells_it_from_others():
    asked = [(GoAhead().ask("Go on?"), "approval.1"), (GoAhead().ask("Go on?"), "approval"), (REVIEW, "reviewer.1")]
    assert [card_for(ask, step).asked_by for ask, step in asked] == ["approval.1", "", ""]
