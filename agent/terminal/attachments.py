"""Paths as people type them at the prompt, and their completion."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from agent.errors import InputError
from agent.terminal.command_table import COMMANDS
from agent.terminal.screen import literal

WORD = r"(?:\\ |\S)"
MENTION = re.compile(rf'(?<!\S)@(?:"([^"\n]+)"|({WORD}+))')
PLAIN_TEXT_SUFFIXES = (".md", ".py")
CLOSING = ".,;:!?)'"
MOST_COMPLETIONS = 200


def _exists(path: str) -> bool:
    return bool(path) and os.path.exists(os.path.expanduser(path))


def _is_meant_as_a_path(word: str) -> bool:
    """Other words after an @ are people, decorators and packages."""
    # The first prompt does without the table of formats.
    from agent.documents.formats import DOCUMENT_SUFFIXES, TABLE_SUFFIXES

    suffixes = (*TABLE_SUFFIXES, *DOCUMENT_SUFFIXES, *PLAIN_TEXT_SUFFIXES)
    return word.startswith(("/", "./", "../", "~/")) or word.lower().endswith(suffixes)


def attached(message: str) -> tuple[str, list[str]]:
    """The message with each @path as the name that tools know it by, and those paths."""
    paths: list[str] = []

    def take(mention: re.Match[str]) -> str:
        typed = mention[1] or mention[2].replace("\\ ", " ")
        path = typed if _exists(typed) else typed.rstrip(CLOSING)
        if _exists(path):
            paths.append(os.path.expanduser(path))
            return (Path(path).name or path) + typed[len(path) :]
        if _is_meant_as_a_path(path):
            raise InputError(f"There is no file {path} to attach. Check the path; Tab completes it.")
        return mention[0]

    return MENTION.sub(take, message), paths


def listed_paths(line: str) -> list[str]:
    """Typed, completed or dragged in; each may start with @ or NAME=."""
    words = [line] if _exists(line) else split_words(line)
    paths = [word if _exists(word) else word.removeprefix("@").rstrip(",") for word in words]
    for path in paths:
        if not (_exists(path) or _exists(path.partition("=")[2])):
            raise InputError(f"There is no file or folder {path}. Check the path; Tab completes it.")
    return paths


def split_words(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        raise InputError("A quotation mark is not closed.") from None


class Completions(Completer):
    """Commands after a slash and paths after an @. With `bare_paths`, or on Tab in a command, any word is a path."""

    def __init__(self, *, bare_paths: bool = False) -> None:
        self._bare_paths = bare_paths

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterable[Completion]:
        line = document.current_line_before_cursor[-1000:]
        word = re.split(r"(?<!\\)\s", line)[-1]
        if word.startswith("@"):
            yield from _paths(word[1:])
        elif not self._bare_paths and re.fullmatch(r"/[a-z]*", document.text):
            for command in COMMANDS:
                if command.in_menu and command.name.startswith(word[1:]):
                    yield Completion(f"/{command.name}", -len(word), display_meta=command.summary)
        elif complete_event.completion_requested and (self._bare_paths or line.startswith("/")):
            yield from _paths(word.rpartition("=")[2])


def _paths(typed: str) -> Iterator[Completion]:
    folder, start = os.path.split(typed.replace("\\ ", " "))
    try:
        with os.scandir(os.path.expanduser(folder) or ".") as entries:
            fitting = (entry for entry in entries if entry.name.lower().startswith(start.lower()))
            names = [entry.name + "/" * entry.is_dir() for entry in fitting if start or entry.name[0] != "."]
    except (OSError, ValueError):
        return
    for name in sorted(names)[:MOST_COMPLETIONS]:
        yield Completion(name.replace(" ", "\\ "), -len(typed.rpartition("/")[2]), display=literal(name))
