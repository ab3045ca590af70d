"""The manual's pages, and the examples in them.

An example is a fenced block. Words after its language, which readers do not see, say what the tests do with it:

    sh, python            it is run, and must succeed
    console               each `$ ` command is run, and must print the lines below it; `...` stands for any text
    ... file=NAME         it is saved under that name, for later examples to use
    diff file=NAME        its `+` lines are added to that file, after the line above them
    sh parse-only         it cannot run in a test, so its syntax and its `journeyman` commands are only parsed
    text                  it is not an example
"""

from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.terminal import ROOT

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, *(ROOT / folder / "README.md" for folder in ("storage", "outputs", "editors/vscode"))]
MARKDOWN = MarkdownIt("commonmark").enable("table")


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    text: str
    file: str | None
    is_parse_only: bool


def name_of(page: Path) -> str:
    return str(page.relative_to(ROOT))


def tokens_of(page: Path):
    return MARKDOWN.parse(page.read_text())


def examples_in(page: Path) -> list[Example]:
    found = []
    for token in tokens_of(page):
        if token.type != "fence" or token.info == "text":
            continue
        place = f"{name_of(page)}:{token.map[0] + 1}"
        assert token.info, f"{place} names no language"
        language, *marks = token.info.split()
        file = next((mark.removeprefix("file=") for mark in marks if mark.startswith("file=")), None)
        assert set(marks) <= {"parse-only", f"file={file}"}, f"{place} has an unknown mark"
        found.append(Example(place, language, token.content, file, "parse-only" in marks))
    return found
