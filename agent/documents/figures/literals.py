"""Which numbers in a result did the model put there itself?

A literal that only selects or formats data (a filter, a limit, the digits of ROUND) cannot reach the result, so a
computed value that equals it is still computed. Any other literal can, as can arithmetic on literals alone.
"""

import ast
import builtins
import json
import math
import operator
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agent.documents import sql
from agent.documents.figures.numbers import scan

# Factors that convert units. Multiplying by one of them invents nothing.
CONVERSIONS = frozenset({0, 1, 3, 4, 7, 12, 24, 30, 52, 60, 100, 365, 1000, 3600, 86400, 1e6, 1e9})

_DIGITS = r"(?:\d{1,3}(?:_\d{3})+|\d+)(?:\.\d*)?(?:[eE][-+]?\d\d?)?|\.\d+"
_LITERAL = re.compile(rf"(?<![\w.])(?:{_DIGITS})")
_ARITHMETIC = re.compile(rf"(?<![\w.])(?:\(\s*){{0,9}}(?:{_DIGITS})(?:[\s)]*(?:\*\*|[-+*/])[\s(]*(?:{_DIGITS}))+[\s)]*")
_COMPARES = r"(?:[<>]=?|[=!]=|<>)"
_SELECTS_DATA = [
    rf"\bbetween\s+'?-?(?:{_DIGITS})'?\s+and\s+'?-?(?:{_DIGITS})",
    r"(?<!\w)(?:is)?in\s*\((?!\s*select)[^()]*\)",
    rf"{_COMPARES}\s*['\"]?-?(?:{_DIGITS})(?![\d.]*\s*[-+*/]\s*\d)",
    r"\b(?:limit|offset|top|interval)\s+'?\d+",
    r"\b(?:group|order)\s+by\s+\d+(?:\s*(?:desc|asc)?\s*,\s*\d+)*",
    r"\b(?:then|else)\s+[01](?:\.0)?(?![\d.])",
    r"\b(?:decimal|numeric|count|head|tail|nlargest|nsmallest|ntile|fillna|quantile|shift|rolling)\([\d\s,.]*\)",
    r"\.round\(\d\)|:[<>^+,_\d]*\.\d+[fge%]|%\.\d+f|\{\w*:[<>^]?\d+[ds]?\}|(?<=[\w\])])\[-?\d*:?-?\d*\]",
    r"\b(?:axis|indent|ndigits|decimals|ddof|n)\s*=\s*\d+",
    r"\b\d{4}-\d\d(?:-\d\d)?(?:[T ][\d:]+)?",
]
_BOUND = re.compile(rf"(\w+)[\"'\])]*\s*(?:[<>]=?\s*({_DIGITS})|between\s+({_DIGITS})\s+and\s+({_DIGITS}))", re.I)
_READS = re.compile(r"read|open|load|connect|sql|query|execute|glob|listdir|walk|stat$|get$|run$|table|input|parse")
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: math.pow,
}


@dataclass(slots=True)
class TypedNumbers:
    literals: set[float] = field(default_factory=set)  # those that can reach the result
    derived: set[float] = field(default_factory=set)  # arithmetic on literals alone
    bounds: list[tuple[str, float]] = field(default_factory=list)  # ("tenure", 12) for `tenure < 12`
    reads_data: bool = True

    def echoes(self, value: float, *, derived: bool = True) -> bool:
        """Whether this value is one that was typed, perhaps rounded, or scaled as a percentage."""
        value = abs(value)
        decimals = len(f"{value:.12f}".rstrip("0").partition(".")[2])
        candidates = self.literals | self.derived if derived else self.literals
        for typed in candidates:
            scalings = [typed]
            if typed not in CONVERSIONS:
                scalings += [typed * 100, typed / 100]
            for scaled in scalings:
                rounded = value != 0 and abs(scaled - value) <= min(0.5001 * 10.0**-decimals, 0.05 * value)
                if rounded or math.isclose(scaled, value, rel_tol=1e-6):
                    return True
        return False


def analyse(typed: str) -> TypedNumbers:
    """`typed` is SQL or Python, optionally followed by a line with its parameters as JSON."""
    code, params = _split(typed)
    result = TypedNumbers()
    if sql.is_query(code):
        code = sql.without_comments(code)
        result.reads_data = sql.tables(code) != set()
        code = _with_values(code, params)
        code = re.sub(r'"[^"]*"', lambda match: re.sub(r"\W", "_", f"_{match[0]}"), code)
        code = re.sub(r"(?<![<>!=:])=(?![=>])", "==", re.sub(r"::\w+", "", code))
    else:
        code = _as_assignments(params) + code
        if tree := _parse(code):
            code = _read_python(tree, result)
    result.bounds = [(match[1], float(text)) for match in _BOUND.finditer(code) for text in match.groups()[1:] if text]
    code = re.sub("|".join(_SELECTS_DATA), " ", _without_options(code), flags=re.IGNORECASE)
    code = re.sub(r"""(['"])[^'"\n]*\1""", _with_grouped_numbers, code)
    for match in _ARITHMETIC.finditer(code):
        text = match[0].strip()
        if (tree := _parse(_balanced(text))) and isinstance(tree.body[0], ast.Expr):
            _fold(tree.body[0].value, {}, result.derived)
    for match in _LITERAL.finditer(code):
        value = float(match[0])
        before, after = code[max(0, match.start() - 9) : match.start()], code[match.end() : match.end() + 9]
        if not (value in CONVERSIONS and (before.rstrip().endswith(("*", "/")) or re.match(r"\s*[-*/]", after))):
            result.literals.add(value)
    return result


def _split(typed: str) -> tuple[str, Any]:
    head, _, tail = typed.rstrip().rpartition("\n")
    with suppress(ValueError, RecursionError):
        params = json.loads(tail)
        if not head and isinstance(params, dict) and isinstance(code := params.get("sql") or params.get("code"), str):
            return code, params.get("params")
        if head and (params is None or isinstance(params, dict | list)):
            return head, params
    return typed, None


def _as_assignments(params: Any) -> str:
    if isinstance(params, dict):
        return "".join(f"{name} = {value!r}\n" for name, value in params.items())
    return f"params = {params!r}\n" if params else ""


def _balanced(text: str) -> str:
    """With the parentheses that it lacks at either end."""
    unclosed = text.count("(") - text.count(")")
    if unclosed >= 0:
        return text + ")" * unclosed
    return "(" * abs(unclosed) + text


def _with_values(query: str, params: Any) -> str:
    """If no parameter can be put in its place, as in a very long query, the values are still typed numbers."""
    bound = sql.with_values(query, params)
    return f"{query} {params!r}" if params and bound == query else bound


def _without_options(code: str) -> str:
    """Drop the last argument of ROUND(x, 2), NULLIF(x, 0) and the like."""
    calls: list[str] = []

    def visit(match: re.Match[str]) -> str:
        if match[0].endswith("("):
            calls.append(match[0][:-1].lower())
            return match[0]
        name = calls.pop() if calls else ""
        option = re.match("round|nullif|quantile|lag|lead|left|right|substr", name) or (
            name == "coalesce" and match[1] == "0"
        )
        return ")" if option else match[0]

    return re.sub(r"\b\w+\(|\(|,\s*(-?[\d.]+)\s*\)|\)", visit, code)


def _with_grouped_numbers(string: re.Match[str]) -> str:
    return " ".join([string[0], *(f"; {abs(quantity.readings[0].value)!r} ;" for quantity in scan(string[0]))])


def _parse(code: str) -> ast.Module | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
        return ast.parse(code)
    return None


def _read_python(tree: ast.Module, result: TypedNumbers) -> str:
    """Follow constants through variables, and return the code without comments or settings used only to filter."""
    nodes = list(ast.walk(tree))
    constants = _constants(nodes, result.derived)
    loads = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    loaded = {name.id for name in loads}
    result.reads_data = _reads_data(nodes, loaded) or "print" not in loaded
    filters = (constants.keys() & loaded) - _used_beyond_comparing(nodes, loads)
    kept = [
        node for node in tree.body if not (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in filters)
    ]
    return "\n".join(map(ast.unparse, kept))


def _constants(nodes: list[ast.AST], derived: set[float]) -> dict[str, float]:
    """The variables that end up holding a constant. Results of arithmetic on constants are added to `derived`."""
    known: dict[str, float] = {}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            if (value := _fold(node.value, known, derived)) is None:
                known.pop(target.id, None)
            else:
                known[target.id] = value
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            known.pop(node.target.id, None)
        elif isinstance(node, ast.BinOp):
            _fold(node, known, derived)
    return known


def _reads_data(nodes: list[ast.AST], loaded: set[str]) -> bool:
    """Whether the code uses a name that it did not define, such as a table's, or calls something that reads."""
    defined = set(dir(builtins)) | {_name_defined_by(node) for node in nodes}
    used = loaded | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return bool(loaded - defined) or any(_READS.match(name) for name in used)


def _name_defined_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()):
            return node.id
        case ast.alias():
            return (node.asname or node.name).partition(".")[0]
        case ast.FunctionDef() | ast.ClassDef():
            return node.name
        case ast.arg():
            return node.arg
    return None


def _used_beyond_comparing(nodes: list[ast.AST], loads: list[ast.Name]) -> set[str]:
    compared = {id(side) for node in nodes if isinstance(node, ast.Compare) for side in (node.left, *node.comparators)}
    return {name.id for name in loads if id(name) not in compared}


def _fold(node: ast.expr, known: dict[str, float], seen: set[float]) -> float | None:
    """The value of an expression made of constants, if it is one. Results of arithmetic are added to `seen`."""
    with suppress(ArithmeticError, ValueError, RecursionError):
        match node:
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Name(id=name):
                return known.get(name)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return None if (inner := _fold(operand, known, seen)) is None else -inner
            case ast.Call(func=ast.Name(id="round" | "float" | "int" | "abs"), args=[first, *_]):
                return _fold(first, known, seen)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                a, b = _fold(left, known, seen), _fold(right, known, seen)
                if a is not None and b is not None:
                    seen.add(abs(outcome := _OPERATORS[type(op)](a, b)))
                    return outcome
    return None
