"""Git's ignore rules, read from its files so that they also hold where git is not installed."""

import os
import re
import subprocess
import warnings
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

GIT_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Rule:
    """Neighbouring lines of one ignore file that act alike. Of the rules that match, the last one decides."""

    ignores: bool
    folders_only: bool
    by_name: bool  # it is held against the last part of a path only
    start: int  # the length of the path from the repository's top to the ignore file's folder
    pattern: re.Pattern[str]


def is_ignored(rules: list[Rule], path: str, is_folder: bool) -> bool:
    """`path` is from the repository's top. Whether a folder above it is ignored is the caller's to know."""
    name = path.rpartition("/")[2]
    for rule in reversed(rules):
        if (is_folder or not rule.folders_only) and rule.pattern.fullmatch(
            name if rule.by_name else path[rule.start :]
        ):
            return rule.ignores
    return False


def rules_in(file: Path, prefix: str) -> list[Rule]:
    try:
        lines = os.fsdecode(file.read_bytes()).removeprefix("\ufeff").split("\n") if file.is_file() else []
    except OSError:
        return []
    rules = []
    for ignores, run in groupby(filter(None, map(_translate, lines)), key=lambda line: line[0]):
        alike = defaultdict(list)
        for _, folders_only, by_name, expression in run:
            alike[folders_only, by_name].append(expression)
        rules += [Rule(ignores, *kind, len(prefix), _compile("|".join(found))) for kind, found in alike.items()]
    return rules


def _compile(expression: str) -> re.Pattern[str]:
    with warnings.catch_warnings(action="ignore"):  # about brackets that a later Python may read differently
        return re.compile(expression, re.DOTALL)


def _translate(line: str) -> tuple[bool, bool, bool, str] | None:
    """pathspec lets a pattern match all that lies below a match, which negations must not. So it gets whole paths."""
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    line = re.sub(r"(?<!\\) *\r?$", "", line)
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#"):
        return None
    glob = re.sub(r"(^|/)\*\*$", r"\1**/*", glob)
    glob = re.sub(r"^/?(\*\*/)+(?=[^/]*$)", "", glob)
    try:
        expression, _ = GitIgnoreSpecPattern.pattern_to_regex("/" + glob.removeprefix("/"))
        if expression is None:
            return None
        _compile(expression := expression.replace("(?P<ps_d>", "(?:"))
    except (ValueError, re.error):  # git, too, lets a broken pattern match nothing
        return None
    return not line.startswith("!"), line.endswith("/"), "/" not in glob, expression


def rules_above(root: Path) -> tuple[str, list[Rule]]:
    """The path from the top of the repository around `root` to it, and the rules that it inherits.

    A folder that its repository ignores is no part of it, and inherits nothing.
    """
    top = next((folder for folder in (root, *root.parents) if os.path.exists(folder / ".git")), None)
    if top is None:
        return "", []
    prefix, rules = "", rules_in(_git_folder(top) / "info" / "exclude", "")
    for part in root.relative_to(top).parts:
        rules += rules_in(top / prefix / ".gitignore", prefix)
        if is_ignored(rules, prefix + part, True):
            return "", []
        prefix += f"{part}/"
    return prefix, rules


def _git_folder(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that points to the real folder."""
    folder = top / ".git"
    if folder.is_file():
        folder = top / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
    if os.path.isfile(folder / "commondir"):
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    return folder


def tracked_paths(root: Path) -> set[str]:
    """The files that git tracks below `root`, and their folders. Reading the index runs nothing of the repository's."""
    command = ["git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "ls-files", "-z"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    try:
        listed = subprocess.run(
            command, cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return set()
    paths: set[str] = set()
    for path in os.fsdecode(listed).split("\0"):
        while path and path not in paths:
            paths.add(path)
            path = path.rpartition("/")[0]
    return paths
