"""Gives a copy what git ignores and the code still needs: installed Node packages, and generated modules."""

import os
import re
import shutil
from functools import cache
from pathlib import Path

from agent.coding.workspace.listing import project_files
from agent.tools.private_copy import LITTER

GENERATED = (".py", ".pyi", ".so", ".dylib", ".node")
PRIVATE = re.compile(r"secret|credential|password|(^|_)(token|key)s?\.", re.IGNORECASE)
NODE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}


def is_environment(path: Path) -> bool:
    return path.name == "node_modules" or os.path.exists(path / "pyvenv.cfg")


def bring(project: Path, copy: Path) -> tuple[set[str], list[Path]]:
    """Returns the names added to the copy, and the real folders that it now links to."""

    @cache
    def listed() -> set[Path]:
        files = set(map(Path, project_files(project)))
        return files | {parent for folder in {file.parent for file in files} for parent in (folder, *folder.parents)}

    def is_ignored(name: Path) -> bool:
        """Any other file that the copy lacks was deleted from it on purpose, or is newer than the copy."""
        return name not in listed()

    added: set[str] = set()
    linked: list[Path] = []
    for tree in project.glob("build/__editable__.*"):  # the links of setuptools' strict editable install
        name = tree.relative_to(project)
        added.add(name.as_posix() if (copy / "build").exists() else "build")
        shutil.copytree(tree, copy / name, symlinks=True, dirs_exist_ok=True)
    for parent, folders, files in os.walk(copy):
        here = Path(parent).relative_to(copy)
        for link in filter(Path.is_symlink, (copy / here / name for name in (*folders, *files))):
            if (target := link.readlink()).is_relative_to(project):  # or a write to it would reach the real project
                link.unlink()
                link.symlink_to(copy / target.relative_to(project))
        if not os.access(project / here, os.R_OK) or not (project / here).is_dir():
            continue
        for entry in sorted(set(os.listdir(project / here)) - {*folders, *files} - LITTER):
            name = here / entry
            source = project / name
            if entry == "node_modules" and source.is_dir():
                _link_packages(source, copy / name, project, copy)
                linked.append(source)
            elif entry.startswith(".") or PRIVATE.search(entry) or source.is_symlink() or is_environment(source):
                continue
            elif source.is_file() and source.suffix in GENERATED and is_ignored(name):
                shutil.copy2(source, copy / name)
            elif source.is_dir() and (entry.endswith(".egg-info") or "__init__.py" in files) and is_ignored(name):
                shutil.copytree(source, copy / name, symlinks=True, ignore=_all_but_code)
            else:
                continue
            added.add(name.as_posix())
    return added, linked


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
            real = package.resolve()
            inside = real.relative_to(project.resolve()) if real.is_relative_to(project.resolve()) else None
            is_workspace = inside is not None and "node_modules" not in inside.parts and package.is_symlink()
            (target / package.name).symlink_to(copy / inside if inside and is_workspace else real)
