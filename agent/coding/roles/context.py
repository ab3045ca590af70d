"""Reads the request and the project, plans, gives the steps to the other roles, and checks that they were done."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from agent.coding.checks import TestRun
from agent.coding.checks.testing import once_installed, tests_on_original
from agent.coding.context.outline import survey
from agent.coding.role import LOOKING, Role, assignable
from agent.coding.role_context import RoleContext, steps_of
from agent.engine.events import StepsAdded
from agent.executor.briefing import section
from agent.executor.recalling import recall_for
from agent.small.coding import planning
from agent.tools.narrow import closed
from agent.tracer.text import count, names

MOST_STEPS = 8
OUTLINE_TOKENS, COMPACT_OUTLINE_TOKENS = 6_000, 300
CHECK = "Run the syntax check, the linter and the tests, and correct what fails"
REPRODUCE = "Show the bug with a failing test"
PROMPT = (
    "You plan. Read what you need of the project, then divide the request into as few steps as do it well: one is "
    "often enough. Each step says what to do and in which files, so that a colleague who has not read what you have "
    "can do it. New behaviour gets tests, in the project's own style. Plan no step that only runs tests or reviews. "
    "Ask the user only if the request cannot be done without the answer."
)


async def run(member: RoleContext) -> dict[str, Any]:
    await _brief(member)
    steps = await (planning.plan(member) if member.traits.needs_steering else _plan(member))
    if _reproduces(member):
        files = [path for step in steps for path in step["files"]]
        steps.insert(0, {"role": "debug", "do": REPRODUCE, "files": files, "reproduces": True})
    steps.append({"role": "debug", "do": CHECK, "files": [], "verifies": True})
    _dispatch(member, steps)
    done = member.context.join()
    idle = [step.stored_spec["description"] for step in done if step.output.get("changed") == []]
    gaps = [f"This step changed no file: {what.rstrip('.')}." for what in idle]
    gaps += [gap for step in done for gap in step.output.get("gaps", ())]
    why = " ".join(gaps) or "Each step that was to change files did."
    member.hand_to(
        "orchestrator", "Decide whether the work is complete", why, extra_rounds=member.spec.get("extra_rounds", 0)
    )
    return {"statement": why, "plan": [step["do"] for step in steps], "gaps": gaps}


def _reproduces(member: RoleContext) -> bool:
    return member.is_fix and not member.results_of("context")


async def _brief(member: RoleContext) -> None:
    """The other roles of this round read what this records."""
    changed = [change.path for change in await member.changes()]
    if "missing" in member.spec:
        baseline = TestRun(**member.briefing["baseline"])
    else:  # a review may have lasted days, and the copy has caught up with the project
        baseline = await tests_on_original(member, [], "To tell failures that were there before from new ones.")
        baseline = await once_installed(member, baseline, original=True)
    memories = await recall_for(member.services, member.context, member.traits, member.request[:4_000], ["note"])
    budget = COMPACT_OUTLINE_TOKENS if member.traits.compact else min(OUTLINE_TOKENS, member.traits.window // 8)
    known = {"changed": changed, "baseline": asdict(baseline), "preferences": [entry["text"] for entry in memories]}
    await member.look("briefing", lambda: asdict(survey(member.copy.folder, member.asked, budget)) | known)


async def _plan(member: RoleContext) -> list[dict[str, Any]]:
    roles, baseline = assignable(), TestRun(**member.briefing["baseline"])
    files = {"type": "array", "items": {"type": "string", "minLength": 1}}
    step = closed({"role": {"enum": list(roles)}, "do": {"type": "string", "minLength": 1}, "files": files})
    schema = closed({"steps": {"type": "array", "items": step, "minItems": 1, "maxItems": MOST_STEPS}})
    failing = f" Failing: {names(list(baseline.failures))}" if baseline.failures else ""
    conversation, loop = await member.start_tool_loop(
        "plan",
        member.project_notes,
        section("The tests before any change", f"{baseline.summary}.{failing}"),
        section("What is still missing", member.spec.get("missing", "")),
        section(
            "The user has edited these since, so the team's work on them is to be redone",
            names(member.spec.get("redo", [])),
        ),
        "A failing test for the bug is written before your first step, so plan only the fix." * _reproduces(member),
        section("Roles", "\n".join(f"- {name}: {takes}" for name, takes in roles.items())),
        f"End with the plan as JSON alone, in at most {MOST_STEPS} steps: "
        '{"steps": [{"role": "code", "do": "what to do", "files": ["each file to change or create"]}]}',
    )
    steps: list[dict[str, Any]] = (await conversation.reply_as(schema, work=loop.run))["steps"]
    return steps


def _dispatch(member: RoleContext, steps: list[dict[str, Any]]) -> None:
    """One after the other, since they share the working copy."""
    context, specs = member.context, list[dict[str, Any]]()
    numbers = Counter({step["role"]: len(steps_of(context.state, step["role"])) for step in steps})
    for step in steps:
        numbers[step["role"]] += 1
        spec = {"id": f"{step['role']}.{numbers[step['role']]}", "type": "role", "description": step["do"]}
        spec |= {key: value for key, value in step.items() if key != "do"}
        specs.append(spec | ({"depends_on": [specs[-1]["id"]]} if specs else {}))
    why = f"From the request and {count(member.briefing['files'], 'file')} in the project."
    given = "; ".join(f"{step['role'].capitalize()}: {step['do']}" for step in steps)
    context.decide("route", f"Give out {count(len(steps), 'step')}", f"{why} {given}", None, steps)
    context.add_steps(StepsAdded(steps=specs, origin="model", children=True, why=why))


ROLE = Role(PROMPT, run, (*LOOKING, "ask_user"))
