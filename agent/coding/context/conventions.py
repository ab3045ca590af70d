"""How a project wants its code written: what it says to agents, and what its files show."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path, PurePosixPath

from agent.coding.context.project_text import ProjectText
from agent.coding.context.relevance import TEST
from agent.coding.context.symbols import language_of
from agent.models.base import estimate_tokens

GUIDES = ("AGENTS.md", "CLAUDE.md")  # in each folder, the first that has any text
MOST_READ = 64 * 2**10
SAMPLED = 20
SETTINGS = (
    "pyproject.toml ruff.toml .ruff.toml setup.cfg tox.ini pytest.ini .flake8 package.json .prettierrc "
    ".prettierrc.json biome.json rustfmt.toml .rustfmt.toml pom.xml build.gradle build.gradle.kts Gemfile .editorconfig"
)
FRAMEWORKS = {
    "Python": ("pytest", "unittest"),
    "JavaScript": ("vitest", "jest", "mocha", "node:test"),
    "TypeScript": ("vitest", "jest", "mocha", "node:test"),
    "Java": ("junit", "testng"),
    "Kotlin": ("kotest", "junit"),
    "Ruby": ("rspec", "minitest"),
}
BUILT_IN = {"Go": "go test", "Rust": "cargo test"}
LINE_LENGTH = re.compile(r"(?:line[-_]length|printWidth|lineWidth|max_width)\"? *[=:] *(\d{2,3})\b")


def conventions(project: ProjectText, paths: list[str], relevant: list[str], language: str | None, budget: int) -> str:
    """Within the budget. Short guides are whole, and long ones share what is left."""
    parts = [*_guides(project, relevant)]
    if language:
        parts.insert(0, ("Seen in the project:", "\n".join(_facts(project, paths, relevant, language))))
    fitted: dict[tuple[str, str], str] = {}
    for part in sorted(parts, key=lambda part: len(part[1])):
        fitted[part] = _cut(*part, budget // (len(parts) - len(fitted)) - 2)
        budget -= estimate_tokens(fitted[part]) + 2 if fitted[part] else 0
    return "\n\n".join(filter(None, map(fitted.get, parts)))


def _cut(title: str, text: str, budget: int) -> str:
    whole = f"{title}\n{text}"
    if estimate_tokens(whole) <= budget:
        return whole
    size = budget * 3
    while size > 0:
        whole_words = text[:size].rpartition(" ")[0] or text[:size]
        cut = f"{title}\n{whole_words} [cut]"
        if estimate_tokens(cut) <= budget:
            return cut
        size = size * 19 // 20
    return ""


def _guides(project: ProjectText, relevant: list[str]) -> Iterator[tuple[str, str]]:
    """Outermost first, since the nearer one overrides."""
    root = os.path.realpath(project.folder)
    above = {parent for path in relevant for parent in PurePosixPath(path).parents} | {PurePosixPath()}
    for parent in sorted(above):
        for name in GUIDES:
            path = Path(os.path.realpath(Path(root, parent, name)))  # one is often a link to the other
            if path.is_relative_to(root) and (text := project.start_of(path, MOST_READ).strip()):
                scope = f" (for files in {parent}/)" if parent.parts else ""
                yield f"{parent / name}{scope}:", text
                break


def _facts(project: ProjectText, paths: list[str], relevant: list[str], language: str) -> Iterator[str]:
    own = [path for path in paths if language_of(path) == language]
    tests = [path for path in own if TEST.search(path) and not path.endswith(("__init__.py", "conftest.py"))]
    code = [path for path in own if not TEST.search(path)]
    settings = "\n".join(project.start_of(name, MOST_READ) for name in SETTINGS.split())
    yield f"{language}, in {_homes(code)}." if code else f"{language}."
    yield _about_tests(tests, relevant, _framework(language, _sample(project, tests), settings))
    yield from _about_style(language, _sample(project, [path for path in relevant if path in own] + code), settings)


def _about_tests(tests: list[str], relevant: list[str], framework: str | None) -> str:
    if not tests:
        return f"No test files yet; it is set up for {framework}." if framework else "No test files yet."
    example = next((path for path in relevant if path in tests), tests[0])
    subject = f"Tests ({framework})" if framework else "Tests"
    return f"{subject} are in {_homes(tests)}, such as {example}."


def _about_style(language: str, sources: list[str], settings: str) -> Iterator[str]:
    if indentation := _indentation(sources):
        yield f"Indent with {indentation}."
    if length := LINE_LENGTH.search(settings):
        yield f"Lines have at most {length[1]} characters."
    if language == "JavaScript" and re.search(r'"type": *"module"', settings):
        yield "Files are ES modules."


def _sample(project: ProjectText, paths: list[str]) -> list[str]:
    """The first few, and others from all over."""
    spread = paths[:5] + paths[5 :: len(paths) // SAMPLED + 1]
    return [project.start_of(path, MOST_READ // 4) for path in spread]


def _homes(paths: list[str]) -> str:
    def home(path: str) -> str:
        folders = path.split("/")[:-1]
        return "".join(f"{name}/" for name in folders[: 2 if folders[:1] == ["src"] else 1]) or "the root folder"

    counts = Counter(map(home, paths))
    return ", ".join(name for name, _ in counts.most_common(3)) + (" and elsewhere" if len(counts) > 3 else "")


def _framework(language: str, tests: list[str], settings: str) -> str | None:
    known = FRAMEWORKS.get(language, ())
    used = Counter(name for text in tests for name in known if re.search(rf"\b{name}\b(?!\.mock| import mock)", text))
    if language == "Python":
        used.update("pytest" for text in tests if re.search(r"(?m)^(?:async )?def test", text))
    configured = (name for name in known if re.search(rf"\b{name}\b", settings))
    return max(used, key=used.__getitem__, default=None) or next(configured, BUILT_IN.get(language))


def _indentation(texts: list[str]) -> str | None:
    """The commonest step in, after a line that opens a block."""
    steps: Counter[str] = Counter()
    for text in texts:
        for above, line in pairwise(filter(str.strip, text.split("\n"))):
            step = (len(line) - len(line.lstrip())) - (len(above) - len(above.lstrip()))
            if step > 0 and (above.rstrip().endswith((":", "{")) or above.lstrip().startswith(("def ", "class "))):
                steps["tabs" if line.startswith("\t") else f"{step} spaces"] += 1
    return max(steps, key=steps.__getitem__, default=None)
