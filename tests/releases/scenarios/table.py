"""Every scenario, by the name of its recording."""

from tests.releases.scenarios import coding, graphs, served, tasks, use_cases, workflows

SCENARIOS = {
    "task": tasks.Task(),
    "task-replanned": tasks.Replanned(),
    "task-small": tasks.Small(),
    "investor-update": use_cases.InvestorUpdate(),
    "investor-update-small": use_cases.SmallInvestorUpdate(),
    "code-review": use_cases.CodeReview(),
    "workflow": workflows.Workflow(),
    "workflow-rerun": workflows.Rerun(),
    "graph": graphs.Loop(),
    "coding": coding.Fix(),
    "served": served.Served(),
}
