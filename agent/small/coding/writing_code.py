"""Writes or corrects one file with a small model."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from agent.coding.context.symbols import definitions
from agent.coding.context.wording import LANGUAGES
from agent.coding.roles.base.role_context import RoleContext
from agent.executor.conversation import Conversation
from agent.executor.prompts import joined
from agent.executor.usable import Due
from agent.executor.window import clip
from agent.models.base import estimate_tokens
from agent.small.coding import wording
from agent.small.coding.files import read_file, write_file
from agent.small.coding.replies import (
    END_OF_BLOCK,
    FENCED,
    LONGEST_REQUEST,
    MOST_TRIES,
    SYSTEM,
    code_in,
    pasted_in,
    text_in,
    whole_reply,
)
from agent.small.coding.splicing import spliced, without, without_demonstration
from agent.small.coding.syntax import defined, parsed

MOST_SHOWN = 700  # tokens of a file; it must be able to write back all that it sees
PROSE = (".md", ".rst", ".txt")
DEMONSTRATION = ("\n\n# Example usage", "\n\n# Test ")  # what follows these would be dropped, so it is not waited for
DEFINITION = re.compile(r"^\s*(?:async def|def|class) \w", re.MULTILINE)
EXPLAIN_AND_CORRECT = "Say in a sentence or two what the mistake is. Then write the corrected code, with no docstring."


class Written(Enum):
    CHANGED = auto()
    UNCHANGED = auto()
    TOO_LONG = auto()  # the model cannot be shown the file, or cannot write all of it


async def write_code(
    turn: RoleContext, path: str, *, failure: str = "", varied: bool = False, afresh: bool = False, reminder: str = ""
) -> Written:
    """`afresh` writes the file as if it were new, and `reminder` then follows the request.

    `varied` has the model sample, so as not to repeat itself.
    """
    source = await read_file(turn, path)
    start = "" if afresh else source
    shown = _excerpt(path, start, f"{turn.request} {failure}")
    if shown is None:
        return Written.TOO_LONG
    is_correction = varied or bool(failure)
    is_new_library = path.endswith(".py") and not start and not wording.wants_a_program(turn.task)
    prompt = joined(_prompt(turn, path, shown, failure), reminder)
    # With no system prompt, it does as well as if the user had asked it themselves, and may think before it writes.
    may_talk = bool(reminder) or _is_explained(turn, path, shown, failure) or (is_new_library and _is_whole_task(turn))
    code = None
    for attempt in range(MOST_TRIES):
        conversation = turn.ask_once("code", prompt, "" if may_talk else SYSTEM)
        code = await _content(conversation, path, varied=varied or attempt > 0, is_new_library=is_new_library)
        if may_talk and code and not DEFINITION.search(code):  # its first block is some other thing, such as a command
            code = ""
        text = _placed(turn, path, start, code or "", is_whole=shown == start)
        if text.strip() and not _is_same(text, source):
            why = "To correct what failed." if is_correction else turn.instruction
            return Written.CHANGED if await write_file(turn, path, text, why) else Written.UNCHANGED
        if is_correction:  # Debug has rounds of its own
            break
        may_talk = False
        cause = "Its reply was cut off." if code is None else f"Its reply would not change {path}."
        turn.context.decide("retry", "Ask the model again", cause)
    return Written.TOO_LONG if code is None else Written.UNCHANGED


async def _content(conversation: Conversation, path: str, *, varied: bool, is_new_library: bool) -> str | None:
    """None if the reply was cut off."""
    if path.endswith(PROSE):  # it may hold blocks of code itself
        reply = await whole_reply(conversation, varied=varied, due=Due.DOCUMENT)
        return reply and text_in(reply)
    stop_at = [END_OF_BLOCK, *DEMONSTRATION] if is_new_library else [END_OF_BLOCK]
    reply = await whole_reply(conversation, *stop_at, varied=varied)
    return reply and code_in(reply)


def _prompt(turn: RoleContext, path: str, shown: str, failure: str) -> str:
    """The wish comes last: after the code, the model would only copy that."""
    briefing, is_steered = turn.briefing, turn.traits.needs_steering
    notes = "".join(f"{preference}\n" for preference in briefing.preferences)
    if briefing.conventions:
        notes += f"{briefing.conventions}\n"
    if not shown:
        prompt = f"{notes}{clip(turn.request, LONGEST_REQUEST)}"
        if _is_whole_task(turn):
            return prompt
        return f"{prompt}\n\nYour step: {turn.instruction}\nWrite only {path}."
    code = _fenced(path, shown)
    if failure:
        task = clip(FENCED.sub("", turn.request), LONGEST_REQUEST // 3)
        wish = EXPLAIN_AND_CORRECT if _is_explained(turn, path, shown, failure) else "Write the corrected code."
        return f"{task}\n\n{code}\n\nThis code is wrong:\n{failure}\n\n{wish}"
    wish = _latest_wish(turn)
    if not is_steered:
        wish += f"\n{turn.instruction}"
    return f"{notes}{code}\n\nChange this code as follows, and write the new code.\n{clip(wish, LONGEST_REQUEST // 2)}"


def _is_whole_task(turn: RoleContext) -> bool:
    """Whether the file that is being written is all that was asked for."""
    return turn.traits.needs_steering and len(wording.named_files(turn.task)) <= 1


def _is_explained(turn: RoleContext, path: str, shown: str, failure: str) -> bool:
    """Whether the model is to name its mistake first. Only where its code is spliced in, which keeps docstrings."""
    is_spliced = path.endswith(".py") and bool(defined(shown)) and not wording.wants_a_program(turn.task)
    return bool(failure) and is_spliced


def _fenced(path: str, code: str) -> str:
    language = next((name for name, suffix in LANGUAGES.items() if path.endswith(f".{suffix}")), "")
    fence = "````" if "```" in code else "```"
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def _latest_wish(turn: RoleContext) -> str:
    return turn.feedback[-1] if turn.feedback else turn.task


def _excerpt(path: str, source: str, about: str) -> str | None:
    """The whole file or, of a long Python file, the definition that the request is about."""
    if estimate_tokens(source) <= MOST_SHOWN:
        return source
    if not path.endswith(".py"):
        return None
    lines, words = source.split("\n"), set(re.findall(r"\w{3,}", about.lower()))

    def closeness(piece: tuple[str, str]) -> tuple[bool, int]:
        name, text = piece
        return name.rpartition(".")[2].lower() in words, len(words & set(re.findall(r"[a-z]{3,}", text.lower())))

    pieces = [(name, "\n".join(lines[first - 1 : last])) for name, first, last in definitions(source)]
    short_enough = [(name, text) for name, text in pieces if estimate_tokens(text) <= MOST_SHOWN]
    if not short_enough:
        return None
    name, text = max(short_enough, key=closeness)
    return f"class {name.split('.')[0]}:\n{text}" if "." in name else text


def _placed(turn: RoleContext, path: str, source: str, code: str, *, is_whole: bool) -> str:
    """The file's new text, given the model's `code`. `is_whole` says that the model saw all of `source`."""
    if PurePosixPath(path).suffix != ".py" or not code:
        return code
    is_program = wording.wants_a_program(turn.task)
    if not is_program:
        code = without_demonstration(code, source)
    if not source:
        return _with_pasted_code(code, turn.task)
    if is_whole and not parsed(source):
        return code
    if is_whole and is_program and set(defined(source)) <= set(defined(code)):
        return code
    return without(spliced(source, code) or "", _to_remove(source, code, _latest_wish(turn)))


def _with_pasted_code(code: str, task: str) -> str:
    """What the user pasted may bring imports and helpers that the model takes for granted."""
    pasted = pasted_in(task)
    if defined(pasted) and defined(code):
        return spliced(pasted, code) or code
    return code


def _to_remove(source: str, code: str, wish: str) -> list[str]:
    """The definitions that the model left out, and that the user wants gone."""
    old, new = defined(source), defined(code)
    is_alone = len(old) == 1 and bool(new)
    return [name for name in old if name not in new and wording.takes_away(wish, name, is_alone)]


def _is_same(one: str, other: str) -> bool:
    """Apart from blank lines, and spaces at the ends of lines."""
    return re.findall(r"(?m)^.*\S", one) == re.findall(r"(?m)^.*\S", other)
