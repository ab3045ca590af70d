"""Says what a finished test command shows, and no more: from its exit status, the probes' report and its output."""

import re
import signal
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from zlib import crc32

from agent.coding.checks.diagnosis import Diagnosis, Symptoms
from agent.coding.checks.needs import find_need
from agent.coding.checks.reports import Reported, add_printed, read_report
from agent.coding.checks.results import WHOLE_RUN, TestOutcome, TestRun, TestVerdict
from agent.coding.checks.stage import Stage
from agent.tools import sandbox

MOST_TESTS = 100_000
MOST_FAILURES = 50  # that keep their output; `tests` names them all
MOST_DIAGNOSED = 500  # failures
FAILURE_CHARACTERS = 1500
OUTPUT_CHARACTERS = 4000
READ_BYTES = 16 * 2**20
LONGEST_LINE = 400
CANNOT_START = (126, 127)
NOTHING_TO_RUN = (0, 5)  # the exit statuses of a runner that finds no tests
NO_TESTS = re.compile(r"^(No tests found|No test files found|Ran 0 tests|.*no tests ran in)", re.MULTILINE)
TAP_FAILURE = re.compile(r"^not ok \d", re.MULTILINE)
# Repeats what failing tests printed, which could pass for another runner's results.
PYTEST_FAILURES = re.compile(r"^=+ (FAILURES|ERRORS) =+$(?s:.*?)(^=+ short test summary|\Z)", re.MULTILINE)
# Frames of the import system and of the runners, which say nothing about the project.
NOISE = re.compile(
    r"^(\S*(importlib|_pytest|_journeyman_)\S*|<frozen [^>]*>):\d+: in .*\n(    .*\n)*"
    r"|^  File \"[^\"]*(unittest/|_journeyman_|<frozen ).*\n(    .*\n)*"
    r"|^Hint: make sure your test modules.*\n|^ *[~^]+\n"
    r"|^.*(\(| {4}|at )node:[a-z_/]+.*\n|^ +at .*/node_modules/.*\n|_journeyman_report\."
    r"|^(testing|runtime|created by testing)\..*\n\t.*\n|^note: run with `RUST_BACKTRACE.*\n",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Conclusion:
    verdict: TestVerdict
    summary: str
    cut_short: bool


def judge(
    command: str,
    done: sandbox.Completed,
    report: str,
    stage: Stage,
    *,
    confined: bool,
    seconds: float,
    only: Sequence[str],
) -> TestRun:
    """`seconds` is the time limit that the command had. This blocks."""
    output = stage.plain(_clipped((done.stdout[-READ_BYTES:] + done.stderr).decode(errors="replace")))
    ending = _ending(done, seconds)
    found = Reported()
    read_report(report, found)
    add_printed(PYTEST_FAILURES.sub("", output), found, command_failed=done.returncode != 0)
    cut_short = bool(done.exceeded or done.returncode < 0 or found.stopped or found.unfinished)
    for name in list(found.unfinished):
        found.add(name, "failed", f"{name} never finished. {ending} Look for an endless loop, a wait or an exit.")

    conclusion = _conclude(found, done, output, ending, cut_short)
    if conclusion.verdict == "failed" and not found.failures:
        found.failures[WHOLE_RUN] = f"{output[-FAILURE_CHARACTERS + 200 :].strip()}\n{ending}".strip()
    if conclusion.verdict == "passed":
        diagnosis = _doubt_about_pass(found, output)
    else:
        diagnosis = find_need(_symptoms(found, output, done.returncode), stage, confined=confined)
    failures = islice(found.failures.items(), MOST_FAILURES)
    return TestRun(
        command,
        conclusion.verdict,
        conclusion.summary,
        tests=_kept_tests(found, stage),
        failures={_id(name, stage): _short(text, stage) for name, text in failures},
        output=output[-OUTPUT_CHARACTERS:].strip(),
        needs=diagnosis.need,
        needs_text=diagnosis.text,
        blocked=[_id(name, stage) for name in diagnosis.blocked],
        timed_out=done.exceeded == "time",
        complete=not conclusion.cut_short and len(found.tests) <= MOST_TESTS,
        only=list(only) if found.narrowed else [],
    )


def _conclude(found: Reported, done: sandbox.Completed, output: str, ending: str, cut_short: bool) -> Conclusion:
    tally = _tally(found)
    cause = ending[0].lower() + ending[1:-1]  # the sentence, as a clause
    if found.failures:
        if done.exceeded:
            tally += f", then {cause}"
        elif cut_short:
            tally += ", then the run was stopped"
        return Conclusion("failed", tally, cut_short)
    if not cut_short and _found_no_tests(found, done.returncode, output):
        return Conclusion("not run", "no tests were found", cut_short=False)
    if done.returncode in CANNOT_START and not found.tests:
        return Conclusion("not run", f"the command could not start: {output.strip()[-200:]}", cut_short=True)
    if not found.tests:
        if done.returncode or cut_short:
            return Conclusion("failed", cause, cut_short=True)
        return Conclusion("passed", "exit status 0, with no results for single tests", cut_short=False)
    if done.returncode or cut_short:
        return Conclusion("failed", f"{tally}, but {cause}", cut_short)
    return Conclusion("passed" if "passed" in found.tests.values() else "not run", tally, cut_short=False)


def _tally(found: Reported) -> str:
    counts = Counter(found.tests.values())
    return ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in ("passed", "failed", "skipped") if counts[outcome])


def _found_no_tests(found: Reported, status: int, output: str) -> bool:
    """`make` and Jest have no status that says it. Their words can be believed, as no test ran to print them."""
    if not found.recognised or found.tests:
        return False
    return status in NOTHING_TO_RUN or bool(NO_TESTS.search(output))


def _symptoms(found: Reported, output: str, status: int) -> Symptoms:
    failures = {name: _clipped(text) for name, text in islice(found.failures.items(), MOST_DIAGNOSED)}
    return Symptoms(found, failures, output[-20_000:], status)


def _doubt_about_pass(found: Reported, output: str) -> Diagnosis:
    """A hint, where the exit status is all that there is to go by and the output disagrees with it."""
    if found.tests:
        return Diagnosis()
    if NO_TESTS.search(output):
        return Diagnosis(text="The output reads as if there were no tests to run.")
    if TAP_FAILURE.search(output):
        return Diagnosis(text="The output reads as if a test failed, but the exit status does not say so.")
    return Diagnosis()


def _kept_tests(found: Reported, stage: Stage) -> dict[str, TestOutcome]:
    """If there are too many to keep, the failed ones come first."""
    names = list(found.tests)
    if len(names) > MOST_TESTS:
        names.sort(key=lambda name: found.tests[name] != "failed")
    return {_id(name, stage): found.tests[name] for name in names[:MOST_TESTS]}


def _ending(done: sandbox.Completed, seconds: float) -> str:
    match done.exceeded:
        case "time":
            return f"The run was stopped at the time limit of {seconds:g} seconds."
        case "memory":
            return f"The run was stopped at the memory limit of {sandbox.SandboxLimits().memory_bytes >> 30} GiB."
        case "output":
            return f"The run was stopped after printing {sandbox.SandboxLimits().output_bytes >> 20} MiB."
    if done.returncode < 0:
        return f"The run was ended by a signal ({signal.strsignal(-done.returncode)})."
    return f"The command ended with exit status {done.returncode}."


def _id(name: str, stage: Stage) -> str:
    """A test that is named after a long parameter keeps a short id of its own."""
    name = stage.plain(name)
    return name if len(name) <= 300 else f"{name[:280]}...{crc32(name.encode()):08x}"


def _clipped(text: str) -> str:
    """Without very long lines, and without more than three equal lines in a row."""
    lines = (line for _, same in groupby(text.split("\n")) for line in islice(same, 3))
    return "\n".join(line if len(line) <= LONGEST_LINE else f"{line[:LONGEST_LINE]}..." for line in lines)


def _short(text: str, stage: Stage) -> str:
    """The start says which line of the test failed, and the end says why."""
    text = NOISE.sub("", stage.plain(_clipped(text)) + "\n").strip()
    if len(text) <= FAILURE_CHARACTERS:
        return text
    return f"{text[: FAILURE_CHARACTERS // 3]}\n...\n{text[-2 * FAILURE_CHARACTERS // 3 + 5 :]}"
