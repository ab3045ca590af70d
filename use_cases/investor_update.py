"""An investor update for a quarter or a month, with the working papers behind it."""

from typing import Any

from agent.orchestrator.assignment import Assignment, Inputs
from agent.run.details import Deliverable
from use_cases.planned import Sample, measurement_plan, planned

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


def build(inputs: Inputs, parameters: dict[str, Any], sample: bool) -> Assignment:
    has_data, has_news = bool(inputs or sample), bool(sample or parameters.get("context"))
    update = Deliverable(
        "investor-update.md",
        "Investor update",
        "Tell the investors where the company stands. It agrees with the other documents.",
        (SUMMARY if has_data else {}) | (NEWS if has_news else {}) | RISKS | PRIORITIES,  # else it would be made up
        reports_metrics=True,
    )
    documents = [METRICS if has_data else measurement_plan(METRICS.file), *DOCUMENTS, update]
    return planned("investor-update", TASK, documents, inputs, parameters, SAMPLE if sample else None)
