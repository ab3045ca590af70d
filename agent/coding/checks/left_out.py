"""Gives a copy what git ignores and the code still needs: installed Node packages, and generated modules."""

import os
import re
import shutil
from functools import cached_property
from pathlib import Path

from agent.coding.workspace.listing import project_files
from agent.folders import LITTER

GENERATED = (".py", ".pyi", ".so", ".dylib", ".node")
PRIVATE = re.compile(r"secret|credential|password|(^|_)(token|key)s?\.", re.IGNORECASE)
NODE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}


def is_environment(path: Path) -> bool:
    return path.name == "node_modules" or os.path.exists(path / "pyvenv.cfg")


class Borrowed:
    """What a copy has from the real project."""

    def __init__(self, project: Path, copy: Path) -> None:
        self._project, self._copy = project, copy
        self.names: set[str] = set()  # that were added to the copy
        self.linked: list[Path] = []  # the real folders that the copy links to

    def bring(self) -> None:
        """This blocks."""
        self._bring_editable_installs()
        for parent, folders, files in os.walk(self._copy):
            here = Path(parent).relative_to(self._copy)
            for name in (*folders, *files):
                self._redirect_link(self._copy / here / name)
            original = self._project / here
            if not (original.is_dir() and os.access(original, os.R_OK)):
                continue
            for name in sorted(set(os.listdir(original)) - {*folders, *files} - LITTER):
                if self._bring_if_needed(here / name, is_in_package="__init__.py" in files):
                    self.names.add((here / name).as_posix())

    def _bring_editable_installs(self) -> None:
        for tree in self._project.glob("build/__editable__.*"):  # the links of setuptools' strict editable install
            name = tree.relative_to(self._project)
            self.names.add(name.as_posix() if (self._copy / "build").exists() else "build")
            shutil.copytree(tree, self._copy / name, symlinks=True, dirs_exist_ok=True)

    def _redirect_link(self, path: Path) -> None:
        """A link into the real project is turned towards the copy, or a write to it would reach the project."""
        if path.is_symlink() and (target := path.readlink()).is_relative_to(self._project):
            path.unlink()
            path.symlink_to(self._copy / target.relative_to(self._project))

    def _bring_if_needed(self, name: Path, *, is_in_package: bool) -> bool:
        """For something that the project has and the copy lacks. Returns whether it was brought."""
        source, target = self._project / name, self._copy / name
        if name.name == "node_modules" and source.is_dir():
            _link_packages(source, target, self._project, self._copy)
            self.linked.append(source)
            return True
        # What git lists and the copy lacks was deleted from it on purpose, or is newer than the copy.
        if not _may_be_generated_code(source, is_in_package) or name in self._listed:
            return False
        if source.is_dir():
            shutil.copytree(source, target, symlinks=True, ignore=_all_but_code)
        else:
            shutil.copy2(source, target)
        return True

    @cached_property
    def _listed(self) -> set[Path]:
        """The project's files that are not ignored, and their folders."""
        files = set(map(Path, project_files(self._project)))
        folders = {file.parent for file in files}
        return files | folders | {parent for folder in folders for parent in folder.parents}


def _may_be_generated_code(path: Path, is_in_package: bool) -> bool:
    if path.name.startswith(".") or PRIVATE.search(path.name) or path.is_symlink() or is_environment(path):
        return False
    if path.is_dir():
        return is_in_package or path.name.endswith(".egg-info")
    return path.is_file() and path.suffix in GENERATED


def _all_but_code(parent: str, names: list[str]) -> list[str]:
    if parent.endswith(".egg-info"):
        return []
    wanted = {name for name in names if name.endswith(GENERATED) or os.path.isdir(os.path.join(parent, name))}
    return [name for name in names if name not in wanted or name in LITTER or PRIVATE.search(name)]


def _link_packages(source: Path, target: Path, project: Path, copy: Path) -> None:
    """One link for each package, so that caches are written to the copy and a workspace's packages are the copy's."""
    target.mkdir()
    for package in source.iterdir():
        if package.name.startswith("@") and package.is_dir():
            _link_packages(package, target / package.name, project, copy)
        elif package.name not in NODE_CACHES:
            (target / package.name).symlink_to(_home_of(package, project.resolve(), copy))


def _home_of(package: Path, project: Path, copy: Path) -> Path:
    """Where it really is or, for a link to one of the project's own packages, where that is in the copy."""
    real = package.resolve()
    if package.is_symlink() and real.is_relative_to(project):
        inside = real.relative_to(project)
        if "node_modules" not in inside.parts:
            return copy / inside
    return real
