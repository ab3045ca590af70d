"""What a member of the team is, and where the members are found."""

import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from agent.coding import roles
from agent.engine.effects import StepError

if TYPE_CHECKING:
    from agent.coding.role_context import RoleContext

LOOKING = ("list_files", "search_files", "read_file")
CHANGING = (*LOOKING, "change_files", "run_shell")


@dataclass(frozen=True)
class Role:
    prompt: str
    run: Callable[["RoleContext"], Awaitable[dict[str, Any]]]  # its result has a `statement`, in words
    tools: tuple[str, ...] = ()
    takes: str = ""  # the steps that Context may give it; with none it is not offered for plans


def role_named(name: str) -> Role:
    if name not in _names():
        raise StepError(f"This run needs the role '{name}', which this installation does not have.")
    role: Role = import_module(f"{roles.__name__}.{name}").ROLE
    return role


def assignable() -> dict[str, str]:
    return {name: takes for name in _names() if (takes := role_named(name).takes)}


def _names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(roles.__path__))
