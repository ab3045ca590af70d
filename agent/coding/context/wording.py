"""What the words of a request say about the work. These are rules, so they cost no call and work on any model."""

import re

LANGUAGES = {
    "python": "py", "javascript": "js", "node": "js", "typescript": "ts", "golang": "go", "rust": "rs", "java": "java",
    "ruby": "rb", "php": "php", "kotlin": "kt", "swift": "swift", "bash": "sh", "shell": "sh", "c++": "cpp", "c#": "cs",
}  # fmt: skip
SUFFIXES = "|".join(sorted({*LANGUAGES.values(), "jsx", "tsx", "mjs", "c", "h", "css"}))
LONGEST_READ = 4_000  # characters at each end of a request; a pasted log between them says nothing more

PATH = r"(?<![\w./-])(?:[\w.-]+/){0,20}[\w-]+(?:\.[\w-]+){0,3}"
_SOURCE_FILE = re.compile(rf"{PATH}\.(?:{SUFFIXES})(?![\w/]|\.\w)")
_PRODUCT_NAMES = re.compile(r"(?:node|next|nuxt|vue|react|express|three|d3|chart)\.js", re.IGNORECASE)
LANGUAGE = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, LANGUAGES))})(?![\w+#])")
_TRACEBACK = re.compile(r"Traceback \(most recent call last\)|^\s+at .{1,300}:\d+:\d+\)?$|^E {3}\w", re.MULTILINE)
POLITE = r"(?:(?:ok|now|also|and|please|(?:can|could|would) you|i (?:need|want) (?:you )?to)\W+)*"
_CHANGES = re.compile(
    rf"{POLITE}(?:in \S+ )?(?:write|create|build|make|implement|add|fix|debug|refactor|rename|port|complete|code|"
    r"generate|scaffold|change|update|modify|remove|delete|extract|optimi[sz]e|migrate|rewrite|replace|handle)\b"
)
_CODE = re.compile(
    r"\b(?:(?:unit|failing|integration|regression) tests?|test suite|pytest|docstrings?|type (?:hints|annotations)|"
    r"endpoints?|regex|codebase|stack trace|the bug|cli|rest api|function (?:to|that|which|called|named))\b|\w\(\)"
)
_PIECE = re.compile(
    r"\b(?:functions?|class(?:es)?|methods?|modules?|scripts?|programs?|packages?|library|app|tests?)\b"
)
_PROSE = re.compile(
    r"\b(?:report|summary|memo|e-?mail|post|article|essay|spec|specification|plan|briefing|announcement|update for|"
    r"job|overview|comparison|guide|tutorial|note|review|analysis|chart|slides?|proposal|strategy|explanation)\b"
)


def is_code_change(request: str, *, after_code: bool = False) -> bool:
    """In doubt it is not, unless it follows a coding task. "Write a blog post about Python functions" is a document."""
    said = opening_of(request)
    if has_traceback(request):
        return True
    if not _CHANGES.match(said):
        return False
    names_code = (LANGUAGE.search(said) and _PIECE.search(said)) or _CODE.search(said) or files_in(_SOURCE_FILE, said)
    # What is asked for comes first: a function that writes a report is code, and a report on a function is not.
    thing = re.split(r"\b(?:that|which|to|so|for|about|on|in|of)\b", said, maxsplit=1)[0]
    return bool((after_code or names_code or said.startswith(("refactor", "debug"))) and not _PROSE.search(thing))


def has_traceback(request: str) -> bool:
    return bool(_TRACEBACK.search(_ends(request)))


def files_in(pattern: re.Pattern[str], request: str) -> list[str]:
    names = (name.removeprefix("./") for name in pattern.findall(_ends(request)))
    return list(dict.fromkeys(name for name in names if ".." not in name and not _PRODUCT_NAMES.fullmatch(name)))


def _ends(request: str) -> str:
    return request if len(request) <= 2 * LONGEST_READ else f"{request[:LONGEST_READ]}\n{request[-LONGEST_READ:]}"


def opening_of(request: str) -> str:
    """The first paragraph, without any code that was pasted after it."""
    return " ".join(re.split(r"\n\s*\n|```", request.strip()[:LONGEST_READ], maxsplit=1)[0].lower().split())
