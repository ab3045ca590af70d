"""An investor update for a quarter or a month, with the working papers behind it."""

from typing import Any

from agent.orchestrator.assignment import Assignment, Inputs
from agent.planner.brief import Deliverable
from use_cases.planned import Sample, planned

TASK = "Prepare the company's investor update: revenue, customers and churn, risks and opportunities, and strategy."
METRICS = Deliverable(
    "metrics.md",
    "Product and growth metrics",
    "Report the measured figures, and what they show.",
    ["Summary", "What to watch"],
    reports_metrics=True,
)
MEASUREMENT_PLAN = Deliverable(
    "metrics.md",
    "Measurement plan",
    "There is no data, so every baseline is unknown. Say what to measure, and propose targets.",
    ["Summary", "What to measure", "Proposed targets"],
    reports_metrics=True,
)
DOCUMENTS = [
    Deliverable(
        "risks-and-opportunities.md",
        "Risks and opportunities",
        "Name the company's main risks and opportunities, from the facts.",
        ["Summary", "Risks", "Opportunities"],
    ),
    Deliverable(
        "strategy.md",
        "Strategy",
        "Propose what the company should do next, and why.",
        ["Summary", "Proposed priorities"],
    ),
    Deliverable(
        "investor-update.md",
        "Investor update",
        'Write the update to the investors, as "we". It agrees with the other documents.',
        ["Summary", "Risks", "Next steps"],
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
    documents = [METRICS if inputs or sample else MEASUREMENT_PLAN, *DOCUMENTS]
    return planned("investor-update", TASK, documents, inputs, parameters, SAMPLE if sample else None)
