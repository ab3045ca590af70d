"""Guesses which test files are about some changed files, from names and imports. The whole suite has the last word."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path, PurePosixPath

from agent.coding.checks.discovery import TEST_FOLDERS, TEST_NAME, file_names

MOST_FILES = 8  # beyond the changed tests themselves
MOST_CHANGED_TESTS = 40
READ_BYTES = 2**20
SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
LANGUAGES = {".py": "python", ".go": "go", ".rs": "rust", **dict.fromkeys(SCRIPTS, "script")}
# What tells a file of tests from a helper or a fixture beside it.
HOLDS_TESTS = {
    "python": re.compile(r"^[ \t]*(async )?def test|^class \w*Test", re.MULTILINE),
    "script": re.compile(r"(?<![\w.])(describe|it|test|suite)(\.\w+)*[(`]"),
    "go": re.compile(r"^func (Test|Example|Fuzz)", re.MULTILINE),
    "rust": re.compile(r"#\[(\w+::)?\w*test\b"),
}
TEST_AFFIX = re.compile(r"^tests?[_-]|[._-](tests?|spec)$")
FOLDER_MODULES = ("__init__", "index", "mod")  # files that go by the name of their folder
PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from ([\w.]+) )?import (\([^()]*\)|.*)", re.MULTILINE)
SCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require|mock)[ (]*["']([^"'\n]+)["']""")


class Nearness(IntEnum):
    NAMED_AND_IMPORTS = 0
    NAMED = 1
    IMPORTS = 2
    SAME_PACKAGE = 3


@dataclass(frozen=True)
class Candidate:
    path: PurePosixPath
    imports: set[str]  # modules, as paths without a suffix. Only a relative import is sure to start at the root.


def nearest_tests(folder: Path, changed: Sequence[str]) -> list[str]:
    """The test files to run first. Empty if none is near, or if that would be all of them. This blocks."""
    tests = _candidates(folder)
    sources = [PurePosixPath(name) for name in changed if name not in tests or name.endswith(".rs")]
    ranks = {name: rank for name, test in tests.items() if (rank := _best_rank(test, sources))}
    own = [name for name in dict.fromkeys(changed) if name in tests]
    others = sorted(ranks.keys() - set(own), key=lambda name: (ranks[name], name))
    nearest = own[:MOST_CHANGED_TESTS] + others[:MOST_FILES]
    return nearest if len(nearest) < len(tests) else []


def _candidates(folder: Path) -> dict[str, Candidate]:
    found = {}
    for name in file_names(folder):
        path = PurePosixPath(name)
        if not _may_hold_tests(path) or not (folder / name).is_file():
            continue
        with (folder / name).open("rb") as file:
            text = file.read(READ_BYTES).decode(errors="replace")
        if HOLDS_TESTS[LANGUAGES[path.suffix]].search(text):
            found[name] = Candidate(path, _imports(path, text))
    return found


def _may_hold_tests(path: PurePosixPath) -> bool:
    match LANGUAGES.get(path.suffix):
        case "rust":  # unit tests are in the file that they test
            return True
        case "python":
            return "test" in path.name and path.name != "conftest.py"
        case "go":
            return path.name.endswith("_test.go")
        case "script":
            return bool(TEST_NAME.fullmatch(path.name)) or not {*TEST_FOLDERS, "spec"}.isdisjoint(path.parts)
    return False


def _imports(path: PurePosixPath, text: str) -> set[str]:
    if path.suffix == ".py":
        return _python_imports(path, text)
    if path.suffix == ".rs":
        return {
            word for used in re.findall(r"^[ \t]*use ([^;]*)", text, re.MULTILINE) for word in re.split(r"\W", used)
        }
    modules = set()
    for target in SCRIPT_IMPORT.findall(text):
        if target.startswith("."):
            modules.add(_module(PurePosixPath(posixpath.normpath(path.parent / target))))
        elif target.startswith(("@/", "~/", "src/")):  # the usual aliases of the source folder
            modules.add(_module(PurePosixPath(target.partition("/")[2])))
    return modules


def _python_imports(path: PurePosixPath, text: str) -> set[str]:
    modules = set()
    for origin, names in PYTHON_IMPORT.findall(text):
        base = origin.lstrip(".").replace(".", "/")
        if dots := len(origin) - len(origin.lstrip(".")):
            base = posixpath.normpath(posixpath.join(path.parent, *[".."] * (dots - 1), base))
        modules.add(base)
        modules |= {posixpath.join(base, name.replace(".", "/")) for name in re.findall(r"\w[\w.]*", names)}
    return modules


def _module(path: PurePosixPath) -> str:
    """The path as an import would have it."""
    if path.suffix in LANGUAGES:
        path = path.with_suffix("")
    return str(path.parent if path.name in FOLDER_MODULES else path)


def _best_rank(test: Candidate, sources: Sequence[PurePosixPath]) -> tuple[Nearness, int] | None:
    """Lower is nearer. Of two tests that are as near, the one that shares more folder names comes first."""
    ranks = []
    for source in sources:
        nearness = _nearness(test, source)
        if nearness is not None:
            ranks.append((nearness, -len(set(test.path.parent.parts) & set(source.parent.parts))))
    return min(ranks, default=None)


def _nearness(test: Candidate, source: PurePosixPath) -> Nearness | None:
    if LANGUAGES.get(source.suffix) != LANGUAGES[test.path.suffix]:
        return None
    if source.name == "conftest.py":
        return Nearness.SAME_PACKAGE if test.path.is_relative_to(source.parent) else None
    parts = _module(source).split("/")
    is_named = _plain(TEST_AFFIX.sub("", PurePosixPath(_module(test.path)).name)) == _plain(parts[-1])
    if source.suffix == ".go":
        if test.path.parent != source.parent:
            return None
        return Nearness.NAMED if is_named else Nearness.SAME_PACKAGE
    if any("/".join(parts[start:]) in test.imports for start in range(len(parts))):
        return Nearness.NAMED_AND_IMPORTS if is_named else Nearness.IMPORTS
    return Nearness.NAMED if is_named else None


def _plain(name: str) -> str:
    return re.sub(r"[._-]", "", name).lower()
