"""Writes the check's results into a document, and takes them out again."""

import re
from collections.abc import Iterable, Sequence

from agent.run.documents import Figure

FLAG = " [unsupported]"

_OPEN, _CLOSE = "<!-- journeyman:sources v1 -->", "<!-- /journeyman:sources -->"
_INTRO = "Where each figure came from. This section is written again at every check."
_FLAGS = re.compile(r" ?\\?\[unsupported\\?\]", re.IGNORECASE)
# An editor may drop the comments or change the line endings, so either the comment or the first lines identify it.
_SECTION = re.compile(
    rf"(?:\r?\n|\A)(?:<!-- journeyman:sources v\d+ -->\s*(?:#+ [^\n]*\n)?|#+ Sources\s+{re.escape(_INTRO)})"
    rf"(?:.*?\n{re.escape(_CLOSE)}[ \t]*(?:\r?\n)?"
    rf"|(?:\s*{re.escape(_INTRO)})?(?:\s*?(?:^(?:[-*+] |\d+\. |[ \t]+\S)[^\n]*\n?))*)",
    re.DOTALL | re.MULTILINE,
)


def annotate(document: str, figures: Sequence[Figure]) -> str:
    """Flag each unsupported figure in place, and list the sources of the sourced ones at the end."""
    text = flag(document, figures)
    if not (groups := by_source(figures)):
        return text
    lines = [_OPEN, "## Sources", "", _INTRO, ""]
    for source, group in groups.items():
        entries = dict.fromkeys(f"**{_literal(figure.text)}**: {_literal(figure.label or '')}" for figure in group)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", source)), default=0))
        lines += [f"- {entry}" for entry in entries]
        lines += ["", *(f"  {line}".rstrip() for line in (fence, *source.strip().splitlines(), fence)), ""]
    sources = "\n".join(lines).encode(errors="replace").decode()  # an input's name may not be valid UTF-8
    return "\n".join([text, sources, _CLOSE, ""])


def strip(document: str) -> str:
    """The document as it was before `annotate`, with any edits that a person has made since."""
    return _FLAGS.sub("", _SECTION.sub(lambda match: "\n" if document[match.end() :].strip() else "", document))


def flag(document: str, figures: Sequence[Figure]) -> str:
    return insert(document, {(figure.end, FLAG) for figure in figures if figure.status == "unsupported"})


def insert(document: str, additions: Iterable[tuple[int, str]]) -> str:
    pieces, done = [], 0
    for position, text in sorted(additions):
        pieces += [document[done:position], text]
        done = position
    return "".join(pieces) + document[done:]


def by_source(figures: Sequence[Figure]) -> dict[str, list[Figure]]:
    groups: dict[str, list[Figure]] = {}
    for figure in figures:
        if figure.status == "sourced":
            groups.setdefault(figure.source or "", []).append(figure)
    return groups


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<&])", r"\\\1", " ".join(text.split()))
