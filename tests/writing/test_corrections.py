from dataclasses import replace

from agent.run.documents import STATUS_OF, Figure
from agent.writing.corrections import OwnCorrection, corrections_for
from agent.writing.vouching import VOUCHED
from tests.support.desk import open_desk, tool_step, writer
from tests.support.providers import Say
from use_cases.planned import SAMPLES

MRR = "mrr@2026-10"


def figure(text, verdict, formula="", expected=None, line=1):
    facts = [formula] if formula else []
    place = (line * 100, line * 100 + len(text), line)
    return Figure(
        text, STATUS_OF[verdict], "number", *place, text, None, None, None, verdict, "", expected, facts, formula
    )


def offered(found, *own, fixed=()):
    return [
        (one.numbers, one.is_own, [f"{place.file}: {place.old} > {place.new}" for place in one.places])
        for one in corrections_for(found, own, fixed)
    ]


def test_a_correction_covers_each_use_of_its_fact_and_no_other():
    growth = figure("18.5%", "contradicted", "burn.growth@2026-10", "18.49%")
    found = {
        "a.md": [figure("61%", "unsupported"), figure("$155.2K", "contradicted", MRR, "$159.7K", line=2)],
        "b.md": [
            figure("$155.2K", "verified", "mrr@2026-09"),
            figure("$155K", "contradicted", MRR, line=2),
            figure("$155,240", "contradicted", MRR, line=3),  # no figure shows the value so finely
            figure("$160K", "verified", MRR, line=4),
        ],
        "b2.md": [replace(growth, needs_other_words=True)],  # "fell" is what is wrong
        "c.docx": [figure("$155.2K", "contradicted", MRR, "$159.7K")],
    }
    assert offered(found, fixed=["c.docx"]) == [([2, 3], False, ["a.md: $155.2K > $159.7K", "b.md: $155K > $160K"])]


def test_a_persons_own_value_is_offered_for_the_other_places():
    invented, wrong = figure("61.3%", "unsupported"), figure("$155.2K", "contradicted", MRR, "$159.7K")
    found = {
        "a.md": [figure("61.3%", "unsupported"), figure("61.3%", "found", line=2)],
        "b.md": [figure("$160K", "verified", MRR), figure("$160K", "verified", "cash@2026-10", line=2)],
    }
    assert offered(found, OwnCorrection(wrong, "$171,400"), OwnCorrection(invented, "58.9%")) == [
        ([1], True, ["a.md: 61.3% > 58.9%"]),
        ([2], True, ["b.md: $160K > $171K"]),
    ]
    assert offered(found, OwnCorrection(wrong, "$155.2K in September")) == []


async def test_one_answer_corrects_every_document_and_vouches_for_nothing(tmp_path, monkeypatch):
    update = "# Update\n\nMRR was $47.7K at the end of September. In August, MRR was $47.7K.\n"
    memo = "# Memo\n\n| Metric | September |\n|---|---|\n| MRR | $47,658 |\n"
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.server.respond = lambda seen: Say(memo if "Write the memo" in seen.text else update)
        await desk.start(
            tool_step("mrr", "measure", {"metric": "mrr", "period": "2026-09"}),
            writer(depends_on=["mrr"]),
            writer("memo", "memo.md", prompt="Write the memo.", depends_on=["note"]),
            inputs=[SAMPLES / "company" / "invoices.csv"],
            parameters={"period": "2026-09"},
        )
        assert "$47.7K → $48.3K (note.md, line 3)\n     $47,658 → $48,265 (memo.md, line 5)" in desk.question.text
        assert [f["expected"] for f in desk.run.figures if f["verdict"] == "contradicted"] == ["$48.3K", "$48,265"]

        desk.edit("# Update\n", "# Update\n\nDear all,\n")
        await desk.answer("accept")
        assert "MRR was $48.3K at the end of September. In August, MRR was $47.7K." in desk.text()
        assert "| MRR | $48,265 |" in desk.text("memo.md")
        assert desk.run.view.tally == "3 verified" and "accept" not in desk.question.choices
        review = (await desk.state()).steps["review"]
        assert review.recorded(VOUCHED) == []
