"""Finds what is wrong with files without running their tests: syntax errors, and what the linter says."""

import json
import os
import re
import shlex
import shutil
import tomllib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

from agent.coding.checks.results import StaticProblem
from agent.coding.checks.stage import Stage, staged
from agent.engine.threads import in_thread
from agent.tools import sandbox

LARGEST_FILE = 8 * 2**20
MOST_PER_FILE = 200
MOST_PER_COMMAND = 200  # files, as a command's length is limited
SECONDS = 120
PYTHON, JAVASCRIPT = (".py", ".pyi"), (".js", ".mjs", ".cjs")
ESLINT_READS = (*JAVASCRIPT, ".jsx", ".ts", ".tsx", ".mts", ".cts", ".vue")
# Code that fails or misleads when it runs: undefined names, misplaced statements, broken format strings.
REAL_ERRORS = "F50,F521,F522,F524,F63,F7,F82"
WITH_COMMENTS = re.compile(r"(^|/)([jt]sconfig[^/]*|\.eslintrc|\.?devcontainer|deno|\.vscode/[^/]*)\.json$")
IS_MODULE = re.compile(rb"^(import|export)[ {*]", re.MULTILINE)
# Compiles without running, in the project's own version of Python.
COMPILE = """
import json, sys
for name in sys.argv[1:]:
    try:
        compile(open(name, "rb").read(), name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line, text = getattr(error, "lineno", None) or 1, getattr(error, "msg", None) or str(error)
        print(json.dumps([name, line, "%s: %s" % (type(error).__name__, text)]))
"""

Checker = Callable[[Stage, list[str]], Awaitable[list[StaticProblem]]]


async def static_problems(folder: Path, project: Path, paths: Iterable[str]) -> list[StaticProblem]:
    """The problems in `paths`, which are relative to `folder`. Files that are not there are passed over."""
    names = sorted({name for name in map(str, paths) if _is_checkable(folder, name)})
    found = await in_thread(lambda: [problem for name in names for problem in _data_syntax(folder, name)])
    found += await _code_problems(folder, project, names)
    found.sort(key=lambda problem: (problem.path, problem.line))
    return [problem for _, same in groupby(found, lambda it: it.path) for problem in islice(same, MOST_PER_FILE)]


async def _code_problems(folder: Path, project: Path, names: list[str]) -> list[StaticProblem]:
    python = [name for name in names if name.endswith(PYTHON)]
    scripts = [name for name in names if name.endswith(ESLINT_READS)] if shutil.which("node") else []
    if not (python or scripts):
        return []
    async with staged(folder, project) as stage:
        found = await _syntax_then_lint(stage, python, _python_syntax, _ruff)
        found += await _syntax_then_lint(stage, scripts, _node_syntax, _eslint)
        return [replace(problem, message=stage.plain(problem.message[:300])) for problem in found]


async def _syntax_then_lint(
    stage: Stage, names: list[str], check_syntax: Checker, lint: Checker
) -> list[StaticProblem]:
    """A file with a syntax error is not linted."""
    found = await _in_batches(check_syntax, stage, names)
    broken = {problem.path for problem in found if problem.kind == "syntax"}
    return found + await _in_batches(lint, stage, [name for name in names if name not in broken])


async def _in_batches(check: Checker, stage: Stage, names: list[str]) -> list[StaticProblem]:
    found = []
    for start in range(0, len(names), MOST_PER_COMMAND):
        found += await check(stage, names[start : start + MOST_PER_COMMAND])
    return found


def _is_checkable(folder: Path, name: str) -> bool:
    path = folder / name
    return path.is_file() and path.resolve().is_relative_to(folder.resolve()) and path.stat().st_size <= LARGEST_FILE


def _data_syntax(folder: Path, name: str) -> list[StaticProblem]:
    import yaml

    suffix = Path(name).suffix.lower()
    if suffix not in (".json", ".toml", ".yaml", ".yml") or WITH_COMMENTS.search(name):
        return []
    content = (folder / name).read_bytes()
    try:
        if suffix == ".json":
            json.loads(content, parse_int=str)
        elif suffix == ".toml":
            tomllib.loads(content.decode("utf-8-sig"))
        elif not re.search(rb"(?<!\$)\{\{|\{%", content):  # a template is YAML only once it is filled in
            for _ in yaml.parse(content, yaml.SafeLoader):  # builds nothing, so a project's own tags are no error
                pass
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        message = " ".join(str(getattr(error, "problem", None) or error).split())
        lines = re.findall(r"\bline (\d+)", str(error))
        line = int(lines[-1]) if lines else len(content.splitlines()) or 1
        return [
            StaticProblem(
                name, line, "syntax", f"Invalid {suffix[1:].upper()}: {message.partition(': line ')[0][:300]}"
            )
        ]
    return []


async def _run(stage: Stage, *argv: str) -> sandbox.Completed:
    """For programs that only read the code, and so may run where there is no sandbox."""
    return await stage.run(shlex.join(argv), confined=sandbox.status().available, seconds=SECONDS)


def _failed(tool: str, names: list[str], done: sandbox.Completed) -> list[StaticProblem]:
    """A check that did not work must not look like one that found nothing."""
    cause = " ".join((done.stderr or done.stdout)[:1000].decode(errors="replace").split())
    cause = f"it exceeded the {done.exceeded} limit" if done.exceeded else cause
    return [StaticProblem(name, 1, "lint", f"{tool} could not check this file: {cause}") for name in names]


async def _python_syntax(stage: Stage, names: list[str]) -> list[StaticProblem]:
    done = await _run(stage, "python", "-I", "-S", "-W", "ignore", "-c", COMPILE, *names)
    if done.returncode:
        return _failed("Python", names, done)
    return [StaticProblem(name, line, "syntax", text) for name, line, text in map(json.loads, done.stdout.splitlines())]


async def _ruff(stage: Stage, names: list[str]) -> list[StaticProblem]:
    from ruff import find_ruff_bin

    own = stage.python.prefix / "bin" / "ruff"
    program = own if stage.python.own and own.is_file() else Path(find_ruff_bin())
    stage.readable.append(program)
    check = [str(program), "check", "--no-cache", "--no-fix", "--exit-zero", "--output-format", "json"]
    configured = [name for name in names if _has_ruff_settings(stage.copy, name)]
    others = [name for name in names if name not in configured]

    async def for_real_errors(files: list[str]) -> list[StaticProblem]:
        done = await _run(stage, *check, "--isolated", "--select", REAL_ERRORS, "--", *files)
        return _failed("ruff", files, done) if done.returncode else _ruff_problems(stage, done)

    found = []
    if configured:
        done = await _run(stage, *check, "--force-exclude", "--", *configured)
        if done.returncode:  # settings that this version cannot read
            found += _failed("With the project's settings, ruff", configured, done)
            found += await for_real_errors(configured)
        else:
            found += _ruff_problems(stage, done)
    if others:
        found += await for_real_errors(others)
    return found


def _ruff_problems(stage: Stage, done: sandbox.Completed) -> list[StaticProblem]:
    found = []
    for entry in json.loads(done.stdout or "[]"):
        if entry["code"] in (None, "invalid-syntax", "E902"):  # Python has the last word on syntax and encodings
            continue
        path = os.path.relpath(entry["filename"], stage.copy)
        found.append(StaticProblem(path, entry["location"]["row"], "lint", f"{entry['code']} {entry['message']}"))
    return found


def _has_ruff_settings(root: Path, name: str) -> bool:
    for parent in Path(name).parents:
        settings = root / parent / "pyproject.toml"
        if any((root / parent / file).is_file() for file in ("ruff.toml", ".ruff.toml")) or (
            settings.is_file() and b"[tool.ruff" in settings.read_bytes()
        ):
            return True
    return False


async def _node_syntax(stage: Stage, names: list[str]) -> list[StaticProblem]:
    found = []
    for name in (name for name in names if name.endswith(JAVASCRIPT)):
        # A bundler takes modules whatever package.json says, and Node passes a module that it had to guess at unread.
        if name.endswith(".js") and IS_MODULE.search((stage.copy / name).read_bytes()):
            done = await _run(stage, "sh", "-c", f"node --input-type=module --check < {shlex.quote(name)}")
        else:
            done = await _run(stage, "node", "--check", f"./{name}")
        error = re.search(r":(\d+)\n(?s:.*?)^(SyntaxError: .*)", done.stderr.decode(errors="replace"), re.MULTILINE)
        if error and "token '<'" not in error[2]:  # JSX, which Node cannot judge
            found.append(StaticProblem(name, int(error[1]), "syntax", error[2]))
        elif done.returncode and not error:
            found += _failed("Node", [name], done)
    return found


async def _eslint(stage: Stage, names: list[str]) -> list[StaticProblem]:
    """Its settings are a program, so it runs only in the sandbox."""
    if not (stage.copy / "node_modules" / ".bin" / "eslint").exists() or not sandbox.status().available:
        return []
    done = await _run(stage, "eslint", "--format", "json", *(f"./{name}" for name in names))
    try:
        files = json.loads(done.stdout)
    except ValueError:
        return [] if b"couldn't find" in done.stderr and b"config" in done.stderr else _failed("eslint", names, done)
    return [
        StaticProblem(
            os.path.relpath(file["filePath"], stage.copy),
            it.get("line") or 1,
            "syntax" if it.get("fatal") else "lint",
            f"{it.get('ruleId') or ''} {it['message']}".strip(),
        )
        for file in files
        for it in file["messages"]
        if it["severity"] == 2  # warnings do not fail the project's own check either
    ]
