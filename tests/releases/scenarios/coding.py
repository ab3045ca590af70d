"""A fix: reproduced, half made, debugged, sent back in review, approved, applied and undone."""

from pathlib import Path

from tests.releases.doors import command
from tests.releases.scenarios.base import Scenario, as_json, in_order, turn, wants
from tests.support.coding_team import change, plan, role_of
from tests.support.desk import calls

PROJECT = {
    "double.py": "def double(n):\n    return 2 + n\n",
    "old.txt": "No longer true.\n",
    "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload\n",  # the plugins take longer than the whole run
    "test_double.py": "import unittest\n\nfrom double import double\n\n\nclass Double(unittest.TestCase):\n"
    "    def test_two(self):\n        self.assertEqual(double(2), 4)\n",
}
BUG_TEST = PROJECT["test_double.py"].replace("test_two", "test_five").replace("(2), 4", "(5), 10")
FEEDBACK = "Please add a changelog too."


class Fix(Scenario):
    kind = "coding run"

    def prepare(self, world, finish):
        for name, text in PROJECT.items():
            world.write(f"project/{name}", text)

    def start(self, world, door):
        return door.start("code", "Twice five should be ten, and is seven", "--project", "project")

    def follow_up(self, run):
        return None if "undo.1" in run["steps"] else command("undo", run["run_id"])

    def reply(self, seen):
        role, is_second_round = role_of(seen), FEEDBACK in seen.text
        name = f"{role}, round {1 + is_second_round}"
        if wants(seen, "kind"):
            return "route", as_json(why="It describes a bug.", kind="fix")
        if role == "orchestrator":
            return name, as_json(why="The diff does what was asked.", complete=True)
        if role == "reviewer":
            return in_order(name, seen, "It multiplies, where it added.")
        if role == "context" and is_second_round:
            return in_order(name, seen, as_json(**plan(("code", "Write the changelog", ["CHANGES.txt"]))))
        if role == "context":
            steps = plan(("code", "Multiply", ["double.py", "old.txt"]))
            return in_order(name, seen, calls("read_file", path="double.py"), as_json(**steps))
        if role == "code" and is_second_round:
            return in_order(name, seen, change(("CHANGES.txt", "Doubling multiplies.\n")), "Done.")
        if role == "code":
            half = change(("double.py", "2 + n", "n * n"), {"path": "old.txt", "delete": True})
            return in_order(name, seen, half, "Done.")
        return self._debug(seen)

    def _debug(self, seen):
        if turn(seen):
            return in_order("debug", seen, "Done.")
        (code,) = Path("storage/work").glob("*/copy/double.py")
        if "n * n" in code.read_text():
            return "correction", change(("double.py", "n * n", "2 * n"))
        return "reproduction", change(("test_five.py", BUG_TEST))

    def answer(self, world, question):
        return ("approve", None) if "CHANGES.txt" in question["text"] else ("revise", FEEDBACK)
