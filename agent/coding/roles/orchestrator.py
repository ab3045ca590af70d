"""Routes the request and, once a round is over, decides whether the work is complete."""

from typing import Any

from agent.coding import wording
from agent.coding.presenting import checks_text, described, diff_text
from agent.coding.role import Role
from agent.coding.role_context import RoleContext
from agent.executor.briefing import section
from agent.executor.window import clip
from agent.tools.narrow import closed

MOST_EXTRA_ROUNDS = 1  # between two reviews
TEXT = {"type": "string"}
ROUTE = closed({"why": TEXT, "kind": {"type": "string", "enum": ["fix", "change"]}})
VERDICT = closed({"why": TEXT, "complete": {"type": "boolean"}})
PROMPT = (
    "You route work, and judge whether it is complete. Go by what the user asked for, and ask for nothing more. "
    "Give your reason in one sentence."
)


async def run(member: RoleContext) -> dict[str, Any]:
    return await (_decide(member) if member.results_of("orchestrator") else _route(member))


async def _route(member: RoleContext) -> dict[str, Any]:
    if member.traits.compact or wording.has_traceback(member.task):
        is_fix = wording.is_bug_fix(member.task)
        why = "The request describes a fault." if is_fix else "The request describes no fault."
    else:
        question = "Is this a fix of behaviour that is wrong today, which a test could show? Anything else is a change."
        route = await member.ask_once("route", f"{member.asked}\n\n{question}", member.system).reply_as(ROUTE)
        is_fix, why = route["kind"] == "fix", route["why"]
    statement = (
        "A bug fix, so a failing test comes first." if is_fix else "A change, to be planned, written and tested."
    )
    member.hand_to("context", "Read the project, plan, and give out the steps", f"{statement} {why}")
    return {"statement": statement, "fix": is_fix}


async def _decide(member: RoleContext) -> dict[str, Any]:
    """Failing checks are no reason to go round again: Debug has had its rounds, and the review states them."""
    last = member.results_of("context")[-1]
    missing, why = " ".join(last["gaps"]), "Every step of the plan was done."
    if not member.traits.compact:  # a step may rightly change nothing, so the diff decides
        diff = clip(diff_text(await described(member.context, await member.changes())), member.traits.window // 3)
        checks = checks_text(member.results_of("debug")[-1]["checks"])
        question = "Does the diff do all that was asked? If not, say what is missing. Do not judge the failing checks."
        prompt = "\n\n".join([member.asked, section("The diff", diff), section("Checks", checks), missing, question])
        verdict = await member.ask_once("verdict", prompt, member.system).reply_as(VERDICT)
        missing, why = (
            "" if verdict["complete"] else verdict["why"] or "Part of the request is not done.",
            verdict["why"],
        )
    extra = member.spec.get("extra_rounds", 0)
    if missing and extra < MOST_EXTRA_ROUNDS and not member.traits.compact:  # a small model has had its tries already
        member.hand_to(
            "context", "Plan what is missing", f"Not complete. {missing}", missing=missing, extra_rounds=extra + 1
        )
        return {"statement": f"Another round. {missing}"}
    statement = f"Not complete, and no round is left. {missing}" if missing else f"Complete. {why}"
    member.hand_to("reviewer", "Show the change for review", statement)
    return {"statement": statement, "missing": missing}


ROLE = Role(PROMPT, run)
