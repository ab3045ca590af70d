"""An investor update for a quarter or a month, with the working papers behind it."""

from agent.run.deliverable import Deliverable
from use_cases.planned import Material, Sample, measurement_plan, planned_use_case

TASK = "Prepare the company's investor update: revenue, customers and churn, risks and opportunities, and strategy."
SUMMARY = {"Summary": "State the figures."}
METRICS = Deliverable(
    "metrics.md",
    "Product and growth metrics",
    "Report the measured figures, and what they show.",
    SUMMARY,
    reports_metrics=True,
)
RISKS = {"Risks": "List the two main risks that the figures show for the company. One short sentence each."}
PRIORITIES = {"Proposed priorities": "List three things that the company should do next. One short sentence each."}
NEWS = {"The company": 'Repeat the context to the investors in two sentences, adding nothing. Write as "we".'}
DOCUMENTS = [
    Deliverable(
        "risks-and-opportunities.md",
        "Risks and opportunities",
        "Name the company's main risks and opportunities.",
        RISKS | {"Opportunities": "List three ways in which the company could earn more. One short sentence each."},
    ),
    Deliverable(
        "strategy.md",
        "Strategy",
        "Propose what the company should do next, and why.",
        PRIORITIES | {"What to measure": "List three things to track, to know if that works. One short sentence each."},
    ),
]
SAMPLE = Sample(
    ("payments.csv", "customers.csv"),
    {
        "period": "Q3 2026",
        "context": "Sample Company sells scheduling software to small clinics, on Starter, Team and Business plans. "
        "It released online booking in this period. Next it plans to add text reminders.",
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
        "Tell the investors where the company stands. It agrees with the other documents.",
        sections | RISKS | PRIORITIES,
        reports_metrics=True,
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
        "period": "Which quarter or month is it for (such as Q3 2026)?",
    },
    wants="payments or customer exports (CSV, Excel or JSON) and any notes",
    sample=SAMPLE,
)
