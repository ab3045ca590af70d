"""What a path in a tool's arguments means, and whether the tool may go there."""

import glob
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from agent.engine.files import InputFile
from agent.errors import InputError, nearest
from agent.folders import is_hidden, walk
from agent.tools.context import ToolContext

MOST_FILES = 20_000
# Held from reading a file to replacing it, so that parallel steps never lose each other's changes.
CHANGING = threading.Lock()


@dataclass(frozen=True, slots=True)
class Place:
    name: str  # what to call it in a result
    path: Path
    given: InputFile | None = None
    outside: bool = False  # neither an input nor in the run's folder

    def note_read(self, context: ToolContext) -> None:
        if self.given:
            context.note_input(self.given)
        else:
            context.note_read(self.path)


def for_reading(context: ToolContext, text: str) -> Place:
    place = _locate(context, text)
    if place.given or place.outside or place.path.exists():
        return place
    if context.trusted and (local := _below(Path.cwd(), place.name, text)).exists():
        return _locate(context, str(local))
    alike = [given for given in context.inputs if place.name in (Path(given.name).name, given.role)]
    return _input(alike[0]) if len(alike) == 1 else place


def for_writing(context: ToolContext, text: str) -> Place:
    place = _locate(context, text)
    if place.given:
        raise InputError(read_only(place.given.name))
    if place.path == context.folder or (place.path.exists() and not place.path.is_file()):
        raise InputError(f"'{text}' is a folder or a special file. Give the name of a file.")
    return place


def read_only(name: str) -> str:
    return f"'{name}' is an input, and inputs are read-only. Use another name, such as 'new-{Path(name).name}'."


def require_file(context: ToolContext, place: Place) -> None:
    if place.path.is_dir():
        raise InputError(f"'{place.name}' is a folder. Use list_files to see what is in it.")
    if not place.path.exists():
        raise missing(context, place)
    if not place.path.is_file():
        raise InputError(f"'{place.name}' is not a regular file.")


def missing(context: ToolContext, place: Place) -> InputError:
    if place.given:
        return InputError(f"The input '{place.name}' is no longer at {place.path}. Put it back there.")
    names = [] if place.outside else [found.name for found in visible(context, _locate(context, "."))]
    return InputError(f"'{place.name}' does not exist.{nearest(place.name, names)}")


def visible(context: ToolContext, start: Place) -> list[Place]:
    """The files at or below a place, inputs included. Hidden files and links are left out."""
    if start.given or start.path.is_file():
        return [start]
    inputs = {given.path: given for given in context.inputs}
    found = {
        context.label(path): Place(context.label(path), path, None, start.outside)
        for path in walk(start.path, skip=is_hidden, most=MOST_FILES)
        if path.is_file() and not path.is_symlink() and str(path) not in inputs
    }
    for given in context.inputs:
        if (context.folder / given.name).is_relative_to(start.path) or Path(given.path).is_relative_to(start.path):
            found[given.name] = _input(given)
    return [found[name] for name in sorted(found)]


def _locate(context: ToolContext, text: str) -> Place:
    if "\0" in text:
        raise InputError("A path cannot contain a NUL character.")
    try:
        os.fsencode(text)
    except UnicodeEncodeError as error:
        raise InputError(f"The path {text!a} holds a broken character. Use a name without it.") from error
    wanted = _as_on_disk(context, Path(os.path.expanduser(text) if text.startswith("~/") else text))
    for given in context.inputs:
        if wanted in (Path(given.name), Path(given.path)):
            return _input(given)
    if wanted.is_absolute() and not wanted.is_relative_to(context.folder):
        path = Path(os.path.realpath(wanted))
        if path.is_relative_to(os.path.realpath(context.folder)):
            path = _below(context.folder, path, text)
    else:
        path = _below(context.folder, wanted, text)
    identity = _identity(path)  # also catches hard links, and other spellings where letter case does not count
    for given in context.inputs:
        if path == context.folder / given.name or (identity and identity == _identity(Path(given.path))):
            return _input(given)
    return Place(context.label(path), path, outside=not path.is_relative_to(context.folder))


def _as_on_disk(context: ToolContext, wanted: Path) -> Path:
    """A model is shown "?" for each byte of a name that is not UTF-8, and can only ask for the name that way."""
    if "?" not in str(wanted) or wanted.is_absolute():
        return wanted
    pattern = glob.escape(str(wanted)).replace("[?]", "?")
    names = [Path(given.name) for given in context.inputs]
    names += [path.relative_to(context.folder) for path in context.folder.glob(pattern)]
    alike = {name for path in names for name in (path, *path.parents) if as_shown(str(name)) == str(wanted)}
    if wanted in alike or not alike:
        return wanted
    if len(alike) > 1:
        raise InputError(f"'{wanted}' stands for {len(alike)} names that are not valid UTF-8. Rename the files.")
    return alike.pop()


def as_shown(name: str) -> str:
    return name.encode(errors="replace").decode()


def _below(folder: Path, wanted: Path | str, text: str) -> Path:
    path, root = Path(os.path.realpath(folder / wanted)), os.path.realpath(folder)
    if not path.is_relative_to(root):
        raise InputError(
            f"'{text}' leads out of the run's folder, by '..' or a link. Use a plain name such as 'notes.md', "
            "or the absolute path of a file that is elsewhere."
        )
    return folder / path.relative_to(root)


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _input(given: InputFile) -> Place:
    return Place(given.name, Path(given.path), given)
