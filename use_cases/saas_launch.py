"""The documents that a team needs to launch a dashboard in its product."""

from agent.run.deliverable import Deliverable
from use_cases.planned import Material, Sample, measurement_plan, planned_use_case

TASK = "Prepare the launch of the product's new dashboard, and measure how its accounts use it."
SHORT = "One short sentence each."
REQUIREMENTS = {"Requirements": f"List three things that the dashboard must let its users do. {SHORT}"}
ROLLOUT = {"Rollout": f"List three stages in which to release the dashboard to customers. {SHORT}"}
SPECIFICATION = Deliverable(
    "feature-spec.md",
    "Feature specification",
    "Specify the dashboard: the problem that it solves and what it must do.",
    {"Problem": "Say in two sentences what problem the dashboard solves for its users."} | REQUIREMENTS,
)
METRICS = Deliverable(
    "success-metrics.md",
    "Success metrics",
    "Report the measured usage as the baseline, and propose targets for the launch.",
    {
        "Baseline": "State the figures.",
        "Proposed targets": f"List three targets that would improve on the figures after the launch. {SHORT}",
    },
    reports_metrics=True,
)
DOCUMENTS = [
    Deliverable(
        "go-to-market.md",
        "Go-to-market plan",
        "Plan how customers will hear of the dashboard and start to use it.",
        {
            "Audience and message": "Say in two sentences who the dashboard is for and why they will want it.",
            "Channels": f"List three ways to tell customers about the dashboard. {SHORT}",
        }
        | ROLLOUT,
    ),
    Deliverable(
        "engineering-briefing.md",
        "Engineering briefing",
        "Brief the engineers on what to build, and what could go wrong.",
        {"Work to do": f"List three engineering tasks that the dashboard needs before its launch. {SHORT}"}
        | REQUIREMENTS
        | {"Technical risks": f"List three technical risks of the dashboard. {SHORT}"},
    ),
    Deliverable(
        "team-announcement.md",
        "Team announcement",
        "Announce the launch to the team. It agrees with the other documents.",
        {"What we are launching": 'Tell our own team in three sentences what we will launch, and why. Write as "we".'}
        | ROLLOUT
        | {"How to help": f"List three ways in which our own staff can help with the launch. {SHORT}"},
    ),
]
SAMPLE = Sample(
    ("usage.csv",),
    {
        "context": "Sample Company sells scheduling software to small clinics. Its new dashboard shows clinic managers "
        "their bookings, missed appointments and staff workload, and exports them. It is in beta.",
    },
)


def documents(material: Material) -> list[Deliverable]:
    metrics = METRICS if material.has_data else measurement_plan(METRICS.file)
    return [SPECIFICATION, metrics, *DOCUMENTS]


USE_CASE = planned_use_case(
    "saas-launch",
    "SaaS Dashboard Launch",
    "Feature spec, success metrics, go-to-market plan, engineering briefing and team announcement",
    task=TASK,
    documents=documents,
    asks={"context": "What is the product, who is it for, and what will the dashboard show?"},
    wants="usage data (CSV, Excel or JSON) and any notes",
    sample=SAMPLE,
)
