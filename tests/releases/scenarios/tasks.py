"""Tasks: one through every stage, one that fails and is planned again, and one with a small model."""

import json
import re
from typing import ClassVar

from tests.releases.scenarios.base import Scenario, as_json, document, in_order, wants
from tests.support.desk import CUSTOMERS, calls
from tests.support.plans import call, llm, plan
from tests.support.providers import Say

SHARE = "select round(100.0 * count(*) filter (where churned = 'yes') / count(*), 1) as churn_percent from customers"
NOTE = "# Churn\n\n29.2% of customers churned.\n\nMargin is 61.3% this year.\n\nSupport took 4.7 days to answer.\n"
CLOSING = "Thank you for reading."


class Task(Scenario):
    kind = "task"
    post_needs = "permission tell approve"
    READER, NEW_PLAN, REVISION = "The quarterly board.", "Also tell the webhook.", "Always end with thanks."

    def prepare(self, world, finish):
        world.write("customers.csv", CUSTOMERS)

    def start(self, world, door):
        words = "--input", "customers.csv", "--set", f"hook=http://{world.site}/hook", "--parallel", "1"
        return door.start("run", "Write a note on churn to note.md", *words)

    def reply(self, seen):
        if wants(seen, "steps"):
            return self._plan(seen)
        if wants(seen, "sentences"):  # it is named after the turn whose place it has taken
            numbers = re.findall(r"^(\d+)\. .*912 offices", seen.text, re.MULTILINE)
            sentences = [{"number": int(number), "text": ""} for number in numbers]
            return f"note, turn {5 if numbers else 6}", as_json(sentences=sentences)
        if self.REVISION in seen.text:
            edit = calls("edit_file", path="note.md", old="to answer.", new=f"to answer.\n\n{CLOSING}")
            return in_order("revision", seen, calls("read_file", path="note.md"), edit, "I added the thanks.")
        if "Do tell." in seen.text:
            url = next(word for word in seen.text.replace('"', " ").split() if word.endswith("/hook"))
            post = calls("http_request", method="POST", url=url, body="The note is ready.", why="To tell them.")
            return in_order("tell", seen, post, "They have been told.")
        return in_order(
            "note",
            seen,
            Say(calls=[("query_data", {"sql": SHARE, "why": "To compute the share."}), ("look_up", {"name": "west"})]),
            calls("run_python", code="open('checked.txt', 'w').write('Checked.')"),
            calls("write_file", path="note.md", content=f"{NOTE}\nWe have 912 offices.\n"),
            "The note is written.",
            calls("write_file", path="note.md", content=NOTE),
            "The note is mended.",
        )

    def _plan(self, seen):
        steps = [
            call("churn", "measure", {"statistic": "share", "column": "churned", "by": "plan", "chart": "churn.png"}),
            call("size", "query_data", {"sql": "select count(*) as customers from customers"}),
            llm(
                "note",
                tools=["query_data", "look_up", "run_python"],
                produces=["note.md"],
                depends_on=["churn", "size"],
            ),
        ]
        if self.NEW_PLAN in seen.text:
            tell = llm("tell", prompt="Do tell. Use {{parameters.hook}}", tools=["http_request"], depends_on=["note"])
            return "revised plan", plan(*steps, tell)
        if self.READER in seen.text:
            return "plan", plan(*steps)
        return "plan with a question", plan(*steps, question="Who is the note for?")

    def answer(self, world, question):
        if question["kind"] == "input":
            return "approve", self.READER
        if question["kind"] == "plan" and "Step tell" not in question["text"]:
            return "revise", self.NEW_PLAN
        if question["kind"] != "review":
            return "approve", None
        if "61.3%" in question["text"]:
            return "correct", "1=58.9%"
        if "confirm" in question["choices"]:
            return "confirm", "all"
        return ("approve", None) if CLOSING in document(world, "note.md").read_text() else ("revise", self.REVISION)


class Replanned(Scenario):
    kind = "task"

    def start(self, world, door):
        return door.start("run", "Say who looks after the north", "--parallel", "1")

    def mend(self, recording, events):
        """Approving the new plan made format 1 queue the failed step again, which wiped its error and its lesson."""
        is_replaced_first = events[-1]["type"] == "step_retried" or any("supersedes" in event for event in events)
        if events[0]["format"] == 1 and not is_replaced_first:
            recording["ends"][0]["errors"]["old"] = "ConnectionError: The archive is closed."
            recording["memory"]["decision"] = 1

    def reply(self, seen):
        if not wants(seen, "steps"):
            return in_order("answer", seen, "The north desk does.")
        if "The archive is closed." in seen.text:
            ask = call("ask", "look_up", {"name": "north"})
            return "new plan", plan(ask, llm("answer", tools=[], depends_on=["first", "ask"]))
        first = call("first", "look_up", {"name": "head"})
        rest = call("old", "archive", {}, depends_on=["first"]), llm("say", tools=[], depends_on=["old"])
        return in_order("plan", seen, as_json(goal="No steps are listed."), plan(*rest), plan(first, *rest))


class Small(Scenario):
    """A window of this size selects the narrower choices that small models get."""

    kind = "task"
    provider_options: ClassVar = {"window": 8_192}
    REVISION = "Always end with thanks."

    def prepare(self, world, finish):
        world.write("customers.csv", CUSTOMERS)

    def start(self, world, door):
        return door.start("run", "What share churned? Write it to churn.md", "--input", "customers.csv")

    def reply(self, seen):
        if seen.schema:
            return fill_in(seen)
        if self.REVISION in seen.text:
            return in_order("revision", seen, f"# Churn\n\n29.2% of customers churned.\n\n{CLOSING}\n")
        if "measure" in seen.tools and not seen.results:
            return "measure", calls("measure", statistic="share", column="churned")
        return "prose", Say("# Churn\n\n29.2% of customers churned. Margin is 61.3% this year.\n")

    def answer(self, world, question):
        if question["kind"] == "review" and CLOSING not in document(world, "churn.md").read_text():
            return "revise", self.REVISION
        return "approve", None


def fill_in(seen):
    return f"form with {', '.join(sorted(seen.schema.get('required', ())))}", Say(json.dumps(_first(seen.schema, "it")))


def _first(schema, about):
    """The first value that a schema allows. Sentences differ by their place in it."""
    if "anyOf" in schema:
        return _first(schema["anyOf"][0], about)
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    if schema["type"] == "object":
        return {name: _first(schema["properties"][name], f"{about} {name}") for name in schema["required"]}
    if schema["type"] == "array":
        return [_first(schema["items"], f"{about} {'x' * (n + 1)}") for n in range(schema.get("minItems", 0))]
    return f"To see to {' '.join(about.replace('.', ' ').replace('-', ' ').split()[-4:])}."
