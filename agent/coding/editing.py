"""One step of a plan, for any role that changes files."""

from typing import Any

from agent.coding.checks import is_test_file
from agent.coding.seat import Seat
from agent.coding.small.writing import write, write_tests
from agent.executor.briefing import section
from agent.tracer.text import names


async def carry_out(seat: Seat) -> dict[str, Any]:
    """What the step changed is read from the working copy, whatever the model says."""
    before = await seat.changes()
    said, gaps = ("", await _file_by_file(seat)) if seat.traits.compact else (await _with_tools(seat), [])
    changed = sorted({change.path for change in {*before} ^ {*await seat.changes()}})
    result: dict[str, Any] = {"statement": said or (f"Changed {names(changed)}." if changed else "Changed nothing.")}
    result |= {"gaps": gaps} if gaps else {}
    return result if seat.spec.get("optional") and not changed else result | {"changed": changed}


async def _with_tools(seat: Seat) -> str:
    state, step = seat.context.state, seat.context.step
    others = (state.steps[name] for name in state.steps[step.parent or ""].children)
    plan = [
        f"- {other.spec['description']} " + (f"Done: {other.output['statement']}" if other.output else "")
        for other in others
    ]
    files = f"\nFiles: {', '.join(seat.spec['files'])}" if seat.spec["files"] else ""
    parts = seat.project_notes, section("The plan", "\n".join(plan)), section("Your step", seat.instruction + files)
    return (await (await seat.sit_down("reply", *parts))[1].run()).strip()


async def _file_by_file(seat: Seat) -> list[str]:
    """Returns why any file was left alone."""
    gaps = []
    for path in sorted(seat.spec["files"], key=is_test_file):
        modules = [c.path for c in await seat.changes() if c.path.endswith(".py") and not is_test_file(c.path)]
        if is_test_file(path) and path.endswith(".py") and modules and not await seat.read(path, original=True):
            await write_tests(
                seat, path, next((name for name in modules if name[:-3].split("/")[-1] in path), modules[0])
            )
        elif not seat.spec.get("optional") and await write(seat, path) is None:
            gaps.append(f"{path} is too long for this model. Use a larger one.")
    return gaps
