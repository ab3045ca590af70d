"""Finds the reasoning and the tool calls that a model printed, and that no server took out of its text.

A text may also speak of such markup. It does so in a code block, in inline code, as a word in a sentence, or by
copying what it was given. `given` is all that the model was told or has read.
"""

import re
from collections.abc import Collection, Iterator

from agent.documents.blocks import Block, blocks

LONGEST_LEAD = 600  # characters of talk around a call in a code block; with more, the text is about the call
COMPARED = 80  # characters of markup that are looked for in what the model was given

_THOUGHT = r"(?:think|thinking|thought|reasoning|seed:think)"
_OPENS = re.compile(rf"<{_THOUGHT}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|channel>thought")
_CLOSES = re.compile(rf"</{_THOUGHT}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<channel\|>")
# Harmony, with its special tokens or as a server leaves it that drops them.
_CHANNEL = re.compile(r"<\|channel\|>(?:analysis|commentary|final)\b|<\|start\|>assistant|\Aanalysis(?=[A-Z][a-z]* )")
_FINAL = re.compile(r"<\|channel\|>final\s*(?:<\|constrain\|>\w+)?<\|message\|>|assistantfinal")
_END_OF_TURN = re.compile(r"(?<=[^\s`])\n*(?:<\|(?:return|end|im_end|eot_id|endoftext)\|>\s*)+\Z")
_CALL = re.compile(
    r"""<(?:\w+:)?(?:tool_calls?|tool_use|tool_code|function_calls?)>(?=\s*(?:[\[{<`]|[\w.]+\s*[({<\n]|\Z))
    |(?<=[}\]>)\n])</(?:tool_call|function)>
    |<function(?:=|\ name=)["']?[\w.-]+ | <(?:\w+:)?invoke\ name=
    |(?:\[TOOL_CALLS\]|\[TOOL_REQUEST\]|<\|python_tag\|>)(?=\s*(?:[\[{]|[\w.]+[({\[]|import\ |\Z))
    |<[|｜]\ ?(?:tool[▁_]calls?(?:[▁_](?:section_)?(?:begin|start))?|DSML)\ ?[|｜](?!>\ [a-z]+\ )
    |<\|tool_call>call:
    |(?:commentary|analysis|assistant)\ to=\w+\.\w+""",
    re.VERBOSE,
)
_ARGUMENTS = r"""["'](?:arguments|parameters|params|args|input|action_input|tool_input)["']\s*:"""
_INLINE_CODE = re.compile(r"(?<!`)(`+)(?!`)[^\n]+?(?<!`)\1(?!`)")
_MEANS_TO_ACT = re.compile(r"(?i)\b(?:let me|I(?:['’]ll| will| need to| am going to))\b[^\n]*\s*\Z")


def without_reasoning(text: str, given: str) -> str | None:
    """What follows the reasoning that opens a text. None if reasoning is left that cannot be told from the answer."""
    while (end := _end_of_reasoning(text, given)) is not None:
        text = text[end:].lstrip()
    if _lone_closing(text, given) is not None:
        return None
    for marker in (_OPENS, _CHANNEL):
        if any(_opens_a_passage(text, found) and not _is_copied(text, found, given) for found in _bare(marker, text)):
            return None
    if (ending := _END_OF_TURN.search(text)) and ending[0].strip() not in given:
        return text[: ending.start()]
    return text


def _end_of_reasoning(text: str, given: str) -> int | None:
    start = len(text) - len(text.lstrip())
    if (channel := _CHANNEL.match(text, start)) and not _is_copied(text, channel, given):
        final = _FINAL.search(text)
        return final.end() if final else None
    if opening := _OPENS.match(text, start):
        if _is_copied(text, opening, given):
            return None
        closing = (found for found in _CLOSES.finditer(text) if text[found.start() - 1] not in "`\"'")
        first = next(closing, None) or _CLOSES.search(text)
        return first.end() if first else None
    if text.startswith("#", start):  # more likely the top of the document than reasoning, so it is not dropped
        return None
    return _lone_closing(text, given)


def _lone_closing(text: str, given: str) -> int | None:
    """Some chat templates write the opening tag themselves, so that the reply has only what ends the reasoning."""
    for found in (*_bare(_CLOSES, text), *_bare(_FINAL, text)):
        if _ends_a_passage(text, found) and not _is_copied(text, found, given):
            return found.end()
    return None


def _opens_a_passage(text: str, marker: re.Match[str]) -> bool:
    """Whether it stands where a sentence could start. Elsewhere it is a word of one, or a string in code."""
    before = text[: marker.start()].rpartition("\n")[2].strip()
    return not before or before.endswith((".", "!", "?", "|>"))


def _ends_a_passage(text: str, marker: re.Match[str]) -> bool:
    before, after = text[: marker.start()], text[marker.end() :]
    if before.endswith(('"', "'", "(")) and after.startswith(('"', "'", ")")):
        return False
    if any(_bare(_OPENS, before)):
        return False
    return not (before.endswith(" ") and re.match(r" [a-z(]|[.,;:)]", after))


def _is_copied(text: str, marker: re.Match[str], given: str, tools: Collection[str] = ()) -> bool:
    """Whether the model has this markup from what it was given. A marker alone there does not excuse every use."""
    if marker[0] not in given:
        return False
    passage = " ".join(text[marker.start() : marker.end() + COMPARED].partition("\n\n")[0].split())
    if passage != marker[0] and passage in " ".join(given.split()):
        return True
    if any(re.search(rf"\b{re.escape(tool)}\b", passage) for tool in tools):
        return False
    if marker.re is _CLOSES:
        return text.lstrip().startswith("#") or not text[: marker.start()].endswith("\n")
    return bool(text[: marker.start()].strip())


def has_printed_call(text: str, tools: Collection[str], given: str) -> bool:
    """A call in a model's own markup may name any tool. One in JSON or Python must name one of `tools`."""
    text = text.strip()
    for found in _bare(_CALL, text):
        is_a_string = text[: found.start()].endswith(('"', "'"))
        if not is_a_string and not _is_copied(text, found, given, tools):
            return True
    named = _call_of([tool for tool in tools if not re.search(rf"\b(?:def|import) .*\b{re.escape(tool)}\b", text)])
    if named and any(not _is_copied(text, found, given, tools) for found in _bare(named, text)):
        return True
    return _is_call_in_code(text, named, given)


def _call_of(tools: Collection[str]) -> re.Pattern[str] | None:
    if not tools:
        return None
    name = rf"(?:(?:functions|tools|default_api)\.)?(?:{'|'.join(map(re.escape, tools))})"
    values = r"""\(\s*(?:\w+\s*[=:]|["'{)])"""
    forms = [
        rf"""["'](?:name|function|action|recipient_name)["']\s*:\s*["']{name}["'](?=[^{{}}]*{_ARGUMENTS})""",
        rf"""{_ARGUMENTS}(?s:.{{0,2000}}?)\}}\s*,\s*["']name["']\s*:\s*["']{name}["']""",
        rf"""["']tool(?:_name)?["']\s*:\s*["'](?:{name}|finish)["']""",
        rf"""^\{{\s*["']{name}["']\s*:\s*\{{""",
        rf"^\[?(?:print\(|await |\w+ = )?{name}{values}(?=.*[(),\]{{;] *$| *$|.*\Z(?<![.!?]))",
        rf"(?<=[.:] ){name}{values}(?=.*\)\Z)",
        rf"^{name}\s*\{{\s*\"",
        rf"^Action: *{name}\s+Action Input:",
        rf"^<{name}(?:>\s*[<{{]| \w+=)",
    ]
    return re.compile("|".join(forms), re.MULTILINE)


def _is_call_in_code(text: str, named: re.Pattern[str] | None, given: str) -> bool:
    """Whether the text is a call that was set as code, with no more around it than a remark."""
    if _INLINE_CODE.fullmatch(text):
        return _is_a_call(text.strip("` "), named, given, is_alone=True)
    if "```" not in text and "~~~" not in text:
        return False
    found = blocks(text)
    code = [block for block in found if block.kind == "fence"]
    if not code:
        return False
    last = code[-1]
    talk = "".join(block.text(text) for block in found if block.kind != "fence")
    is_a_document = len(talk) > LONGEST_LEAD or any(block.kind == "heading" for block in found)
    is_last_word = not text[last.end :].strip()
    means_to_act = bool(_MEANS_TO_ACT.search(text[: last.start][-LONGEST_LEAD:]))
    if not ((is_last_word and not is_a_document) or (means_to_act and (is_last_word or not is_a_document))):
        return False
    return _is_a_call(last.text(text).strip(), named, given, is_alone=not talk or means_to_act)


def _is_a_call(code: str, named: re.Pattern[str] | None, given: str, *, is_alone: bool) -> bool:
    if " ".join(code.split()) in " ".join(given.split()):
        return False
    if is_alone and _CALL.match(code):
        return True
    if named is None:
        return False
    return bool(named.search(code) if code.startswith(("{", "[", "<")) else named.match(code))


def _bare(marker: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Where the text has it outside code blocks and inline code."""
    found = list(marker.finditer(text))
    if not found:
        return
    code = [(block.start, block.end) for block in blocks(text) if _is_code(block, text)]
    code += [span.span() for span in _INLINE_CODE.finditer(text)]
    for one in found:
        if not any(start <= one.start() < end for start, end in code):
            yield one


def _is_code(block: Block, text: str) -> bool:
    """A reply that merely starts with spaces is not a block of code."""
    return block.kind == "fence" or (block.kind == "indented code" and bool(text[: block.start].strip()))
