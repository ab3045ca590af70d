"""The team's shell: commands run in the project's environment, and what they change goes to the working copy."""

import os
import stat
from pathlib import Path

from agent.coding.checks.stage import Stage
from agent.coding.workspace import listing
from agent.tools.context import ToolContext, current_context
from agent.tools.private_copy import PrivateCopy, file_state
from agent.tools.scripts import RunShellTool


class ProjectShellTool(RunShellTool):
    description = (
        "Run a shell command in the project's folder and environment, and return what it prints. "
        "If it succeeds, its changes to files are kept, apart from files that git ignores. No network."
    )
    when_refused = (
        "The sandbox has no network, and only the current folder can be used. "
        "If the task needs more, set unsandboxed, which asks the user."
    )

    def __init__(self, project: Path) -> None:
        self.project = project.absolute()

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
        known = {*self._files, *self._folders, *self._inputs}
        is_filled = bool(self.env)  # until then, the copy holds nothing but the working copy's files
        found = listing.scan(self.folder, twin_of=self.stage.project) if is_filled else ()
        listed = {name for name, _ in found}
        listed |= {parent.as_posix() for name in listed - known for parent in Path(name).parents}

        def belongs(name: str) -> bool:
            path = self.folder / name
            if name in known or not is_filled:
                return True
            if name in self.stage.borrowed or self._is_own_link(name) or path.name in listing.LEFT_OUT:
                return False
            if path.is_symlink() or not path.is_dir():
                return name in listed
            is_built = name.endswith(".egg-info") or (path / "CACHEDIR.TAG").exists()
            return not is_built and (name in listed or not any(files for _, _, files in os.walk(path)))

        entries: dict[str, int] = {}
        for parent, folders, files in os.walk(self.folder):
            prefix = f"{parent}/".removeprefix(f"{self.folder}/")
            folders[:] = [name for name in folders if belongs(prefix + name)]
            for name in (*folders, *(name for name in files if belongs(prefix + name))):
                entries[prefix + name] = os.lstat(f"{parent}/{name}").st_mode
        return entries

    def _is_own_link(self, name: str) -> bool:
        return (
            name in self._links
            and (self.folder / name).is_symlink()
            and os.readlink(self.folder / name) == self._links[name]
        )
