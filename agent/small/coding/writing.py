"""Writes or corrects one file with a small model."""

import ast
import re
from pathlib import PurePosixPath

from agent.coding import wording
from agent.coding.context.symbols import definitions
from agent.coding.role_context import RoleContext
from agent.executor.conversation import Conversation
from agent.executor.window import clip
from agent.models.base import estimate_tokens
from agent.small.coding.examples import as_test_file, given_examples, written_cases
from agent.small.coding.splicing import (
    END_OF_BLOCK,
    FENCED,
    Definition,
    body_of,
    code_in,
    defined,
    parsed,
    spliced,
    text_in,
    without,
    without_demonstration,
)
from agent.tools.narrow import closed

SHOWN = 700  # tokens of a file; it must be able to write back all that it sees
LONGEST_REQUEST = 900
LONGEST_TESTS = 200
MOST_TRIES = 3
FROM_THE_USER = "example"  # in the names of tests that no model made up
SYSTEM = "You are an expert programmer. Reply with one block of code."
EXAMPLES = 3
PROSE = (".md", ".rst", ".txt")
DEMONSTRATION = ("\n\n# Example usage", "\n\n# Test ")  # what follows these would be dropped, so it is not waited for
IN_EXAMPLE = r"[ !#-<>-\[\]-~]"  # printable, but for the double quote, the backslash and the equals sign


async def write(
    member: RoleContext, path: str, *, failure: str = "", varied: bool = False, afresh: bool = False
) -> bool | None:
    """`afresh` leaves the file's present text out of it. Returns whether it changed, or None if it is too long."""
    source = await member.read(path)
    start = "" if afresh else source
    if (shown := _excerpt(path, start, f"{member.request} {failure}")) is None:
        return None
    is_library = path.endswith(".py") and not start and not wording.wants_a_program(member.task)
    for attempt in range(MOST_TRIES):
        conversation = member.ask_once("code", _prompt(member, path, shown, failure), SYSTEM)
        if path.endswith(PROSE):  # it may hold blocks of code itself
            code = text_in(await _reply(conversation, varied or attempt > 0))
        else:
            code = code_in(await _reply(conversation, varied or attempt > 0, END_OF_BLOCK, *DEMONSTRATION * is_library))
        text = _placed(member, path, start, code, is_whole=shown == start)
        if text.strip() and not _is_same(text, source):
            return await member.write(
                path, text, "To correct what failed." if varied or failure else member.instruction
            )
        if varied or failure:  # Debug has rounds of its own
            break
        member.context.decide("retry", "Ask the model again", f"Its reply would not change {path}.")
    return False


async def write_tests(member: RoleContext, path: str, module: str) -> bool:
    """The user's own examples if there are any. The model sees no bodies, or it would test what they do."""
    source = await member.read(module)
    names = [name for name in defined(source) if not name.startswith("_") and name != "main"]
    importable = re.sub(r"^(?:src|lib)/|(?:/__init__)?\.py$", "", module).replace("/", ".")
    if not names or not all(part.isidentifier() for part in importable.split(".")):
        return False
    if examples := given_examples(member.request, names, of_a_bug=member.is_fix):
        text = as_test_file(importable, names, {FROM_THE_USER: examples})
        return await member.write(path, text, "The request gives examples, so they are the tests.")
    old = defined(await member.read(module, original=True))
    asked = [name for name in names if name not in old or re.search(rf"\b{name}\b", member.request)] or names
    subject = next(
        node for node in reversed(body_of(source)) if isinstance(node, Definition) and node.name == asked[-1]
    )
    for attempt in range(MOST_TRIES):
        if cases := written_cases(await _asserts(member, subject, varied=attempt > 0), names):
            text = as_test_file(importable, names, {subject.name.lower(): cases})
            return await member.write(path, text, member.instruction)
        member.context.decide("retry", "Ask the model again", "Its reply held no test.")
    return False


async def _asserts(member: RoleContext, subject: Definition, *, varied: bool) -> str:
    request = clip(member.request, LONGEST_REQUEST)
    if isinstance(subject, ast.ClassDef):
        methods = (f"{m.name}({ast.unparse(m.args)})" for m in subject.body if isinstance(m, ast.FunctionDef))
        question = f"The class {subject.name} has {', '.join(methods)}. Write only a test that uses it, with asserts."
        return code_in(await _reply(member.ask_once("tests", f"{request}\n\n{question}", SYSTEM), varied, END_OF_BLOCK))
    # Left free, it writes the function again before it gets to a test, and leaves out the expected results.
    example = {"type": "string", "pattern": rf"^{subject.name}\({IN_EXAMPLE}{{0,80}}\) == {IN_EXAMPLE}{{1,60}}$"}
    schema = closed({"examples": {"type": "array", "items": example, "minItems": EXAMPLES, "maxItems": EXAMPLES}})
    question = (
        f"Give {EXAMPLES} different examples of {subject.name}({ast.unparse(subject.args)}) == result, in Python."
    )
    reply = await member.ask_once("tests", f"{request}\n\n{question}").reply(
        schema=schema, max_tokens=LONGEST_TESTS, may_be_cut=True, varied=varied
    )
    return "\n".join(given_examples(reply.text.replace('"', "\n"), [subject.name]))


async def _reply(conversation: Conversation, varied: bool, *stop_at: str) -> str:
    """Half a file is worse than none, so a reply that was cut off counts as empty."""
    reply = await conversation.reply(may_be_cut=True, stop_at=stop_at, varied=varied)
    return "" if reply.stop == "length" else reply.text


def _prompt(member: RoleContext, path: str, shown: str, failure: str) -> str:
    """The wish comes last: after the code, the model would only copy that."""
    wishes = [*member.briefing["preferences"], *filter(None, [member.briefing["conventions"]])]
    notes = "".join(f"{wish}\n" for wish in wishes)
    if not shown:
        is_whole_task = member.traits.needs_steering and len(wording.named_files(member.task)) <= 1
        part = "" if is_whole_task else f"\n\nYour step: {member.instruction}\nWrite only {path}."
        return f"{notes}{clip(member.request, LONGEST_REQUEST)}{part}"
    language = next((name for name, suffix in wording.LANGUAGES.items() if path.endswith(f".{suffix}")), "")
    fence = "````" if "```" in shown else "```"
    code = f"{fence}{language}\n{shown.rstrip()}\n{fence}"
    if failure:
        task = clip(FENCED.sub("", member.request), LONGEST_REQUEST // 3)
        return f"{task}\n\n{code}\n\nThis code is wrong:\n{failure}\n\nWrite the corrected code."
    wish = (member.feedback or [member.task])[-1] + ("" if member.traits.needs_steering else f"\n{member.instruction}")
    return f"{notes}{code}\n\nChange this code as follows, and write the new code.\n{clip(wish, LONGEST_REQUEST // 2)}"


def _excerpt(path: str, source: str, about: str) -> str | None:
    """The whole file or, of a long Python file, the definitions that the request is about."""
    if estimate_tokens(source) <= SHOWN:
        return source
    if not path.endswith(".py"):
        return None
    lines, words = source.split("\n"), set(re.findall(r"\w{3,}", about.lower()))

    def closeness(found: tuple[str, str]) -> tuple[bool, int]:
        name, text = found
        return name.rpartition(".")[2].lower() in words, len(words & set(re.findall(r"[a-z]{3,}", text.lower())))

    pieces = [(name, "\n".join(lines[first - 1 : last])) for name, first, last in definitions(source)]
    if not (pieces := [(name, text) for name, text in pieces if estimate_tokens(text) <= SHOWN]):
        return None
    name, text = max(pieces, key=closeness)
    return f"class {name.split('.')[0]}:\n{text}" if "." in name else text


def _placed(member: RoleContext, path: str, source: str, code: str, *, is_whole: bool) -> str:
    if PurePosixPath(path).suffix != ".py" or not code:
        return code
    is_program = wording.wants_a_program(member.task)
    code = code if is_program else without_demonstration(code, source)
    if not source:  # what the user pasted may bring imports and helpers that the model takes for granted
        pasted = code_in(member.task) if FENCED.search(member.task) else ""
        return (spliced(pasted, code) if defined(pasted) and defined(code) else None) or code
    left_out = [name for name in defined(source) if name not in defined(code)]
    if is_whole and (not parsed(source) or (is_program and not left_out)):
        return code
    wish, is_alone = (member.feedback or [member.task])[-1], len(defined(source)) == 1 and bool(defined(code))
    return without(spliced(source, code) or "", [name for name in left_out if wording.takes_away(wish, name, is_alone)])


def _is_same(one: str, other: str) -> bool:
    return re.findall(r"(?m)^.*\S", one) == re.findall(r"(?m)^.*\S", other)
