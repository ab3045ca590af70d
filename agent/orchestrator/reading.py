"""Before any work builds on a new run's inputs, says what cannot be read and what could change a result."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from agent.documents.formats import DocumentFormat, format_of
from agent.documents.options import ReadingOptions
from agent.engine.expressions import templates
from agent.engine.files import InputFile
from agent.errors import InputError
from agent.run.steps import ModelStep, StepSpec, ToolStep
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.words import counted

MOST_LINES = 30


@dataclass(frozen=True)
class Needs:
    """What can be told, before it starts, of the inputs that a run will read."""

    about: str  # the words in which it may name them
    named_only: bool = False  # it reads no others
    at_least_one: bool = False  # it is an error if no input at all can be read

    @classmethod
    def of_steps(cls, stored: Iterable[Json], task: str, parameters: Json) -> Self:
        steps = [StepSpec.read(step) for step in stored]
        parts = [part for step in steps for part in step.parts()]
        chooses = any(map(_chooses_later, parts))
        said = [task if chooses else "", parameters, [part.own_templates for part in parts]]
        # JSON would run a line break into the name after it, as in "FROM\nsales".
        about = json.dumps(said, ensure_ascii=False, default=str).replace("\\n", " ").replace("\\t", " ")
        return cls(about, named_only=not chooses)


def _chooses_later(step: StepSpec) -> bool:
    """Whether it may come to read a table that the workflow does not name."""
    if not isinstance(step, ToolStep):
        return isinstance(step, ModelStep)
    if not conduct_of(step.tool).needs_tables:
        return "tables" in str(step.inputs.get("code", ""))
    source = step.inputs.get("sql") or step.inputs.get("table")
    return not source or any(name != "parameters" for name, _ in templates(source))


def notes_on(inputs: Sequence[InputFile], cache: Path, reading: ReadingOptions, needs: Needs) -> list[str]:
    """Blocking. At most one line for each input that is opened, those that cannot be read first."""
    # The readers are slow to import, and a run with no inputs does without them.
    from agent.documents.notes import file_line
    from agent.documents.overview import overview

    seen = overview(inputs, cache, reading, needs.about, named_only=needs.named_only)
    problems = seen.problems | _document_problems(seen.documents, reading)
    if needs.at_least_one and len(problems) + len(seen.unopened) == len(inputs):
        _require_one(seen.unopened, problems, cache, reading)
    sources = dict.fromkeys(table.source for table in seen.tables)
    lines = [*problems.values(), *filter(None, (file_line(given, seen.tables) for given in sources))]
    if len(lines) <= MOST_LINES:
        return lines
    more = counted(len(lines) - MOST_LINES, "more input")
    return [*lines[:MOST_LINES], f"And notes on {more}: journeyman readings --input FILE shows a file's."]


def _document_problems(documents: Iterable[InputFile], reading: ReadingOptions) -> dict[InputFile, str]:
    from agent.documents.text import read_text

    problems = {}
    for given in documents:
        if isinstance(format_of(given.path), DocumentFormat):
            try:
                read_text(Path(given.path), reading)
            except InputError as error:
                problems[given] = str(error)
    return problems


def _require_one(rest: list[InputFile], problems: dict[InputFile, str], cache: Path, reading: ReadingOptions) -> None:
    """All that were opened have problems. Goes on through the rest as far as one that can be read."""
    from agent.documents.tables import load_readable

    for given in rest:
        if not (load_readable([given], cache, reading)[1] or _document_problems([given], reading)):
            return
    raise InputError("\n".join(list(problems.values())[:MOST_LINES]))
