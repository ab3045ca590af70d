"""Makes unittest's text runner report each test, however it is started."""

from __future__ import annotations

import os
import sys
from typing import Any

from _journeyman_needs import after_loading
from _journeyman_report import Report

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
        self._makeResult = lambda: _reporting(make(), report)
        try:
            result = run(self, suite)
            return result
        finally:
            report.rest()
            del self._makeResult
            report.close(whole=result is not None and not result.shouldStop)

    runner.run = reported_run


def _reporting(result: Any, report: Report) -> Any:
    def follow(method: str) -> None:
        original = getattr(result, method)

        def followed(test: Any, *details: Any) -> None:
            original(test, *details)
            name = _name(test)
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
