"""Words for someone in an editor, who has settings and buttons where a terminal has flags and ids."""

import re

from agent.engine.step_state import Question
from agent.run.questions import HigherLimit, topic_of
from agent.server.run_policy import DOWNLOAD, SHELL, UNITS, permission_of

STATUSES = {"running": "Working", "waiting": "Waiting for you", "completed": "Finished"}
# Advice that the engine and the providers give to a terminal, and how it reads without its flag.
FLAGGED_ADVICE = {
    r" You can also resume with a higher --[\w-]+\.": "",
    r", or lower --parallel": "",
    r" in --model\b": "",
    r"--model local(?![:\w])": "the local model",
    r"--model\b": "model",
    r" with --project DIR": "",
}


def standing(status: str, *, is_rejected: bool) -> str:
    return "Rejected" if is_rejected else STATUSES.get(status, status.capitalize())


def without_flags(message: str) -> str:
    """For Journeyman's own messages only: a model's answer or a command may well be about such a flag."""
    for advice, plain in FLAGGED_ADVICE.items():
        message = re.sub(advice, plain, message)
    return message


def amount(limit: str, value: float) -> str:
    return UNITS[limit].format(value)


def not_allowed(question: Question) -> str:
    """Why the server lets no client approve it."""
    if isinstance(topic := topic_of(question), HigherLimit):
        return f"The settings let this run's limit of {amount(topic.limit, topic.value)} go no higher."
    wanted = permission_of(question)
    what = {SHELL: "run a command outside the sandbox", DOWNLOAD: "download the local model"}.get(wanted)
    return f"Journeyman asked to {what or f'use {wanted}'}, which the settings do not allow."
