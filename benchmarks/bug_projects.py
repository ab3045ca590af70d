"""The projects with real bugs: fetching a release, making a fresh copy, and judging a fix by the next release's tests.

The newer release is unpacked only into temporary folders, so an agent finds neither the fix nor its tests on disk.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

TEST_COMMANDS = {"python": "python -m pytest", "javascript": "node --test"}
TEST_FOLDERS = {"python": "tests", "javascript": "test"}
REPORT_OPTIONS = {
    "python": "--continue-on-collection-errors --junitxml",
    "javascript": "--test-reporter junit --test-reporter-destination",
}
UNTRACKED = [".venv/", "node_modules/", "__pycache__/", ".pytest_cache/", ".cache/", ".aider*"]
SUITE_SECONDS = 600


@dataclass(frozen=True)
class Case:
    name: str
    package: str
    language: str
    older: str
    newer: str
    install: list[str]
    test_files: list[str]
    must_pass: list[str]
    symptom: str
    spare: bool = False
    own_command: str | None = None  # for the agent, where the project does not use the runner that judges

    @property
    def test_command(self) -> str:
        return self.own_command or TEST_COMMANDS[self.language]


def load_cases() -> list[Case]:
    tables = tomllib.loads(Path(__file__).with_name("bugs.toml").read_text())
    return [Case(name, **fields) for name, fields in tables.items()]


def call(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def activated_path(project: Path) -> str:
    return f"{project / '.venv' / 'bin'}{os.pathsep}{os.environ['PATH']}"


def prepare(case: Case, work: Path) -> str:
    """Make the older release a repository, prove the case, and record the tests that a fix must keep passing."""
    project = work / "projects" / case.name
    shutil.rmtree(project, ignore_errors=True)
    with _release(case, case.older) as older:
        shutil.copytree(older, project)
    _install(case, project)
    _commit(project)
    with _release(case, case.newer) as newer:
        before = _passing_tests(case, project, project, newer)
        start = time.monotonic()
        after = _passing_tests(case, newer, project, newer)
    if unproved := set(case.must_pass) - (after - before):
        raise RuntimeError(f"{case.name}: {sorted(unproved)} do not turn to passing. These do: {after - before}")
    _kept_file(case, work).write_text(json.dumps(sorted(before & after), indent=0))
    seconds = time.monotonic() - start
    return f"{case.name}: {len(case.must_pass)} to fix, {len(before & after)} to keep, {seconds:.0f} s a suite"


def is_prepared(case: Case, work: Path) -> bool:
    return _kept_file(case, work).exists()


def judge(case: Case, work: Path, changed: Path) -> tuple[list[str], list[str]]:
    """The bug's tests that still fail, and the tests that the change broke."""
    original = work / "projects" / case.name
    kept = set(json.loads(_kept_file(case, work).read_text()))
    with _release(case, case.newer) as newer:
        passing = _passing_tests(case, changed, original, newer)
        if kept - passing:  # a test counts as broken only if it fails twice, since a busy machine can fail one
            passing |= kept & _passing_tests(case, changed, original, newer)
    return sorted(set(case.must_pass) - passing), sorted(kept - passing)


def fresh_copy(project: Path, copy: Path) -> None:
    shutil.copytree(project, copy, symlinks=True)
    _repoint_environment(project, copy)


def _kept_file(case: Case, work: Path) -> Path:
    return work / "projects" / f"{case.name}.kept.json"


@contextmanager
def _release(case: Case, version: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if case.language == "python":
            options = ["--no-deps", "--no-binary", case.package, "--dest", name]
            call(sys.executable, "-m", "pip", "download", *options, f"{case.package}=={version}")
        else:
            call("npm", "pack", f"{case.package}@{version}", cwd=folder)
        (archive,) = folder.iterdir()
        (folder / "source").mkdir()
        call("tar", "-xf", archive, "-C", folder / "source", "--strip-components=1", "--no-same-owner")
        yield folder / "source"


def _install(case: Case, project: Path) -> None:
    if case.language == "python":
        call(sys.executable, "-m", "venv", "--without-pip", project / ".venv")
        python = project / ".venv" / "bin" / "python"
        call(sys.executable, "-m", "pip", "--python", python, "install", "--editable", project, *case.install)
        return
    # In the project itself, npm would also install every linter and benchmark tool in package.json.
    with tempfile.TemporaryDirectory() as folder:
        call("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *case.install)
        shutil.move(Path(folder, "node_modules"), project)
    manifest = json.loads((project / "package.json").read_text())
    if case.package in manifest.get("devDependencies", {}):  # its tests import it by name
        (project / "node_modules" / case.package).symlink_to("..")


def _commit(project: Path) -> None:
    call("git", "init", "--initial-branch=main", cwd=project)
    (project / ".git" / "info" / "exclude").write_text("\n".join(UNTRACKED) + "\n")
    call("git", "config", "user.name", "Maintainer", cwd=project)
    call("git", "config", "user.email", "maintainer@example.com", cwd=project)
    call("git", "add", ".", cwd=project)
    call("git", "commit", "--message", "Import the release", cwd=project)


def _repoint_environment(original: Path, copy: Path) -> None:
    """An editable install and a venv's scripts name the project by its absolute path."""
    for pattern in ("bin/*", "lib/*/site-packages/*.pth", "lib/*/site-packages/__editable__*.py"):
        for file in (copy / ".venv").glob(pattern):
            if file.is_file() and not file.is_symlink():
                file.write_bytes(file.read_bytes().replace(bytes(original), bytes(copy)))


def _passing_tests(case: Case, source: Path, original: Path, newer: Path) -> set[str]:
    """Run the original's suite, with the case's newer test files, on that source. The source's own tests are unused."""
    environment = ".venv" if case.language == "python" else "node_modules"
    tests = TEST_FOLDERS[case.language]
    with tempfile.TemporaryDirectory() as folder:
        trial, report = Path(folder, "project"), Path(folder, "report.xml")
        left_out = shutil.ignore_patterns(".git", "__pycache__", environment)
        shutil.copytree(source, trial, symlinks=True, ignore=left_out)
        shutil.copytree(original / environment, trial / environment, symlinks=True)
        _repoint_environment(original, trial)
        shutil.rmtree(trial / tests, ignore_errors=True)
        shutil.copytree(original / tests, trial / tests)
        for name in case.test_files:
            shutil.copy(newer / name, trial / name)
        command = [*TEST_COMMANDS[case.language].split(), *REPORT_OPTIONS[case.language].split(), str(report)]
        variables = {"PATH": activated_path(trial), "HOME": folder, "LANG": "C.UTF-8"}
        try:
            subprocess.run(command, cwd=trial, env=variables, capture_output=True, timeout=SUITE_SECONDS)
        except subprocess.TimeoutExpired:
            return set()
        return _passed_in(report, case.language) if report.exists() else set()


def _passed_in(report: Path, language: str) -> set[str]:
    """Node's report does not name files, so a title that several tests share passes only if they all do."""
    passed: set[str] = set()
    others: set[str] = set()
    for test in ElementTree.parse(report).iter("testcase"):
        name = test.attrib["name"]
        if language == "python":
            name = f"{test.attrib['classname']}.{name}"
        if any(child.tag in ("failure", "error", "skipped") for child in test):
            others.add(name)
        else:
            passed.add(name)
    return passed - others
