"""Runs as Python starts: adds the project's packages, and turns every import of the project towards the copy."""

from __future__ import annotations

import os
import site
import sys

from _journeyman_needs import Needs, after_loading

TYPE_CHECKING = False  # importing `typing` would slow every start
if TYPE_CHECKING:
    from typing import Any


class Redirect:
    """Asks the other finders, and moves what they find. So it needs to know no build tool's editable hook."""

    def __init__(self, projects: list[str], environment: list[str], copy: str) -> None:
        self.projects, self.kept, self.copy = projects, [*environment, copy], copy
        self.asking: set[str] = set()
        notes = os.environ.get("JOURNEYMAN_NEEDS")
        self.needs = Needs(notes, confined=bool(os.environ.get("JOURNEYMAN_CONFINED"))) if notes else None

    def moved(self, path: str) -> str:
        if not any((path + os.sep).startswith(folder + os.sep) for folder in self.kept):
            for project in self.projects:
                if (path + os.sep).startswith(project + os.sep):
                    return self.copy + path[len(project) :]
        return path

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name in self.asking:  # another finder that asks all the others
            return None
        self.asking.add(name)
        try:
            finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self.asking.discard(name)
        if self.needs:
            self.needs.looked_for(name, spec)
        if spec is None:
            return None
        attach_probe(name, spec)
        return self.moved_spec(name, spec)

    def moved_spec(self, name: str, spec: Any) -> Any:
        folders = spec.submodule_search_locations
        if folders is not None and (moved := [self.moved(folder) for folder in folders]) != list(folders):
            spec.submodule_search_locations = moved
        if not spec.has_location or not spec.origin or (origin := self.moved(spec.origin)) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec_from_file_location(name, origin, submodule_search_locations=spec.submodule_search_locations)


def attach_probe(name: str, spec: Any) -> None:
    """If the module is a test runner, have it report on each test."""
    if name == "unittest.runner" and "JOURNEYMAN_REPORT" in os.environ:
        __import__("_journeyman_unittest").watch_once_loaded(spec)
    if name == "coverage.results" and "JOURNEYMAN_ONLY" in os.environ and "JOURNEYMAN_REPORT" in os.environ:
        # A part of a suite meets no coverage threshold.
        after_loading(spec, lambda module: setattr(module, "should_fail_under", lambda *_: False))
    if name == "_pytest.config" and "JOURNEYMAN_COPY" in os.environ:
        # Set this late, and taken back by the plugin, as no other interpreter could import it.
        os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), "_journeyman_pytest"]))


def install(sites: list[str], own: bool, projects: list[str], environment: list[str], copy: str) -> None:
    if any(isinstance(finder, Redirect) for finder in sys.meta_path):  # Python may read a .pth file twice
        return
    # The copy comes before installed packages, among which may be an older build of this very project.
    source = os.path.join(copy, "src")
    if os.path.isdir(source) and not os.path.exists(os.path.join(source, "__init__.py")):
        sys.path.append(source)
    sys.path.append(copy)
    for folder in sites:
        if own:
            site.addsitedir(folder)
        else:  # without its .pth files, which would add Journeyman's checkout
            sys.path.append(folder)
    redirect = Redirect(projects, environment if own else sites, copy)
    sys.path[:] = dict.fromkeys(map(redirect.moved, sys.path))
    sys.meta_path.insert(0, redirect)
