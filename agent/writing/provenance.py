"""Follows a model's own numbers through tool calls and files, so that none of them comes back as a source."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from agent.documents import sql
from agent.documents.figures import Evidence
from agent.documents.figures.sources.grid import is_identifier
from agent.documents.figures.text.numbers import scan
from agent.documents.figures.text.words import plain
from agent.documents.figures.typed.taint import Typed, echoes
from agent.documents.formats import DOCUMENT_SUFFIXES
from agent.documents.metrics.result import MetricResult
from agent.engine import events as ev
from agent.engine.expressions import as_text
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Does, Gives
from agent.writing.sources import Sources

PROSE = (".md", ".markdown", ".txt", *DOCUMENT_SUFFIXES)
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

    evidence: Sources
    tables: set[str]  # the labels of the inputs that are tables; the others are in the evidence whole
    _files: dict[str, _Made] = field(default_factory=dict)
    _handed_over: set[float] = field(default_factory=set)  # to tools that may keep it and give it back later

    def add(
        self, intent: ev.EffectStarted, outcome: ev.EffectFinished, label: str, wrote: dict[str, str], *, by_model: bool
    ) -> None:
        """`wrote` has the documents that the call left. `by_model`: its arguments may hold a model's words."""
        conduct, arguments = conduct_of(intent.name), intent.request or {}
        if conduct.does is Does.WRITES:
            self._write(arguments if by_model else {}, outcome, conduct.writes_whole_file, by_model)
        elif conduct.script and isinstance(code := arguments.get(conduct.script), str):
            self._script(code, arguments.get("params"), outcome, label, by_model)
        elif is_measurement(intent, outcome):
            if "sql" in arguments:  # a compiled one owes nothing to earlier calls, and is in the evidence already
                add_metric(self.evidence, outcome.output, arguments["sql"] if by_model else "")
        elif conduct.gives is Gives.PAGE and outcome.read:
            self._file(next(iter(outcome.read)), as_text(outcome.output))
        elif conduct.gives is Gives.MATCHES:
            self._matches(outcome)
        elif conduct.gives is not Gives.NO_FACTS:  # answers and memories are taken from their own records
            made = self._other(intent.name, arguments, outcome.output, label, by_model)
            self._files |= dict.fromkeys([*outcome.changed, *wrote], made)
        for file, text in wrote.items():
            self._file(file, text)

    def _write(self, typed: dict[str, Any], outcome: ev.EffectFinished, is_whole: bool, by_model: bool) -> None:
        """`typed` has the call's arguments if a model chose them."""
        numbers = numbers_in([typed.get("content"), typed.get("new")])
        for file in outcome.changed:
            made = _Made(wholly=by_model) if is_whole else self._files.get(file, _Made())
            words = f"{made.words} {typed.get('new', '')}".strip()
            self._files[file] = replace(made, numbers=made.numbers | numbers, words=words)

    def _matches(self, outcome: ev.EffectFinished) -> None:
        for file in outcome.read:
            shown = re.escape(file.removeprefix("input:"))
            self._file(file, "\n".join(re.findall(rf"^{shown}:\d+: (.*)", as_text(outcome.output), re.MULTILINE)))

    def _script(self, code: str, params: Any, outcome: ev.EffectFinished, label: str, by_model: bool) -> None:
        origin = f"{code}\n{json.dumps(params)}" if params else code
        read = {file: self._files.get(file, _Made()) for file in outcome.read}
        inherited = {number for made in read.values() for number in made.numbers}
        if by_model:
            inherited |= _numbers_in_sentences(params)
        typed = _typed_for(code, origin if by_model else "", inherited)
        # Sums over a table that the model made up are made up too. A program that it wrote is no such table.
        data = [made for file, made in read.items() if not file.endswith(PROGRAMS)]
        is_invented = bool(data) and all(made.wholly for made in data)
        if not is_invented:
            self.evidence.add_result(outcome.output, label=label, origin=origin, typed=typed)
        has_no_data = is_invented or (by_model and not data)
        made = _Made(Typed(typed).numbers, has_no_data, typed, origin)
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
            typed |= numbers_in(arguments)
            for value in _values(arguments):  # such as the expression that a calculator is given
                typed |= Typed(str(value)).numbers
            # A bare whole number is an id or a size, and later counts would too often equal one by chance.
            self._handed_over |= numbers_in([value for value in _values(arguments) if not str(value).isdecimal()])
        origin = as_text(arguments.get("url") or f"{name}({as_text(arguments)[:300] if arguments else ''})")
        made = _Made(frozenset(typed), words=given if by_model else "", origin=origin)
        is_page = conduct_of(name).gives is Gives.WEB_PAGE and isinstance(output, str)
        if is_page and not output.lstrip().startswith(("{", "[")):
            self.evidence.add_text(_without(made, output), label=label, origin=origin)
        else:
            self.evidence.add_result(output, label=label, origin=origin, typed=_as_code(made))
        return made


def _numbers_in_sentences(params: Any) -> set[float]:
    return numbers_in([value for value in _values(params) if isinstance(value, str) and " " in value])


def _typed_for(code: str, by_model: str, inherited: set[float]) -> str:
    """What the check takes as typed: the script if a model wrote it, and the model's numbers that reach it."""
    if not inherited:
        return by_model
    typed = by_model or "read()"
    return typed if sql.is_query(code) else f"print({sorted(inherited)})\n{typed}"


def is_write(intent: ev.EffectStarted) -> bool:
    """Whether the call puts the text that it is given into a file."""
    return intent.kind == "tool" and conduct_of(intent.name).does is Does.WRITES


def is_partial_write(intent: ev.EffectStarted) -> bool:
    """Whether the call replaces a piece of a file, and leaves the rest."""
    return is_write(intent) and not conduct_of(intent.name).writes_whole_file


def add_metric(evidence: Evidence | Sources, metric: MetricResult, typed: str = "") -> None:
    definition = metric["definition"]
    if metric["left_out"]:
        definition = f"{definition.rstrip('.')}. Left out: {metric['left_out'].rstrip('.')}."
    labels, values = metric["columns"][: len(metric["groups"])], metric["columns"][len(metric["groups"]) :]
    values = [f"{name} value" if is_identifier(name) else name for name in values]  # "Number of order id" is no id
    result = {"columns": [*labels, *values], "rows": metric["rows"], "unit": metric["unit"], "definition": definition}
    result["period"] = metric["period"]
    evidence.add_result(result, label=metric["name"], origin=metric["sql"], typed=typed)


def is_measurement(intent: ev.EffectStarted, outcome: ev.EffectFinished) -> bool:
    """Whether the call's output is a `MetricResult`."""
    return conduct_of(intent.name).gives is Gives.METRIC and is_metric(outcome.output)


def is_metric(output: Any) -> bool:
    return isinstance(output, dict) and "statement" in output


def _values(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [leaf for item in value for leaf in _values(item)]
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
    return f"print(read(), {sorted(made.numbers)})  # {plain(made.words)}" if made.numbers or made.words else ""


def _without(made: _Made, text: str) -> str:
    if not made.numbers:
        return text
    pieces, done = [], 0
    for quantity in scan(text):
        if any(echoes(reading.value, made.numbers) for reading in quantity.readings):
            pieces.append(text[done : quantity.start])
            done = quantity.end
    return "".join(pieces) + text[done:]
