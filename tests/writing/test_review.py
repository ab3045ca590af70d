from functools import partial

import pytest

from agent.engine.driver import Hooks
from agent.errors import InputError
from agent.orchestrator.follow_up import in_place_of_review
from agent.orchestrator.policy import YES, Policy
from agent.terminal.screen import Screen
from agent.terminal.summary import show_answer
from agent.wiring.parts import ServicesFactory, default_tools
from agent.writing.exporting import check_document, export_run
from agent.writing.revision import revision_of
from tests.support.desk import CUSTOMERS, asking, calls, open_desk, revising, tool_step, writer
from tests.support.providers import BadKey

NOTE = """\
# Update

We have 137 customers. Margin is 61.3% this year. The team is well.

## Risks

- Support took 4.7 days to answer.
- Hiring is slow.
"""
SHORT = "# Update\n\nWe have 137 customers.\n\n## Risks\n\n- Hiring is slow.\n"


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(NOTE)
        await desk.start(writer(), parameters={"context": "We have 137 customers."})
        yield desk


async def verdict(desk):
    return [step.output for step in (await desk.state()).steps.values() if step.type == "review"][-1]


async def test_each_flag_is_settled_and_the_person_signs_off(desk):
    question = desk.question
    assert (question.kind, question.data["documents"]) == ("review", ["note.md"])
    assert question.choices == ["approve", "revise", "confirm", "remove", "correct", "reject"]
    assert question.data["flagged"][0] == {
        "number": 1,
        "file": "note.md",
        "text": "61.3%",
        "sentence": "Margin is 61.3% this year.",
    }
    assert "2. 4.7" in question.text
    asked = len(desk.server.requests)

    await desk.answer("correct", "1=about 58.9% before tax")
    assert "Margin is about 58.9% before tax this year." in desk.text()
    await desk.answer("confirm", "1")
    assert "[unsupported]" not in desk.text() and "Confirmed by you" in desk.text()
    assert desk.question.choices == ["approve", "revise", "reject"]

    assert (await desk.answer("approve")).status == "completed"
    assert await verdict(desk) == {"approved": True, "by": "person", "feedback": []}
    assert len(desk.server.requests) == asked


async def test_a_confirmation_holds_in_its_sentence_and_not_for_the_same_digits_elsewhere(desk):
    desk.edit("The team is well.", "Of the trials, 61.3% convert.")
    await desk.answer("approve")
    await desk.answer("confirm", "1")
    assert "Margin is 61.3% this year. Of the trials, 61.3% [unsupported] convert." in desk.text()

    await desk.answer("remove", "all")
    desk.script(SHORT.replace("customers.", "customers. This year our margin is a healthy 61.3%."))
    await desk.answer("revise", "Be warmer")
    assert "healthy 61.3%." in desk.text() and desk.flagged == []


async def test_a_bad_number_is_explained_and_changes_nothing(desk):
    before = desk.text()
    for choice, text, said in [
        ("remove", "1, 7", "'7' is not a number in the list: they go from 1 to 2"),
        ("confirm", "61.3%", "'61.3%' is not a number in the list"),
        ("confirm", ",", "is not a number in the list"),
        ("correct", "58%", "NUMBER=NEW TEXT"),
        ("correct", "0=58%", "'0' is not a number"),
    ]:
        await desk.answer(choice, text)
        assert said in desk.question.text
        assert desk.text() == before
    with pytest.raises(InputError, match="needs words"):
        await desk.answer("revise")
    await desk.answer("remove", "1-2")
    assert desk.flagged == [] and "The team is well." in desk.text() and "Support" not in desk.text()


async def test_numbers_mean_what_was_shown_even_after_a_hand_edit(desk):
    desk.edit("We have", "Cash is $912,400. We have")
    await desk.answer("remove", "1")
    assert "Margin" not in desk.text() and "$912,400 [unsupported]" in desk.text()

    desk.edit("4.7", "3.9")
    await desk.answer("confirm", "2")
    assert "Your edits changed number 2" in desk.question.text
    assert desk.flagged == ["$912,400", "3.9"]


async def test_an_approval_does_not_cover_a_flag_that_was_never_shown(desk):
    desk.edit("The team is well.", "We hired 19 people.")
    await desk.answer("approve")
    assert "Not approved yet" in desk.question.text
    assert (await desk.answer("approve")).status == "completed"
    assert "19 [unsupported]" in desk.text()


async def test_a_document_saved_by_a_windows_editor_keeps_its_letters(desk):
    text = desk.text().replace("The team", "The café team").replace("\n", "\r\n")
    (desk.run.folder / "note.md").write_bytes(text.encode("cp1252"))
    await desk.answer("remove", "all")
    assert "The café team is well." in desk.text() and desk.text().count("## Sources") == 1


async def test_a_deleted_document_leaves_the_run(desk):
    (desk.run.folder / "note.md").unlink()
    assert (await desk.answer("approve")).outputs == []


async def test_rejection_is_recorded_and_export_says_so(desk):
    await desk.answer("reject", "Wrong quarter")
    assert await verdict(desk) == {"approved": False, "by": "person", "feedback": ["Wrong quarter"]}
    assert "did not approve" in export_run(await desk.state(), desk.cache, formats=["md"]).warnings[-1]


async def test_a_flag_approves_under_its_own_name(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, hooks=Hooks(policy=Policy(YES, "--yes"))) as desk:
        desk.script(NOTE)
        assert (await desk.start(writer())).status == "completed"
        assert (await verdict(desk))["by"] == "--yes" and "61.3%" in desk.flagged


async def test_the_answer_does_not_repeat_a_figure_that_was_corrected(desk):
    await desk.answer("correct", "1=58.9%")
    answer = (await desk.answer("approve")).answer
    assert "61.3%" not in answer and "note.md" in answer


async def test_hand_edits_survive_revisions_by_a_model_that_ignores_them(desk):
    await desk.answer("correct", "1=58.9%")
    desk.edit("- Hiring is slow.\n", "- Our largest customer may leave.\n")
    edited = desk.text()
    desk.script(NOTE.replace(" The team is well.", "").replace("- Support took 4.7 days to answer.\n", ""))
    await desk.answer("revise", "Make it shorter")
    assert "Our largest customer may leave." in desk.server.requests[-1].text
    kept = "# Update\n\nWe have 137 customers. Margin is 58.9% this year.\n\n"
    kept += "## Risks\n\n- Our largest customer may leave.\n"
    assert desk.text().startswith(kept)
    assert desk.text("versions/note.v1.md") == edited

    desk.script(SHORT)
    await desk.answer("revise", "Shorter still")
    assert desk.text().startswith(kept) and (desk.run.folder / "versions/note.v2.md").exists()
    assert desk.question.data["documents"] == ["note.md"]
    await desk.answer("approve")
    assert (await verdict(desk))["feedback"] == ["Make it shorter", "Shorter still"]
    files = export_run(await desk.state(), desk.cache, formats=["md"]).files
    assert [path.name for path in files] == ["note.md", "note-evidence.html"]


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(
    "remark",
    ["The tone already looks formal to me.", "Which section do you mean?", "That seems fine as written, honestly."],
)
async def test_a_remark_in_place_of_a_revision_is_shown_and_the_document_stays(tmp_path, monkeypatch, compact, remark):
    async with open_desk(tmp_path, monkeypatch, compact=compact) as desk:
        desk.script(SHORT)
        await desk.start(writer(), parameters={"context": "We have 137 customers."})
        desk.edit("Hiring is slow.", "Our best engineer has left.")
        before = desk.text()
        desk.script(remark)
        await desk.answer("revise", "Make it formal")
        assert desk.text() == before and not list(desk.run.folder.glob("versions/*"))
        assert desk.question.text.startswith(f"No document was changed. {remark}")
        desk.script(SHORT)
        await desk.answer("revise", "Shorter")
        assert "Our best engineer has left." in desk.text() and remark not in desk.question.text


async def test_a_revision_can_edit_measure_and_chart(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.desk.ServicesFactory", partial(ServicesFactory, default_tools=default_tools()))
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(SHORT)
        await desk.start(writer())
        await desk.answer("revise", "Add a chart")
        assert {"edit_file", "measure", "make_chart"} <= {*desk.server.requests[-1].tools}


WORD_FILE = "import docx; d = docx.Document(); d.add_paragraph('137 customers. Churn is 41.7%.'); d.save('r.docx')"
PAGE = "<style>p {width: 80%}</style><p>137 customers. Churn is <b>41.7%</b>.</p><script>go(55)</script>"


@pytest.mark.parametrize(
    ("name", "call"),
    [("r.html", calls("write_file", path="r.html", content=PAGE)), ("r.docx", calls("run_python", code=WORD_FILE))],
)
async def test_html_and_word_files_are_checked_and_never_rewritten(tmp_path, monkeypatch, name, call):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(call, "Done.")
        await desk.start(writer(file=name), parameters={"context": "We have 137 customers."})
        assert [(f["text"], f["status"]) for f in desk.run.figures] == [("137", "sourced"), ("41.7%", "unsupported")]
        assert f"Flags are not marked in {name}" in desk.question.text
        content = (desk.run.folder / name).read_bytes()
        await desk.answer("remove", "1")
        assert "never rewritten" in desk.question.text
        await desk.answer("revise", "Is it right?")
        await desk.answer("confirm", "1")
        assert desk.flagged == [] and (desk.run.folder / name).read_bytes() == content
        assert name == "r.docx" or content.decode() == PAGE


async def test_an_edit_during_an_approval_is_checked_and_left_as_approved(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(SHORT)
        sign_off = {"id": "ok", "type": "approval", "prompt": "Send it?", "depends_on": ["note"]}
        await desk.start(writer(), sign_off, parameters={"context": "We have 137 customers."}, review=False)
        desk.edit("Hiring is slow.", "Margin is 88%.")
        approved = desk.text()
        assert (await desk.answer("approve")).status == "completed"
        assert desk.flagged == ["88%"] and desk.text() == approved


async def test_a_request_gives_new_figures_and_vouches_for_no_flagged_one(desk):
    desk.script(NOTE + "- The price is $49.50 a seat.\n")
    await desk.answer("revise", "Drop the 61.3% and say the price is $49.50 a seat {{now}}")
    assert desk.flagged == ["61.3%", "4.7"]


async def test_a_model_revises_only_the_documents_that_need_it(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script("# Plan\n\nWe ship in the spring.\n")
        await desk.start(writer(), writer("memo", "memo.md", depends_on=["note"]))
        desk.script(calls("edit_file", path="memo.md", old="spring", new="autumn"), "It now says autumn.")
        await desk.answer("revise", "The memo should say autumn")
        assert "autumn" in desk.text("memo.md") and "spring" in desk.text()
        assert [path.name for path in (desk.run.folder / "versions").iterdir()] == ["memo.v1.md"]


async def test_a_small_model_rewrites_the_prose_and_the_furniture_comes_back(tmp_path, monkeypatch):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    metric = {"name": "Customers", "table": "customers", "statistic": "count", "by": "plan", "chart": "plans.png"}
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        desk.script(SHORT + "- The office is cold.\n")
        await desk.start(
            tool_step("count", "measure", metric),
            writer(depends_on=["count"], tools=[]),
            inputs=[tmp_path / "customers.csv"],
        )
        before = desk.text()
        assert "| Customers: pro | 91 |" in before and "(plans.png)" in before
        desk.script(SHORT)
        await desk.answer("revise", "Drop the office")
        sent = desk.server.requests[-1]
        assert not sent.tools and "The office is cold." in sent.text
        assert not any(part in sent.text for part in ("Key figures", "plans.png", "are defined", "Sources"))
        assert desk.text() == before.replace("- The office is cold.\n", "")


async def test_a_follow_up_revises_a_finished_run_or_one_in_review(desk):
    desk.script(SHORT)
    await desk.resume(more=revising("make it shorter"))
    assert desk.question.data["flagged"] == []
    assert "versions/note.v1.md" in (await desk.answer("approve")).answer
    desk.script(SHORT.replace("Risks", "Worries"))
    await desk.resume(more=revising("rename the last heading"))
    assert "Worries" in desk.text() and desk.question.kind == "review"


async def test_a_revision_that_an_outage_cut_short_is_finished_with_the_hand_edits(desk):
    desk.edit("The team is well.", "Our best engineer has left.")
    desk.script(SHORT + "- Cash is $912,400.\n", BadKey())
    assert (await desk.answer("revise", "Shorter")).status == "failed"
    with pytest.raises(InputError, match="Finish it first"):
        await desk.resume(more=revising("make it longer"))
    desk.script(SHORT)
    await desk.resume()
    assert "137 customers. Our best engineer has left." in desk.text() and desk.question.data["flagged"] == []


async def test_an_earlier_releases_question_is_one_model_step_with_no_way_to_write_and_no_review(desk):
    await desk.answer("approve")
    before, asked = desk.text(), len(desk.server.requests)
    desk.script("Nothing supports it.")
    run = await desk.resume(more=asking("Where does 61.3% come from?", "note"))
    (sent,) = desk.server.requests[asked:]
    assert sent.tools == ["read_file", "list_files", "search_files", "query_data"]
    assert "Hiring is slow" in sent.text
    assert (run.status, run.answer, desk.text()) == ("completed", "Nothing supports it.", before)
    state = await desk.state()
    assert "61.3%" in [f.text for f in check_document(state, desk.cache, "note.md") if f.status == "unsupported"]
    assert (await verdict(desk))["approved"]


async def test_the_review_has_the_writers_message_checked_and_then_what_a_revision_changed(desk):
    desk.script(f"{SHORT}<to-reviewer>I cut the risks. Costs fell 44.4%.</to-reviewer>")
    (card,) = (await desk.answer("revise", "Shorter")).view.cards
    assert [message.text for message in card.body.messages] == ["I cut the risks. Costs fell 44.4% [unsupported]."]
    assert [passage.new for passage in card.body.revised if "Support took" in passage.old] == [""]
    assert "to-reviewer" not in desk.text()


async def test_going_back_takes_no_model_and_keeps_the_text_that_it_replaces(desk):
    first = desk.text()
    desk.script(SHORT)
    await desk.answer("revise", "Shorter")
    desk.edit("137 customers.", "137 customers. My own words, {{with braces}}.")
    asked = len(desk.server.requests)
    for version, wanted in ((1, first), (2, "My own words, {{with braces}}.")):
        steps = revision_of(await desk.state(), "Back", only=["note.md"], restores=version)
        await desk.resume(more=partial(in_place_of_review, revision=steps))
        assert wanted in desk.text() and desk.question.kind == "review"
    assert len(desk.server.requests) == asked


async def test_export_checks_the_files_as_they_are_now(desk, tmp_path):
    await desk.answer("remove", "all")
    await desk.answer("approve")
    state = await desk.state()
    clean = export_run(state, desk.cache)
    assert clean.warnings == []
    assert [path.name for path in clean.files] == ["note.md", "note.html", "note.docx", "note-evidence.html"]
    assert "Sources" not in clean.files[0].read_text()

    desk.edit("The team is well.", "Cash is $912,400.")
    edited = export_run(state, desk.cache, tmp_path / "out", ["md"])
    assert "$912,400" in edited.warnings[0] and "$912,400 [unsupported]" in edited.files[0].read_text()
    found = check_document(state, desk.cache, clean.files[2])
    assert [(figure.text, figure.status) for figure in found] == [("137", "sourced")]

    with pytest.raises(InputError, match="There is no file"):
        check_document(state, desk.cache, tmp_path / "absent.md")
    (desk.run.folder / "note.md").unlink()
    with pytest.raises(InputError, match="no longer in"):
        export_run(state, desk.cache)


async def test_a_flag_in_an_answer_is_shown_beside_it(desk, capsys):
    await desk.answer("approve")
    desk.script("Retention is 93.4% this year.")
    run = await desk.resume(more=asking("Why is margin so high?", "note"))
    show_answer(Screen(), run.view)
    answer, flag = capsys.readouterr().out.strip().splitlines()
    assert answer == "Retention is 93.4% [unsupported] this year." and run.answer == "Retention is 93.4% this year."
    assert flag.split()[:3] == ["Flagged", "93.4%.", "Unsupported:"]
