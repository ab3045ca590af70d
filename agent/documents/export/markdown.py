"""The Markdown copy, with its charts beside it."""

import re
from pathlib import Path
from urllib.parse import quote

from markdown_it.token import Token

from agent.documents.blocks import parser
from agent.documents.export.source import SAFE_LINK, CleanDocument, Copy, Image, encoded, left_out, load_image

_MARKUP = re.compile(
    r"(?P<keep>\\.|(`+)(?!`).+?(?<!`)\2(?!`)|<(?:https?://|mailto:)[^\s<>]*>)"
    r"|(?P<bang>!?)\[(?P<text>[^\[\]]*)\]\((?P<target>(?:[^()]|\([^()]*\))*)\)"
    r"|<(?=[A-Za-z/!?])|(?<=!)\["
)


def write(document: CleanDocument) -> Copy:
    text, images = _safe_markdown(document.text, document.folder)
    return Copy(encoded(text), beside={image.name: image.content for image in images})


def _safe_markdown(text: str, folder: Path) -> tuple[str, list[Image]]:
    """The text with the rules for links and images applied in place, and the images that it shows."""
    images: dict[str, Image] = {}

    def rewrite(match: re.Match[str]) -> str:
        if match["keep"]:
            return match[0]
        if match["target"] is None:
            return "\\" + match[0]
        label = _MARKUP.sub(rewrite, match["text"])
        target = re.sub(r"""\s+["'].*$""", "", match["target"].strip()).strip("<>")
        if not match["bang"]:
            return f"[{label}]({match['target']})" if SAFE_LINK.match(target) else label
        if not (image := load_image(target, folder)):
            return f"\\{left_out(label)}"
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
        return bool(SAFE_LINK.match(str(token.attrs["href"])))
    return token.attrs["src"] in images if token.type == "image" else not token.type.startswith("html")
