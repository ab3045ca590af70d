"""A scripted model that plays the coding team's roles.

    team = Team(plans=[plan(("code", "Write it", ["a.py"]))], code=[change(("a.py", "x = 1\\n"))])
    with provider_server("openai", team) as server: ...

Each role takes its next turn from its list, and the last plan or verdict repeats. A turn of Code or Debug is one Say
with calls, or a list of them; it is followed by "Done.". With its list used up, the role changes nothing.
"""

import json
import re
from dataclasses import dataclass, field

from tests.support.providers import Say


def plan(*steps):
    return {"steps": [{"role": role, "do": do, "files": files} for role, do, files in steps]}


def change(*changes):
    """Each is (path, content), (path, old, new), or the tool's own form."""
    forms = {2: ("path", "content"), 3: ("path", "old", "new")}
    listed = [one if isinstance(one, dict) else dict(zip(forms[len(one)], one, strict=True)) for one in changes]
    return Say(calls=[("change_files", {"changes": listed, "why": "To do my step."})])


def finishing(say, summary="Did my step.", caveats=()):
    """Those calls, and `finish` in the same reply."""
    return Say(calls=[*say.calls, ("finish", {"summary": summary, "caveats": list(caveats)})])


def role_of(seen):
    found = re.search(r"You are (\w+), one role", seen.system)
    return found[1].lower() if found else "commit"


@dataclass
class Team:
    plans: list
    code: list = field(default_factory=list)
    debug: list = field(default_factory=list)
    kind: str = "change"
    verdicts: list = field(default_factory=lambda: [{"why": "The diff does what was asked.", "complete": True}])
    summary: str = "It does what was asked."
    answers: list = field(default_factory=list)  # Guide's replies
    message: str = "Change it"  # of a commit
    others: dict = field(default_factory=dict)  # the turns of further roles
    seen: list = field(default_factory=list)
    _rest: list = field(default_factory=list)

    def __call__(self, seen):
        self.seen.append(seen)
        match role := role_of(seen):
            case "orchestrator" if "Is this a fix" in seen.text:
                return Say(json.dumps({"why": "That is what it says.", "kind": self.kind}))
            case "orchestrator" | "context":
                waiting = self.plans if role == "context" else self.verdicts
                turn = waiting.pop(0) if len(waiting) > 1 else waiting[0]
                return turn if isinstance(turn, Say) else Say(json.dumps(turn))
            case "guide":
                turn = self.answers.pop(0)
                return turn if isinstance(turn, Say) else Say(turn)
            case "commit":
                return Say(json.dumps({"message": self.message}))
            case "reviewer":
                return Say(self.summary)
        if not self._rest:
            turns = ({"code": self.code, "debug": self.debug} | self.others)[role]
            turn = turns.pop(0) if turns else []
            self._rest = [*(turn if isinstance(turn, list) else [turn]), Say("Done.")]
        say = self._rest.pop(0)
        self._rest = self._rest if say.calls and say.calls[-1][0] != "finish" else []
        return say

    def told(self, role):
        """Everything that the role was last shown, tool results included."""
        last = [seen for seen in self.seen if role_of(seen) == role][-1]
        return "\n".join([last.text, *last.results])
