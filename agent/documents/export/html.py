"""The HTML copy, and the evidence page."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import Path

from markdown_it.token import Token

from agent.documents.blocks import parser
from agent.documents.export.page import page
from agent.documents.export.source import parse, title_of
from agent.documents.figures import Figure
from agent.documents.figures.marks import FLAG, by_source

CAVEAT = "A source shows where a figure came from, not that the sentence reads it rightly."
_TONES = {"sourced": "good", "proposed": "warn", "unsupported": "bad"}
# Rare punctuation carries the figures' positions through the parser without changing what is bold or italic.
_MARKERS = re.compile(r"⸦|⸧|⸨\d+⸩")
_EVIDENCE_STYLE = """
main { max-width: 78rem; padding-top: 2rem; }
header { margin-bottom: 2rem; padding-bottom: .5rem; border-bottom: 1px solid var(--line); font-size: .92em; }
header p { margin-bottom: .5em; }
"""
COLUMNS_STYLE = """
.columns { display: grid; gap: 3rem; grid-template-columns: minmax(0, 3fr) minmax(0, 2fr); align-items: start; }
aside { position: sticky; top: 0; max-height: 100vh; overflow-y: auto; font-size: .85em; }
aside h2 { margin: .6em 0; font-size: 1.05rem; }
aside section { margin-bottom: 1em; padding: .7em .9em; border: 1px solid var(--line); border-radius: 8px; }
aside pre { margin: .6em 0 0; max-height: 18em; overflow-y: auto; }
aside p { margin: 0; padding: .25em 0 .25em 2em; text-indent: -2em; }
aside p > a { display: inline-block; width: 2em; text-indent: 0; }
sup { line-height: 0; font-size: .68em; }
sup a, aside a { text-decoration: none; }
:target { outline: 2px solid var(--accent); outline-offset: 2px; border-radius: 3px; scroll-margin: 5em; }
@media (max-width: 60rem), print {
  .columns { display: block; }
  aside, aside pre { position: static; max-height: none; }
}
"""


def clean_page(tokens: list[Token], title: str) -> str:
    flags = re.compile(rf"(<[^>]*>)|{re.escape(FLAG.strip())}")
    return page(title, flags.sub(lambda match: match[1] or f'<span class="bad">{match[0]}</span>', render(tokens)))


def evidence_page(text: str, figures: Sequence[Figure], document: Path) -> str:
    header = (
        f"<header><p><strong>Evidence for {escape(document.name)}</strong> &nbsp; {tally(figures)}</p>"
        f'<p class="soft">{CAVEAT}</p></header>'
    )
    title, columns = evidence(text, figures, document.parent)
    return page(f"Evidence: {title or document.stem}", header + columns, style=_EVIDENCE_STYLE + COLUMNS_STYLE)


def tally(figures: Sequence[Figure], *, zeros: bool = True) -> str:
    counts: Counter[str] = Counter(figure.status for figure in figures)
    shown = (status for status in _TONES if zeros or counts[status])
    return " ".join(f'<span class="{_TONES[status]}">{counts[status]} {status}</span>' for status in shown)


def evidence(text: str, figures: Sequence[Figure], folder: Path, prefix: str = "") -> tuple[str, str]:
    """The document's title, and its HTML with each figure numbered, beside the query, code or file behind it.

    `prefix` keeps the anchors of several documents on one page apart.
    """
    ordered = sorted(figures, key=lambda figure: (figure.end, -figure.start))
    numbers = {figure: number for number, figure in enumerate(ordered, 1)}
    tokens = parse(_with_markers(text, numbers), folder)

    def reference(match: re.Match[str]) -> str:
        figure = ordered[int(match[2]) - 1]
        tone = _TONES[figure.status]
        hint = escape(f"{figure.status}: {figure.label}" if figure.label else figure.status)
        shown = match[1] or (f"{figure.kind}: {figure.status}" if figure.kind != "number" else "")
        link = f'<sup><a id="{prefix}figure-{match[2]}" href="#{prefix}source-{match[2]}">{match[2]}</a></sup>'
        return f'{"" if match[1] else " "}<span class="{tone}" title="{hint}">{shown}</span>{link}'

    body = re.sub(r"<[^>]*>", lambda tag: _MARKERS.sub("", tag[0]), render(tokens))
    body = _MARKERS.sub("", re.sub(r"(?:⸦([^⸦⸧<]*)⸧)?⸨(\d+)⸩", reference, body))
    columns = f'<div class="columns"><article>\n{body}</article>\n<aside>\n{_sources(numbers, prefix)}</aside></div>\n'
    return _MARKERS.sub("", title_of(tokens)), columns


def _with_markers(text: str, numbers: dict[Figure, int]) -> str:
    pieces = ["" if character in "⸦⸧⸨⸩\ufeff" else character for character in text]
    for figure, number in numbers.items():
        if figure.kind == "number":
            pieces[figure.start] = "⸦" + pieces[figure.start]
        pieces[figure.end - 1] += f"{'⸧' * (figure.kind == 'number')}⸨{number}⸩"
    return "".join(pieces)


def _sources(numbers: dict[Figure, int], prefix: str) -> str:
    def entry(figure: Figure) -> str:
        number, about = numbers[figure], figure.label or figure.sentence
        return (
            f'<p id="{prefix}source-{number}"><a href="#{prefix}figure-{number}">{number}</a>'
            f'<strong class="{_TONES[figure.status]}">{escape(figure.text)}</strong> '
            f"{escape(about) if about.rstrip('.') != figure.text else ''}</p>\n"
        )

    def unsourced(status: str, heading: str) -> str:
        entries = "".join(entry(figure) for figure in numbers if figure.status == status)
        return f"<h2>{heading}</h2>\n<section>{entries}</section>\n" if entries else ""

    sourced = "".join(
        f"<section>{''.join(map(entry, group))}<pre>{escape(source.strip())}</pre></section>\n"
        for source, group in by_source(list(numbers)).items()
    )
    return (
        unsourced("unsupported", "No source found")
        + (f"<h2>Sources</h2>\n{sourced}" if sourced else "")
        + unsourced("proposed", "Targets, estimates and assumptions")
    ) or '<p class="soft">The document has no figures.</p>'


def render(tokens: list[Token]) -> str:
    for child in (child for token in tokens for child in token.children or ()):
        if image := child.meta.get("image"):
            child.attrs["src"] = f"data:{image.media_type};base64,{base64.b64encode(image.content).decode()}"
    markdown = parser()
    body: str = markdown.renderer.render(tokens, markdown.options, {})
    return body.replace("<table>", '<div class="scroll"><table>').replace("</table>", "</table></div>")
