"""Users' own tools and use cases, from config files and from installed packages' entry points."""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from agent.wiring.sources import Sources

log = logging.getLogger(__name__)


def load(key: str, kind: type, sources: Sources, add: Callable[[Any], object]) -> list[str]:
    """Pass each plugin under `key` to `add`. Returns a line for each that is broken; the others still load."""
    problems = []
    for label, fetch in _references(key, sources):
        try:
            for plugin in _members(fetch(), kind):
                add(plugin)
        except (Exception, SystemExit) as error:
            log.warning("The plugin %s failed to load", label, exc_info=True)
            problems.append(f"The plugin {label} is left out: {type(error).__name__}: {error}")
    return problems


def _references(key: str, sources: Sources) -> Iterator[tuple[str, Callable[[], Any]]]:
    from importlib.metadata import entry_points

    for point in entry_points(group=f"journeyman.{key}"):
        yield f"'{point.name}' ({point.value})", point.load
    for file in reversed(sources.configs):
        for reference in file.values.get(key, ()):
            yield f"'{reference}' in {file.path}", partial(_fetch, str(reference), file.path.parent)


def _fetch(reference: str, folder: Path) -> Any:
    """MODULE, FILE.py, or either with :NAME."""
    home, _, name = reference.partition(":")
    module = _run_file((folder / Path(home).expanduser()).resolve()) if home.endswith(".py") else import_module(home)
    return getattr(module, name) if name else module


def _run_file(path: Path) -> ModuleType:
    from importlib.util import module_from_spec, spec_from_file_location

    if (name := f"journeyman_plugin:{path}".replace(".", "_")) not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _members(found: Any, kind: type) -> list[Any]:
    """A reference may name a module, a list, an instance or a class."""
    if isinstance(found, ModuleType):
        found = _declared_in(found, kind)
    members = found if isinstance(found, list | tuple) else [found]
    return [member() if isinstance(member, type) else member for member in members]


def _declared_in(module: ModuleType, kind: type) -> list[Any]:
    """The instances of `kind` in it, and each subclass that it defines and makes no instance of."""
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    instances = [value for value in public if isinstance(value, kind)]
    instantiated = {type(instance) for instance in instances}
    classes = [value for value in public if _is_own_subclass(value, kind, module) and value not in instantiated]
    if not (instances or classes):
        raise ValueError(f"it defines no {kind.__name__}")
    return instances + classes


def _is_own_subclass(value: Any, kind: type, module: ModuleType) -> bool:
    """One without a name is only a base for others."""
    if not (isinstance(value, type) and issubclass(value, kind)):
        return False
    return value.__module__ == module.__name__ and hasattr(value, "name")
