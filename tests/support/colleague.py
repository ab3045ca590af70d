"""A scripted model for conversations. It responds to each message as the test says, and plans and writes by rule."""

import json
import re

from tests.support.desk import calls, mends
from tests.support.plans import is_planning, llm, plan
from tests.support.providers import Say

PAYMENTS = "paid_on,plan,tenure,amount\n" + "".join(
    f"2026-{9 + n % 2:02}-{1 + n % 28:02},{'Starter' if n % 3 else 'Pro'},{'new' if n % 4 else 'old'},{20 + n}\n"
    for n in range(90)
)  # 60 rows on Starter, of which 45 are new and 15 old


def is_turn(seen):
    return "plan_work" in seen.tools


def message_in(seen):
    """The latest."""
    return re.findall(r"# Message \d+\n(.*)", seen.text)[-1]


def everything_in(seen):
    """All that the request holds, in any provider's form."""
    return json.dumps(seen.body, ensure_ascii=False)


def query(sql, why="To count them."):
    return calls("query_data", sql=sql, why=why)


class Colleague:
    """`script` has the replies to each message, in order. `drafts` has the document for a request with those words."""

    def __init__(self, script, drafts=None):
        self.script = {message: list(replies) for message, replies in script.items()}
        self.drafts = drafts or {}
        self.turns = {}  # the first request about each message

    def __call__(self, seen):
        if is_turn(seen):
            self.turns.setdefault(message_in(seen), seen)
            reply = self.script[message_in(seen)].pop(0)
            return Say(reply) if isinstance(reply, str) else reply
        if is_planning(seen):
            return plan(llm("memo", produces=["memo.md"], tools=[]))
        if seen.schema:
            return mends()
        draft = next(text for words, text in self.drafts.items() if words in seen.text)
        return Say(draft) if isinstance(draft, str) else draft
