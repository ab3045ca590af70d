"""A workflow with every type of step, and its rerun on data with a renamed column."""

import json

from tests.releases.scenarios.base import Scenario, in_order
from tests.support.desk import calls, tool_step

SALES = "region,amount\nnorth,120\nsouth,80\nnorth,35\n"


def definition(site):
    inner = [
        tool_step("desk", "look_up", {"name": "{{parameters.region}}"}),
        tool_step("card", "write_file", {"path": "card.txt", "content": "{{desk.output}}"}, depends_on=["desk"]),
    ]
    steps = [
        tool_step("total", "query_data", {"sql": "select sum(amount) as total from sales"}),
        tool_step("line", "flaky", max_retries=2, retry_delay=0.01),
        tool_step("past", "history"),
        tool_step("rates", "http_request", {"url": f"http://{site}/rates"}),
        {
            "id": "desks",
            "type": "map",
            "map_input": "{{parameters.regions}}",
            "map_step": tool_step("desk", "look_up", {"name": "{{item}}"}),
            "depends_on": ["line"],
        },
        {
            "id": "office",
            "type": "subworkflow",
            "sub_workflow": {"name": "office", "steps": inner},
            "inputs": {"region": "head"},
            "depends_on": ["desks"],
        },
        tool_step("alarm", "send", {"to": "all", "message": "No past."}, depends_on=["past"], when="len(past) == 0"),
        {
            "id": "note",
            "type": "llm",
            "prompt": "Write the note on {{total.output}} in {{rates.output.currency}}.",
            "tools": ["write_file"],
            "produces": ["note.md"],
            "depends_on": ["total", "rates", "office"],
            "when": "len(total['rows']) > 0",
        },
        {"id": "sign_off", "type": "approval", "prompt": "Send it?", "depends_on": ["note", "alarm"]},
        tool_step(
            "tell", "send", {"to": "board", "message": "Sold {{total.output.rows[0][0]}}"}, depends_on=["sign_off"]
        ),
        tool_step(
            "post",
            "http_request",
            {"method": "POST", "url": f"http://{site}/hook", "body": "Sent."},
            depends_on=["tell"],
        ),
    ]
    return {"name": "sales", "parameters": {"regions": ["north", "south", "east"]}, "steps": steps}


class Workflow(Scenario):
    """Its steps run side by side."""

    kind = "workflow"
    post_needs = "permission post approve"

    def prepare(self, world, finish):
        world.write("sales.csv", SALES)
        world.write("sales.json", json.dumps(definition(world.site)))

    def start(self, world, door):
        return door.start("run", "--workflow", "sales.json", "--input", "sales.csv")

    def reply(self, seen):
        total = "275" if "275" in seen.text else "235"
        write = calls("write_file", path="note.md", content=f"# Sales\n\nSales came to {total}.\n")
        return in_order("note", seen, write, "The note is written.")


class Rerun(Workflow):
    def prepare(self, world, finish):
        super().prepare(world, finish)
        finish(super().start(world, self.door(world)))
        world.write("later/sales.csv", SALES.replace("amount", "amount_eur") + "south,40\n")

    def start(self, world, door):
        return door.start("rerun", "last", "--input", "later/sales.csv")
