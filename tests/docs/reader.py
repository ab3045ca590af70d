"""Follows a page as its reader would: in one folder, from top to bottom, with the real program."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import Example
from tests.support.terminal import PATIENCE, PROGRAM, ROOT, environment

WAITING = 3
# What differs from one run to the next: a run's folder, an id, a time of day and a duration.
VARYING = re.compile(r"outputs/\d{4}-\d\d-\d\d-|\b(?:[0-9a-f]{6}){1,2}\b|\b\d\d:\d\d:\d\d\b|\b[\d.]+ ?m?s\b")


class Reader:
    def __init__(self, folder: Path, variables: dict[str, str], *, edits_the_code: bool = False):
        self.checkout = folder / "checkout"
        self.checkout.mkdir()
        for package in ("agent", "use_cases", "examples"):
            if edits_the_code:
                shutil.copytree(ROOT / package, self.checkout / package)
            else:
                (self.checkout / package).symlink_to(ROOT / package)
        programs = folder / "bin"
        programs.mkdir()
        for name, command in {"journeyman": PROGRAM, "python": [sys.executable]}.items():
            (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
            (programs / name).chmod(0o755)
        code = self.checkout if edits_the_code else ROOT
        self.variables = environment(folder, PATH=f"{programs}:{os.environ['PATH']}", PYTHONPATH=str(code), **variables)
        del self.variables["JOURNEYMAN_HOME"]

    def follow(self, example: Example) -> None:
        if example.language == "diff":
            self._add_lines(example)
        elif example.file:
            self._save(example)
        elif example.language == "console":
            for command, expected in transcript(example.text):
                printed = self._run(example, ["bash", "-e", "-c", command], may_wait=True)
                missing = first_missing(expected, printed)
                assert missing is None, f"{example.place}: `{command}` did not print {missing!r}, but:\n{printed}"
        elif example.language == "sh":
            self._run(example, ["bash", "-e", "-c", example.text])
        else:
            assert example.language == "python", f"{example.place} is neither run nor saved"
            self._run(example, [sys.executable, "-c", example.text])

    def _save(self, example: Example) -> None:
        path = self._path_of(example)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(example.text)

    def _add_lines(self, example: Example) -> None:
        path = self._path_of(example)
        lines = example.text.splitlines(keepends=True)
        before = "".join(line[1:] for line in lines if not line.startswith("+"))
        assert path.read_text().count(before) == 1, f"{example.place} does not fit {example.file}"
        path.write_text(path.read_text().replace(before, "".join(line[1:] for line in lines)))

    def _path_of(self, example: Example) -> Path:
        path = (self.checkout / example.file).resolve()
        assert path.is_relative_to(self.checkout.resolve()), f"{example.place} would change the real checkout"
        return path

    def _run(self, example: Example, command: list[str], *, may_wait: bool = False) -> str:
        done = subprocess.run(
            command,
            cwd=self.checkout,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=3 * PATIENCE,
        )
        is_waiting = may_wait and done.returncode == WAITING
        assert done.returncode == 0 or is_waiting, f"{example.place}: status {done.returncode}\n{done.stdout}"
        return done.stdout


def transcript(text: str) -> list[tuple[str, list[str]]]:
    """Each command of a `console` block, with the lines below it."""
    commands: list[tuple[str, list[str]]] = []
    for line in text.replace("\\\n", "").splitlines():
        if line.startswith("$ "):
            commands.append((line.removeprefix("$ "), []))
        else:
            commands[-1][1].append(line)
    return commands


def first_missing(expected: list[str], printed: str) -> str | None:
    """The first of the lines that was not printed in its turn. A page may leave lines out."""
    remaining = map(_steady, printed.splitlines())
    for line in expected:
        if line.strip() in ("", "..."):
            continue
        pattern = ".*".join(map(re.escape, _steady(line).split("...")))
        if not any(re.fullmatch(pattern, candidate) for candidate in remaining):
            return line
    return None


def _steady(line: str) -> str:
    return " ".join(VARYING.sub("?", line).split())
