"""Finds where a Python literal, or a call with literal arguments, ends in a person's text."""

import ast
import re

from agent.small.coding.syntax import parsed

LONGEST = 600  # characters
OTHER_SPELLINGS = {"true": True, "false": False, "null": None}
END_OF_A_LITERAL = re.compile(r"""[\])}'"]|\w\b""")
WITH_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})+")


class _InPython(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(OTHER_SPELLINGS[node.id]) if node.id in OTHER_SPELLINGS else node


def literal_at(text: str, start: int, followed_by: re.Pattern[str]) -> tuple[str, int] | None:
    """The longest literal there that has that pattern after it: its source, and where it ends."""
    return next(reversed(literals_at(text, start, followed_by)), None)


def literals_at(text: str, start: int, followed_by: re.Pattern[str]) -> list[tuple[str, int]]:
    """Every reading, shortest first: `1, 2` is a number with more after it, or a tuple."""
    found = []
    for last in END_OF_A_LITERAL.finditer(text, start, start + LONGEST):
        written = text[start : last.end()]
        if not followed_by.match(text, last.end()) or WITH_THOUSANDS.fullmatch(written):
            continue
        if (node := _expression(written)) and _is_literal(node):
            found.append((ast.unparse(node), last.end()))
    return found


def call_at(text: str, start: int) -> tuple[str, int] | None:
    """The source of the call there, and where it ends, if all its arguments are literals."""
    for bracket in re.finditer(r"\)", text[start : start + LONGEST]):
        end = start + bracket.end()
        node = _expression(text[start:end])
        if isinstance(node, ast.Call):
            arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
            return (ast.unparse(node), end) if all(map(_is_literal, arguments)) else None
    return None


def _expression(text: str) -> ast.expr | None:
    match parsed(text):
        case ast.Module(body=[ast.Expr(value=node)]) if _ends_with(text, node):
            in_python: ast.expr = _InPython().visit(node)
            return in_python
    return None


def _ends_with(text: str, node: ast.expr) -> bool:
    """Whether no comment follows the expression, though brackets around it may close."""
    lines = text.encode().splitlines()
    return node.end_lineno == len(lines) and not lines[-1][node.end_col_offset :].strip(b" )")


def _is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError):
        return False
    return not _is_shortened(node)


def _is_shortened(node: ast.expr) -> bool:
    """As in `[1, 2, ...]`."""
    return any(isinstance(part, ast.Constant) and part.value is Ellipsis for part in ast.walk(node))
