"""A step's `when`."""

import ast
import copy
from typing import Any

from agent.engine.expressions import Lookup
from agent.errors import InputError

FUNCTIONS: dict[str, Any] = {
    f.__name__: f for f in (len, int, float, str, bool, abs, round, min, max, sum, any, all, sorted)
}
CONSTANTS = {"true": True, "false": False, "null": None}


def condition_names(condition: str) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(condition.strip(), mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"the condition {condition!r} is not an expression, such as len(rows) > 0.") from error
    if "{{" in condition and any(isinstance(node, ast.Set) for node in nodes):
        raise InputError(f"the condition {condition!r} needs no braces: a step's id is its output.")
    if any(isinstance(node, ast.Attribute) and node.attr.startswith("_") for node in nodes):
        raise InputError(f"the condition {condition!r} reads a private attribute.")
    if any(isinstance(node, ast.Lambda | ast.NamedExpr | ast.Await | ast.Yield) for node in nodes):
        raise InputError(f"the condition {condition!r} may only read values, compare them and call simple functions.")
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    used = {node.id for node in names if not (id(node) in called and node.id in FUNCTIONS)}
    return used - local - CONSTANTS.keys()


async def holds(condition: str, lookup: Lookup) -> bool:
    from simpleeval import EvalWithCompoundTypes

    names = {name: lookup(name) for name in condition_names(condition)}
    if any(isinstance(node, ast.Attribute) for node in ast.walk(ast.parse(condition.strip(), mode="eval"))):
        # A method such as `pop` must not change a recorded result.
        names = copy.deepcopy(names)
    try:
        return bool(EvalWithCompoundTypes(names=CONSTANTS | names, functions=FUNCTIONS).eval(condition.strip()))
    except Exception as error:
        raise InputError(f"The condition {condition!r} could not be worked out: {error!r}") from error
