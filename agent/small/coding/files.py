"""Reads, writes and names files on the model's behalf."""

from pathlib import PurePosixPath

from agent.coding.checks import is_test_file
from agent.coding.roles.base.role_context import RoleContext
from agent.coding.tools import ChangeFilesTool
from agent.coding.workspace.source import read_source
from agent.executor.tool_calls import call_tool
from agent.run.values import Value

SOURCE: Value[str] = Value("source", str)
TEST_FILE: Value[str] = Value("test file", str)
NEW_FILE: Value[str] = Value("new file", str)


def is_module(path: str) -> bool:
    return path.endswith(".py") and not is_test_file(path)


async def read_file(turn: RoleContext, path: str, *, original: bool = False) -> str:
    """A file that is not there reads as empty."""
    root = (turn.copy.base if original else turn.copy.folder).resolve()
    file = root / path

    def read() -> str:
        if file.resolve().is_relative_to(root) and file.is_file():
            return read_source(file, path, turn.encoding)
        return ""

    return await turn.record(SOURCE, read)


async def write_file(turn: RoleContext, path: str, text: str, why: str) -> bool:
    """Returns whether it worked."""
    arguments = {"changes": [{"path": path, "content": text}]}
    return (await call_tool(turn.services, turn.context, ChangeFilesTool(), arguments, why)).error is None


async def name_new_file(turn: RoleContext, wanted: str) -> str:
    return await turn.record(NEW_FILE, lambda: _unused_name(turn, PurePosixPath(wanted)))


async def name_test_file(turn: RoleContext, module: str) -> str:
    def choose() -> str:
        folder = next((name for name in ("tests", "test") if (turn.copy.base / name).is_dir()), "")
        stem = PurePosixPath(module).stem.strip("_").replace("-", "_")
        return _unused_name(turn, PurePosixPath(folder, f"test_{stem}.py"))

    return await turn.record(TEST_FILE, choose)


def _unused_name(turn: RoleContext, wanted: PurePosixPath) -> str:
    """A name that the user's project does not have, so that the team's file replaces none of theirs."""
    path, number = wanted, 1
    while (turn.copy.base / path).exists():
        number += 1
        path = wanted.with_stem(f"{wanted.stem}_{number}")
    return str(path)
