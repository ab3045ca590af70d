"""Reads a model's Markdown under the rules that every format shares: what may be a link, and what an image."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from markdown_it.token import Token

from agent.documents.blocks import parser

MAX_IMAGE_BYTES = 20 << 20

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")  # Word refuses a file that holds one
_SAFE_LINK = re.compile(r"https?://|mailto:|#", re.IGNORECASE)
_NUMERIC = re.compile(r"[-−+~≈<>(]*[$€£¥₹]?\s?-?\d[\d.,\s]*(?:%|[KMBkx×€]|pp)?\)?(?:\s*[(\[].*)?")
_MARKUP = re.compile(
    r"(?P<keep>\\.|(`+)(?!`).+?(?<!`)\2(?!`)|<(?:https?://|mailto:)[^\s<>]*>)"
    r"|(?P<bang>!?)\[(?P<text>[^\[\]]*)\]\((?P<target>(?:[^()]|\([^()]*\))*)\)"
    r"|<(?=[A-Za-z/!?])|(?<=!)\["
)


@dataclass(frozen=True, slots=True)
class Image:
    name: str  # its path below the document's folder
    content: bytes
    media_type: str


def parse(text: str, folder: Path) -> list[Token]:
    """Tokens that are safe to render. Each image that remains has its `Image` in `meta["image"]`."""
    tokens = parser().parse(text)
    for token in tokens:
        if token.children:
            token.children = _safe_inline(token.children, folder)
        for part in (token, *(token.children or ())):
            part.content = _CONTROLS.sub("", part.content)
    _align_numbers(tokens)
    return tokens


def title_of(tokens: list[Token]) -> str:
    headings = (tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open")
    return next(("".join(child.content for child in heading.children or ()) for heading in headings), "")


def load_image(target: str, folder: Path) -> Image | None:
    """A PNG, JPEG or GIF inside the folder. Links are resolved first, so none leads out of it."""
    try:
        path = (folder / unquote(target)).resolve()
        if not (path.is_relative_to(folder.resolve()) and path.is_file() and path.stat().st_size <= MAX_IMAGE_BYTES):
            return None
        content = path.read_bytes()
    except (OSError, ValueError, RuntimeError):
        return None
    kind = next((kind for signature, kind in _SIGNATURES.items() if content.startswith(signature)), None)
    return Image(path.relative_to(folder.resolve()).as_posix(), content, kind) if kind else None


def safe_markdown(text: str, folder: Path) -> tuple[str, list[Image]]:
    """The text with the same rules applied in place, for whatever renders it next, and the images that it shows."""
    images: dict[str, Image] = {}

    def rewrite(match: re.Match[str]) -> str:
        if match["keep"]:
            return match[0]
        if match["target"] is None:
            return "\\" + match[0]
        label = _MARKUP.sub(rewrite, match["text"])
        target = re.sub(r"""\s+["'].*$""", "", match["target"].strip()).strip("<>")
        if not match["bang"]:
            return f"[{label}]({match['target']})" if _SAFE_LINK.match(target) else label
        if not (image := load_image(target, folder)):
            return f"\\{_left_out(label)}"
        images[quote(image.name)] = image
        return f"![{label}]({quote(image.name)})"

    blocks = (token.map for token in parser().parse(text) if token.type in ("fence", "code_block") and token.map)
    code = {number for block in blocks for number in range(*block)}
    lines = [line if number in code else _MARKUP.sub(rewrite, line) for number, line in enumerate(text.split("\n"))]
    # The parser has the last word. Markup that the pattern missed, such as a link spread over lines, is escaped.
    for token in parser(html=True).parse("\n".join(lines)):
        if token.map and not all(_is_safe(part, images) for part in (token, *(token.children or ()))):
            for number in range(*token.map):
                lines[number] = re.sub(r"(\\.)|[<\[]", lambda match: match[1] or "\\" + match[0], lines[number])
    return "\n".join(lines), list(images.values())


def _is_safe(token: Token, images: dict[str, Image]) -> bool:
    if token.type == "link_open":
        return bool(_SAFE_LINK.match(str(token.attrs["href"])))
    return token.attrs["src"] in images if token.type == "image" else not token.type.startswith("html")


def _left_out(description: str) -> str:
    return f"[image not included: {description}]" if description else "[image not included]"


def _safe_inline(children: list[Token], folder: Path) -> list[Token]:
    kept: list[Token] = []
    refused = False
    for index, child in enumerate(children):
        if child.type == "link_open" and not _SAFE_LINK.match(str(child.attrs["href"])):
            refused = True
        elif child.type == "link_close" and refused:
            refused = False
        elif child.type == "image":
            child.meta["image"] = load_image(str(child.attrs["src"]), folder)
            kept.append(child if child.meta["image"] else Token("text", "", 0, content=_left_out(child.content)))
        elif child.type == "softbreak" and _starts_own_line(children, index):
            kept.append(Token("hardbreak", "br", 0))
        else:
            kept.append(child)
    return kept


def _starts_own_line(children: list[Token], index: int) -> bool:
    """Writers mean "**To:** ..." lines, a signature and a sign-off to stay on lines of their own."""
    following = next(
        (child for child in children[index + 1 : index + 3] if child.type != "text" or child.content), None
    )
    before = children[index - 1].content
    signs_off = len(before) < 20 and before.endswith(",") and before[0].isupper()
    return signs_off or bool(following and (following.type == "strong_open" or following.content.startswith("—")))


def _align_numbers(tokens: list[Token]) -> None:
    """Right-align columns of numbers, unless the table says otherwise."""
    columns: dict[int, list[tuple[Token, str]]] = {}
    position = 0
    for index, token in enumerate(tokens):
        if token.type == "tr_open":
            position = 0
        elif token.type in ("th_open", "td_open"):
            text = "".join(child.content for child in tokens[index + 1].children or ())
            columns.setdefault(position, []).append((token, re.sub(r"⸦|⸨\d+⸩|⸧", "", text)))
            position += 1
        elif token.type == "table_close":
            for number, cells in columns.items():
                values = [text for _, text in cells[1:] if text.strip("-–— ") not in ("", "n/a")]
                if number and values and all(map(_NUMERIC.fullmatch, values)):
                    for cell, _ in cells:
                        cell.attrs.setdefault("style", "text-align:right")
            columns = {}
