"""Tests from examples: those that the user gave, which are the best evidence there is, or a model's asserts."""

import ast
import builtins
import re
from collections.abc import Collection, Iterator

from agent.small.coding.syntax import Definition, Import, names_in, parsed

MOST_EXAMPLES = 12
LONGEST_EXAMPLE = 400  # characters
GIVES = re.compile(
    r"`?[ \t]*(?:#[ \t]*)?(?:={1,3}>?|-+>|[→➞⇒]|:|(?:should|must) (?:return|be|give)|returns?|gives|is|\n)\s*`?"
)
AFTER_A_RESULT = re.compile(r"\s*(?:$|[#`;]|[.,](?!\d)|\(|and\b|but\b|because\b|since\b)")


def given_examples(text: str, functions: Collection[str], *, of_a_bug: bool = False) -> list[str]:
    """Each call with literal arguments and a literal result, as an assert: `f(2) -> 4`, `f(2) returns 4`, a doctest.

    In the report of a bug, a result may be the wrong one, so only those with "should" or "must" count.
    """
    results: dict[str, str] = {}
    wished: set[str] = set()
    for call, link, result in _calls_with_results(text, functions):
        if call not in wished:
            results[call] = result
        if re.search("should|must", link):
            wished.add(call)
    asserts = [_assertion(call, result) for call, result in results.items() if call in wished or not of_a_bug]
    return asserts[:MOST_EXAMPLES]


def _calls_with_results(text: str, functions: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each call, the words that link it to its result, and that result."""
    if not functions:
        return
    for start in re.finditer(rf"(?<![\w.])(?:{'|'.join(map(re.escape, functions))})\(", text):
        rest = text[start.start() : start.start() + LONGEST_EXAMPLE]
        call = next((rest[:end] for end in _ends(rest, r"\)") if _is_literal_call(rest[:end])), None)
        if call and (link := GIVES.match(rest, len(call))) and (result := _literal_at(rest[link.end() :])):
            yield ast.unparse(ast.parse(call)), link[0], result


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
        if AFTER_A_RESULT.match(line[end:]) and _is_literal(line[:end]):
            return ast.unparse(ast.parse(line[:end], mode="eval"))
    return None


def _assertion(call: str, value: str) -> str:
    if isinstance(ast.literal_eval(value), float):
        return f"assert {call} == pytest.approx({value})"
    return f"assert {call} {'is' if value in ('True', 'False', 'None') else '=='} {value}"


def written_cases(code: str, names: Collection[str]) -> list[str]:
    """A model's asserts about these names: one case each if they stand alone, or else one with their set-up."""
    body = [node for node in _readable_start(code) if not (isinstance(node, Definition) and node.name in names)]
    return (_lone_asserts(body, set(names)) or _scripts(body, set(names)))[:MOST_EXAMPLES]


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
