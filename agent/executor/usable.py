"""Whether a model's reply can be used, and if not, why.

A reply is judged once, as it arrives, and the journal holds it as judged: one with a flaw in its text has the stop
"malformed", and that flaw as its explanation. A replay reads the verdict and never judges again, so a reply that an
earlier release accepted still stands, whatever the rules have become.
"""

import json
import re
import unicodedata
from dataclasses import replace
from enum import Enum, StrEnum, auto

from agent.executor.leftovers import has_printed_call, without_reasoning
from agent.executor.window import clip
from agent.models.base import Reply, Request, ToolResults, UserMessage

LONGEST_REFUSAL = 1_200  # characters
PROSE = (".md", ".markdown", ".txt", ".rst", ".docx")


class Due(Enum):
    """What a reply is for."""

    ANSWER = auto()  # it may say that there is none, which the user is told
    DOCUMENT = auto()
    SENTENCES = auto()  # part of a document: a sentence or a list. If it may be cut, its whole sentences are kept.
    CODE = auto()
    JSON = auto()
    LAST_WORD = auto()  # the work is in files already, so the model may have nothing to add


class Flaw(StrEnum):
    """The values are a stored format."""

    CUT_OFF = "length"
    OVERFLOW = "overflow"
    REFUSAL = "refusal"
    MALFORMED = "malformed"
    EMPTY = "empty"
    NO_ROOM = "cut off before any answer"
    NO_SENTENCE = "no whole sentence"
    REASONING = "leftover reasoning"
    PRINTED_CALL = "unparsed tool call"
    DECLINED = "declined in words"


OVERFLOW = "The request did not fit the model's window."
_REWORD = "Reword or split the task, or use another model."
_STOP_THINKING = "Turn the model's thinking off, or use another model."
_FIXES = {
    Flaw.EMPTY: "Resume to ask again, or use another model.",
    Flaw.NO_ROOM: _STOP_THINKING,
    Flaw.REASONING: _STOP_THINKING,
    Flaw.PRINTED_CALL: "Turn on the server's tool-call parser for this model, or use another model.",
}
# None of these quotes markup, which would then count as something that the model was given.
_REMINDERS = {
    Flaw.EMPTY: "Your reply was empty, or only a heading. Give what was asked for above, in full.",
    Flaw.NO_SENTENCE: "Give what was asked for above in whole sentences, each with a full stop.",
    Flaw.REASONING: "Give only the finished text that was asked for above, with no notes to yourself.",
    Flaw.PRINTED_CALL: "No tool can be called now. Give what was asked for above, as plain text.",
    Flaw.DECLINED: "Your reply declined, so it cannot be used. If you can, give what was asked for above.",
}
_CALL_PROPERLY = "You wrote a tool call as text, so nothing ran. Make a real tool call, or give your answer in words."

_NO_CONTENT = re.compile(r"(?m)^ {0,3}(?:#{1,6}(?:[ \t].*)?|(?:```|~~~).*|.+\n(?:={3,}|-{3,})[ \t]*)$")
_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*•]|\d+[.)])[ \t]+.*[^:\s*][ \t*]*$")
_SENTENCE_LINE = re.compile(r"(?m)^(?![ \t]*#).*\w.*[.!?。！？][\"*\s]*$")
_SENTENCE_END = re.compile(r"(?<!\b\d)[.!?][\"*]*(?=\s)|(?<=\D)[.!?]\Z|[。！？\n]")
_DECLINES = re.compile(
    r"""(?:(?:I(?:['’]m|\ am)\ (?:\w+\ )?(?:sorry|afraid)|sorry|I\ apologi[sz]e|unfortunately|as\ an\ AI[\w\ ]{0,30})
        [,.]?\ (?:but\ )?){0,3}
    I(?:(?:\ can['’]?t|\ can\ ?not|\ won['’]t(?:\ be\ able\ to)?|\ will\ not
          |(?:['’]m|\ am)\ (?:unable|not\ able|not\ going|not\ allowed)\ to)
        \ (?:help(?!\ but|\ \w+ing)|assist|comply|fulfill?|write|provide|create|generate|produce|draft|answer|do\ th)
      |\ (?:must|have\ to)\ (?:\w+\ )?(?:decline|refuse)\ (?:th\w+\ request|to\ (?:write|help|answer)))""",
    re.IGNORECASE | re.VERBOSE,
)


def judged(reply: Reply, request: Request, due: Due, *, may_be_cut: bool = False) -> Reply:
    """The reply as it is to be recorded: its answer alone, or marked with its flaw."""
    if reply.stop in ("end", "tool_calls") and reply.usage.output_tokens == request.max_tokens and due is not Due.JSON:
        # Some servers close the arguments of a call that the limit cut off, and report an ordinary stop.
        reply = replace(reply, stop="length", tool_calls=(), native=None)
    is_cut = reply.stop == "length"
    if reply.stop != "end" and not (is_cut and may_be_cut):
        return reply
    if due is Due.JSON and _is_json(reply.text):  # its strings may hold anything
        return reply
    given = given_in(request)
    text = without_reasoning(reply.text, given)
    if has_printed_call(reply.text if text is None else text, [tool.name for tool in request.tools], given):
        return _marked(reply, Flaw.PRINTED_CALL)
    if text is None:
        return _marked(reply, Flaw.NO_ROOM if is_cut else Flaw.REASONING)
    if is_cut and due is Due.SENTENCES:
        text = text[: max((end.end() for end in _SENTENCE_END.finditer(text)), default=0)].rstrip()
    flaw = _flaw_in_words(text, due, given)
    if flaw is None:
        is_whole_now = is_cut and due is Due.SENTENCES
        return replace(reply, text=text, stop="end" if is_whole_now else reply.stop)
    if flaw is Flaw.EMPTY and due is Due.LAST_WORD:
        return replace(reply, text="")
    if is_cut and flaw is not Flaw.DECLINED:
        return _marked(reply, Flaw.NO_ROOM)
    is_only_reasoning = flaw is Flaw.EMPTY and text != reply.text
    return _marked(reply, Flaw.REASONING if is_only_reasoning else flaw)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _marked(reply: Reply, flaw: Flaw) -> Reply:
    return replace(reply, stop="malformed", explanation=flaw.value, native=None)


def _flaw_in_words(text: str, due: Due, given: str) -> Flaw | None:
    # In code, what looks like a heading is a comment.
    if not _has_content(text if due is Due.CODE else _body(text, given)):
        return Flaw.EMPTY
    if due in (Due.DOCUMENT, Due.SENTENCES, Due.CODE) and declines(text, given):
        return Flaw.DECLINED
    if due is Due.SENTENCES and not (_SENTENCE_LINE.search(text) or len(_ITEM.findall(text)) > 1):
        return Flaw.NO_SENTENCE
    return None


def _body(text: str, given: str) -> str:
    """Without headings and fences, unless the headings are an outline that was asked for."""
    if len(re.findall(r"(?m)^#+ ", text)) > 1 and re.search(r"(?i)\b(?:outline|skeleton|template)\b", given):
        return text
    return _NO_CONTENT.sub("", text)


def _has_content(text: str) -> bool:
    """An emoji is an answer, and so is an empty list in JSON."""
    return text.strip() in ("[]", "{}") or any(one.isalnum() or unicodedata.category(one) == "So" for one in text)


def declines(text: str, given: str) -> bool:
    """Whether it opens as a refusal does, in English. Words can mislead, so this never acts without saying so."""
    body = _NO_CONTENT.sub("", text).strip()
    return len(body) <= LONGEST_REFUSAL and bool(_DECLINES.match(body)) and body.partition("\n")[0] not in given


def given_in(request: Request) -> str:
    """All that the model was told, or has read."""
    parts = [request.system]
    for message in request.messages:
        if isinstance(message, UserMessage):
            parts.append(message.text)
        elif isinstance(message, ToolResults):
            parts += [outcome.content for outcome in message.outcomes]
    return "\n".join(parts)


def objection_to_file(name: str, text: str, request: Request, *, is_owed: bool) -> str | None:
    """Why a tool must not write this text, which a model gave it. `is_owed`: the file is a product of the step."""
    given, is_prose = given_in(request), name.lower().endswith(PROSE)
    # Code and data may hold any markup, so only what they start with counts.
    part = text if is_prose else text.lstrip().partition("\n")[0]
    if not is_prose and not part.startswith(("<", "[")):
        return None
    if without_reasoning(part, given) != part:
        problem = "holds your reasoning"
    elif has_printed_call(part, [tool.name for tool in request.tools] if is_prose else (), given):
        problem = "holds a tool call"
    elif is_prose and is_owed and declines(text, given):
        problem = "is a refusal"
    else:
        return None
    return f"{name} was not written: its text {problem}. Give the finished text alone, with any markup quoted as code."


def flaw_of(reply: Reply) -> Flaw | None:
    """The verdict on a reply that has been judged."""
    if reply.stop in ("end", "tool_calls"):
        return None
    if reply.stop == "malformed":
        return next((flaw for flaw in Flaw if flaw == reply.explanation), Flaw.MALFORMED)
    return Flaw.MALFORMED if reply.stop == "pause" else Flaw(reply.stop)


def cause_of(flaw: Flaw, reply: Reply, request: Request) -> str:
    match flaw:
        case Flaw.CUT_OFF:
            return f"The reply was cut off at {request.max_tokens:,} tokens."
        case Flaw.NO_ROOM:
            return f"The reply was cut off at {request.max_tokens:,} tokens, before it held any answer."
        case Flaw.OVERFLOW:
            return OVERFLOW
        case Flaw.REFUSAL:
            return f"The model declined to do this. {reply.explanation}".strip()
        case Flaw.DECLINED:
            return f'The model declined to do this. It said: "{clip(" ".join(reply.text.split()), 100)}"'
        case Flaw.EMPTY:
            return "The model's reply was empty, or only a heading or punctuation."
        case Flaw.NO_SENTENCE:
            return "The model's reply had no whole sentence."
        case Flaw.REASONING:
            return "The model's reply held its reasoning in place of a finished answer."
        case Flaw.PRINTED_CALL:
            return "The model wrote a tool call as plain text, so the tool did not run."
        case Flaw.MALFORMED:
            return "The model's reply was unusable."


def fix_for(flaw: Flaw) -> str:
    """What the user can do, when asking again has not helped."""
    return _FIXES.get(flaw, _REWORD)


def reminder_of(flaw: Flaw, request: Request) -> str | None:
    """What the model is told before it is asked again."""
    if flaw is Flaw.PRINTED_CALL and request.tools and request.tool_choice != "none":
        return _CALL_PROPERLY
    return _REMINDERS.get(flaw)
