"""A task that a client uploads to a server, and that the next server takes up."""

from tests.releases.doors import Service
from tests.releases.scenarios.base import Scenario, in_order, wants
from tests.support.desk import CUSTOMERS, calls
from tests.support.plans import call, llm, plan


class Served(Scenario):
    kind = "served run"
    post_needs = "permission tell approve"

    def door(self, world):
        return Service(world, "--allow", f"http_request {world.site}", "--parallel", "1")

    def start(self, world, door):
        files = [{"name": "customers.csv", "content": CUSTOMERS}]
        parameters = {"hook": f"http://{world.site}/hook"}
        return door.start({"task": "Count the customers in note.md", "files": files, "parameters": parameters})

    def reply(self, seen):
        if wants(seen, "steps"):
            post = {"method": "POST", "url": "{{parameters.hook}}", "body": "Counted."}
            return "plan", plan(
                call("size", "query_data", {"sql": "select count(*) as customers from customers"}),
                llm("note", tools=[], produces=["note.md"], depends_on=["size"]),
                call("tell", "http_request", post, depends_on=["note"]),
            )
        write = calls("write_file", path="note.md", content="# Customers\n\nThere are 137 customers.\n")
        return in_order("note", seen, write, "The note is written.")
