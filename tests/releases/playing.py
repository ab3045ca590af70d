"""Takes a run to its end as a person would, and says what that end is."""

from collections import Counter

from tests.releases.doors import command
from tests.releases.world import note

MOST_QUESTIONS = 30
BINARY = "<<BINARY>>"


class Player:
    def __init__(self, scenario, world, door, settle_doubt=None):
        self._scenario, self._world, self._door, self._settle_doubt = scenario, world, door, settle_doubt
        self.notices = set()

    def play(self, run):
        """The run's end, and its next end if the scenario has a further command for it."""
        run = self.finish(run)
        ends = [self._end(run)]
        if run["status"] == "completed" and (further := self._scenario.follow_up(run)):
            ends.append(self._end(self.finish(further)))
        return ends

    def finish(self, run):
        for _ in range(MOST_QUESTIONS):
            self.notices.update(run["notices"])
            if not run["questions"]:
                return run
            question = run["questions"][0]
            if question["kind"] == "unknown_outcome":
                choice, text = self._settle_doubt(question)
            else:
                choice, text = self._scenario.answer(self._world, question)
            note("answer", question["id"], f"{question['kind']} {question['step']} {choice} {text or ''}".strip())
            run = self._door.answer(run["run_id"], question["id"], choice, text)
        raise AssertionError(f"The questions do not end: {run['questions']}")

    def _end(self, run):
        home = self._world.home
        paths = [path for folder in ("outputs", "project") for path in (home / folder).rglob("*") if path.is_file()]
        return {
            "status": run["status"],
            "steps": {name: step["status"] for name, step in run["steps"].items()},
            "errors": {name: step["error"] for name, step in run["steps"].items() if step["error"]},
            "reused": sorted(name for name, step in run["steps"].items() if step["reused"]),
            "files": {str(path.relative_to(home)): _text(path) for path in sorted(paths)},
            "outputs": sorted(run["outputs"]),
            "figures": sorted([figure["file"] or "", figure["text"], figure["status"]] for figure in run["figures"]),
            "state": run.get("state"),
        }


def remembered():
    """How many entries of each kind memory holds."""
    return dict(Counter(entry["kind"] for entry in command("memory", "list")))


def _text(path):
    """A chart's bytes change with the library that draws it."""
    return BINARY if path.suffix == ".png" else path.read_text()
