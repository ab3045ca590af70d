"""Checks on a working copy: its tests, its syntax and its linter.

`folder` is the working copy or its pristine twin, and `project` the user's real folder. Neither is ever written.
"""

from agent.coding.checks.discovery import find_test_command, is_test_file
from agent.coding.checks.nearest import nearest_tests
from agent.coding.checks.results import Comparison, StaticProblem, TestRun, compare, files_of, new_problems
from agent.coding.checks.running import run_tests
from agent.coding.checks.static import static_problems

__all__ = [
    "Comparison",
    "StaticProblem",
    "TestRun",
    "compare",
    "files_of",
    "find_test_command",
    "is_test_file",
    "nearest_tests",
    "new_problems",
    "run_tests",
    "static_problems",
]
