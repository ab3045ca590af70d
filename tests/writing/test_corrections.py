from agent.run.documents import STATUS_OF, Figure
from agent.writing.corrections import OwnCorrection, corrections_for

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
    found = {
        "a.md": [figure("61%", "unsupported"), figure("$155.2K", "contradicted", MRR, "$159.7K", line=2)],
        "b.md": [
            figure("$155.2K", "verified", "mrr@2026-09"),
            figure("$155K", "contradicted", MRR, line=2),
            figure("$155,240", "contradicted", MRR, line=3),  # no figure shows the value so finely
            figure("$160K", "verified", MRR, line=4),
        ],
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
