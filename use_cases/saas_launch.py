"""The documents that a team needs to launch a dashboard in its product."""

from typing import Any

from agent.orchestrator.assignment import Assignment, Inputs
from agent.planner.brief import Deliverable
from use_cases.planned import Sample, planned

TASK = "Prepare the launch of the product's new dashboard, and measure how its accounts use it."
SPECIFICATION = Deliverable(
    "feature-spec.md",
    "Feature specification",
    "Specify the dashboard: the problem it solves and what it must do.",
    ["Problem", "Requirements", "Out of scope"],
)
METRICS = Deliverable(
    "success-metrics.md",
    "Success metrics",
    "Report the measured usage as the baseline, and propose targets for the launch.",
    ["Baseline", "Proposed targets"],
    reports_metrics=True,
)
MEASUREMENT_PLAN = Deliverable(
    "success-metrics.md",
    "Measurement plan",
    "There is no data, so every baseline is unknown. Say what to measure, and propose targets.",
    ["Summary", "What to measure", "Proposed targets"],
    reports_metrics=True,
)
DOCUMENTS = [
    Deliverable(
        "go-to-market.md",
        "Go-to-market plan",
        "Plan how customers will hear of the dashboard and start to use it.",
        ["Audience and message", "Channels", "Rollout"],
    ),
    Deliverable(
        "engineering-briefing.md",
        "Engineering briefing",
        "Brief the engineers on what to build, and what could go wrong.",
        ["Scope", "Work to do", "Technical risks"],
    ),
    Deliverable(
        "team-announcement.md",
        "Team announcement",
        'Announce the launch to the team, as "we". It agrees with the other documents.',
        ["What we are launching", "Why it matters", "How to help"],
    ),
]
SAMPLE = Sample(
    ("usage.csv",),
    {
        "context": "Sample Company sells scheduling software to small clinics. Its new dashboard shows clinic managers "
        "their bookings, missed appointments and staff workload, and exports them. It is in beta.",
    },
)


def build(inputs: Inputs, parameters: dict[str, Any], sample: bool) -> Assignment:
    documents = [SPECIFICATION, METRICS if inputs or sample else MEASUREMENT_PLAN, *DOCUMENTS]
    return planned("saas-launch", TASK, documents, inputs, parameters, SAMPLE if sample else None)
