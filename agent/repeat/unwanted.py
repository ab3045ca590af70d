"""What Journeyman added to a document and a person then deleted. A repeat does not add it again."""

from contextlib import suppress

from agent.documents.options import ReadingOptions
from agent.engine.state import RunState
from agent.errors import InputError
from agent.run.alterations import INSERTIONS
from agent.writing.altered import alterations_of
from agent.writing.checking import read_document


def unwanted_in(state: RunState, reading: ReadingOptions) -> dict[str, list[str]]:
    """Blocking. As `Details.unwanted`, with those that the run itself was told to leave out."""
    unwanted = {step: list(parts) for step, parts in state.details.unwanted.items()}
    for step in state.steps.values():
        for name, insertions in (step.recorded(INSERTIONS) or {}).items():
            with suppress(OSError, InputError):
                texts = {name: read_document(state.folder, name, reading)}
                standing = {one.new for one in alterations_of(state, texts) if one.file == name}
                if deleted := [one.part for one in insertions if one.part and one.new not in standing]:
                    unwanted.setdefault(step.id, []).extend(deleted)
    return unwanted
