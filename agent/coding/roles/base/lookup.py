"""Finds the roles by the names of their modules."""

import pkgutil
from importlib import import_module

from agent.coding.roles.base.role import Role
from agent.engine.outcomes import StepError

PACKAGE = "agent.coding.roles"


def role_named(name: str) -> type[Role]:
    if name not in _role_names():
        raise StepError(f"This run needs the role '{name}', which this installation does not have.")
    role: type[Role] = import_module(f"{PACKAGE}.{name}").ROLE
    return role


def assignable_roles() -> dict[str, str]:
    """The roles that a plan may use, each with the kind of step that it takes."""
    return {name: takes for name in _role_names() if (takes := role_named(name).takes)}


def _role_names() -> list[str]:
    modules = pkgutil.iter_modules(import_module(PACKAGE).__path__)
    return sorted(module.name for module in modules if not module.ispkg)
