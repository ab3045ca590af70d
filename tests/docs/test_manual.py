"""The manual's examples, run as they are written."""

import itertools
import json
import re
import shlex
import subprocess
import tomllib

import pytest

from agent.cli.arguments import parse
from agent.engine.workflow_file import parse_document
from agent.errors import InputError
from tests.docs.model import acme_server, large_model, small_writer
from tests.docs.pages import MANUAL, Example, examples_in, name_of
from tests.docs.reader import Reader, first_missing
from tests.support.providers import provider_server

RUN_ELSEWHERE = ["service.md"]  # by tests/server/test_graphs.py, which checks each reply
SEQUELS = {"tasks.md": ["tracing.md", "again.md"]}  # pages whose examples go on from those of another
PARSERS = {"json": json.loads, "toml": tomllib.loads, "yaml": parse_document}
EXAMPLES = [example for page in MANUAL for example in examples_in(page)]


def runnable_in(page):
    return [example for example in examples_in(page) if not example.is_parse_only]


def commands_in(script):
    """The arguments of each `journeyman` command."""
    for line in script.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        words = list(itertools.dropwhile(re.compile(r"\w+=").match, words))
        if words[:1] == ["journeyman"]:
            yield words[1:]


def starting_pages():
    others = [*RUN_ELSEWHERE, *itertools.chain(*SEQUELS.values())]
    return [page for page in MANUAL if runnable_in(page) and page.name not in others]


def model_for(page):
    """The tutorial shows what a reader with no key gets."""
    if page.name == "tutorial.md":
        return provider_server("openai", small_writer, window=8192)
    return provider_server("gemini", large_model())


@pytest.mark.parametrize("page", starting_pages(), ids=name_of)
def test_a_reader_can_follow_the_page(page, tmp_path):
    pages = [page, *map(page.with_name, SEQUELS.get(page.name, ()))]
    with model_for(page) as server, acme_server() as acme:
        variables = server.env | acme | {"JOURNEYMAN_MODEL": server.spec}
        reader = Reader(tmp_path, variables, edits_the_code=page.name == "extending.md")
        for example in itertools.chain(*map(runnable_in, pages)):
            reader.follow(example)
    assert server.violations == []


@pytest.mark.parametrize("example", [one for one in EXAMPLES if one.is_parse_only], ids=lambda one: one.place)
def test_a_script_that_cannot_run_here_parses(example):
    assert example.language == "sh"
    subprocess.run(["bash", "-n"], input=example.text, text=True, check=True)
    for arguments in commands_in(example.text):
        parse(arguments)


@pytest.mark.parametrize("example", [one for one in EXAMPLES if one.language in PARSERS], ids=lambda one: one.place)
def test_a_file_parses(example):
    assert PARSERS[example.language](example.text)


def test_a_wrong_option_in_a_script_is_noticed():
    (arguments,) = commands_in("A=1 journeyman serve \\\n  --prot 80  # why")
    with pytest.raises(InputError, match="--prot"):
        parse(arguments)


def test_a_transcript_must_have_the_real_lines_in_their_order():
    printed = "Run 0cb934a6cb47\nRevenue was $5,819.\nDone in 1.2 s"
    assert first_missing(["Run 393560da2166", "...", "Done in 40 ms"], printed) is None
    assert first_missing(["Revenue was $5,820..."], printed) == "Revenue was $5,820..."
    assert first_missing(["Done in ...", "Revenue ..."], printed) == "Revenue ..."


@pytest.mark.parametrize("script", ["$ false", "$ false\n$ true", "$ echo one\ntwo"])
def test_a_transcript_that_is_wrong_fails(script, tmp_path):
    with pytest.raises(AssertionError, match="page:1"):
        Reader(tmp_path, {}).follow(Example("page:1", "console", script, None, is_parse_only=False))
