"""A board pack for a month or a quarter. Each section is a slide, whose title states its finding."""

from dataclasses import replace

from agent.run.deliverable import Deliverable, Part
from use_cases.investor_update import MEASURED, RISKS, SAMPLE, SUMMARY, WANTS, outline
from use_cases.planned import Material, planned_use_case

TASK = "Prepare the company's board pack: results against plan, MRR, retention, cash and runway, risks and decisions."
DECISIONS = {
    "Proposed decisions": "List two decisions that the board should take now, the first about the company's main "
    "problem. One short sentence each."
}
PACK = outline(
    {
        "Summary": (Part.SUMMARY, "MRR and its growth, cash, burn and runway, against the period before and the plan."),
        "Key figures": (Part.KEY_FIGURES, "One table of what the board follows."),
        "Against plan": (Part.PLAN, "Revenue by month against the plan, and the lines that are furthest from it."),
        "MRR": (Part.MRR, "MRR by month."),
        "MRR bridge": (Part.BRIDGE, "The bridge from the period before."),
        "Where the change came from": (Part.CAUSES, "The step of the bridge, and the customers behind it."),
        "Retention": (Part.RETENTION, "Churn, net revenue retention, and each cohort month by month."),
        "Cash and runway": (Part.CASH, "Cash by month, burn and runway."),
        "Risks": (Part.RISKS, "What the figures show to be going wrong."),
        "Highlights": (Part.HIGHLIGHTS, "From the period's notes."),
        "Lowlights": (Part.LOWLIGHTS, "From the period's notes."),
        "Proposed decisions": (None, DECISIONS["Proposed decisions"]),
        "Asks": (Part.ASKS, "From the period's notes."),
        "What the data does not show": (Part.GAPS, "Each figure that a board expects and the data cannot give."),
    }
)
PURPOSE = (
    "Tell the board where the company stands, and what it is asked to decide. It is shown as slides: each section "
    f"opens with a ### heading that states its finding, and goes on in short points. {MEASURED}. It needs no chart "
    "step: a section that is made from those figures brings its own ### heading and chart."
)


def documents(material: Material) -> list[Deliverable]:
    sections = (SUMMARY if material.has_data else {}) | RISKS | DECISIONS
    slides = replace(PACK, is_for_slides=True)
    return [Deliverable("board-pack.md", "Board pack", PURPOSE, sections, reports_metrics=True, outline=slides)]


USE_CASE = planned_use_case(
    "board-pack",
    "Board Pack",
    "Results against plan, MRR, retention, cash, risks and decisions",
    task=TASK,
    documents=documents,
    asks={
        "context": "What is the company called, and what does it do?",
        "period": "Which quarter or month is it for (such as October 2026)?",
    },
    wants=WANTS,
    sample=SAMPLE,
    key="b",
)
