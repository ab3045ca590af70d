"""Tells a failure that the code can fix from one that needs the user: a service, or something installed.

A test can print anything. So a need takes a fact: the sandbox refused something, an import found nothing, a declared
package is absent, or the exit status says so. The patterns here only tie such a fact to a failure, since programs also
try sockets and imports that they can do without. Words with no fact behind them give a hint, and nothing else.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from agent.coding.checks.diagnosis import Diagnosis, Symptoms, hint
from agent.coding.checks.env_files import env_warning
from agent.coding.checks.services import find_services
from agent.coding.checks.stage import Stage

NOT_FOUND, PYTEST_USAGE = 127, 4  # exit statuses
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


def find_need(symptoms: Symptoms, stage: Stage, *, confined: bool) -> Diagnosis:
    """The first need that a fact bears out, or else the first hint. This blocks."""
    diagnoses = list(_installs(symptoms.text, symptoms, stage))
    if confined:
        diagnoses = [*_hidden_programs(symptoms), *diagnoses, *find_services(symptoms, stage.network)]
    if confirmed := next((diagnosis for diagnosis in diagnoses if diagnosis.need), None):
        return confirmed
    hints = [diagnosis.text for diagnosis in diagnoses[:1]]
    if symptoms.failures:
        hints.append(env_warning("\n".join(symptoms.failures.values()), stage.project, stage.copy))
    return Diagnosis(None, " ".join(filter(None, hints)))


def _hidden_programs(symptoms: Symptoms) -> Iterator[Diagnosis]:
    """In namespaces, a program that the sandbox may not read looks as if it were not installed."""
    programs = [*PROGRAM.finditer(symptoms.text)]
    if symptoms.status == NOT_FOUND and programs and (path := shutil.which(programs[-1][1])):
        blocked = [name for name, failure in symptoms.failures.items() if programs[-1][0] in failure]
        yield Diagnosis("service", f"The test command needs {path}, which the sandbox cannot read.", blocked)


def _installs(text: str, symptoms: Symptoms, stage: Stage) -> Iterator[Diagnosis]:
    def diagnosis(is_fact: bool, words: str, subject: str, what: str, rest: str) -> Diagnosis:
        if not is_fact:
            return hint(f"{what} is missing")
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
