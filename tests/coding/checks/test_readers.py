"""The readers of what runners print, on made-up runs. The real runners have tests of their own."""

import json
import random
from importlib import import_module

import pytest

from agent.coding.checks.gists import gist
from agent.coding.checks.python import PROBES
from agent.coding.checks.reports import Reported, read_report
from agent.coding.checks.tap import read_tap

OUTCOMES = ("passed", "failed", "skipped")
MISLEADING = ("test x ... ok", "--- FAIL: TestX (0.00s)", "{}", "[1]", "ok 1 - x", "running 1 test", "é", "")
each_seed = pytest.mark.parametrize("seed", range(5))


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives lines to a probe's reader, and returns what it reported."""
    monkeypatch.syspath_prepend(PROBES)
    monkeypatch.setenv("JOURNEYMAN_REPORT", str(tmp_path / "report"))
    monkeypatch.setenv("JOURNEYMAN_COPY", "/p")
    report = import_module("_journeyman_report").Report()
    report.watch = report.rest = lambda *_: None  # their alarm is the whole process's

    def read(make_reader, lines):
        reader, found = make_reader(report), Reported()
        for line in lines:
            reader.read((line if isinstance(line, str) else json.dumps(line)) + "\n")
        reader.finish()
        report.close(reader.whole)
        read_report((tmp_path / "report").read_text(), found)
        return found

    return read


@each_seed
def test_go_events_of_packages_that_run_side_by_side(read, seed):
    chance, go = random.Random(seed), import_module("_journeyman_go")
    expected, streams = {}, []
    for package in "abc":
        events = []
        for number in range(20):
            test = {"Package": package, "Test": f"Test{number}"}
            outcome = expected[f"{package}_test.go::Test{number}"] = chance.choice(OUTCOMES)
            printed = [f"{chance.choice(MISLEADING)}\n", f"from {package}_test.go::Test{number}\n"]
            events += [test | {"Action": "run"}, *(test | {"Action": "output", "Output": text} for text in printed)]
            events += [test | {"Action": outcome[:4]}, chance.choice(MISLEADING)]
        ending = [{"Action": "output", "Output": "FAIL\n"}, {"Action": "fail"}]
        streams += [iter(events + [event | {"Package": package} for event in ending])] * (len(events) + 2)
    chance.shuffle(streams)
    packages = {name: go.Package([f"{name}_test.go"], {}) for name in "abc"}
    found = read(lambda report: go.GoReader(report, packages), map(next, streams))
    assert found.tests == expected and not (found.stopped or found.unfinished)
    assert all(text.endswith(f"from {name}") for name, text in found.failures.items())


@each_seed
def test_cargos_text_whatever_failing_tests_print(read, seed):
    chance, libtest = random.Random(seed), import_module("_journeyman_libtest")
    words = {"passed": "ok", "failed": "FAILED", "skipped": "ignored, not ok"}
    expected, build, lines = {}, [], []
    for target in "ab":
        artifact = {"executable": f"/p/target/{target}-1", "target": {"src_path": f"/p/{target}.rs"}}
        build.append(artifact | {"reason": "compiler-artifact"})
        outcomes = {f"m::t{number}": chance.choice(OUTCOMES) for number in range(20)}
        expected |= {f"{target}.rs::{name}": outcome for name, outcome in outcomes.items()}
        lines += [f"     Running {target}.rs (target/{target}-1)", "running 20 tests"]
        lines += [*(f"test {name} ... {words[outcome]}" for name, outcome in outcomes.items()), "", "failures:"]
        for name in (name for name, outcome in outcomes.items() if outcome == "failed"):
            lines += [f"---- {name} stdout ----", *chance.sample(MISLEADING, 3), f"from {target}.rs::{name}", ""]
        lines += ["failures:", "test result: FAILED."]
    build.append({"reason": "build-finished", "success": True})
    found = read(lambda report: libtest.CargoReader(report, "/p"), build + lines)
    assert found.tests == expected and not (found.stopped or found.unfinished)
    assert all(text.endswith(f"from {name}") for name, text in found.failures.items())


def test_examples_in_rust_comments_are_numbered_by_their_place(read):
    libtest = import_module("_journeyman_libtest")
    lines = ["   Doc-tests a", "test lib.rs - f (line 100) ... FAILED", "test lib.rs - f (line 20) - compile ... ok"]
    found = read(lambda report: libtest.CargoReader(report, "/p"), lines)
    assert found.tests == {"lib.rs::f (doctest)": "passed", "lib.rs::f (doctest) (2)": "failed"}


def test_tap():
    details = "  ---\n    operator: equal\n    expected: 1\n    actual:   2\n    at: a.js:3\n  ...\n"
    tape = f"TAP version 13\n# sum\nok 1 equal\nnot ok 2 equal\n{details}# product\nok 3 equal # SKIP\n1..3\n"
    names, outcomes, texts = zip(*read_tap(tape), strict=True)
    assert (names, outcomes) == (("sum > equal", "sum > equal (2)", "product > equal"), OUTCOMES)
    assert gist(texts[1]) == "operator: equal expected: 1 actual: 2"
    bats = "1..2\nnot ok 1 first\n# (in test file a.bats, line 2)\nok 2 second\n"
    assert [name for name, _, _ in read_tap(bats)] == ["first", "second"]


@pytest.mark.parametrize(
    ("failure", "said"),
    [
        ("a.py:2: in test_a\nE   assert 1 == 2\nPrinted:\npanic: no", "assert 1 == 2"),
        ("Traceback (most recent call last):\nKeyError: 1\n\nTraceback:\nValueError: 2", "ValueError: 2"),
        (
            "Error: expect(received).toBe(expected) // Object.is equality\n\nExpected: 3\nReceived: 2\n    at a.js:1:1",
            "Error: expect(received).toBe(expected) Expected: 3 Received: 2",
        ),
        ("location: 'a.js:1:1'\nerror: '1 == 2'\nstack: |-\n  a.js:1:1", "1 == 2"),
        (
            "a_test.go:9: \n\tError Trace:\ta_test.go:9\n\tError:  \tNot equal: \n\t\texpected: 1\n\tTest:  \tTestA",
            "Not equal: expected: 1",
        ),
        ("a.js\n  8:7  error  No console\n\nThe command ended with exit status 1.", "8:7 error No console"),
    ],
)
def test_gist(failure, said):
    assert gist(failure) == said
