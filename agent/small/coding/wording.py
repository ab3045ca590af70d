"""What the words of a request say, where a larger model would be asked or would see it for itself."""

import re

from agent.coding.context.wording import (
    LANGUAGE,
    LANGUAGES,
    PATH,
    POLITE,
    SUFFIXES,
    files_in,
    has_traceback,
    opening_of,
)

_ANY_FILE = re.compile(rf"{PATH}\.(?:{SUFFIXES}|md|rst|txt|toml|json|ya?ml|html|sql|cfg|ini)(?![\w/]|\.\w)")
_IN_AN_EXAMPLE = re.compile(r"""\w\([^()\n]*["'][^()\n]*\)(?:\s*(?:==|[-=]+>|(?:should )?returns?)?\s*(["']).*?\1)?""")
_BUG = re.compile(
    r"\b(?:bugs?|crash(?:es|ed)?|broken|regression|fails|failing|wrong(?:ly)?|incorrect(?:ly)?|"
    r"(?:does|do|is)(?: not|n['’]t) work(?:ing)?|off.by.one)\b"
)
_MENDS = re.compile(rf"{POLITE}(?:fix|debug|repair|resolve)\b(?! (?:the |a )?(?:typo|spelling|format|lint|doc))")
_CREATES = re.compile(rf"{POLITE}(?:write|create|build|make an?|implement|complete|generate|scaffold)\b")
_ASKS = re.compile(rf"{POLITE}(?:where|what|which|why|when|who|how|does|is there|are there|explain|show me)\b")
_ADDS = re.compile(rf"{POLITE}add\b")


def is_bug_fix(request: str) -> bool:
    said = opening_of(request)
    describes_a_fault = _BUG.search(said) and not (_CREATES.match(said) or _ADDS.match(said))
    return has_traceback(request) or bool(_MENDS.match(said) or describes_a_fault)


def is_question(request: str) -> bool:
    """About the code as it is. "Can you add a flag?" asks for a change."""
    return bool(_ASKS.match(opening_of(request))) and not has_traceback(request)


def is_new_code(request: str) -> bool:
    return bool(_CREATES.match(opening_of(request)))


def takes_away(request: str, name: str, is_alone: bool) -> bool:
    """Whether the definition of that name should be gone afterwards. One that is alone in its file may be "it"."""
    kind = "(?:the )?(?:function |class |helper )?"
    named = rf"\b(?:remove|delete|drop|rename|replace) {kind}`?{re.escape(name.lower())}\b(?!'s)"
    unnamed = r"\b(?:call|name|rename) (?:it|the (?:function|class))\b"
    return bool(re.search(f"{named}|{unnamed}" if is_alone else named, opening_of(request)))


def wants_a_program(request: str) -> bool:
    """Something that is run, rather than imported."""
    return bool(re.search(r"\b(?:script|program|cli|command.line|app|game)\b", opening_of(request)))


def named_files(request: str) -> list[str]:
    """Not those that an example passes to a function, or gets back from it."""
    return files_in(_ANY_FILE, _IN_AN_EXAMPLE.sub(" ", request))


def suffix_for(request: str) -> str | None:
    """Of the language that the request names."""
    found = LANGUAGE.search(opening_of(request))
    return LANGUAGES[found[0]] if found else None
