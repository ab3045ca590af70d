"""One step of a plan, for any role that changes files."""

from typing import Any

from agent.coding.checks import is_test_file
from agent.coding.role_context import RoleContext
from agent.executor.briefing import section
from agent.small.coding.writing import write, write_tests
from agent.tracer.text import names


async def carry_out(member: RoleContext) -> dict[str, Any]:
    """What the step changed is read from the working copy, whatever the model says."""
    before = await member.changes()
    said, gaps = ("", await _file_by_file(member)) if member.traits.compact else (await _with_tools(member), [])
    changed = sorted({change.path for change in {*before} ^ {*await member.changes()}})
    result: dict[str, Any] = {"statement": said or (f"Changed {names(changed)}." if changed else "Changed nothing.")}
    result |= {"gaps": gaps} if gaps else {}
    return result if member.spec.get("optional") and not changed else result | {"changed": changed}


async def _with_tools(member: RoleContext) -> str:
    state, step = member.context.state, member.context.step
    others = (state.steps[name] for name in state.steps[step.parent or ""].children)
    plan = [
        f"- {other.stored_spec['description']} " + (f"Done: {other.output['statement']}" if other.output else "")
        for other in others
    ]
    files = f"\nFiles: {', '.join(member.spec['files'])}" if member.spec["files"] else ""
    parts = member.project_notes, section("The plan", "\n".join(plan)), section("Your step", member.instruction + files)
    return (await (await member.start_tool_loop("reply", *parts))[1].run()).strip()


async def _file_by_file(member: RoleContext) -> list[str]:
    """Returns why any file was left alone."""
    gaps = []
    for path in sorted(member.spec["files"], key=is_test_file):
        modules = [c.path for c in await member.changes() if c.path.endswith(".py") and not is_test_file(c.path)]
        if is_test_file(path) and path.endswith(".py") and modules and not await member.read(path, original=True):
            await write_tests(
                member, path, next((name for name in modules if name[:-3].split("/")[-1] in path), modules[0])
            )
        elif not member.spec.get("optional") and await write(member, path) is None:
            gaps.append(f"{path} is too long for this model. Use a larger one.")
    return gaps
