"""The menu's use cases. Each module declares a `USE_CASE`, and is quick to import, since the menu reads them all."""

from importlib import import_module

from use_cases.base import UseCase

__all__ = ["USE_CASES", "UseCase"]

# In the order of the menu.
_MODULES = (
    "saas_launch",
    "investor_update",
    "code_review",
    "board_pack",
)
_DECLARED: list[UseCase] = [import_module(f"use_cases.{module}").USE_CASE for module in _MODULES]
USE_CASES = {case.name: case for case in _DECLARED}
