"""Tells a document in a model's reply from talk about one. The rules are for English."""

import re
from pathlib import PurePosixPath

from agent.documents.figures.text.words import words

SHORT_DOCUMENT = 600  # characters; cheap to write again, and about as long as a remark gets
PROSE = (".md", ".markdown", ".txt")

_WORK = r"(?:file|document|report|note|draft|update|version|text|summary|memo)"
_CLAIM = re.compile(
    r"\b(?:sav(?:e|ed|ing)|wr(?:ite|ote|itten|iting)|creat(?:e|ed)|generated|stored|updated|produced|attached|ready|"
    r"done|see|find)\b",
    re.IGNORECASE,
)
_INTRODUCES = re.compile(
    r"(?i)(?:sure|certainly|of course|okay|ok|absolutely|done|here(?:['’]s| is| are)|below is|I(?:['’]ve| have))\b"
)
_APOLOGY = re.compile(r"\A(?:I['’]m sorry|Sorry|I apologi[sz]e) for [^\n]{0,80}Here[^\n]*:\s*\n\s*")  # after a reminder
_OFFER = re.compile(
    r"(?:\n\s*(?:---+\s*)?|(?<=[.!?]) +)(?:would you like me|(?:do you )?want me to|shall I|(?:I )?hope th\w+ helps"
    r"|(?:just |please )?let me know if [^\n.]*\b(?:changes?|adjust\w*|edits?|revis\w+|tweaks?|me to|anything else))"
    r"[^\n]*\Z",
    re.IGNORECASE,
)
_ASKS_OR_DECLINES = re.compile(
    rf"""\b(?:(?:could|can|would)\ you(?:\ please)?|please)
        \ (?:send|provide|share|tell\ me|clarify|specify|upload|attach|give\ me|supply)\b
    |\blet\ me\ know\b[^.\n]*\bI(?:['’]ll|\ will|\ can)\b | \b(?:would\ you\ like|do\ you\ want)\ me\b
    |\b(?:which|what|who|how|should\ I)\b[^.?\n]*\b(?:{_WORK}|data|table|column|I|you\ mean)\b[^.?\n]*\?
    |\bI(?:['’]m|\ am)\ (?:sorry|afraid|unable|not\ able)\b
    |\bI\ (?:can['’]?t|cannot|could\ ?n[o'’]t|won['’]t|do\ ?n[o'’]t\ have|(?:would\ )?need)\b
    |\b{_WORK}\ (?:can['’]?t|cannot|could\ not)\ be\ (?:written|made|produced|prepared)""",
    re.IGNORECASE | re.VERBOSE,
)
_COMMENTS = re.compile(
    r"(?i)\b(?:no (?:further )?(?:changes?|edits?|revisions?) (?:is |are |was |were )?"
    r"(?:needed|necessary|required|made)"
    rf"|nothing to change|(?:it|{_WORK}|tone|wording|section) (?:is )?already"
    r"|I(?:['’]ve| have)? (?:removed|changed|revised|made|left|kept|marked|fixed|corrected))\b"
)
_HAS_FORM = re.compile(r"\A(?:#+ .*\n|(?:dear|hi|hello)\b.{0,40}[,!]|subject:)", re.IGNORECASE)


def document_in(reply: str, name: str) -> str | None:
    """The text for the file `name`, without the chat around it. None for a claim, a question or a refusal."""
    text = _unwrapped(reply.strip(), name)
    # In code or data, such words may be a string or a cell. There a remark is known by being one line.
    may_be_talk = name.lower().endswith(PROSE) or "\n" not in text
    if is_a_claim(text, name) or (may_be_talk and _is_remark(text, _ASKS_OR_DECLINES)):
        return None
    return text


def _unwrapped(text: str, name: str) -> str:
    fenced = _inside_fence(text, name)
    if fenced is not None:
        return fenced
    text = _without_introduction(_APOLOGY.sub("", text))
    if name.lower().endswith(PROSE):
        return _OFFER.sub("", text).strip()
    return text


def _inside_fence(text: str, name: str) -> str | None:
    """The reply's code block, if that is the file and not a part of it."""
    is_prose = name.lower().endswith(PROSE)
    # A document may hold code blocks, so its fence is the outermost. Code ends at the first.
    body = ".*" if is_prose else ".*?"
    fenced = re.fullmatch(rf"(?s)([^`]*?(?:`[^`\n]+`[^`]*?)*)^(`{{3,}})(\w*)\n({body})\n\2$(.*)", text, re.M)
    if not fenced:
        return None
    before, _, language, inside, after = (part.strip() for part in fenced.groups())
    if not (before or after):
        return inside
    if is_prose:
        suffix = PurePosixPath(name).suffix[1:].lower()
        is_the_file = language.lower() in ("", "markdown", "md", "text", suffix) and _is_preamble(before)
    else:
        is_the_file = _is_preamble(before) or (before.endswith(":") and "\n" not in before)
    return inside if is_the_file else None


def _without_introduction(text: str) -> str:
    first, _, rest = text.partition("\n")
    rest = re.sub(r"\A\s*(?:---+\n\s*)?", "", rest)
    if not (first and rest and _is_preamble(first)):
        return text
    announces = first.rstrip().endswith(":") and re.search(rf"(?i)\b{_WORK}\b", first)
    return rest if announces or rest.startswith("#") else text


def _is_preamble(text: str) -> bool:
    return not text or (len(text) < 300 and bool(_INTRODUCES.match(text)))


def _is_remark(text: str, wording: re.Pattern[str]) -> bool:
    return len(text) <= 2 * SHORT_DOCUMENT and not _HAS_FORM.match(text) and bool(wording.search(text))


def is_a_claim(text: str, name: str) -> bool:
    """Whether a reply talks about the file ("I saved report.md") instead of being it."""
    opening = text.partition("\n")[0].lower()
    if opening.startswith("#") and "\n" in text:
        return False
    about_it = name.lower() in opening or re.search(r"\b(?:file|document|report|note|it)\b", opening)
    if name.lower() in opening and _CLAIM.search(opening):
        return True
    brief = len(text) < 300 and not re.search(r"\d", text)
    return not text or bool(brief and _CLAIM.search(opening) and (about_it or len(text) < 20))


def is_a_correction(text: str, earlier: str) -> bool:
    """Whether a reply to "mend these figures" is the document again."""
    shrunk = len(text) < len(earlier) / 4 and len(earlier) > SHORT_DOCUMENT
    return not (shrunk or (_is_remark(text, _COMMENTS) and not _COMMENTS.search(earlier)))


def is_a_revision(text: str, earlier: str, *, could_write: bool) -> bool:
    """Whether a reply may replace a document. A model with a tool for writing gets no benefit of the doubt."""
    title = re.match(r"\s*(#+ )", earlier)
    if title and text.startswith(title[1]) and "\n" in text:
        return True
    if _is_remark(text, _COMMENTS) and not _COMMENTS.search(earlier):
        return False
    shared = len(words(text) & words(earlier))
    if could_write:
        return not title and shared * 2 >= len(words(earlier))
    return text.startswith("#") or len(text) > SHORT_DOCUMENT or shared * 3 >= len(words(text))
