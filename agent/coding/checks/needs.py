"""Tells a failure that the code can fix from one that needs the user: a service, or something installed."""

import os
import re
import sys
from pathlib import Path

from agent.coding.checks.results import Need
from agent.coding.checks.stage import Stage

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


def find_need(text: str, stage: Stage, *, confined: bool) -> tuple[Need | None, str]:
    """`text` is the failures' output. A missing module is an install only if it is known to be someone else's."""
    if missing := _missing(text, stage):
        return "install", missing
    if confined and DOWNLOAD.search(text):
        return "service", "The test command downloads packages, and the sandbox has no network."
    if confined and SERVICE.search(text):
        return "service", (
            "The tests use the network, a local server or locks between processes, which the sandbox does not allow."
        )
    return None, ""


def _missing(text: str, stage: Stage) -> str:
    where = (
        f"Install it in {stage.python.prefix}."
        if stage.python.own
        else ("The project has no environment: make a .venv in its folder, or activate one, and install it there.")
    )
    if modules := set(MODULE.findall(text)) - sys.stdlib_module_names:
        declared = _declared(stage.copy)
        for module in sorted(modules - _own_names(stage.copy) - _own_names(stage.project)):
            name = WELL_KNOWN.get(module, module)
            spelled = re.escape(name).replace("_", "[-_.]")
            requirement = rf"""(^\s*(- )?|["'])(python-|py)?{spelled}\s*(["'\[<>=~!;@#]|$)"""
            if module in WELL_KNOWN or re.search(requirement, declared, re.IGNORECASE | re.MULTILINE):
                return f"The tests need the Python package {name}, which is not installed. {where}"
    if option := PLUGIN.search(text):
        return f"The tests need the pytest plugin that provides {option[1]}, which is not installed. {where}"
    manifest = stage.copy / "package.json"
    for name in PACKAGE.findall(text) if manifest.is_file() else ():
        if re.search(rf'"{re.escape(name)}"\s*:', manifest.read_text(errors="replace")):
            return f"The tests need the Node package {name}, which is not installed. Run npm install in the project."
    if program := PROGRAM.search(text):
        return f"The test command needs the program {program[1]}, which is not installed or not on the PATH."
    return ""


def _declared(folder: Path) -> str:
    """The project's requirements, without the lines that name the project itself and its own packages."""
    files = [file for pattern in (*DECLARATIONS, "requirements/*.txt") for file in folder.glob(pattern)]
    text = "\n".join(file.read_text(errors="replace") for file in files if file.is_file())
    return re.sub(r"\b(name|packages|py[-_]modules|include|source|known.first.party)\s*=\s*(\[[^]]*\]|\S+)", "", text)


def _own_names(folder: Path) -> set[str]:
    places = (place for place in (folder, folder / "src", folder / "tests") if place.is_dir())
    return {name.removesuffix(".py") for place in places for name in os.listdir(place)}
