import pytest

from agent.coding.checks import (
    Comparison,
    StaticProblem,
    TestRun,
    compare,
    files_of,
    find_test_command,
    is_test_file,
    new_problems,
)
from agent.coding.checks.results import WHOLE_RUN
from tests.support.projects import write


def ran(tests, **more):
    return TestRun("pytest", "failed" if "failed" in tests.values() else "passed", "", tests, **more)


def test_comparison():
    before = {"a::old": "failed", "a::fix": "failed", "a::new": "passed", "a::gone": "failed", "a::skip": "passed"}
    after = {"a::old": "failed", "a::fix": "passed", "a::new": "failed", "a::skip": "skipped", "a::added": "failed"}
    assert compare(ran(before), ran(after)) == Comparison(
        ["a::new", "a::added"], ["a::old"], ["a::fix"], ["a::gone", "a::skip"]
    )


def test_tests_of_a_file_that_cannot_be_imported_have_not_vanished():
    broken, whole = ran({"a.py": "failed"}), ran({"a.py::one": "passed"})
    assert compare(whole, broken) == Comparison(["a.py"], [], [], [])
    assert compare(broken, whole) == Comparison([], [], ["a.py"], [])


def test_a_run_cut_short_says_nothing_of_the_rest():
    found = compare(ran({"a": "passed", "b": "failed"}), ran({"a": "failed"}, complete=False))
    assert (found.fixed, found.vanished) == ([], []) and "after the change stopped early" in found.caveat


def test_a_failing_suite_stands_for_its_tests():
    for group, test in (("a.js::sum", "a.js::sum > adds"), ("a_test.go::TestA", "a_test.go::TestA/one")):
        broken, whole = ran({group: "failed"}), ran({test: "passed"})
        assert compare(whole, broken) == Comparison([group], [], [], [])
        assert compare(broken, whole) == Comparison([], [], [group], [])
    assert compare(ran({"a.js::GET /a": "passed"}), ran({"a.js::GET /a/b": "passed"})).vanished == ["a.js::GET /a"]


def test_nothing_is_claimed_outside_a_narrowed_run():
    whole = ran({"a.py::gone": "passed", "a.py::old": "failed", "b.py::one": "failed", "b.py::two": "passed"})
    narrow = ran({"a.py::old": "failed", "a.py::new": "failed"}, only=["a.py"])
    assert compare(whole, narrow) == Comparison(["a.py::new"], ["a.py::old"], [], ["a.py::gone"])
    backwards = compare(narrow, whole)
    assert (backwards.new_failures, backwards.old_failures) == ([], ["a.py::old"]) and "Only some" in backwards.caveat
    command_fails = TestRun("make test", "failed", "", {"a.py::one": "passed"}, {WHOLE_RUN: "coverage is too low"})
    part_passes = ran({"a.py::one": "passed"}, only=["a.py"])
    assert not compare(command_fails, part_passes).fixed and not compare(part_passes, command_fails).new_failures


def test_the_files_to_run_again():
    run = ran(dict.fromkeys(["a.py::T::one", "a.py::two", "b.test.ts", "sum > adds"], "failed"))
    assert files_of(run, ["a.py::T::one", "b.test.ts", "a.py::two"]) == ["a.py", "b.test.ts"]
    for unknown in ("sum > adds", "c.py::absent", WHOLE_RUN):
        assert files_of(run, ["a.py::two", unknown]) == []


def test_moved_problems_are_not_new():
    def at(line, message="F821 x", path="a.py"):
        return StaticProblem(path, line, "lint", message)

    before = [at(10), at(20, "F811 Redefinition from line 3")]
    after = [at(2), at(13), at(23, "F811 Redefinition from line 6"), at(10, path="b.py")]
    assert new_problems(before, after) == [at(2), at(10, path="b.py")]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"a.py": "", "tests/data.csv": "", "node_modules/x/test_x.py": ""}, None),
        ({"test_a.py": ""}, "python -m pytest"),
        ({"app/tests.py": ""}, "python -m pytest -o 'python_files=test*.py'"),
        ({"app/tests.py": "", "manage.py": ""}, "python manage.py test"),
        ({"test_a.py": "", "Makefile": "test:\n\tpytest -m 'not slow'\n"}, "make test"),
        ({"test_a.py": "", "Makefile": "test: install\n\tpytest\n"}, "python -m pytest"),
        ({"package.json": '{"scripts": {"test": "jest"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "[", "go.mod": ""}, "go test -v ./..."),
        (
            {"test_a.py": "", "Cargo.toml": ""},
            "failed=0; python -m pytest || failed=1; cargo test --no-fail-fast || failed=1; exit $failed",
        ),
    ],
)
def test_the_test_command(tmp_path, files, command):
    assert find_test_command(write(tmp_path, files), tmp_path) == command


def test_test_files():
    assert all(map(is_test_file, ["test_a.py", "a/b_test.go", "tests/data.csv", "src/a.spec.tsx", "conftest.py"]))
    assert not any(map(is_test_file, ["latest.py", "contest/a.py", "src/testing.py", "Protest.java", "tests"]))
