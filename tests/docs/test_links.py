"""Whatever the pages point to exists: other pages, their headings, source files and the names in those."""

import ast
import re

import pytest

from tests.docs.pages import MANUAL, PAGES, examples_in, name_of, tokens_of
from tests.support.terminal import ROOT

SOURCE = re.compile(r"(?<![\w/.])((?:agent|use_cases|tests|benchmarks|examples|docs|\.ci)/[\w/.-]*)(?::([\w.]+))?")
MODULE = re.compile(r"python -m ([\w.]+)")


def inline_parts(page):
    return [part for token in tokens_of(page) for part in token.children or ()]


def links_in(page):
    return [
        part.attrs.get("href") or part.attrs["src"]
        for part in inline_parts(page)
        if part.type in ("link_open", "image")
    ]


def anchors_in(page):
    """As GitHub makes them."""
    tokens = tokens_of(page)
    headings = (tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open")
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_whole(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


def defines(path, dotted_name):
    node = ast.parse(path.read_text())
    for name in dotted_name.split("."):
        node = next((child for child in node.body if name in names_of(child)), None)
        if node is None:
            return False
    return True


def names_of(statement):
    if isinstance(statement, ast.Assign):
        return [ast.unparse(target) for target in statement.targets]
    if isinstance(statement, ast.AnnAssign):
        return [ast.unparse(statement.target)]
    return [getattr(statement, "name", None)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert [link for link in links_in(page) if "://" not in link and not is_whole(page, link)] == []


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_the_source_that_a_page_names_exists(page):
    code = "\n".join(part.content for part in inline_parts(page) if part.type == "code_inline")
    added = {example.file for example in examples_in(page) if example.language in ("python", "sql")}
    named = [(path, name) for path, name in SOURCE.findall(code) if path not in added]
    named += [(f"{module.replace('.', '/')}.py", "") for module in MODULE.findall(code)]
    assert [path for path, _ in named if not (ROOT / path).exists()] == []
    assert [f"{path}:{name}" for path, name in named if name and not defines(ROOT / path, name)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_in(ROOT / "README.md")}
    assert [name_of(page) for page in MANUAL[1:] if page not in linked] == []


def test_the_pages_that_the_code_names_exist():
    files = [ROOT / ".env.example", *(ROOT / "agent").rglob("*.py"), *(ROOT / "use_cases").rglob("*.py")]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w-]+\.md", file.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_the_readme_gives_the_commands_that_ci_runs():
    def targets(path):
        return re.findall(r"^make (check|test)\b", (ROOT / path).read_text(), re.MULTILINE)

    assert targets("README.md") == targets(".ci/run") == ["check", "test"]
