"""Revising and finishing a document with a small model, which rewrites one short text whole and calls no tool."""

import re
from pathlib import PurePosixPath

from agent.documents.blocks import blocks
from agent.documents.figures.text.layout import Passage
from agent.engine.outcomes import StepError
from agent.executor.prompts import joined
from agent.small.furnishing import without_figures
from agent.words import words
from agent.writing import checking
from agent.writing.placeholders import Placeholders
from agent.writing.revision import Originals, Reviser


class OneTextReviser(Reviser):
    def documents_to_show(self, texts: dict[str, str]) -> list[str]:
        plain = {name: text for name, text in texts.items() if not checking.is_formatted(name)}
        if not plain:
            raise StepError(
                "A small model revises only Markdown and text. Edit the file yourself, or use a larger model."
            )
        return [_meant(self.revision.request, plain)]

    def prompt(self, originals: Originals) -> str:
        """Its key figures and charts are left out and then put back, since the model would only miscopy them."""
        (original,) = originals.values()
        text = without_figures(original.text).replace(f"> {self.state.details.notice}\n", "")
        text = re.sub(r"\n{3,}", "\n\n", text).strip()
        return joined(text, self.revision.meaning, f"Rewrite the text above, with this change: {self.revision.request}")

    def tools(self, originals: Originals) -> list[str]:
        return []

    def remark(self, reply: str) -> str:
        """The reply is always the document."""
        return ""


class GivenDaysOnly(Placeholders):
    def is_fair_day(self, passage: Passage, day: re.Match[str]) -> bool:
        """A small model's days are noise, even when it words one as a deadline."""
        return False


FOR_SMALL: list[type] = [OneTextReviser, GivenDaysOnly]
FOR_STEERED: list[type] = []


def _meant(request: str, texts: dict[str, str]) -> str:
    """The document whose name or headings the request mentions most; failing that, the last one written."""
    asked = _keywords(request)

    def mentions(name: str) -> tuple[int, int]:
        text = texts[name]
        headings = " ".join(block.text(text) for block in blocks(text) if block.kind == "heading")
        return len(asked & _keywords(PurePosixPath(name).stem)), len(asked & _keywords(headings))

    return max(reversed(texts), key=mentions)


def _keywords(text: str) -> set[str]:
    return {word.rstrip("s") for word in words(text) if len(word) >= 3} - {"the", "and"}
