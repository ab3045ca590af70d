"""Asks a small model for one block, and takes it out of the reply."""

import re
import textwrap

from agent.executor.conversation import Conversation
from agent.executor.usable import Due

SYSTEM = "You are an expert programmer. Reply with one block of code."
LONGEST_REQUEST = 900  # tokens
MOST_TRIES = 3
END_OF_BLOCK = "\n```\n"
FENCED = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
AROUND = re.compile(r"(?:[^\n`#]*:\n+)?(`{3,})(?:markdown|md|rst|te?xt)?\n(.*)\n\1(?:\n[^`]*)?", re.DOTALL)


async def whole_reply(conversation: Conversation, *stop_at: str, varied: bool, due: Due = Due.CODE) -> str | None:
    """None if it was cut off: half a file is worse than none, and a small model given more room only rambles on."""
    reply = await conversation.reply(may_be_cut=True, stop_at=stop_at, varied=varied, due=due)
    return None if reply.stop == "length" else reply.text


def code_in(reply: str) -> str:
    """The first fenced block, closed or not, or else the whole reply."""
    found = FENCED.search(reply)
    code = textwrap.dedent(found[1] if found else reply).strip("\n").rstrip()
    return f"{code}\n" if code else ""


def pasted_in(request: str) -> str:
    """The first block of code that the user gave, or "" if there is none."""
    return code_in(request) if FENCED.search(request) else ""


def text_in(reply: str) -> str:
    """A document, without the fence that a model may put around all of it."""
    found = AROUND.fullmatch(reply.strip())
    text = (found[2] if found else reply).strip("\n").rstrip()
    return f"{text}\n" if text else ""
