"""Writes the tests of one Python module with a small model."""

import ast
import re

from agent.coding.roles.base.role_context import RoleContext
from agent.executor.schemas import closed
from agent.executor.window import clip
from agent.small.coding.cases import as_test_file, written_cases
from agent.small.coding.examples import given_examples
from agent.small.coding.files import read_file, write_file
from agent.small.coding.replies import (
    END_OF_BLOCK,
    LONGEST_REQUEST,
    MOST_TRIES,
    SYSTEM,
    code_in,
    pasted_in,
    whole_reply,
)
from agent.small.coding.syntax import Definition, Function, defined, definitions_in, names_in, parsed

FROM_THE_USER = "example"  # in the names of tests that no model made up
LONGEST_TESTS = 200  # tokens
EXAMPLES = 3
IN_EXAMPLE = r"[ !#-<>-\[\]-~]"  # printable, but for the double quote, the backslash and the equals sign


async def write_tests(turn: RoleContext, path: str, module: str) -> bool:
    """The user's own examples if there are any. The model sees no bodies, or it would test what they do."""
    source = await read_file(turn, module)
    names = [name for name in _names_defined(source) if not name.startswith("_") and name != "main"]
    importable = _import_name(module)
    if not names or importable is None:
        return False
    only_function = _only_function(source, pasted_in(turn.task))
    if examples := given_examples(turn.request, names, subject=only_function, of_a_bug=turn.is_fix):
        text = as_test_file(importable, names, {FROM_THE_USER: examples})
        return await write_file(turn, path, text, "The request gives examples, so they are the tests.")
    if not parsed(source):
        return False
    subject = _subject(source, await read_file(turn, module, original=True), names, turn.request)
    for attempt in range(MOST_TRIES):
        if isinstance(subject, ast.ClassDef):
            code = await _test_of_class(turn, subject, varied=attempt > 0)
        else:
            code = await _test_of_function(turn, subject, varied=attempt > 0)
        if cases := written_cases(code, names):
            text = as_test_file(importable, names, {subject.name.lower(): cases})
            return await write_file(turn, path, text, turn.instruction)
        turn.context.decide("retry", "Ask the model again", "Its reply held no test.")
    return False


def is_from_the_user(test: str) -> bool:
    return bool(re.search(rf"::test_{FROM_THE_USER}_\d+$", test))


def _names_defined(source: str) -> list[str]:
    """Also of code with a syntax error, whose corrections need the user's examples as much as any."""
    return defined(source) or re.findall(r"(?m)^(?:def|class) (\w+)", source)


def _only_function(source: str, pasted: str) -> Function | None:
    """The function that an example must be about if it names none: the only one that no other calls."""
    definitions = definitions_in(source) or definitions_in(pasted)
    called = {name for node in definitions for name in names_in(node) if name != node.name}
    outermost = [node for node in definitions if node.name not in called]
    if len(outermost) == 1 and isinstance(outermost[0], Function):
        return outermost[0]
    return None


def _import_name(module: str) -> str | None:
    name = re.sub(r"^(?:src|lib)/|(?:/__init__)?\.py$", "", module).replace("/", ".")
    return name if all(part.isidentifier() for part in name.split(".")) else None


def _subject(source: str, original: str, names: list[str], request: str) -> Definition:
    """The last of `names` that is new or that the request mentions, or else the last of all."""
    old = defined(original)
    asked_for = [name for name in names if name not in old or re.search(rf"\b{name}\b", request)] or names
    return next(node for node in reversed(definitions_in(source)) if node.name == asked_for[-1])


async def _test_of_class(turn: RoleContext, subject: ast.ClassDef, *, varied: bool) -> str:
    methods = (f"{node.name}({ast.unparse(node.args)})" for node in subject.body if isinstance(node, ast.FunctionDef))
    question = f"The class {subject.name} has {', '.join(methods)}. Write only a test that uses it, with asserts."
    conversation = turn.ask_once("tests", f"{clip(turn.request, LONGEST_REQUEST)}\n\n{question}", SYSTEM)
    return code_in(await whole_reply(conversation, END_OF_BLOCK, varied=varied) or "")


async def _test_of_function(turn: RoleContext, subject: Function, *, varied: bool) -> str:
    """Without a schema, the model writes the function again before any test, and leaves out the expected results."""
    example = {"type": "string", "pattern": rf"^{subject.name}\({IN_EXAMPLE}{{0,80}}\) == {IN_EXAMPLE}{{1,60}}$"}
    schema = closed({"examples": {"type": "array", "items": example, "minItems": EXAMPLES, "maxItems": EXAMPLES}})
    call = f"{subject.name}({ast.unparse(subject.args)})"
    question = f"Give {EXAMPLES} different examples of {call} == result, in Python."
    conversation = turn.ask_once("tests", f"{clip(turn.request, LONGEST_REQUEST)}\n\n{question}")
    reply = await conversation.reply(schema=schema, max_tokens=LONGEST_TESTS, may_be_cut=True, varied=varied)
    return "\n".join(given_examples(reply.text.replace('"', "\n"), [subject.name]))
