"""Tests from examples: those that the user gave, which are the best evidence there is, or a model's asserts."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator

from agent.small.coding.splicing import Definition, Import, parsed

MOST_EXAMPLES = 12
LONGEST_EXAMPLE = 400  # characters
GIVES = re.compile(
    r"`?[ \t]*(?:#[ \t]*)?(?:={1,3}>?|-+>|[→➞⇒]|:|(?:should|must) (?:return|be|give)|returns?|gives|is|\n)\s*`?"
)


def given_examples(text: str, functions: Collection[str], *, of_a_bug: bool = False) -> list[str]:
    """Each call with literal arguments and a literal result, as an assert: `f(2) -> 4`, `f(2) returns 4`, a doctest.

    In the report of a bug, a result may be the wrong one, so only those with "should" or "must" count.
    """
    found: dict[str, str] = {}
    wished: set[str] = set()
    calls = re.finditer(rf"(?<![\w.])(?:{'|'.join(map(re.escape, functions))})\(", text) if functions else ()
    for start in calls:
        rest = text[start.start() : start.start() + LONGEST_EXAMPLE]
        call = next((rest[:end] for end in _ends(rest, r"\)") if _is_literal_call(rest[:end])), None)
        if call and (gives := GIVES.match(rest, len(call))) and (value := _literal_at(rest[gives.end() :])):
            call = ast.unparse(ast.parse(call))
            if call not in wished:
                found[call] = value
            wished |= {call} if re.search("should|must", gives[0]) else set()
    return [_assertion(call, value) for call, value in found.items() if call in wished or not of_a_bug][:MOST_EXAMPLES]


def _ends(text: str, pattern: str) -> Iterator[int]:
    return (match.end() for match in re.finditer(pattern, text))


def _is_literal_call(text: str) -> bool:
    match parsed(text):
        case ast.Module(body=[ast.Expr(value=ast.Call(func=ast.Name(), args=args, keywords=keywords))]):
            return all(_is_literal(ast.unparse(node)) for node in (*args, *(keyword.value for keyword in keywords)))
    return False


def _is_literal(text: str) -> bool:
    try:
        return parsed(text) is not None and ast.literal_eval(text) is not Ellipsis
    except (ValueError, TypeError, SyntaxError):
        return False


def _literal_at(text: str) -> str | None:
    """The longest literal that the line starts with, if nothing that could be more of an expression follows it."""
    line = re.sub(r"^(?:true|false)\b", lambda word: word[0].capitalize(), text.partition("\n")[0])
    for end in reversed([*_ends(line, r"""[\])}'"]|\w\b""")]):
        if re.match(r"\s*(?:$|[#`;]|[.,](?!\d)|\(|and\b|but\b|because\b|since\b)", line[end:]) and _is_literal(
            line[:end]
        ):
            return ast.unparse(ast.parse(line[:end], mode="eval"))
    return None


def _assertion(call: str, value: str) -> str:
    if isinstance(ast.literal_eval(value), float):
        return f"assert {call} == pytest.approx({value})"
    return f"assert {call} {'is' if value in ('True', 'False', 'None') else '=='} {value}"


def written_cases(code: str, names: Collection[str]) -> list[str]:
    """A model's asserts about these names: one case each if they stand alone, or else one with their set-up."""
    lines = code.rstrip().split("\n")
    cuts = (parsed("\n".join(lines[:end])) for end in range(len(lines), 0, -1))  # the reply may stop in mid-line
    tree = next(filter(None, cuts), ast.Module([], []))
    body = [node for node in tree.body if not (isinstance(node, Definition) and node.name in names)]
    asserts = [node for part in body for node in ast.walk(part) if isinstance(node, ast.Assert)]
    known = {*names, *dir(builtins)}
    if alone := [node for node in asserts if _used(node) <= known and _used(node) & {*names}]:
        return list(dict.fromkeys(ast.unparse(ast.Assert(node.test)) for node in alone))[:MOST_EXAMPLES]
    scripts = [node.body for node in body if isinstance(node, ast.FunctionDef) and not node.args.args] or [body]
    cases = [[node for node in script if not isinstance(node, Definition | Import)] for script in scripts]
    return [
        "\n".join(map(ast.unparse, case))
        for case in cases
        if any(node in asserts and _used(node) for node in case) and any(_used(node) & {*names} for node in case)
    ][:MOST_EXAMPLES]


def _used(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def as_test_file(module: str, names: Collection[str], groups: dict[str, list[str]]) -> str:
    """One test for each case, named after its group, so that each passes or fails by itself."""
    tests = [
        f"def test_{group}_{number}():\n" + "".join(f"    {line}\n" for line in case.split("\n"))
        for group, cases in groups.items()
        for number, case in enumerate(cases, start=1)
    ]
    text = "\n\n".join(tests)
    imported = sorted(name for name in names if re.search(rf"\b{name}\b", text))
    return "import pytest\n\n" * ("pytest." in text) + f"from {module} import {', '.join(imported)}\n\n\n{text}"
