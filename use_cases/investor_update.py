"""An investor update for a quarter or a month, with the working papers behind it."""

from agent.run.deliverable import Deliverable, Outline, Part
from use_cases.planned import Material, Sample, measurement_plan, planned_use_case

TASK = "Prepare the company's investor update: revenue, customers and churn, risks and opportunities, and strategy."
WANTS = "invoices, a bank statement, the P&L and plan, a customer list (CSV, Excel or JSON) and any notes"
SUMMARY = {"Summary": "State the figures."}
MEASURED = (
    "If the inputs have invoices, subscriptions, a bank statement or a P&L, it depends on one step of `measure` with "
    '`metric: "all"`, which gives every figure that it needs'
)


def outline(sections: dict[str, tuple[Part | None, str]], *charts: str) -> Outline:
    """Each heading has the part that makes it, if a rule does, and what goes under it."""
    parts = {heading: part for heading, (part, _) in sections.items() if part}
    return Outline({heading: request for heading, (_, request) in sections.items()}, parts, list(charts))


UPDATE = outline(
    {
        "Summary": (Part.SUMMARY, "MRR and its growth, cash, burn and runway, against the period before and the plan."),
        "Key figures": (Part.KEY_FIGURES, "One table of what investors ask for."),
        "How MRR moved": (Part.BRIDGE, "The bridge from the period before."),
        "Where the change came from": (Part.CAUSES, "The step of the bridge, and the customers behind it."),
        "Against plan": (Part.PLAN, "The lines that are furthest from the plan."),
        "The company": (Part.CONTEXT, "What the user said of it."),
        "Highlights": (Part.HIGHLIGHTS, "From the period's notes."),
        "Lowlights": (Part.LOWLIGHTS, "From the period's notes."),
        "Asks": (Part.ASKS, "From the period's notes."),
        "What the data does not show": (Part.GAPS, "Each figure that investors expect and the data cannot give."),
    },
    "mrr",
)
WORKING_PAPERS = outline(
    {
        "Summary": (Part.SUMMARY, "The headline figures."),
        "Metrics": (Part.ALL_FIGURES, "Every metric, against the period before."),
        "Profit and loss": (Part.STATEMENT, "Each line, against the period before and the plan."),
        "How the figures are defined": (Part.DEFINITIONS, "Each metric's definition."),
        "Notes on the data": (Part.WORKINGS, "Assumptions, rows that were left out, and what is missing."),
    },
    "mrr",
    "cash",
)
METRICS = Deliverable(
    "metrics.md",
    "Product and growth metrics",
    f"Report the measured figures, and what they show. {MEASURED}.",
    SUMMARY,
    reports_metrics=True,
    outline=WORKING_PAPERS,
)
RISKS = {"Risks": "List the two main risks that the figures show for the company. One short sentence each."}
PRIORITIES = {
    "Proposed priorities": "List three things that the company should do next, the first about its main problem. "
    "One short sentence each."
}
OPPORTUNITIES = {
    "Opportunities": "List two ways in which the company could build on its good news. One short sentence each."
}
STRATEGY = PRIORITIES | {
    "What to measure": "List three things to track, to know if that works. One short sentence each."
}
NEWS = {"The company": 'Repeat the context to the investors in two sentences, adding nothing. Write as "we".'}
DOCUMENTS = [
    Deliverable(
        "risks-and-opportunities.md",
        "Risks and opportunities",
        "Name the company's main risks and opportunities.",
        RISKS | OPPORTUNITIES,
        outline=outline(
            {
                "Risks": (Part.RISKS, "What the figures show to be going wrong."),
                "Opportunities": (None, OPPORTUNITIES["Opportunities"]),
            }
        ),
    ),
    Deliverable(
        "strategy.md",
        "Strategy",
        "Propose what the company should do next, and why.",
        STRATEGY,
        outline=Outline(STRATEGY),
    ),
]
SAMPLE = Sample(
    ("company",),
    {
        "period": "September 2026",
        "context": "Sample Company sells scheduling software to small clinics, on Starter, Team and Business plans.",
    },
)


def documents(material: Material) -> list[Deliverable]:
    """The update leaves out a section that there is nothing to write from, since it would be made up."""
    sections: dict[str, str] = {}
    if material.has_data:
        sections |= SUMMARY
    if material.has_context:
        sections |= NEWS
    update = Deliverable(
        "investor-update.md",
        "Investor update",
        f"Tell the investors where the company stands. It agrees with the other documents. {MEASURED}.",
        sections | RISKS | PRIORITIES,
        reports_metrics=True,
        outline=UPDATE,
    )
    metrics = METRICS if material.has_data else measurement_plan(METRICS.file)
    return [metrics, *DOCUMENTS, update]


USE_CASE = planned_use_case(
    "investor-update",
    "Quarterly Investor Update",
    "Metrics, risks and opportunities, strategy, and the update itself",
    task=TASK,
    documents=documents,
    asks={
        "context": "What is the company called, what does it do, and what happened in the period?",
        "period": "Which quarter or month is it for (such as October 2026)?",
    },
    wants=WANTS,
    sample=SAMPLE,
)
