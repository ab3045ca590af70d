"""Makes unittest's text runner report each test, however it is started."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

from _journeyman_needs import after_loading
from _journeyman_report import Report

HOOK = re.compile(r"(setUp|tearDown)(Class|Module) \((.+)\)")
OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
}


def watch_once_loaded(spec: Any) -> None:
    after_loading(spec, lambda module: _watch(module.TextTestRunner))


def _watch(runner: Any) -> None:
    run = runner.run

    def reported_run(self: Any, suite: Any) -> Any:
        if "JOURNEYMAN_REPORT" not in os.environ:
            return run(self, suite)
        report, make, result = Report(), self._makeResult, None
        if report.only is not None and hasattr(suite, "_tests") and not hasattr(suite, "subsuites"):  # Django's pool
            report.note("", "narrowed")
            _narrow(suite, report)
        tests = _tests_in(suite)
        self._makeResult = lambda: _reporting(make(), report, tests)
        try:
            result = run(self, suite)
            if report.only is not None and not tests:
                result.testsRun = 1  # or finding no tests is a failure, though the files may all be another runner's
            return result
        finally:
            report.rest()
            del self._makeResult
            report.close(whole=result is not None and not result.shouldStop)

    runner.run = reported_run


def _narrow(suite: Any, report: Report) -> None:
    suite._tests = [test for test in suite._tests if hasattr(test, "_tests") or report.wants(_name(test))]
    for inner in suite._tests:
        if hasattr(inner, "_tests"):
            _narrow(inner, report)


def _tests_in(suite: Any) -> list[tuple[str, str, str]]:
    """The module, the class and the id of each. Not the tests themselves, which unittest frees as it goes."""
    if hasattr(suite, "_tests"):
        return [test for inner in suite._tests for test in _tests_in(inner)]
    if not hasattr(suite, "id"):
        return []
    kind = type(suite)
    return [(kind.__module__, f"{kind.__module__}.{kind.__qualname__}", _name(suite))]


def _affected(test: Any, tests: list[tuple[str, str, str]]) -> list[str]:
    """The ids that a result is about. That of a class's or a module's set-up is about each of its tests."""
    hook = HOOK.fullmatch(getattr(test, "description", "")) if type(test).__name__ == "_ErrorHolder" else None
    if not hook:
        return [_name(test)]
    names = [name for module, kind, name in tests if hook[3] in (module, kind)]
    if names and hook[1] == "tearDown":
        return [names[0].rpartition("::")[0] if hook[2] == "Class" else names[0].partition("::")[0]]
    return names or [_name(test)]


def _reporting(result: Any, report: Report, tests: list[tuple[str, str, str]]) -> Any:
    def follow(method: str) -> None:
        original = getattr(result, method)

        def followed(test: Any, *details: Any) -> None:
            original(test, *details)
            for name in _affected(test, tests):
                note(name, test, details)

        def note(name: str, test: Any, details: tuple[Any, ...]) -> None:
            if method == "startTest":
                report.note(name, "started")
                report.watch(name)
            elif method == "stopTest":
                report.rest()
                if report.gives_up:
                    result.stop()
            elif details and isinstance(details[-1], tuple) and method != "addExpectedFailure":
                report.note(name, "failed", result._exc_info_to_string(details[-1], test))
            elif method in OUTCOMES:
                report.note(name, OUTCOMES[method], "Passed, but is marked as an expected failure.")

        setattr(result, method, followed)

    for method in ("startTest", "stopTest", "addSubTest", *OUTCOMES):
        follow(method)
    return result


def _name(test: Any) -> str:
    """In pytest's form: path::Class::method, or the path alone for a file that cannot be imported."""
    test = getattr(test, "test_case", test)  # a subtest counts as its test
    kind, copy = type(test), os.environ.get("JOURNEYMAN_COPY", ".")
    if kind.__module__ == "unittest.loader":
        stem = test._testMethodName.replace(".", os.sep)
        paths = (os.path.join(folder, stem + ".py") for folder in sys.path)
        return os.path.relpath(next(filter(os.path.exists, paths), stem), copy)
    path = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if not path or not os.path.abspath(path).startswith(copy):
        return str(test.id())
    return f"{os.path.relpath(path, copy)}::{kind.__name__}::{test._testMethodName}"
