"""For tests of doing work again: payment exports that grow, and a loopback model that reports on them."""

import json
import re
from contextlib import asynccontextmanager

from agent.engine.definitions import WorkflowDefinition
from agent.engine.driver import Hooks
from agent.engine.workflow_file import dump_workflow, parse_document, parse_workflow
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.policy import YES, Policy
from agent.repeat.fork import fork
from agent.repeat.rerun import from_workflow, rerun
from agent.repeat.saving import save_run
from tests.support.desk import open_desk
from tests.support.providers import Say

PAID = {8: (1100, 2233), 9: (1500, 2617), 10: (1900, 3341)}  # 3,333 in August, 4,117 in September, 5,241 in October
HEADER = "payment_id,created,amount,status"
TASK = "Write the revenue note for September 2026"
REVENUE = {"name": "Revenue", "statistic": "sum", "column": "amount", "period": "{{parameters.period}}"}
BY_SQL = (
    "SELECT sum(amount) AS revenue_sep_2026 FROM payments_2026_09 "
    "WHERE status = 'paid' AND created >= DATE '2026-09-01' AND created < '2026-10-01'"
)


def payments(path, through=9, header=HEADER, more=""):
    rows = [
        f"p{month}{day},2026-{month:02}-{day:02},{amount},{status}\n"
        for month in range(8, through + 1)
        for day, amount, status in [(2, PAID[month][0], "paid"), (15, 777, "failed"), (29, PAID[month][1], "paid")]
    ]
    path.write_text(f"{header}\n{''.join(rows)}{more}")
    return path


def plan_of(*steps):
    listed = [{"title": step["id"], "explanation": "It is needed."} | step for step in steps]
    return Say(json.dumps({"goal": "A revenue note", "steps": listed}))


MEASURED_PLAN = plan_of(
    {"id": "revenue", "type": "tool", "tool": "measure", "arguments": json.dumps(REVENUE)},
    {"id": "note", "type": "llm", "prompt": "Write it.", "produces": ["note.md"], "depends_on": ["revenue"]},
)
QUERIED_PLAN = plan_of(
    {"id": "analyse", "type": "llm", "prompt": "Analyse September 2026.", "tools": ["query_data"]},
    {"id": "note", "type": "llm", "prompt": "Write it.", "produces": ["note-2026-09.md"], "depends_on": ["analyse"]},
)


def reporter(plan=MEASURED_PLAN, queries=(BY_SQL,)):
    """It plans, runs its queries if told to analyse, and otherwise reports the first amount that it was shown."""

    def respond(seen):
        if seen.schema:
            return plan
        if gap := re.search(r"<(\d)>Revenue was", seen.text):
            facts = seen.text.partition("# Facts of")[2]
            amount = re.search(r"(?:\[\[|= )([\d,]+)", facts)[1].replace(",", "")
            return Say(f"<{gap[1]}>Revenue was {amount}.</{gap[1]}>")
        if "Analyse" in seen.text and len(seen.calls) < len(queries):
            return Say(calls=[("query_data", {"sql": queries[len(seen.calls)], "why": "Total revenue"})])
        shown = "\n".join([*seen.results[-1:], seen.text])
        amount = re.search(r"(?:\[\[|^- Revenue \(.*?\): |Revenue was )([\d,.]*\d)", shown, re.MULTILINE)
        return Say(f"# Note\n\nRevenue was {amount[1]}.\n" if amount else "# Note\n\nThere is nothing to report.\n")

    return respond


class Office:
    def __init__(self, desk):
        self.desk, self.server, self.runner = desk, desk.server, desk.runner
        self.answer, self.state, self.text = desk.answer, desk.state, desk.text
        self.server.respond = reporter()

    def say_yes(self):
        self.runner.hooks = Hooks(policy=Policy(YES, "--yes"))

    @property
    def prompts(self):
        """Of the latest run."""
        return [f"{seen.system}\n{seen.text}" for seen in self.server.requests]

    async def start(self, assignment):
        self.server.requests.clear()
        self.desk.run, self.tracer = await self.runner.start(assignment)
        return self.desk.run

    async def flow(self, *steps, inputs=(), **fields):
        return await self.start(Assignment(WorkflowDefinition(steps=list(steps), **fields), inputs))

    async def save(self):
        """The latest run's workflow, as it comes back from its file."""
        self.saved = dump_workflow(save_run(await self.state(), cache=self.desk.cache))
        return parse_workflow(parse_document(self.saved))

    async def again(self, workflow, *inputs, **parameters):
        return await self.start(from_workflow(workflow, inputs, parameters, cache=self.desk.cache))

    async def rerun(self, *inputs, **parameters):
        return await self.start(rerun(await self.state(), inputs, parameters, cache=self.desk.cache))

    async def fork(self, step, instruction=None):
        return await self.start(fork(await self.state(), step, instruction))


@asynccontextmanager
async def open_office(folder, monkeypatch, **options):
    async with open_desk(folder, monkeypatch, **options) as desk:
        yield Office(desk)


def redone(run):
    return [name for name, step in run.steps.items() if not step.reused]
