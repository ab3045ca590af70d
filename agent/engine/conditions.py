"""A step's `when`. A cheap one is worked out in place, and any other in a child process with limits.

The evaluator and the child's code are imported on first use, as most workflows have no condition.
"""

import ast
import asyncio
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

from agent.engine.expressions import Lookup
from agent.errors import InputError

LONGEST_CONDITION = 20_000
LONGEST_QUOTE = 200
# What a condition may cost: a base, more for each MB of the data that it names, and a ceiling.
SECONDS, SECONDS_A_MB, MOST_SECONDS = 1, 1, 10
MEGABYTES, MEGABYTES_A_MB, MOST_MEGABYTES = 256, 32, 2048

_turns: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, str], asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class _Parsed:
    names: frozenset[str]
    cheap_tree: ast.expr | None


def condition_names(condition: str) -> set[str]:
    return set(_parse(condition).names)


async def holds(condition: str, lookup: Lookup, run_id: str = "") -> bool:
    """The costly conditions of one run take turns, so that it has one child process and others do not wait for it."""
    from agent.engine.evaluation import NotCheap, cheaply

    parsed = _parse(condition)
    names = {name: lookup(name) for name in parsed.names}
    try:
        if parsed.cheap_tree is None:
            raise NotCheap
        answer = cheaply(condition.strip(), parsed.cheap_tree, names)
    except NotCheap:
        async with _turns.setdefault((asyncio.get_running_loop(), run_id), asyncio.Lock()):
            answer = await _in_child(condition, names)
    if isinstance(answer, str):
        raise InputError(f"The condition {_quoted(condition)} could not be worked out: {answer}")
    return answer


async def _in_child(condition: str, names: dict[str, Any]) -> bool | str:
    from agent.engine.confined import TooCostlyError, call_confined, pack
    from agent.engine.evaluation import in_full

    arguments = pack(condition.strip(), names)
    size = len(arguments) // 2**20
    try:
        answer: bool | str = await call_confined(
            in_full,
            arguments,
            seconds=min(SECONDS + size * SECONDS_A_MB, MOST_SECONDS),
            megabytes=min(MEGABYTES + size * MEGABYTES_A_MB, MOST_MEGABYTES),
        )
    except TooCostlyError as error:
        return f"it needs {error}. Simplify it, or do the work in a step and test that step's output."
    return answer


@lru_cache(maxsize=256)
def _parse(condition: str) -> _Parsed:
    from agent.engine.evaluation import CONSTANTS, FUNCTIONS, has_cheap_syntax

    subject = f"the condition {_quoted(condition)}"
    if len(condition) > LONGEST_CONDITION:
        raise InputError(f"{subject} is over {LONGEST_CONDITION:,} characters. Put long lists in 'parameters'.")
    try:
        tree = ast.parse(condition.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{subject} is not an expression, such as len(rows) > 0.") from error
    nodes = list(ast.walk(tree))
    if problem := _refusal(condition, nodes):
        raise InputError(f"{subject} {problem}")
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    used = {node.id for node in names if not (id(node) in called and node.id in FUNCTIONS)}
    return _Parsed(frozenset(used - local - CONSTANTS.keys()), tree if has_cheap_syntax(nodes) else None)


def _refusal(condition: str, nodes: list[ast.AST]) -> str | None:
    if "{{" in condition and any(isinstance(node, ast.Set) for node in nodes):
        return "needs no braces: a step's id is its output."
    if any(isinstance(node, ast.Attribute) and node.attr.startswith("_") for node in nodes):
        return "reads a private attribute."
    if any(isinstance(node, ast.Lambda | ast.NamedExpr | ast.Await | ast.Yield) for node in nodes):
        return "may only read values, compare them and call simple functions."
    return None


def _quoted(condition: str) -> str:
    return repr(condition if len(condition) <= LONGEST_QUOTE else f"{condition[:LONGEST_QUOTE]}...")
