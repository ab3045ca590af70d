"""A real journal and driver around steps that a test writes as plain functions."""

import os
import stat
from pathlib import Path

from agent.coding.workspace.applied import still_applied
from agent.coding.workspace.applying import apply, undo
from agent.coding.workspace.working_copy import open_copy, record_changes
from agent.engine import events as ev
from agent.engine import runs
from agent.engine.driver import Driver, Hooks
from agent.engine.journal import Journal
from agent.orchestrator.inputs import restore_folder
from agent.store.files import FileStore


class StepFailed(Exception):
    pass


def write(root, files):
    """Text or bytes is a file, (content, mode) one with that mode, a Path a link, and None deletes."""
    for name, content in files.items():
        path = root / name
        if path.is_symlink() or content is None:
            path.unlink()
        if content is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
            continue
        content, mode = content if isinstance(content, tuple) else (content, None)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if mode:
            path.chmod(mode)


def tree(root):
    """All that is in a folder, hidden files and empty folders included."""
    found = {}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            found[path.relative_to(root).as_posix()] = content, stat.S_IMODE(path.lstat().st_mode)
    found.pop(".journeyman-copy", None)
    return found


def lines(count=12, **replaced):
    return "".join(f"{replaced.get(f'l{number}', f'line {number}')}\n" for number in range(count))


class Run:
    def __init__(self, home, run_id="run", storage=None):
        self.project = home / "project"
        self.project.mkdir(exist_ok=True)
        self.run_id = run_id
        self.storage = storage or home / "storage"
        self.folder = self.storage / "work" / run_id / "copy"
        self.store = FileStore(self.storage)

    async def state(self):
        return await runs.load_state(self.store, self.run_id)

    async def step(self, work, name=None):
        """Drive `work(context)` as a new step in place of any unfinished one or, by its name, resume it."""
        await self.store.init()
        if self.run_id in await self.store.run_ids():
            journal = await Journal.acquire(self.store, self.run_id)
        else:
            about = {"run_id": self.run_id, "folder": str(self.folder), "details": {"project": str(self.project)}}
            journal = await Journal.create(self.store, ev.RunCreated(format=ev.FORMAT, name="", kind="code", **about))
        steps, returned = journal.state.steps, []
        name = name or f"step{len(steps)}"
        if name not in steps:
            unfinished = [step.id for step in steps.values() if step.status in ("pending", "running")]
            first = [ev.StepsAdded(steps=[{"id": name, "type": "test"}], supersedes=unfinished)]
        else:
            first = [ev.StepRetried(step=name, why="resumed")] if steps[name].status == "failed" else []

        async def handler(context):
            returned.append(await work(context))

        try:
            await restore_folder(self.store, journal.state)
            await Driver(journal, {"test": handler}, Hooks()).drive(None, {}, first)
        finally:
            await journal.release()
        if steps[name].status == "failed":
            raise StepFailed(steps[name].error)
        return returned[0] if returned else None

    async def open(self):
        return await self.step(open_copy)

    async def record(self):
        async def work(context):
            return await record_changes(context, await open_copy(context))

        return await self.step(work)

    async def change(self, files):
        await self.open()
        write(self.folder, files)
        return await self.record()

    async def apply(self, changes, name=None):
        return await self.step(lambda context: apply(context, self.project, changes), name)

    async def undo(self, name=None):
        async def work(context):
            applied = still_applied(context.state)
            return await undo(context, self.project, applied and applied.stored())

        return await self.step(work, name)
