"""What the words of a request say about the work. These are rules, so they cost no call and work on any model."""

import re

LANGUAGES = {
    "python": "py", "javascript": "js", "node": "js", "typescript": "ts", "golang": "go", "rust": "rs", "java": "java",
    "ruby": "rb", "php": "php", "kotlin": "kt", "swift": "swift", "bash": "sh", "shell": "sh", "c++": "cpp", "c#": "cs",
}  # fmt: skip
SUFFIXES = "|".join(sorted({*LANGUAGES.values(), "jsx", "tsx", "mjs", "c", "h", "css"}))
LONGEST_READ = 4_000  # characters at each end of a request; a pasted log between them says nothing more

PATH = r"(?<![\w./-])(?:[\w.-]+/){0,20}[\w-]+(?:\.[\w-]+){0,3}"
_PRODUCT_NAMES = re.compile(r"(?:node|next|nuxt|vue|react|express|three|d3|chart)\.js", re.IGNORECASE)
LANGUAGE = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, LANGUAGES))})(?![\w+#])")
_TRACEBACK = re.compile(r"Traceback \(most recent call last\)|^\s+at .{1,300}:\d+:\d+\)?$|^E {3}\w", re.MULTILINE)
POLITE = r"(?:(?:ok|now|also|and|please|(?:can|could|would) you|i (?:need|want) (?:you )?to)\W+)*"


def has_traceback(request: str) -> bool:
    return bool(_TRACEBACK.search(_ends(request)))


def has_question_mark(request: str) -> bool:
    """At the end of a line or a sentence."""
    return bool(re.search(r"\w[?？](?:\s|$)|？", _ends(request)))


def files_in(pattern: re.Pattern[str], request: str) -> list[str]:
    names = (name.removeprefix("./") for name in pattern.findall(_ends(request)))
    return list(dict.fromkeys(name for name in names if ".." not in name and not _PRODUCT_NAMES.fullmatch(name)))


def _ends(request: str) -> str:
    return request if len(request) <= 2 * LONGEST_READ else f"{request[:LONGEST_READ]}\n{request[-LONGEST_READ:]}"


def opening_of(request: str) -> str:
    """The first paragraph, without any code that was pasted after it."""
    return " ".join(re.split(r"\n\s*\n|```", request.strip()[:LONGEST_READ], maxsplit=1)[0].lower().split())
