"""The examples that a request gives as a session at Python's prompt."""

import ast
import builtins
import re
import sys
from collections.abc import Collection, Iterator

from agent.small.coding.cases import Example, expecting, raising
from agent.small.coding.literals import literal_at
from agent.small.coding.syntax import Import, assigned_in, body_of, names_in

PROMPT = re.compile(r"^[ \t]*>>> ?(.*(?:\n[ \t]*\.\.\.(?: .*)?$)*)\n?[ \t]*", re.MULTILINE)
CONTINUATION = re.compile(r"^[ \t]*\.\.\. ?", re.MULTILINE)
END_OF_OUTPUT = re.compile(r"""[ \t]*(?:#.*|\"{3}|'{3})?$""", re.MULTILINE)
TRACEBACK = re.compile(r"Traceback .*\n(?:(?![ \t]*>>>).+\n)*?[ \t]*(\w+(?:Error|Exception))\b")


def doctest_examples(text: str, names: Collection[str]) -> Iterator[Example]:
    """Each expression about those names that has an output. One that uses a variable comes with all that led to it."""
    set_up: list[str] = []
    variables: set[str] = set()
    for prompt in PROMPT.finditer(text):
        for statement in body_of(CONTINUATION.sub("", prompt[1]))[:1]:
            source, used = ast.unparse(statement), names_in(statement) - assigned_in(statement)
            if isinstance(statement, Import):
                if _is_of_the_standard_library(statement):
                    set_up.append(source)
                    variables |= {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
            elif not used <= {*names, *variables, *dir(builtins)}:
                variables -= names_in(statement)  # what it does to them is unknown
            elif not isinstance(statement, ast.Expr):
                set_up.append(source)
                variables |= assigned_in(statement)
            else:
                check = _check_of(statement.value, text, prompt.end(), names)
                before = set_up if used & variables else []
                if check and "print" not in used and (before or used & set(names)):
                    call, case = "\n".join([*before, source]), "\n".join([*before, check])
                    yield Example(prompt.start(), prompt.end(), call, case)
                if before:
                    set_up.append(check if check and check.startswith("with ") else source)


def _is_of_the_standard_library(node: Import) -> bool:
    modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
    return all(module.partition(".")[0] in sys.stdlib_module_names for module in modules)


def _check_of(expression: ast.expr, text: str, output: int, names: Collection[str]) -> str | None:
    """None unless the output at that position is a literal or an error."""
    source = ast.unparse(expression)
    if traceback := TRACEBACK.match(text, output):
        return raising(source, traceback[1], names)
    if result := literal_at(text, output, END_OF_OUTPUT):
        is_one_term = isinstance(expression, ast.Call | ast.Name | ast.Attribute | ast.Subscript)
        return expecting(source if is_one_term else f"({source})", result[0])
    return None
