"""The files that a task's words ask for or rule out. This is a guess, so the plan shows what came of it."""

import re

SAVING = r"(?:write|save|put|export|output|store)\b"
FILE = r"""[`'"]?(\w[\w/-]*\.(?:md|txt|csv|json|html|png|py|sql|ya?ml))\b"""
NAMED = re.compile(
    rf"\b(?:{SAVING}(?:(?!\b{SAVING})[^.?!]){{0,80}}?\b(?:to|as|into|in)|write|create|produce|called|named)"
    rf"(?: (?:a|the)(?: new)? file)? {FILE}",
    re.IGNORECASE,
)
# Only such words may stand between a denial and its file, so that "don't forget to write" still asks for one.
BETWEEN = (
    "i|we|you|to|be|ever|even|also|yet|please|want|wants|need|have|bother|try|going|supposed|or|a|an|the|any|new|"
    "file|files|document|report|write|create|produce|make|generate|save|edit|change|overwrite"
)
DENIAL = (
    r"(?:\b(?:not|cannot|dont|never|no|nor|neither|without|avoid|(?:instead|place) of|rather than)|n['\u2019]t)[*_]*"
    rf"(?:,? (?:{BETWEEN})\b|, [^,.]{{1,40}},)*"
)
DENIED = re.compile(rf"{DENIAL} \Z", re.IGNORECASE)
NO_FILES = re.compile(rf"{DENIAL} files?\b(?! (?:called|named))", re.IGNORECASE)


def named_files(*texts: str) -> dict[str, bool]:
    """Each file that is named as an output, and whether it is wanted. A later text overrules an earlier one."""
    files: dict[str, bool] = {}
    for text in texts:
        found: dict[str, bool] = {}
        for match in NAMED.finditer(text):
            is_denied = DENIED.search(text, max(match.start() - 200, 0), match.start())
            found[match[1]] = found.get(match[1], False) or not is_denied
        files |= found
    return files


def ruled_out(*texts: str) -> list[str]:
    return [name for name, is_wanted in named_files(*texts).items() if not is_wanted]


def wants_no_file(*texts: str) -> bool:
    """Whether to make up no file for the answer."""
    return bool(ruled_out(*texts)) or any(map(NO_FILES.search, texts))
