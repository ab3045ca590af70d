"""What a model is shown of the files that came with a request."""

from collections.abc import Sequence
from pathlib import Path

from agent.coding.workspace.project_workspace import ATTACHED
from agent.documents.options import ReadingOptions
from agent.documents.text import read_text
from agent.engine.files import InputFile
from agent.errors import InputError
from agent.executor.window import clip

MOST_SHOWN = 10


def attached_text(inputs: Sequence[InputFile], reading: ReadingOptions, tokens: int) -> str:
    """Blocks. The start and the end of each, under the name by which the rest can be read."""
    shown, others = inputs[:MOST_SHOWN], inputs[MOST_SHOWN:]
    parts = []
    for given in shown:
        try:
            text = clip(read_text(Path(given.path), reading), tokens // len(shown))
        except InputError as error:
            text = str(error)
        parts.append(f"=== {ATTACHED}{given.name}\n{text}")
    if others:
        parts.append(clip(f"Also: {', '.join(ATTACHED + given.name for given in others)}", tokens // MOST_SHOWN))
    return "\n".join(parts)
