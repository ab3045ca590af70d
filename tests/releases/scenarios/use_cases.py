"""The investor update with a large model and with a small one, and Code Review."""

from typing import ClassVar

from tests.releases.scenarios.base import Scenario, as_json, in_order, wants
from tests.releases.scenarios.tasks import fill_in
from tests.support.plans import call, llm, plan
from tests.support.providers import Say

PAPERS = {"metrics": "metrics.md", "risks": "risks-and-opportunities.md", "strategy": "strategy.md"}
REVENUE = {"table": "payments", "statistic": "sum", "column": "amount", "period": "{{parameters.period}}"}


class InvestorUpdate(Scenario):
    """On a priced model, whose calls reserve their cost. It meets a limit, and a figure is removed in review."""

    kind = "use case"
    provider = "anthropic"

    def start(self, world, door):
        return door.start("run", "--use-case", "investor-update", "--sample", "--parallel", "1", "--max-steps", "4")

    def reply(self, seen):
        if wants(seen, "steps"):
            revenue = call("revenue", "measure", REVENUE | {"per": "month", "chart": "charts/revenue.png"})
            papers = [llm(name, produces=[file], depends_on=["revenue"]) for name, file in PAPERS.items()]
            update = llm("update", produces=["investor-update.md"], depends_on=["revenue", *PAPERS])
            return "plan", plan(revenue, *papers, update)
        if wants(seen, "sentences"):
            return "update, turn 2", as_json(sentences=[])
        if "Do update." in seen.text:
            return in_order("update", seen, "# Update\n\nWe released online booking.\n\nMargin is 61.3% this year.\n")
        name = next(name for name in PAPERS if f"Do {name}." in seen.text)
        return in_order(name, seen, f"# Our {name}\n\nThe clinics like online booking.\n")

    def answer(self, world, question):
        return ("remove", "all") if "remove" in question["choices"] else ("approve", None)


class SmallInvestorUpdate(Scenario):
    kind = "use case"
    provider_options: ClassVar = {"window": 8_192}

    def start(self, world, door):
        return door.start("run", "--use-case", "investor-update", "--sample", "--parallel", "1")

    def reply(self, seen):
        if seen.schema:
            return fill_in(seen)
        return "section", Say("- Keep the customers close.\n- Listen to them.\n- Ship often.")


class CodeReview(Scenario):
    """Three rounds: the person edits the file, accepts the model's fix, and replaces the code."""

    kind = "use case"
    FIRST = "import os\n\n\ndef total(rows=[]):\n    exec(rows[1])\n    return eval(rows[0])\n"
    EDITED = FIRST.replace("import os\n\n\n", "")
    FIXED = "def total(rows):\n    return eval(rows[0])\n"
    GOOD = "def total(rows):\n    return sum(rows)\n"

    def prepare(self, world, finish):
        world.write("shop.py", self.FIRST)

    def start(self, world, door):
        return door.start("run", "--use-case", "code-review", "--input", "shop.py")

    def reply(self, seen):
        return "fix", Say(f"```python\n{self.FIXED}```")

    def answer(self, world, question):
        if "accept" in question["choices"]:
            return "accept", None
        if question["step"] == "review_wait.1":
            world.write("shop.py", self.EDITED)
            return "recheck", None
        return ("fix", "Keep it short.") if question["step"] == "review_wait.2" else ("replace", self.GOOD)
