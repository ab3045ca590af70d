"""A pytest plugin that reports each test. The environment loads it, so it also works behind `make test`."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest
from _journeyman_report import NeverEnds, Report
from _pytest.reports import CollectReport

NO_TESTS = 5  # an exit status
PRINTED_CHARACTERS = 400
IMPORT_PATIENCE = 3  # times a test's limit, since the first file pays for loading every large package


def pytest_configure(config: Any) -> None:
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name and name != __name__]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    if "JOURNEYMAN_REPORT" in os.environ or hasattr(config, "workerinput"):
        # Every test has to run for two runs to be comparable.
        config.option.continue_on_collection_errors, config.option.maxfail = True, 0
        config.option.tbstyle = "short"
        reporter = Reporter(str(config.rootdir))
        config.pluginmanager.register(reporter)
        if reporter.report.only is not None:
            config.pluginmanager.register(Narrower(reporter))


class Reporter:
    def __init__(self, root: str) -> None:
        self.report = Report()
        self.root, self.copy = root, os.environ.get("JOURNEYMAN_COPY", root)
        self.whole = True

    def name(self, node_id: str) -> str:
        path, separator, rest = node_id.partition("::")
        return os.path.relpath(os.path.join(self.root, path), self.copy) + separator + rest

    def watched(self, node: Any, patience: float = 1) -> Generator[None, Any, None]:
        self.report.watch(self.name(node.nodeid), patience)
        yield
        self.report.rest()
        if self.report.gives_up:
            node.session.shouldstop = "several tests never ended"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        if not isinstance(collector, pytest.Module):
            yield
            return
        name = self.name(collector.nodeid)
        self.report.note(name, "started")
        yield from self.watched(collector, IMPORT_PATIENCE)
        self.report.note(name, "loaded")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self, item: Any) -> Generator[None, Any, None]:
        yield from self.watched(item)

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.report.note(self.name(nodeid), "started")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            text = report.longreprtext
            if (printed := (report.capstdout + report.capstderr)[-PRINTED_CHARACTERS:].strip()) and (
                NeverEnds.__name__ not in text
            ):
                text += f"\nPrinted:\n{printed}"
            self.report.note(self.name(report.nodeid), "failed", text)
        elif hasattr(report, "context"):  # a subtest, whose test is still running
            return
        elif report.skipped or report.when == "call":
            self.report.note(self.name(report.nodeid), report.outcome)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.whole = exitstatus in (0, 1, NO_TESTS)

    def pytest_unconfigure(self) -> None:
        self.report.close(self.whole)


class Narrower:
    """Of the files that the project's own command selects, collects only those that the run is narrowed to."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        reporter.report.note("", "narrowed")

    def pytest_sessionstart(self, session: Any) -> None:
        if coverage := session.config.pluginmanager.get_plugin("_cov"):
            coverage.options.cov_fail_under = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and not self.reporter.report.wants(self.reporter.name(collector.nodeid)):
            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == NO_TESTS:  # the files may all be another runner's
            session.exitstatus = 0
