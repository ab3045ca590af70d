"""Writes the check's results into a document, and takes them out again."""

import re
from collections.abc import Iterable, Iterator, Sequence

from agent.run.documents import Figure

FLAG = " [unsupported]"

_OPEN, _CLOSE = "<!-- journeyman:sources v1 -->", "<!-- /journeyman:sources -->"
_INTRO = "Where each figure came from. This section is written again at every check."
_KEY = {
    "found": "A figure marked found is in its source, but what its sentence says of it was not confirmed.",
    "assumed": "A figure marked assumed rests on a number that someone chose.",
}
_LONGEST_NAME = 60  # characters of a source that fits beside its figures
_FLAGS = re.compile(r" ?\\?\[unsupported\\?\]", re.IGNORECASE)
# An editor may drop the comments or change the line endings, so either the comment or the first lines identify it.
_SECTION = re.compile(
    rf"(?:\r?\n|\A)(?:<!-- journeyman:sources v\d+ -->\s*(?:#+ [^\n]*\n)?|#+ Sources\s+{re.escape(_INTRO)}[^\n]*)"
    rf"(?:.*?\n{re.escape(_CLOSE)}[ \t]*(?:\r?\n)?"
    rf"|(?:\s*{re.escape(_INTRO)}[^\n]*)?(?:\s*?(?:^(?:[-*+] |\d+\. |[ \t]+\S)[^\n]*\n?))*)",
    re.DOTALL | re.MULTILINE,
)


def annotate(document: str, figures: Sequence[Figure]) -> str:
    """Flag each unsupported figure in place, and list at the end where the others came from."""
    text = flag(document, figures)
    lines = list(_sources(figures))
    if not lines:
        return text
    key = [note for verdict, note in _KEY.items() if any(figure.verdict == verdict for figure in figures)]
    sources = "\n".join([_OPEN, "## Sources", "", " ".join([_INTRO, *key]), "", *lines]).rstrip()
    sources = sources.encode(errors="replace").decode()  # an input's name may not be valid UTF-8
    return "\n".join([text, sources, "", _CLOSE, ""])


def _sources(figures: Sequence[Figure]) -> Iterator[str]:
    """The figures of each source, and then that source: below them if it is code, and else beside them."""
    defined: set[str] = set()
    for source, group in by_source(figures).items():
        is_formula = source == group[0].formula
        is_code = "\n" in source.strip() or (len(source) > _LONGEST_NAME and not is_formula)
        entries = list(_entries(group, defined))
        if is_code:
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", source)), default=0))
            yield from (f"- {entry}" for entry in entries)
            yield from ["", *(f"  {line}".rstrip() for line in (fence, *source.strip().splitlines(), fence)), ""]
        else:
            yield from (f"- {entry} (from {_literal(source)})" for entry in entries)
    reasons: dict[str, list[Figure]] = {}
    for figure in figures:
        if figure.verdict == "assumed":
            reasons.setdefault(figure.reason or figure.label or "", []).append(figure)
    yield from (f"- {_entry(group, reason)}" for reason, group in reasons.items())


def _entries(figures: list[Figure], defined: set[str]) -> Iterator[str]:
    """A label is a name, and then any definition. Those that are in `defined` have been given already."""
    names: dict[str, dict[str, list[Figure]]] = {}  # by definition
    for figure in figures:
        name, _, definition = (figure.label or "").partition(". ")
        names.setdefault(definition, {}).setdefault(name, []).append(figure)
    for definition, groups in names.items():
        entries = [_entry(group, name) for name, group in groups.items()]
        if not definition:
            yield from entries
        else:
            yield "; ".join(entries) + ("" if definition in defined else f". {_literal(definition)}")
            defined.add(definition)


def _entry(figures: list[Figure], about: str) -> str:
    """Such as "**12**, **14**; **9** (found): Customers"."""
    parts = []
    for verdict in ("verified", *_KEY):
        if shown := dict.fromkeys(f"**{_literal(figure.text)}**" for figure in figures if figure.verdict == verdict):
            parts.append(", ".join(shown) + (f" ({verdict})" if verdict in _KEY else ""))
    return "; ".join(parts) + (f": {_literal(about)}" if about else "")


def strip(document: str) -> str:
    """The document as it was before `annotate`, with any edits that a person has made since."""
    return _FLAGS.sub("", without_sources(document))


def without_sources(document: str) -> str:
    return _SECTION.sub(lambda match: "\n" if document[match.end() :].strip() else "", document)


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
