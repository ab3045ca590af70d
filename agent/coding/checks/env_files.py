"""Says when tests may fail for want of the project's `.env` files, which no copy has. It never tells a value."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agent.coding.workspace.listing import TEMPLATES
from agent.folders import LITTER, walk

CODE = (".py", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".sh", ".ini", ".toml", ".json")
# A loader of such files, or a path to one. `process.env` is neither.
LOADS = r"dotenv|env[-_]file|[\s\"'/]\.env\b"
MOST_FILES, LARGEST_FILE = 5000, 2**20
MOST_NAMED = 5
ADVICE = (
    "The team's tests never get such a file, as it may hold secrets. "
    "Give them values that are safe to share in the command, as in --test 'NAME=value COMMAND'."
)


def env_warning(failures: str, project: Path, copy: Path) -> str:
    """Empty unless the failures or the code mention such a file, or a variable that one sets."""
    files = [path for path in sorted(project.glob(".env*")) if _is_withheld(path, copy)]
    if not files:
        return ""
    names = list(dict.fromkeys(name for path in files for name in _variables(path)))
    where = " or ".join(path.name for path in files)
    if named := [name for name in names if re.search(rf"\b{name}\b", failures)]:
        return f"The failures name {', '.join(named[:MOST_NAMED])}, which the project's {where} sets. {ADVICE}"
    mention = re.compile("|".join([LOADS, *(rf"\b{name}\b" for name in names)]))
    if mention.search(failures) or any(map(mention.search, _code(copy))):
        return f"The code uses the project's {where}, so tests may fail without it. {ADVICE}"
    return ""


def _is_withheld(path: Path, copy: Path) -> bool:
    is_env_file = path.name == ".env" or (path.name.startswith(".env.") and not path.name.endswith(TEMPLATES))
    return is_env_file and path.is_file() and not (copy / path.name).exists()


def _variables(path: Path) -> list[str]:
    """Only a name that has a value: a line that is a bare word could be part of a secret."""
    from dotenv.parser import parse_stream

    lines = parse_stream(io.StringIO(_text(path)))
    return [line.key for line in lines if line.key and line.key.isidentifier() and (line.value or "").strip("=")]


def _code(copy: Path) -> Iterator[str]:
    paths = walk(copy, skip=lambda path: path.name in LITTER or path.name == "node_modules")
    for path in islice(paths, MOST_FILES):
        if (path.suffix in CODE or path.name == "Makefile") and path.is_file() and not path.is_symlink():
            yield _text(path)


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(LARGEST_FILE)
    except OSError:
        return ""
