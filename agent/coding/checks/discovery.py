"""Which files are tests, and which command runs them."""

import json
import re
from pathlib import Path, PurePosixPath

from agent.coding.checks.python import find_python
from agent.folders import is_clutter, walk

TEST_FOLDERS = {"test", "tests", "__tests__"}
PYTEST_NAME = re.compile(r"test_.*\.py|.*_test\.py")
NODE_NAME = re.compile(r"(test|test-.*|.*[._-]test)\.[cm]?js")
TEST_NAME = re.compile(
    rf"{PYTEST_NAME.pattern}|{NODE_NAME.pattern}|(conftest|tests?)\.py|.*\.(test|spec)\.[cm]?[jt]sx?"
    r"|.*_(test|spec)\.(go|rs|rb|exs|c|cc|cpp|sh)|test_.*\.(rb|c|cc|cpp|sh)|.*[a-z]Tests?\.(java|kt|cs|php|swift)"
)
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


def is_test_file(path: str) -> bool:
    """Tests and what belongs to them, such as fixtures in a folder of tests."""
    name = PurePosixPath(path)
    return bool(TEST_NAME.fullmatch(name.name)) or not TEST_FOLDERS.isdisjoint(name.parts[:-1])


def find_test_command(folder: Path, project: Path) -> str | None:
    """A shell command for `run_tests`, in which `python` is the project's. A project in two languages gets both."""
    tests = [PurePosixPath(name) for name in file_names(folder) if is_test_file(name)]
    commands = [_python(folder, project, tests), _node(folder, tests)]
    commands += [
        command
        for marker, command in (("Cargo.toml", "cargo test --no-fail-fast"), ("go.mod", "go test -v ./..."))
        if (folder / marker).is_file()
    ]
    found = [command for command in commands if command]
    recipe = re.search(r"^test\s*:(?!=).*(\n\t.*)*", _text(folder, "GNUmakefile", "Makefile", "makefile"), re.MULTILINE)
    # A recipe knows the project's options, but one that installs or starts things cannot work in the sandbox.
    if recipe and not (found and re.search(r"^test\s*:[ \t]*[^\s#]|install|docker|tox|nox|\bsync\b", recipe[0])):
        return "make test"
    if len(found) > 1:
        return "; ".join(["failed=0", *(f"{command} || failed=1" for command in found), "exit $failed"])
    return found[0] if found else None


def _python(folder: Path, project: Path, tests: list[PurePosixPath]) -> str | None:
    if re.search(r"^\[(tool[.:])?pytest", _text(folder, *PYTEST_SETTINGS), re.MULTILINE):
        return "python -m pytest"
    names = [path.name for path in tests if path.suffix == ".py" and "test" in path.name and path.name != "conftest.py"]
    if not names:
        return None
    python = find_python(project)
    if (folder / "manage.py").is_file() and not python.has("pytest_django"):
        return "python manage.py test"
    if not python.has("pytest") and not python.can_borrow_pytest:
        return _unittest(folder)
    if not any(map(PYTEST_NAME.fullmatch, names)):
        return "python -m pytest -o 'python_files=test*.py'"  # unittest's pattern, which takes in tests.py
    return "python -m pytest"


def _unittest(folder: Path) -> str:
    """It looks only into packages, so it has to be pointed at a plain folder of tests."""
    start = next((name for name in ("tests", "test") if (folder / name).is_dir()), None)
    if start and not (folder / start / "__init__.py").exists():
        return f"python -m unittest discover -s {start}"
    return "python -m unittest discover"


def _node(folder: Path, tests: list[PurePosixPath]) -> str | None:
    try:
        script = str(json.loads(_text(folder, "package.json"))["scripts"]["test"])
    except (ValueError, LookupError, TypeError):
        script = ""
    if script and "no test specified" not in script:
        return "npm test"
    scripts = (path for path in tests if path.suffix in (".js", ".mjs", ".cjs"))
    if any(re.search(r"node:test|['\"](node:)?assert", _text(folder, str(path))) for path in scripts):
        return "node --test"
    return None


def file_names(folder: Path) -> list[str]:
    """The project's own files, as paths from its root."""
    return [path.relative_to(folder).as_posix() for path in walk(folder, skip=is_clutter) if not path.is_dir()]


def _text(folder: Path, *names: str) -> str:
    files = (folder / name for name in names)
    return "\n".join(file.read_text("utf-8-sig", errors="replace") for file in files if file.is_file())
