"""The check of a document that Journeyman did not write, against files, with no run and no model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.documents import figures
from agent.documents.figures.inputs import gather
from agent.documents.options import ReadingOptions
from agent.documents.periods import parse_period
from agent.documents.told import Told
from agent.engine.files import InputFile, file_hash
from agent.run.documents import Figure
from agent.writing.checking import visible_text


@dataclass(frozen=True)
class Checked:
    text: str  # the document as it was read, which the figures' positions refer to
    figures: list[Figure]
    notices: list[str]


def check_file(
    path: Path,
    inputs: Sequence[InputFile],
    cache: Path,
    reading: ReadingOptions,
    told: Told,
    parameters: Mapping[str, Any],
) -> Checked:
    """Blocking. Of the parameters it reads context, period and amounts_in."""
    digest = file_hash(path)
    others = [given for given in inputs if given.sha256 != digest]
    return check_text(figures.strip(visible_text(path, reading)), others, cache, reading, told, parameters)


def check_text(
    text: str,
    inputs: Sequence[InputFile],
    cache: Path,
    reading: ReadingOptions,
    told: Told,
    parameters: Mapping[str, Any],
) -> Checked:
    """Blocking."""
    period = parse_period(parameters["period"]) if parameters.get("period") else None
    context, amounts_in = str(parameters.get("context") or ""), parameters.get("amounts_in")
    gathered = gather(inputs, cache, reading, told, context=context, period=period, amounts_in=amounts_in)
    return Checked(text, figures.check(text, gathered.evidence), gathered.notices)
