"""The measures of a piece of Python. They read the code and never run it."""

import ast
import json
import math
import subprocess
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from agent.errors import InputError, JourneymanError

Function = ast.FunctionDef | ast.AsyncFunctionDef

THRESHOLD = 80
LONGEST_SOURCE = 1_000_000  # characters
MOST_COMPLEX, DEEPEST, LONGEST_FUNCTION = 10, 4, 80
RULES = "E4,E7,E9,F,W605,B,C4,PLE,PLR0913,SIM115,S102,S105,S110,S301,S307,S506,S602,S605,S608"
IGNORED = "B008,B905,C408"  # usual in sound code
ERRORS = ("F50", "F52", "F63", "F70", "F82", "PLE", "S102", "S307", "S602", "S605", "S608", "invalid-syntax")
STYLE = ("E40", "E70", "E71", "E73", "E74", "F401", "F541", "C4", "B007", "B009", "B010", "B904", "PLR")
COSTS = {"error": 25, "warning": 8, "style": 2}  # the percentage of the score that one finding takes
USUAL_SIZE = 200  # lines of code; a longer file is allowed more warnings and style findings, in proportion
BLOCKS = (ast.If, ast.For, ast.AsyncFor, ast.While, ast.Try, ast.With, ast.AsyncWith, ast.Match)


# These are dicts because they are values in the graph's state, which a caller of the graph reads as JSON.
class Finding(TypedDict):
    line: int
    rule: str
    severity: str  # a key of COSTS
    message: str
    fix: str | None


class FunctionSpan(TypedDict):
    name: str
    line: int
    end_line: int | None


class FunctionMeasures(TypedDict):
    name: str
    line: int
    lines: int
    complexity: int
    depth: int


def checked_source(source: Any, what: str = "The input") -> str:
    if not isinstance(source, str):
        raise InputError('Code Review needs Python source text in the state, as "input".')
    if not source.strip():
        raise InputError(f"{what} is empty, so there is no code to review.")
    if len(source) > LONGEST_SOURCE:
        raise InputError(f"{what} is over {LONGEST_SOURCE:,} characters, the limit for a review. Split it.")
    return source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def checked_threshold(state: Mapping[str, Any]) -> float:
    """On the score's scale of 0 to 100. A fraction such as 0.8 can only mean 80."""
    given = THRESHOLD if state.get("threshold") is None else state["threshold"]
    try:
        value = float(str(given).removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"The threshold is a score from 0 to 100, such as {THRESHOLD}, and not '{given}'.")
    value = round(value * 100, 6) if value < 1 else value
    return int(value) if value.is_integer() else value


def parse(source: str) -> ast.Module | Finding:
    """The tree, or the finding that says why there is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        line, cause = error.lineno or 1, error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        line, cause = 1, str(error) or "it is nested too deeply"
    return _finding(line, "syntax", "error", f"Not valid Python {sys.version_info[0]}.{sys.version_info[1]}: {cause}")


def _definitions(source: str) -> Iterator[tuple[str, Function]]:
    tree = parse(source)
    waiting: list[tuple[str, ast.AST]] = [("", tree)] if isinstance(tree, ast.Module) else []
    while waiting:
        prefix, node = waiting.pop()
        if isinstance(node, Function):
            yield prefix + node.name, node
        if isinstance(node, Function | ast.ClassDef):
            prefix += f"{node.name}."
        inner = [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
        waiting += ((prefix, child) for child in reversed(inner))


def functions(source: str) -> list[FunctionSpan]:
    """Functions, methods and nested functions, in the order of the file."""
    return [{"name": name, "line": node.lineno, "end_line": node.end_lineno} for name, node in _definitions(source)]


def complexities(source: str) -> list[FunctionMeasures]:
    """Each function's cyclomatic complexity: the number of independent paths through it."""
    from radon.visitors import ComplexityVisitor

    try:
        return [
            FunctionMeasures(
                name=name,
                line=node.lineno,
                lines=_length(node),
                complexity=ComplexityVisitor.from_ast(node).functions[0].complexity,
                depth=_depth(node),
            )
            for name, node in _definitions(source)
        ]
    except RecursionError:
        raise InputError("The code has an expression that is nested too deeply to be measured. Split it.") from None


def _length(node: Function) -> int:
    return (node.end_lineno or node.lineno) - node.lineno + 1


def _depth(node: ast.AST) -> int:
    deepest = 0
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function | ast.ClassDef | ast.expr):
            is_elif = isinstance(node, ast.If) and isinstance(child, ast.If) and child.col_offset == node.col_offset
            deepest = max(deepest, _depth(child) + (isinstance(child, BLOCKS) and not is_elif))
    return deepest


def issues(source: str) -> list[Finding]:
    if not isinstance(tree := parse(source), ast.Module):
        return [tree]
    found = list(_lint(source))
    for function in complexities(source):
        line, name, paths = function["line"], f"`{function['name']}`", function["complexity"]
        if paths > MOST_COMPLEX:
            severity = "error" if paths > 2 * MOST_COMPLEX else "warning"
            found.append(_finding(line, "complexity", severity, f"{name} has complexity {paths}, over {MOST_COMPLEX}"))
        if function["depth"] > DEEPEST:
            found.append(
                _finding(line, "nesting", "warning", f"{name} nests {function['depth']} blocks, over {DEEPEST}")
            )
        if (length := function["lines"]) > LONGEST_FUNCTION:
            found.append(_finding(line, "length", "warning", f"{name} has {length} lines, over {LONGEST_FUNCTION}"))
    return sorted(found, key=lambda finding: finding["line"])


def _lint(source: str) -> Iterator[Finding]:
    from ruff import find_ruff_bin

    # Isolated from any configuration, so that the same code has the same score in every folder.
    options = ["--isolated", "--no-cache", "--exit-zero", "--output-format=json", "--target-version=py314"]
    command = [find_ruff_bin(), "check", *options, f"--select={RULES}", f"--ignore={IGNORED}", "-"]
    ran = subprocess.run(command, input=source.encode(errors="replace"), capture_output=True, env={})
    if ran.returncode:
        raise JourneymanError(f"ruff could not check the code: {ran.stderr.decode(errors='replace')[-300:]}")
    for item in json.loads(ran.stdout):
        rule = item["code"] or "invalid-syntax"
        fix = (item["fix"] or {}).get("message")
        yield _finding(item["location"]["row"], rule, _severity(rule), item["message"], fix)


def _severity(rule: str) -> str:
    if rule.startswith(ERRORS):
        return "error"
    return "style" if rule.startswith(STYLE) else "warning"


def _finding(line: int, rule: str, severity: str, message: str, fix: str | None = None) -> Finding:
    return {"line": line, "rule": rule, "severity": severity, "message": message, "fix": fix}


def score(source: str, found: list[Finding]) -> float:
    """From 100, each finding takes its share of what is left, so that every repair shows."""
    if any(finding["rule"] == "syntax" for finding in found):
        return 0
    code = [line for line in map(str.strip, source.split("\n")) if line and not line.startswith("#")]
    size = max(1, len(code) / USUAL_SIZE)
    shares = (COSTS[f["severity"]] / (1 if f["severity"] == "error" else size) / 100 for f in found)
    return math.floor(round(1000 * math.prod(1 - share for share in shares), 6)) / 10
