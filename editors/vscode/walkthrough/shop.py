"""A small project, and a scripted model that changes it."""

import json
import threading

from tests.support.providers import Say

FILES = {
    "shop.py": "def total(prices):\n    return sum(prices)\n",
    "test_shop.py": "from shop import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n",
    "rates.json": '{\n  "tax": 0.2,\n  "tax": 0.1\n}\n',  # the editor warns of the repeated key
}
TASK = "Add with_tax(prices) to shop.py, at the first rate here"
FEEDBACK = "Round the result to cents"
MARKUP = "<img src=x onerror=alert(1)> [link](command:workbench.action.closeFolder)"
FIRST, ROUNDED = "total(prices) * 1.2", "round(total(prices) * 1.2, 2)"
FUNCTION = f"\n\ndef with_tax(prices):\n    return {FIRST}\n"
TEST = "from shop import with_tax\n\n\ndef test_with_tax():\n    assert with_tax([10]) == 12\n"


class Script:
    def __init__(self):
        self.may_write = threading.Event()  # holds the run at a known point, so that its progress can be seen

    def __call__(self, seen):
        revising = FEEDBACK in seen.text
        if "You are Orchestrator" in seen.system:
            verdict = {"complete": True} if "Does the diff" in seen.text else {"kind": "change"}
            return Say(json.dumps({"why": "It adds a function."} | verdict))
        if "You are Context" in seen.system:
            step = "Round with_tax to cents" if revising else "Add with_tax and a test"
            return Say(json.dumps({"steps": [{"role": "code", "do": step, "files": ["shop.py", "test_tax.py"]}]}))
        if "You are Reviewer" in seen.system:
            return Say("Adds with_tax, rounded to cents." if revising else f"Adds with_tax, at 20%. {MARKUP}")
        if seen.results:
            return Say("Done.")
        self.may_write.wait(300)
        added = [{"path": "shop.py", "content": FILES["shop.py"] + FUNCTION}, {"path": "test_tax.py", "content": TEST}]
        changes = [{"path": "shop.py", "old": FIRST, "new": ROUNDED}] if revising else added
        return Say(calls=[("change_files", {"changes": changes, "why": "The step asks for it."})])
