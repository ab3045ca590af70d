"""Finds a project's Python environment, and builds a disposable one in front of it.

Commands never use the real environment directly. The one in front sees all of its packages and scripts, redirects an
editable install to the copy, and takes whatever a command installs: so a `pip install -e .` in a Makefile cannot
point the user's environment at a folder that is about to be deleted.
"""

import os
import re
import shlex
import site
import sys
import sysconfig
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

PROBES = Path(__file__).with_name("probes")
USUAL_NAMES = (".venv", "venv", "env", ".env")
PYTEST_PACKAGES = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
PYTHON_SCRIPT = re.compile(rb"#![^\n]*(python|pypy)|#!/bin/sh\n'''exec'")  # the second is pip's form for long paths
# `uv run pytest` and the like: the environment is already active, and the real tool would try to update it.
RUN_ONLY = """#!/bin/sh
if [ "$1" = run ]; then
  shift
  while :; do case "$1" in
    -m|--module) shift; exec python -m "$@";;
    --extra|--group|--only-group|--with|--python|-p|--package) shift 2;;
    -*) shift;;
    *.py) exec python "$@";;
    *) exec "$@";;
  esac; done
fi
PATH="${PATH#*"${0%/*}":}" exec "${0##*/}" "$@"
"""


@dataclass(frozen=True, slots=True)
class Python:
    prefix: Path
    executable: Path
    home: Path  # the folder of the base interpreter's executable
    sites: list[Path]
    own: bool  # False for Journeyman's, which stands in where a project has none

    @property
    def library(self) -> str:
        """Such as "python3.12"."""
        return self.sites[0].parent.name if self.own else Path(sysconfig.get_path("stdlib")).name

    def has(self, package: str) -> bool:
        return any((folder / package).exists() for folder in self.sites)

    @property
    def can_borrow_pytest(self) -> bool:
        """Journeyman's pytest is pure Python, and runs wherever Journeyman would."""
        version = re.search(r"3\.(\d+)", self.library)
        return bool(version and int(version[1]) >= 11)

    @property
    def readable(self) -> list[Path]:
        """Never a base interpreter's whole prefix, which may be ~/.local or /usr."""
        bases = {self.home.resolve().parent, self.executable.resolve().parent.parent}
        found = [base / name for base in bases for name in ("bin", "lib", "lib64", "include")]
        found += self.sites
        is_environment = (self.prefix / "pyvenv.cfg").exists() or (self.prefix / "conda-meta").exists()
        if self.own and is_environment:
            found.append(self.prefix)
        return found


def find_python(project: Path) -> Python:
    """The environment in the project's folder, else the activated one, else Journeyman's."""
    inside = [project / name for name in USUAL_NAMES] + sorted(path.parent for path in project.glob("*/pyvenv.cfg"))
    active = [os.environ.get("VIRTUAL_ENV")]
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":  # which most shells activate unasked
        active.append(os.environ.get("CONDA_PREFIX"))
    others = [Path(path) for path in active if path and Path(path).resolve() != Path(sys.prefix).resolve()]
    for prefix in [*inside, *others]:
        executable = prefix / "bin" / "python"
        sites = sorted({path.resolve() for path in prefix.glob("lib*/p*/site-packages")})
        if sites and os.path.exists(executable):
            home = re.search(r"^home\s*=\s*(.+)", _settings(prefix), re.MULTILINE)
            return Python(prefix, executable, Path(home[1].strip()) if home else executable.parent, sites, own=True)
    folders = list(site.getsitepackages())
    if site.ENABLE_USER_SITE:
        folders.append(site.getusersitepackages())
    executable = Path(sys.executable)
    return Python(Path(sys.prefix), executable, executable.resolve().parent, list(map(Path, folders)), own=False)


def broken_environment(project: Path) -> Path | None:
    """An environment whose interpreter is gone, as after an upgrade of Python."""
    links = (project / name / "bin" / "python" for name in USUAL_NAMES)
    return next((link.parents[1] for link in links if link.is_symlink() and not link.exists()), None)


def _settings(prefix: Path) -> str:
    path = prefix / "pyvenv.cfg"
    return path.read_text(errors="replace") if path.is_file() else ""


def build_front(python: Python, front: Path, project: Path, copy: Path) -> dict[str, str]:
    """Make the disposable environment at `front`, and return the variables that activate it (PATH apart)."""
    _make_interpreter(python, front)
    _add_scripts(python, front / "bin")
    if python.own:
        (front / "launchers").mkdir()
        for name in ("uv", "poetry", "pdm", "pipenv"):
            _write_script(front / "launchers" / name, RUN_ONLY)
    _add_packages(python, front, project, copy)
    variables = {"VIRTUAL_ENV": str(front)}
    if not python.own:
        # Journeyman's own packages bring pytest plugins that are slow to load and that the project never asked for.
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return variables


def _make_interpreter(python: Python, front: Path) -> None:
    (front / "bin").mkdir(parents=True)
    settings = _settings(python.prefix) if python.own else ""
    (front / "pyvenv.cfg").write_text(settings or f"home = {python.home}\ninclude-system-site-packages = false\n")
    for name in {"python", "python3", python.library}:
        (front / "bin" / name).symlink_to(python.executable.resolve())
    for name in ("share", "etc"):
        if python.own and (python.prefix / name).is_dir():
            (front / name).symlink_to(python.prefix / name)


def _add_scripts(python: Python, folder: Path) -> None:
    """The real environment's Python scripts are run by the interpreter in front. Its other programs are linked."""

    def running(arguments: str) -> str:
        return f'#!/bin/sh\nexec {shlex.quote(str(folder / "python"))} {arguments} "$@"\n'

    scripts = {"activate": "deactivate() { :; }\n", "pytest": running("-m pytest")}
    scripts |= dict.fromkeys(("pip", "pip3"), running("-m pip"))
    for program in _programs_of(python):
        with program.open("rb") as file:
            is_python = PYTHON_SCRIPT.match(file.read(1024))
        if is_python:
            scripts[program.name] = running(shlex.quote(str(program)))
        else:
            scripts.pop(program.name, None)
            (folder / program.name).symlink_to(program)
    for name, text in scripts.items():
        _write_script(folder / name, text)


def _programs_of(python: Python) -> list[Path]:
    """What a project's own environment has installed, apart from its interpreter and its activation scripts."""
    if not python.own:
        return []
    files = (file for file in (python.prefix / "bin").iterdir() if not file.name.lower().startswith("activate"))
    return [file for file in files if file.is_file() and not INTERPRETER.fullmatch(file.name)]


def _add_packages(python: Python, front: Path, project: Path, copy: Path) -> None:
    """Only the probes are installed. One of them adds the real environment's packages as Python starts."""
    packages = front / "lib" / python.library / "site-packages"
    packages.mkdir(parents=True)
    sites = [str(path) for path in python.sites]
    if python.own and not python.has("pytest") and python.can_borrow_pytest:
        sites.append(str(lend_pytest(front / "lent")))
    for probe in PROBES.glob("_journeyman_*.py"):
        (packages / probe.name).symlink_to(probe)
    layout = {
        "sites": sites,
        "own": python.own,
        "projects": [str(project), str(project.resolve())],
        "environment": [str(python.prefix), str(python.prefix.resolve())] if python.own else [],
        "copy": str(copy),
    }
    (packages / "journeyman.pth").write_text(f"import _journeyman_site; _journeyman_site.install(**{layout!a})\n")


def lend_pytest(folder: Path) -> Path:
    """Fill a folder with links to Journeyman's pytest."""
    folder.mkdir(exist_ok=True)
    for package in map(distribution, PYTEST_PACKAGES):
        for name in {file.parts[0] for file in package.files or ()} - {"..", "__pycache__"}:
            (folder / name).symlink_to(str(package.locate_file(name)))
    return folder


def _write_script(path: Path, text: str) -> None:
    path.write_text(text)
    path.chmod(0o755)
