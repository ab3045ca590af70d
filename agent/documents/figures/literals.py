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
class Typed:
    literals: set[float] = field(default_factory=set)  # those that can reach the result
    derived: set[float] = field(default_factory=set)  # arithmetic on literals alone
    bounds: list[tuple[str, float]] = field(default_factory=list)  # ("tenure", 12) for `tenure < 12`
    reads_data: bool = True

    def echoes(self, value: float, *, derived: bool = True) -> bool:
        """Whether this value is one that was typed, perhaps rounded, or scaled as a percentage."""
        value = abs(value)
        decimals = len(f"{value:.12f}".rstrip("0").partition(".")[2])
        for typed in self.literals | self.derived if derived else self.literals:
            for scaled in (typed,) if typed in CONVERSIONS else (typed, typed * 100, typed / 100):
                rounded = value != 0 and abs(scaled - value) <= min(0.5001 * 10.0**-decimals, 0.05 * value)
                if rounded or math.isclose(scaled, value, rel_tol=1e-6):
                    return True
        return False


def analyse(typed: str) -> Typed:
    """`typed` is SQL or Python, optionally followed by a line with its parameters as JSON."""
    code, params = _split(typed)
    result = Typed()
    if re.match(
        r"(?is)\s*(?:--[^\n]*\n\s*|/\*.*?\*/\s*)*\(*(?:select|values|pivot|with\s+\w+[\w\s,()]*\sas\s*\(|from\s+\S+(?!\S|\s+import))",
        code,
    ):
        code = _bind(re.sub(r"('[^']*')|--[^\n]*|/\*.*?\*/", lambda match: match[1] or " ", code, flags=re.S), params)
        result.reads_data = _names_a_table(code)
        code = re.sub(r'"[^"]*"', lambda match: re.sub(r"\W", "_", f"_{match[0]}"), code)
        code = re.sub(r"(?<![<>!=:])=(?![=>])", "==", re.sub(r"::\w+", "", code))
    else:
        given = params.items() if isinstance(params, dict) else [("params", params)] if params else []
        code = "".join(f"{name} = {value!r}\n" for name, value in given) + code
        if tree := _parse(code):
            code = _read_python(tree, result)
    result.bounds = [(match[1], float(text)) for match in _BOUND.finditer(code) for text in match.groups()[1:] if text]
    code = re.sub("|".join(_SELECTS_DATA), " ", _without_options(code), flags=re.IGNORECASE)
    code = re.sub(r"""(['"])[^'"\n]*\1""", _with_grouped_numbers, code)
    for match in _ARITHMETIC.finditer(code):
        text = match[0].strip()
        surplus = text.count("(") - text.count(")")
        if (tree := _parse("(" * -surplus + text + ")" * surplus)) and isinstance(tree.body[0], ast.Expr):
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


def _bind(sql: str, params: Any) -> str:
    values = params if isinstance(params, dict) else {str(index): value for index, value in enumerate(params or (), 1)}
    positions = iter(values)
    return re.sub(r"\$(\w+)|\?", lambda match: repr(values.get(match[1] or next(positions, ""), match[0])), sql)


def _names_a_table(sql: str) -> bool:
    sql = re.sub(r"(?i)\b(?:extract|substring|trim)\s*\([^()]*\)|distinct\s+from", " ", sql).lower()
    own = set(re.findall(r"(\w+)\"?\s*(?:\([\w\s,]*\))?\s+as\s*\(", sql)) | {
        "values",
        "range",
        "unnest",
        "generate_series",
    }
    return any(name not in own for name in re.findall(r"\b(?:from|join|pivot)\s+[\"']?(\w+)", sql))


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


def _read_python(tree: ast.Module, result: Typed) -> str:
    """Follow constants through variables, and return the code without comments or settings used only to filter."""
    nodes = list(ast.walk(tree))
    known: dict[str, float] = {}
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            if (value := _fold(node.value, known, result.derived)) is None:
                known.pop(target.id, None)
            else:
                known[target.id] = value
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            known.pop(node.target.id, None)
        elif isinstance(node, ast.BinOp):
            _fold(node, known, result.derived)
    names = [node for node in nodes if isinstance(node, ast.Name)]
    loaded = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    bound = {name.id for name in names if not isinstance(name.ctx, ast.Load)} | set(dir(builtins))
    bound |= {(node.asname or node.name).partition(".")[0] for node in nodes if isinstance(node, ast.alias)}
    bound |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    used = loaded | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    reads = loaded - bound or any(_READS.match(name) for name in used)
    result.reads_data = bool(reads) or "print" not in loaded
    compared = {id(side) for node in nodes if isinstance(node, ast.Compare) for side in (node.left, *node.comparators)}
    escaping = {name.id for name in names if isinstance(name.ctx, ast.Load) and id(name) not in compared}
    filters = (known.keys() & loaded) - escaping
    kept = [
        node for node in tree.body if not (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in filters)
    ]
    return "\n".join(map(ast.unparse, kept))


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
