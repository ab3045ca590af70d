"""A plan for a model that cannot make one: rules lay out the steps, and the model only names or picks a file."""

import re
import sys
from pathlib import PurePosixPath
from typing import Any

from agent.coding import wording
from agent.coding.checks import is_test_file
from agent.coding.role_context import RoleContext
from agent.executor.window import clip
from agent.small.coding.splicing import code_in, defined
from agent.tools.narrow import closed

MOST_FILES = 3
MOST_CHOICES = 5
NAME = {"type": "string", "pattern": "^[a-z][a-z0-9]{1,14}(_[a-z0-9]{1,14}){0,2}$"}


async def plan(member: RoleContext) -> list[dict[str, Any]]:
    briefing = member.briefing
    paths = await _files(member, briefing)
    known, asked = (*briefing["changed"], *briefing["relevant"]), "".join(f": {said}" for said in member.feedback[-1:])
    steps: list[dict[str, Any]] = [
        {"role": "code", "do": f"{'Change' if path in known else 'Write'} {path}{asked[:200]}", "files": [path]}
        for path in paths
    ]
    if not member.is_fix and (module := next((path for path in paths if path.endswith(".py")), None)):
        tests = await test_file_for(member, module)
        do = f"{'Renew the' if tests in known else 'Write'} tests in {tests}"
        steps.append({"role": "code", "do": do, "files": [tests], "optional": True})
    return steps


async def test_file_for(member: RoleContext, module: str) -> str:
    def choose() -> str:
        folder = next((name for name in ("tests", "test") if (member.copy.base / name).is_dir()), "")
        return _unused(
            member, PurePosixPath(folder, f"test_{PurePosixPath(module).stem.strip('_').replace('-', '_')}.py")
        )

    return str(await member.look("test file", choose))


async def _files(member: RoleContext, briefing: dict[str, Any]) -> list[str]:
    words = member.feedback[-1] if briefing["changed"] and member.feedback else member.task
    sources = [path for path in (*briefing["changed"], *briefing["relevant"]) if not is_test_file(path)]
    is_traced = wording.has_traceback(words)  # then the files named are where it passed, not where to write
    if named := [] if is_traced else [name for name in wording.named_files(words) if not is_test_file(name)]:
        found = (next((path for path in sources if f"/{path}".endswith(f"/{name}")), name) for name in named)
        return list(dict.fromkeys(found))[:MOST_FILES]
    if changed := [path for path in briefing["changed"] if not is_test_file(path)]:
        return changed[:MOST_FILES]
    if sources and not wording.is_new_code(words):
        return [sources[0] if is_traced else await _pick(member, briefing, sources[:MOST_CHOICES])]
    return [await _new_file(member, briefing)]


async def _pick(member: RoleContext, briefing: dict[str, Any], paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    question = f"{briefing['outline']}\n\n{clip(member.task, 300)}\n\nWhich file must be changed?"
    return str(
        (await member.ask_once("choice of a file", question).reply_as(closed({"file": {"enum": paths}})))["file"]
    )


async def _new_file(member: RoleContext, briefing: dict[str, Any]) -> str:
    suffix = wording.suffix_for(member.task) or wording.suffix_for(briefing["language"] or "") or "py"
    if not (names := defined(code_in(member.task))[-1:] or re.findall(r"\b([a-z]\w{2,40})\(", member.task)):
        question = f"{clip(member.task, 200)}\n\nGive a short name for the module that does this."
        names = [
            (await member.ask_once("file name", question).reply_as(closed({"module_name": NAME}), 40))["module_name"]
        ]
    stem = re.sub(r"^test_|_(?:py|tests?)$", "", names[0].lower())
    stem += "_tools" * (stem in sys.stdlib_module_names)  # it would hide the library's own
    return str(await member.look("new file", lambda: _unused(member, PurePosixPath(f"{stem}.{suffix}"))))


def _unused(member: RoleContext, wanted: PurePosixPath) -> str:
    """A name that the user's project does not have, so that the team's file replaces none of theirs."""
    path, number = wanted, 1
    while (member.copy.base / path).exists():
        path = wanted.with_stem(f"{wanted.stem}_{(number := number + 1)}")
    return str(path)
