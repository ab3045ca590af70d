"""An investor update for a quarter or a month, with the working papers behind it."""

from typing import Any

from agent.orchestrator.assignment import Assignment, Inputs
from agent.planner.brief import Deliverable
from use_cases.planned import Sample, measurement_plan, planned

TASK = "Prepare the company's investor update: revenue, customers and churn, risks and opportunities, and strategy."
METRICS = Deliverable(
    "metrics.md",
    "Product and growth metrics",
    "Report the measured figures, and what they show.",
    {"Summary": "State what the figures are, in three plain sentences."},
    reports_metrics=True,
)
RISKS = {"Risks": "List the three main risks that the figures show for the company. One short sentence each."}
PRIORITIES = {"Proposed priorities": "List three things that the company should do next. One short sentence each."}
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
    Deliverable(
        "investor-update.md",
        "Investor update",
        "Tell the investors where the company stands. It agrees with the other documents.",
        {"Summary": 'Tell the investors in three sentences what the figures are. Write as "we".'} | RISKS | PRIORITIES,
        reports_metrics=True,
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
    documents = [METRICS if inputs or sample else measurement_plan(METRICS.file), *DOCUMENTS]
    return planned("investor-update", TASK, documents, inputs, parameters, SAMPLE if sample else None)
