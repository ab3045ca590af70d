"""The team's shell: commands run in the project's environment, and what they change goes to the working copy."""

import os
import stat
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from agent.coding.checks.stage import Stage
from agent.coding.workspace import listing
from agent.coding.workspace.file_state import is_folder
from agent.folders import walk
from agent.tools import sandbox
from agent.tools.context import ToolContext, current_context
from agent.tools.private_copy import PrivateCopy, file_state
from agent.tools.scripts import RunShellTool


class ProjectShellTool(RunShellTool):
    description = (
        "Run a shell command in the project's folder and environment, and return what it prints. "
        "If it succeeds, its changes to files are kept, apart from files that git ignores. "
        "No network, except to servers that the same command starts."
    )
    when_refused = (
        "The sandbox has no network, and only the current folder can be used. "
        "If the task needs more, set unsandboxed, which asks the user."
    )

    def __init__(self, project: Path) -> None:
        self.project = project.absolute()
        self.limits = replace(self.limits, namespaces=sandbox.Namespaces(stands_for=self.project))

    def private_copy(self, scratch: Path) -> PrivateCopy:
        return ProjectCopy(current_context(), Stage(scratch, self.project))


class ProjectCopy(PrivateCopy):
    most_files = listing.MOST_ENTRIES

    def __init__(self, context: ToolContext, stage: Stage) -> None:
        super().__init__(context, stage.copy)
        self.stage = stage
        self._links: dict[str, str] = {}  # the project's own, which commands can follow but not change

    def fill(self, *, confined: bool, mentioned: str) -> None:
        super().fill(confined=confined, mentioned=mentioned)
        links = []
        if self.context.folder.is_dir():
            found = listing.scan(self.context.folder, twin_of=self.stage.project)
            links = [name for name, status in found if stat.S_ISLNK(status.st_mode)]
        for name in links:
            (self.folder / name).symlink_to(os.readlink(self.context.folder / name))
        self.stage.furnish()
        self._links = {name: os.readlink(self.folder / name) for name in links}
        self.readable += self.stage.readable
        self.env = self.stage.env

    def shown(self, printed: str) -> str:
        return self.stage.relative(printed)  # the copy's own path is gone by the next command

    def _may_have_read(self, name: str) -> bool:
        """What a step read is kept with the run, and one `grep -r` reads the whole project."""
        return name in self._inputs and super()._may_have_read(name)

    def _accept(self, name: str) -> bool:
        return file_state(self.folder / name) != self._files.get(name)

    def _entries(self) -> dict[str, int]:
        """What the working copy had, and of the rest what belongs to a project: no caches, builds or environments."""
        is_filled = bool(self.env)  # until then, the copy holds nothing but the working copy's files
        found = walk(self.folder, skip=self._test_for_leftovers() if is_filled else None)
        return {self._name_of(path): path.lstat().st_mode for path in found}

    def _test_for_leftovers(self) -> Callable[[Path], bool]:
        """Tells, of a path in the copy as it is now, whether it stays out of the working copy."""
        known = {*self._files, *self._folders, *self._inputs}
        listed = {name for name, _ in listing.scan(self.folder, twin_of=self.stage.project)}
        listed |= {parent.as_posix() for name in listed - known for parent in Path(name).parents}

        def is_leftover(path: Path) -> bool:
            name = self._name_of(path)
            if name in known:
                return False
            if name in self.stage.borrowed or self._is_own_link(name) or path.name in listing.LEFT_OUT:
                return True
            if not is_folder(path):
                return name not in listed
            if name.endswith(".egg-info") or (path / "CACHEDIR.TAG").exists():
                return True
            return name not in listed and _holds_files(path)  # git lists no empty folder, but one is not ignored

        return is_leftover

    def _name_of(self, path: Path) -> str:
        return str(path).removeprefix(f"{self.folder}/")

    def _is_own_link(self, name: str) -> bool:
        return (
            name in self._links
            and (self.folder / name).is_symlink()
            and os.readlink(self.folder / name) == self._links[name]
        )


def _holds_files(folder: Path) -> bool:
    return any(not path.is_dir() for path in walk(folder))
