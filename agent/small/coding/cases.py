"""Test cases: how one is written, those in a model's reply, and the file that holds them."""

import ast
import builtins
import re
from collections.abc import Collection
from dataclasses import dataclass

from agent.small.coding.syntax import Definition, Import, names_in, parsed

MOST_CASES = 12


@dataclass(frozen=True)
class Example:
    """One that the user gave."""

    start: int  # in the request
    end: int
    call: str  # two examples with the same call are about the same thing
    case: str
    is_wished: bool = False  # it says what should happen, so it cannot be a report of what does


def expecting(expression: str, literal: str) -> str:
    value = ast.literal_eval(literal)
    if isinstance(value, bool | None):
        return f"assert {expression} is {literal}"
    if _is_inexact(value):
        return f"assert {expression} == pytest.approx({literal})"
    return f"assert {expression} == {literal}"


def _is_inexact(value: object) -> bool:
    """A float, or a flat sequence of numbers with one among them."""
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, int | float) for item in items) and any(isinstance(item, float) for item in items)


def raising(expression: str, error: str, names: Collection[str]) -> str:
    """An error that is neither built in nor one of `names` cannot be imported, so any will do."""
    kind = error if error in names or hasattr(builtins, error) else "Exception"
    return f"with pytest.raises({kind}):\n    {expression}"


def written_cases(code: str, names: Collection[str]) -> list[str]:
    """A model's asserts about these names: one case each if they stand alone, or else one with their set-up."""
    body = [node for node in _readable_start(code) if not (isinstance(node, Definition) and node.name in names)]
    return (_lone_asserts(body, set(names)) or _scripts(body, set(names)))[:MOST_CASES]


def _readable_start(code: str) -> list[ast.stmt]:
    """The statements of as many lines as parse, since a reply may stop in mid-line."""
    lines = code.rstrip().split("\n")
    for end in range(len(lines), 0, -1):
        if tree := parsed("\n".join(lines[:end])):
            return tree.body
    return []


def _lone_asserts(body: list[ast.stmt], names: set[str]) -> list[str]:
    """Those that use some of the names, and nothing else that is not built in."""
    known = names | set(dir(builtins))
    asserts = (part for node in body for part in ast.walk(node) if isinstance(part, ast.Assert))
    alone = (node for node in asserts if names_in(node) <= known and names_in(node) & names)
    return list(dict.fromkeys(ast.unparse(ast.Assert(node.test)) for node in alone))


def _scripts(body: list[ast.stmt], names: set[str]) -> list[str]:
    """The body of each function without parameters, or else the whole, if it uses the names and asserts something."""
    scripts = [node.body for node in body if isinstance(node, ast.FunctionDef) and not node.args.args] or [body]
    cases = []
    for script in scripts:
        case = [node for node in script if not isinstance(node, Definition | Import)]
        has_assert = any(isinstance(node, ast.Assert) and names_in(node) for node in case)
        if has_assert and any(names_in(node) & names for node in case):
            cases.append("\n".join(map(ast.unparse, case)))
    return cases


def as_test_file(module: str, names: Collection[str], groups: dict[str, list[str]]) -> str:
    """One test for each case, named after its group, so that each passes or fails by itself."""
    tests = [
        f"def test_{group}_{number}():\n" + "".join(f"    {line}\n" for line in case.split("\n"))
        for group, cases in groups.items()
        for number, case in enumerate(cases, start=1)
    ]
    text = "\n\n".join(tests)
    imported = sorted(name for name in names if re.search(rf"\b{name}\b", text))
    imports = f"from {module} import {', '.join(imported)}"
    if "pytest." in text:
        imports = f"import pytest\n\n{imports}"
    return f"{imports}\n\n\n{text}"
