"""Coding runs on a model with a small window, which gets no tools."""

import json

import pytest

from agent.coding.start import coding_assignment
from tests.support.coding_team import plan
from tests.support.desk import open_desk
from tests.support.projects import write
from tests.support.providers import Say


def block(code):
    return f"Here it is:\n```python\n{code}\n```\nThat does it."


@pytest.fixture(params=["no tools", "tools"])
async def run(request, tmp_path, monkeypatch):
    """One kind of small model is given its plan by rule, and the other makes its own."""
    async with open_desk(tmp_path, monkeypatch, compact=True) as desk:
        model = desk.runner.services_for(desk.runner.model, None).model
        traits = type(await model.traits())(8192, 4096, native_tools=request.param == "tools", compact=True)

        async def fixed():
            return traits

        monkeypatch.setattr(model, "traits", fixed)

        async def go(task, files, planned, *replies):
            waiting, desk.prompts = list(replies), []

            def respond(seen):
                if seen.tools:
                    return Say(json.dumps(plan(("code", "Do it", planned))))
                desk.prompts.append(seen.text)
                return Say(waiting.pop(0) if seen.schema else block(waiting.pop(0)))

            desk.server.respond = respond
            project = write(tmp_path / "project", files)
            desk.run, _ = await desk.runner.start(coding_assignment(task, project, tmp_path / "storage"))
            assert desk.run.status == "waiting" and not waiting, desk.run.summary()
            return desk

        yield go


async def test_the_users_examples_are_the_tests_and_a_wrong_idea_is_started_afresh(run):
    attempts = [f"def triple(n):\n    return {body}\n\nprint(triple(1))" for body in ("n * three", "n + 4", "3 * n")]
    task = "Write a Python function so that triple(4) returns 12"
    desk = await run(task, {}, ["triple.py", "test_triple.py"], *attempts)
    assert "assert triple(4) == 12" in desk.text("test_triple.py") and "`three`" in desk.prompts[1]
    assert "n + 4" not in desk.prompts[2]
    assert desk.text("triple.py") == "def triple(n):\n    return 3 * n\n"
    assert desk.question.data["checks"][0]["verdict"] == "passed"


STUB = '''import math


def unit():
    return 1


def area(r):
    """Of a circle, rounded down.
    >>> area(1)
    3
    >>> area(2)
    12
    """
'''
COMPLETE = f"Complete this, in m.py.\n\n```python\n{STUB}```"


def area(body):
    return f"def area(r):\n    return {body}"


async def test_attempts_go_on_until_one_passes_the_examples_and_each_is_told_what_was_missed(run):
    wrong = [area(f"3 * r + {n}") for n in range(7)]
    desk = await run(COMPLETE, {}, ["m.py", "test_m.py"], *wrong, area("math.floor(math.pi * r * r) * unit()"))
    assert desk.text("m.py") == f"{STUB}    return math.floor(math.pi * r * r) * unit()\n"
    assert "why `area(2)` returns 12" in desk.prompts[2] and "3 * r" not in desk.prompts[2]
    assert "`area(1)` returns 5, but should return 3." in desk.prompts[3] and "3 * r + 2" in desk.prompts[3]


async def test_the_earliest_of_the_best_attempts_is_kept(run):
    attempts = [area("0"), area("3"), area("3 * r"), *(area(f"-{n}") for n in range(5))]
    desk = await run(COMPLETE, {}, ["m.py", "test_m.py"], *attempts)
    assert desk.text("m.py") == f"{STUB}    return 3\n"


async def test_code_with_a_syntax_error_is_still_held_to_the_examples(run):
    desk = await run("Write m.py: area(2) == 12", {}, ["m.py", "test_m.py"], area("(r"), area("r"), area("6 * r"))
    assert desk.text("m.py") == f"{area('6 * r')}\n"


async def test_a_block_that_defines_nothing_does_not_replace_an_attempt(run):
    attempts = [area("0"), area("1"), "area(2)  # 12", area("6 * r")]
    desk = await run("Write m.py: area(2) == 12", {}, ["m.py", "test_m.py"], *attempts)
    assert "`area(2)` returns 1, but should return 12." in desk.prompts[3]


async def test_a_fix_in_a_long_file_sees_one_function_and_keeps_the_rest(run):
    others = "".join(f"def other_{n}(value):\n    return value + {n}\n\n\n" for n in range(200))
    source = f"{others}def half(n):\n    return n // 3\n"
    desk = await run(
        "Fix half: half(12) should return 6", {"maths.py": source}, ["maths.py"], "def half(n):\n    return n // 2"
    )
    assert "other_" not in desk.prompts[0] and desk.text("maths.py") == source.replace("// 3", "// 2")
    assert desk.question.data["checks"][0]["text"].startswith("Reproduced")


MODULE = "def f(s):\n    return s\n\n\ndef g():\n    return 1\n\n\nTABLE = [g]\n\nif __name__ == '__main__':\n    g()\n"


async def test_the_word_replace_deletes_nothing(run):
    reply = "def f(s):\n    return s.replace(' ', '-')"
    desk = await run("In m.py make f replace spaces, so f('a b') == 'a-b'", {"m.py": MODULE}, ["m.py"], reply)
    assert desk.text("m.py") == MODULE.replace("def f(s):\n    return s", reply)


async def test_a_rename_removes_the_old_name_alone(run):
    renamed = MODULE.replace("g(", "h(").replace("[g]", "[h]")
    desk = await run("In m.py rename g to h, so h() == 1", {"m.py": MODULE}, ["m.py"], renamed)
    assert desk.text("m.py").split() == renamed.split()


async def test_a_fix_of_indentation_alone_is_a_change(run):
    source = "def total(ns):\n    t = 0\n    for n in ns:\n        t += n\n        return t\n"
    fixed = source.replace("    return", "return")
    desk = await run("Fix it: total([1, 2]) should return 3", {"m.py": source}, ["m.py"], fixed)
    assert desk.text("m.py") == fixed


async def test_a_failing_test_that_the_model_made_up_is_reported_as_doubtful(run):
    right = "def triple(n):\n    return 3 * n"
    tests = json.dumps({"examples": ["triple(1) == 3", "triple(2) == 7", "triple(x) == y"]})
    task, worse = "Write a Python function triple(n), in triple.py", "def triple(n):\n    return 0"
    desk = await run(task, {}, ["triple.py", "test_triple.py"], right, tests, worse, worse)
    assert desk.text("triple.py") == f"{right}\n"
    assert desk.question.data["checks"][0]["verdict"] == "failed" and "may be in a test" in desk.question.text
