"""Tells a failure that the code can fix from one that needs the user: a service, or something installed.

A test can print anything. So a need takes a fact: the sandbox refused something, an import found nothing, a declared
package is absent, or the exit status says so. The patterns here only tie such a fact to a failure, since programs also
try sockets and imports that they can do without. Words with no fact behind them give a hint, and nothing else.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agent.coding.checks.reports import Reported
from agent.coding.checks.results import Need
from agent.coding.checks.stage import Stage

NOT_FOUND, PYTEST_USAGE = 127, 4  # exit statuses
SERVICE = re.compile(
    r"(socket|_socket|synchronize|connection)\.py.*\n(.*\n){0,3}.*(Operation not permitted|Permission denied)"
    r"|(socket|connect|listen|dial|bind|Errno 1\]).{0,80}(Operation not permitted|EPERM)"
    r"|(urlopen error|new connection:|ConnectError:) \[Errno 1\]|SemLock|could not bind on any address"
    r"|name resolution|resolve host|EAI_AGAIN|Cannot connect to the Docker daemon",
    re.IGNORECASE,
)
DOWNLOAD = re.compile(
    r"failed to (download|get `\S+` as a dependency)|go: downloading|Could not find a version that satisfies"
    r"|Failed to (fetch|download)|npm (error|ERR!) (network|request to)"
)
MODULE = re.compile(r"No module named '?([A-Za-z_]\w*)(?![\w.])")
PACKAGE = re.compile(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)")
PROGRAM = re.compile(
    r"^(?:\S*(?:sh|make(?:\[\d+\])?): )(?:line )?(?:\d+: )?([\w.-]+): (?:(?:command )?not found|No such file)", re.M
)
PLUGIN = re.compile(r"pytest.*error: unrecognized arguments: (--cov|-n|--numprocesses|--timeout|--asyncio|--benchmark)")
DECLARATIONS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "environment.yml", "*requirements*.txt")
# fmt: off
WELL_KNOWN = {  # import name -> what installs it
    "PIL": "pillow", "bs4": "beautifulsoup4", "cv2": "opencv-python", "dateutil": "python-dateutil",
    "dotenv": "python-dotenv", "jwt": "pyjwt", "sklearn": "scikit-learn", "yaml": "pyyaml",
    **{name: name for name in (
        "aiohttp", "boto3", "click", "django", "fastapi", "flask", "freezegun", "httpx", "hypothesis", "jinja2",
        "matplotlib", "numpy", "openpyxl", "pandas", "psycopg", "psycopg2", "pydantic", "pytest", "redis", "requests",
        "scipy", "sqlalchemy", "sympy", "tensorflow", "torch", "typer",
    )},
}
# fmt: on


@dataclass(frozen=True, slots=True)
class Diagnosis:
    need: Need | None = None
    text: str = ""
    blocked: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Symptoms:
    found: Reported
    failures: Mapping[str, str]  # the text of each
    output: str
    status: int


def find_need(symptoms: Symptoms, stage: Stage, *, confined: bool) -> Diagnosis:
    """The first need that a fact bears out, or else the first hint."""
    text = "\n".join([*symptoms.failures.values(), symptoms.output])
    diagnoses = list(_installs(text, symptoms, stage))
    if confined:
        diagnoses += _services(text, symptoms)
    if confirmed := next((diagnosis for diagnosis in diagnoses if diagnosis.need), None):
        return confirmed
    return diagnoses[0] if diagnoses else Diagnosis()


def _hint(suggested: str) -> Diagnosis:
    return Diagnosis(None, f"The output reads as if {suggested}, but nothing else shows that.")


def _services(text: str, symptoms: Symptoms) -> Iterator[Diagnosis]:
    uses = "The tests use the network, a local server or locks between processes, which the sandbox does not allow."
    for pattern, explanation in (
        (DOWNLOAD, "The test command downloads packages, and the sandbox has no network."),
        (SERVICE, uses),
    ):
        if not pattern.search(text):
            continue
        blocked = _refused(pattern, symptoms)
        if blocked or (symptoms.found.refusals and not symptoms.failures):  # the command may not have got to a test
            yield Diagnosis("service", explanation, blocked)
        else:
            yield _hint("the tests need the network")
    if any(symptoms.found.was_refused.values()):
        yield Diagnosis(None, "The sandbox refused a socket or a lock during a test that failed. That may be why.")


def _refused(pattern: re.Pattern[str], symptoms: Symptoms) -> list[str]:
    """The failures that read like a refusal, and during which there was one."""
    found = symptoms.found
    suspects = [name for name in symptoms.failures if found.was_refused.get(name, found.refusals > 0)]
    if blocked := [name for name in suspects if pattern.search(symptoms.failures[name])]:
        return blocked
    if not pattern.search(symptoms.output):
        return []
    # A thread or a child process may have printed the error. A file that cannot be imported always has its own.
    return [name for name in suspects if not name.endswith(".py")]


def _installs(text: str, symptoms: Symptoms, stage: Stage) -> Iterator[Diagnosis]:
    def diagnosis(is_fact: bool, words: str, subject: str, what: str, rest: str) -> Diagnosis:
        if not is_fact:
            return _hint(f"{what} is missing")
        blocked = [name for name, failure in symptoms.failures.items() if words in failure]
        return Diagnosis("install", f"{subject} {what}, which is not installed{rest}", blocked)

    where = f". Install it in {stage.python.prefix}."
    if not stage.python.own:
        where = ". The project has no environment: make a .venv in its folder, or activate one, and install it there."
    for module, words, name in _python_packages(text, stage):
        yield diagnosis(module in symptoms.found.missing, words, "The tests need", f"the Python package {name}", where)
    if option := PLUGIN.search(text):
        is_fact = symptoms.status == PYTEST_USAGE
        yield diagnosis(is_fact, option[0], "The tests need", f"the pytest plugin that provides {option[1]}", where)
    for name, words in _absent_node_packages(text, stage):
        yield diagnosis(True, words, "The tests need", f"the Node package {name}", ". Run npm install in the project.")
    if programs := [*PROGRAM.finditer(text)]:
        words, name = programs[-1][0], programs[-1][1]  # the exit status is that of the last command
        is_fact = symptoms.status == NOT_FOUND
        yield diagnosis(is_fact, words, "The test command needs", f"the program {name}", " or not on the PATH.")


def _python_packages(text: str, stage: Stage) -> Iterator[tuple[str, str, str]]:
    """Each module that the text misses and that is known to be someone else's, with those words and its package."""
    words = {found[1]: found[0] for found in MODULE.finditer(text)}
    if not (modules := words.keys() - sys.stdlib_module_names):
        return
    declared = _declared(stage.copy)
    for module in sorted(modules - _own_names(stage.copy) - _own_names(stage.project)):
        name = WELL_KNOWN.get(module, module)
        spelled = re.escape(name).replace("_", "[-_.]")
        requirement = rf"""(^\s*(- )?|["'])(python-|py)?{spelled}\s*(["'\[<>=~!;@#]|$)"""
        if module in WELL_KNOWN or re.search(requirement, declared, re.IGNORECASE | re.MULTILINE):
            yield module, words[module], name


def _absent_node_packages(text: str, stage: Stage) -> Iterator[tuple[str, str]]:
    """Each package that the text misses, that package.json names and that node_modules lacks, with those words."""
    manifest = stage.copy / "package.json"
    if not manifest.is_file():
        return
    declared = manifest.read_text(errors="replace")
    for name, words in {found[1]: found[0] for found in PACKAGE.finditer(text)}.items():
        if re.search(rf'"{re.escape(name)}"\s*:', declared) and not os.path.exists(stage.copy / "node_modules" / name):
            yield name, words


def _declared(folder: Path) -> str:
    """The project's requirements, without the lines that name the project itself and its own packages."""
    files = [file for pattern in (*DECLARATIONS, "requirements/*.txt") for file in folder.glob(pattern)]
    text = "\n".join(file.read_text(errors="replace") for file in files if file.is_file())
    return re.sub(r"\b(name|packages|py[-_]modules|include|source|known.first.party)\s*=\s*(\[[^]]*\]|\S+)", "", text)


def _own_names(folder: Path) -> set[str]:
    places = (place for place in (folder, folder / "src", folder / "tests") if place.is_dir())
    return {name.removesuffix(".py") for place in places for name in os.listdir(place)}
