"""The texts that revisions replaced. Version 1 of a document is its first, and the file itself is its latest."""

from itertools import count, takewhile
from pathlib import Path, PurePosixPath

from agent.engine.files import write_atomically
from agent.engine.state import RunState
from agent.writing.checking import VERSIONS


def version_file(name: str, number: int) -> str:
    original = PurePosixPath(VERSIONS, name)
    return str(original.with_stem(f"{original.stem}.v{number}"))


def earlier_versions(state: RunState, name: str) -> list[int]:
    numbers = takewhile(lambda number: version_file(name, number) in state.writes, count(1))
    return [number for number in numbers if version_file(name, number) in state.files]


def keep_version(folder: Path, name: str, recorded: set[str]) -> str:
    """Copies the document, and returns the copy's name."""
    content = (folder / name).read_bytes()

    def is_free(label: str) -> bool:
        """A crash may have left this very copy, which no step then recorded."""
        path = folder / label
        return not path.exists() or (label not in recorded and path.is_file() and path.read_bytes() == content)

    label = next(filter(is_free, (version_file(name, number) for number in count(1))))
    (folder / label).parent.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / label, content)
    return label
