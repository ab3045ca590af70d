"""Says a test's failure to a small model in one sentence, as it reads pytest's own words badly."""

import ast
import re
from dataclasses import dataclass

from agent.coding.checks.gists import gist
from agent.small.coding.syntax import body_of

LONGEST_ASSERT = 400  # characters
ASSERT = re.compile(r"^>?\s*(assert .*)", re.MULTILINE)
COMPARED = re.compile(r"(?:AssertionError: )?assert (.+?) (?:==|is) ")


@dataclass(frozen=True)
class Expectation:
    call: str
    result: str


def expectation_in(failure: str) -> Expectation | None:
    """What the failing assert wants, if it compares a call with a result."""
    match body_of(_assert_in(failure)):
        case [ast.Assert(test=ast.Compare(left=ast.Call() as call, ops=[ast.Eq() | ast.Is()], comparators=[result]))]:
            return Expectation(ast.unparse(call), ast.unparse(_without_tolerance(result)))
    return None


def in_words(failure: str) -> str:
    what_happened = gist(failure)
    if expected := expectation_in(failure):
        if got := COMPARED.match(what_happened):
            return f"`{expected.call}` returns {got[1]}, but should return {expected.result}."
        return f"`{expected.call}` should return {expected.result}, but fails with: {what_happened}"
    if asserted := _assert_in(failure):
        return f"`{asserted}` fails with: {what_happened}"
    return what_happened


def _assert_in(failure: str) -> str:
    found = ASSERT.search(failure)
    return found[1][:LONGEST_ASSERT] if found else ""


def _without_tolerance(result: ast.expr) -> ast.expr:
    match result:
        case ast.Call(func=ast.Attribute(attr="approx"), args=[value]):
            return value
    return result
