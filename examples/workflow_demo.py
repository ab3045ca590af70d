"""A workflow that fans out, waits for an approval, and is finished by a second runner, as after a restart.

python examples/workflow_demo.py
"""

import asyncio
import tempfile

from agent import StepDefinition, StepType, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool

INVOICES = [
    {"customer": "Acme", "amount": 1200, "days_late": 45},
    {"customer": "Globex", "amount": 300, "days_late": 5},
    {"customer": "Initech", "amount": 860, "days_late": 31},
]


@tool(repeatable=True)
def find_overdue(days: int) -> list[dict]:
    """The invoices that are more than this many days late."""
    return [invoice for invoice in INVOICES if invoice["days_late"] > days]


@tool
def remind(customer: str, amount: int) -> str:
    """Send a reminder. It is not repeatable, so a crash never sends it twice without asking."""
    print(f"Reminding {customer} of {amount}\n", end="")  # in one write, since these calls run side by side
    return customer


workflow = WorkflowDefinition(
    name="reminders",
    parameters={"days": 60},
    steps=[
        StepDefinition(id="overdue", type=StepType.TOOL, tool="find_overdue", inputs={"days": "{{parameters.days}}"}),
        StepDefinition(
            id="sign_off",
            type=StepType.APPROVAL,
            prompt="Send reminders for {{overdue.output}}?",
            when="len(overdue) > 0",
            depends_on=["overdue"],
        ),
        StepDefinition(
            id="reminders",
            type=StepType.MAP,
            map_input="{{overdue.output}}",
            map_step=StepDefinition(
                type=StepType.TOOL,
                tool="remind",
                inputs={"customer": "{{item.customer}}", "amount": "{{item.amount}}"},
                max_retries=2,
            ),
            depends_on=["sign_off"],
        ),
    ],
)


async def main(folder: str) -> None:
    registry = ToolRegistry([find_overdue, remind])
    instance, _ = await WorkflowRunner(registry, store=WorkflowStore(folder)).run(workflow, parameters={"days": 30})
    print(instance.summary(), end="\n\n")

    later = WorkflowRunner(registry, store=WorkflowStore(folder))
    await later.answer(instance.instance_id, "sign_off", "approve")
    instance, tracer = await later.resume(instance.instance_id)
    print(instance.summary(), tracer.report().summary(), sep="\n\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(scratch))
