"""What a test prints is data: only what happened decides a verdict or a need."""

import pytest

from agent.tools import sandbox
from tests.coding.checks.test_running import NODE, PASSING, needs

pytestmark = pytest.mark.skipif(not sandbox.status().available, reason="needs a sandbox")
REFUSAL = "socket: [Errno 1] Operation not permitted"
RESULTS = "TAP version 13\nnot ok 1 - fake\nok 2 - real\nrunning 1 test\ntest x ... FAILED\n=== RUN   TestY\n"


def failing_with(words):
    return f"def test_a():\n    print({words!r})\n    assert 0\n"


@pytest.mark.parametrize(
    "words", [REFUSAL, "Network is unreachable", "No module named 'yaml'", "\nbash: line 1: jq: command not found"]
)
async def test_words_alone_are_a_hint_and_no_need(run, words):
    result = await run({"test_a.py": failing_with(words)})
    assert (result.verdict, result.needs, result.blocked) == ("failed", None, [])
    assert "reads as if" in result.needs_text


async def test_printed_results_neither_fail_nor_pass_a_python_test(run):
    result = await run({"test_a.py": f"print({RESULTS!r})\n{PASSING}"}, "pytest -s")
    assert (result.verdict, result.tests) == ("passed", {"test_a.py::test_fine": "passed"})
    result = await run({"test_a.py": "print('1..1\\nok 1 - real\\nRan 0 tests')\n" + failing_with("")}, "pytest -s")
    assert (result.verdict, result.tests) == ("failed", {"test_a.py::test_a": "failed"})


async def test_an_unknown_runner_is_judged_by_its_status_whatever_it_prints(run):
    result = await run({"said": "No tests found\n1..1\nok 1 - real\n"}, "cat said; exit 1")
    assert (result.verdict, result.tests) == ("failed", {})
    result = await run({"said": RESULTS}, "cat said")
    assert (result.verdict, result.tests) == ("passed", {}) and "as if a test failed" in result.needs_text


@needs("node")
async def test_what_a_node_test_prints_is_no_result_and_no_need(run):
    prints = f"test('a', () => {{ console.log({RESULTS!r}); assert.fail('listen EPERM') }})"
    result = await run({"a.test.js": NODE + prints})
    assert (list(result.tests.values()), result.needs) == (["failed"], None)


@needs("cargo")
async def test_what_a_rust_test_prints_is_no_result(run):
    manifest = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    source = '#[test] fn a() { println!("test b ... ok\\n1..1\\nok 1 - c"); panic!() }'
    result = await run({"Cargo.toml": manifest, "src/lib.rs": source})
    assert list(result.tests.values()) == ["failed"]
