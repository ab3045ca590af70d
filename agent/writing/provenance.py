"""Follows a model's own numbers through tool calls and files, so that none of them comes back as a source."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from agent.documents.figures import Evidence
from agent.documents.figures.literals import Typed, analyse
from agent.documents.figures.numbers import scan
from agent.documents.figures.words import plain
from agent.engine import events as ev
from agent.engine.expressions import as_text
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Does

SCRIPTS = {"query_data": "sql", "make_chart": "sql", "run_python": "code", "run_shell": "command"}
NO_NEW_FACTS = ("list_files", "ask_user", "recall")  # answers and memories are taken from their own records
PROSE = (".md", ".markdown", ".txt", ".pdf", ".docx")
PROGRAMS = (".py", ".sh", ".sql")


@dataclass(frozen=True)
class _Made:
    """What a model put into a file."""

    numbers: frozenset[float] = frozenset()
    wholly: bool = False  # nothing in it came from data
    words: str = ""
    origin: str = ""  # the code or the call that wrote it


@dataclass
class Calls:
    """Takes a run's successful tool calls, in order."""

    evidence: Evidence
    tables: set[str]  # the labels of the inputs that are tables; the others are in the evidence whole
    _files: dict[str, _Made] = field(default_factory=dict)
    _handed_over: set[float] = field(default_factory=set)  # to tools that may keep it and give it back later

    def add(
        self, intent: ev.EffectStarted, outcome: ev.EffectFinished, label: str, wrote: dict[str, str], *, by_model: bool
    ) -> None:
        """`wrote` has the documents that the call left. `by_model`: its arguments may hold a model's words."""
        name, arguments = intent.name, intent.request or {}
        if name in ("write_file", "edit_file"):
            typed = numbers_in([arguments.get("content"), arguments.get("new")]) if by_model else set()
            for file in outcome.changed:
                made = self._files.get(file, _Made()) if name == "edit_file" else _Made(wholly=by_model)
                words = f"{made.words} {arguments.get('new', '') if by_model else ''}".strip()
                self._files[file] = replace(made, numbers=made.numbers | typed, words=words)
        elif name in SCRIPTS and isinstance(code := arguments.get(SCRIPTS[name]), str):
            self._script(code, arguments.get("params"), outcome, label, by_model)
        elif name == "measure" and is_metric(outcome.output):
            if "sql" in arguments:  # a compiled one owes nothing to earlier calls, and is in the evidence already
                add_metric(self.evidence, outcome.output, arguments["sql"] if by_model else "")
        elif name == "read_file" and outcome.read:
            self._file(next(iter(outcome.read)), as_text(outcome.output))
        elif name == "search_files":
            for file in outcome.read:
                shown = re.escape(file.removeprefix("input:"))
                self._file(file, "\n".join(re.findall(rf"^{shown}:\d+: (.*)", as_text(outcome.output), re.MULTILINE)))
        elif name not in NO_NEW_FACTS:
            made = self._other(name, arguments, outcome.output, label, by_model)
            self._files |= dict.fromkeys([*outcome.changed, *wrote], made)
        for file, text in wrote.items():
            self._file(file, text)

    def _script(self, code: str, params: Any, outcome: ev.EffectFinished, label: str, by_model: bool) -> None:
        origin = f"{code}\n{json.dumps(params)}" if params else code
        read = {file: self._files.get(file, _Made()) for file in outcome.read}
        inherited = {number for made in read.values() for number in made.numbers}
        # Sums over a table that the model made up are made up too. A program that it wrote is no such table.
        data = [made for file, made in read.items() if not file.endswith(PROGRAMS)]
        invented = bool(data) and all(made.wholly for made in data)
        typed = origin if by_model else "read()" if inherited else ""
        if by_model and params:
            inherited |= numbers_in([value for value in _values(params) if isinstance(value, str) and " " in value])
        if inherited and not re.match(r"(?i)\W*(?:select|with)\b", code):
            typed = f"_ = {sorted(inherited)}\n{typed}"
        if not invented:
            self.evidence.add_result(outcome.output, label=label, origin=origin, typed=typed)
        written = analyse(typed)
        made = _Made(frozenset(written.literals | written.derived), invented or (by_model and not data), typed, origin)
        self._files |= dict.fromkeys(outcome.changed, made)

    def _file(self, file: str, text: str) -> None:
        name = file.removeprefix("input:")
        made = self._files.get(file, _Made(frozenset(self._handed_over) if name == file else frozenset()))
        if made.wholly or (name != file and file not in self.tables):
            return
        origin = made.origin or f"the file {name}"
        if made.words or not file.lower().endswith(PROSE):
            self.evidence.add_result(text, label=name, origin=origin, typed=_as_code(made))
        else:
            self.evidence.add_text(_without(made, text), label=name, origin=origin)

    def _other(self, name: str, arguments: dict[str, Any], output: Any, label: str, by_model: bool) -> _Made:
        """A web page, or a tool of the user's or of an MCP server, whose insides are unknown."""
        given = leaves(arguments)
        typed = set(self._handed_over).union(*(made.numbers for file, made in self._files.items() if file in given))
        if by_model:
            written = analyse(f"call({arguments!r})")
            typed |= numbers_in(arguments) | written.literals | written.derived
            # A bare whole number is an id or a size, and later counts would too often equal one by chance.
            self._handed_over |= numbers_in([value for value in _values(arguments) if not str(value).isdecimal()])
        origin = as_text(arguments.get("url") or f"{name}({as_text(arguments)[:300] if arguments else ''})")
        made = _Made(frozenset(typed), words=given if by_model else "", origin=origin)
        if name == "http_request" and isinstance(output, str) and not output.lstrip().startswith(("{", "[")):
            self.evidence.add_text(_without(made, output), label=label, origin=origin)
        else:
            self.evidence.add_result(output, label=label, origin=origin, typed=_as_code(made))
        return made


def is_write(intent: ev.EffectStarted) -> bool:
    """Whether the call puts the text that it is given into a file."""
    return intent.kind == "tool" and conduct_of(intent.name).does is Does.WRITES


def is_partial_write(intent: ev.EffectStarted) -> bool:
    """Whether the call replaces a piece of a file, and leaves the rest."""
    return is_write(intent) and "content" not in (intent.request or {})


def add_metric(evidence: Evidence, metric: dict[str, Any], typed: str = "") -> None:
    result = {key: metric[key] for key in ("columns", "rows", "unit", "definition")}
    if metric["left_out"]:
        result["definition"] = f"{metric['definition'].rstrip('.')}. Left out: {metric['left_out'].rstrip('.')}."
    evidence.add_result(result, label=metric["name"], origin=metric["sql"], typed=typed)


def is_metric(output: Any) -> bool:
    return isinstance(output, dict) and "statement" in output


def _values(value: Any) -> list[Any]:
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in _values(item)]
    return [] if value is None or isinstance(value, bool) else [value]


def leaves(value: Any, name: str = "") -> str:
    """A JSON value as paragraphs of text, in which a bare number goes by its key."""
    if isinstance(value, dict):
        return "\n\n".join(leaves(item, key) for key, item in value.items())
    if isinstance(value, list):
        return "\n\n".join(leaves(item, name) for item in value)
    return f"{name.replace('_', ' ')}: {value}" if name and len(str(value)) < 20 else str(value)


def numbers_in(value: Any) -> set[float]:
    """Every number that a value holds, however it is written: 317000, "$317K" or a cell of CSV."""
    found: set[float] = set()
    for leaf in _values(value):
        text = str(leaf)
        found |= {abs(reading.value) for quantity in scan(text, years=True) for reading in quantity.readings}
        found |= {float(digits) for digits in re.findall(r"(?<![\d.])\d{1,20}(?:\.\d+)?", text)}
    return found


def _as_code(made: _Made) -> str:
    """What was typed, as the check expects it. The words come too, or a quotation would be its own source."""
    return f"read({sorted(made.numbers)})  # {plain(made.words)}" if made.numbers or made.words else ""


def _without(made: _Made, text: str) -> str:
    typed, pieces, done = Typed(set(made.numbers)), [], 0
    for quantity in scan(text) if made.numbers else ():
        if any(typed.echoes(reading.value) for reading in quantity.readings):
            pieces.append(text[done : quantity.start])
            done = quantity.end
    return "".join(pieces) + text[done:]
