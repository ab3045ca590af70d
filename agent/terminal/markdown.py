"""Markdown for the terminal."""

from typing import ClassVar

from markdown_it import MarkdownIt
from rich.markdown import Heading, Markdown


class _LeftHeading(Heading):
    LEVEL_ALIGN: ClassVar = {}


class Document(Markdown):
    """Hides nothing: HTML is shown as the text it is, and a link with its address."""

    elements: ClassVar = Markdown.elements | {"heading_open": _LeftHeading}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False, code_theme="ansi_dark")
        self.parsed = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":  # models end a line where they mean one to end
                token.type = "hardbreak"
