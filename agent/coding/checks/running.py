"""Runs a project's tests, and says only what the run shows."""

import re
import shutil
import signal
import subprocess
from collections import Counter
from itertools import groupby, islice
from pathlib import Path
from zlib import crc32

from agent.coding.checks.needs import Diagnosis, Evidence, find_need
from agent.coding.checks.python import broken_environment, find_python
from agent.coding.checks.reports import Findings, add_printed, read_report
from agent.coding.checks.results import WHOLE_RUN, TestRun, Verdict
from agent.coding.checks.runners import announcing_path
from agent.coding.checks.stage import Stage, staged
from agent.engine.threads import in_thread
from agent.tools import sandbox
from agent.tools.scripts import bash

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
    r"|^.*(\(| {4}|at )node:[a-z_/]+.*\n|^ +at .*/node_modules/.*\n|_journeyman_report\.",
    re.MULTILINE,
)


async def run_tests(
    folder: Path,
    project: Path,
    command: str | None,
    *,
    confined: bool = True,
    seconds: float = 600,
    test_seconds: float = 30,
) -> TestRun:
    """Run `command` in a throwaway copy of `folder`. One test gets `test_seconds`, or a third of `seconds` if less."""
    if not command or not command.strip():
        return TestRun(None, "not run", "no test command was found", blocked=[])
    if confined and not sandbox.status().available:
        text = "This system has no sandbox, so the tests would run with access to your files and the network."
        return TestRun(command, "not run", "no sandbox", needs="service", needs_text=text, complete=False, blocked=[])
    if (broken := broken_environment(project)) and not find_python(project).own and re.search("python|pytest", command):
        text = f"The interpreter of {broken} no longer exists. Make that environment again, or delete it."
        return TestRun(
            command,
            "not run",
            "the environment is broken",
            needs="install",
            needs_text=text,
            complete=False,
            blocked=[],
        )
    async with staged(folder, project) as stage:
        report = stage.root / "report.jsonl"
        report.touch()
        env = {
            "JOURNEYMAN_REPORT": str(report),
            "JOURNEYMAN_NEEDS": str(report),  # unlike the report, it stays set for the processes that tests start
            "JOURNEYMAN_CONFINED": "1" if confined else "",
            "PATH": await in_thread(announcing_path, stage),
            "SHELL": bash(),  # without it bash looks the user up through a socket, and every run would have a refusal
            "JOURNEYMAN_COPY": str(stage.copy),
            "JOURNEYMAN_TEST_SECONDS": str(min(test_seconds, seconds / 3)),
            "RUST_TEST_THREADS": "1",  # only then is a test named before it starts
            "NODE_OPTIONS": stage.env["NODE_OPTIONS"] + await in_thread(lambda: _tap_option(command, stage)),
        }
        with report.open("rb") as records:  # opened first, as the tests could put something else under its name
            done = await stage.run(
                f"exec 2>&1; {command}", confined=confined, seconds=seconds, env=env, refusals=report
            )
            written = records.read(8 * READ_BYTES).decode(errors="replace")
        return await in_thread(lambda: _judge(command, done, written, stage, confined, seconds))


def _tap_option(command: str, stage: Stage) -> str:
    """Node prints TAP unasked only until version 22, and old versions refuse the option."""
    manifest = stage.copy / "package.json"
    scripts = command + (manifest.read_text(errors="replace") if manifest.is_file() else "")
    if "node" not in scripts or "test-reporter" in scripts or not (node := shutil.which("node")):
        return ""
    printed = subprocess.run([node, "--version"], capture_output=True, cwd="/", env={}, timeout=30).stdout
    version = re.match(rb"v(\d+)", printed)
    return " --test-reporter=tap" if version and int(version[1]) >= 20 else ""


def _judge(command: str, done: sandbox.Completed, report: str, stage: Stage, confined: bool, seconds: float) -> TestRun:
    output = stage.plain(_clipped((done.stdout[-READ_BYTES:] + done.stderr).decode(errors="replace")))
    found = Findings()
    read_report(report, found)
    add_printed(PYTEST_FAILURES.sub("", output), found, command_failed=done.returncode != 0)
    ending = _ending(done, seconds)
    cut_short = bool(done.exceeded or done.returncode < 0 or found.stopped or found.unfinished)
    for name in list(found.unfinished):
        found.add(name, "failed", f"{name} never finished. {ending} Look for an endless loop, a wait or an exit.")

    counts = Counter(found.tests.values())
    summary = ", ".join(
        f"{counts[outcome]:,} {outcome}" for outcome in ("passed", "failed", "skipped") if counts[outcome]
    )
    cause = ending[0].lower() + ending[1:-1]
    # Where a known runner ran no test, no test has printed these words. `make` and Jest have no status that says it.
    is_empty = found.recognised and not found.tests and (done.returncode in NOTHING_TO_RUN or NO_TESTS.search(output))
    verdict: Verdict
    if found.failures:
        verdict = "failed"
        if cut_short:
            summary += f", then {cause}" if done.exceeded else ", then the run was stopped"
    elif is_empty and not cut_short:
        verdict, summary = "not run", "no tests were found"
    elif done.returncode in CANNOT_START and not found.tests:
        verdict, summary, cut_short = "not run", f"the command could not start: {output.strip()[-200:]}", True
    elif done.returncode or cut_short:
        verdict, cut_short = "failed", cut_short or not found.tests
        found.failures[WHOLE_RUN] = f"{output[-FAILURE_CHARACTERS + 200 :].strip()}\n{ending}".strip()
        summary = f"{summary}, but {cause}" if summary else cause
    else:
        verdict = "not run" if found.tests and not counts["passed"] else "passed"
        summary = summary or "exit status 0, with no results for single tests"

    diagnosis = Diagnosis()
    if verdict != "passed":
        failures = {name: _clipped(text) for name, text in islice(found.failures.items(), MOST_DIAGNOSED)}
        diagnosis = find_need(Evidence(found, failures, output[-20_000:], done.returncode), stage, confined=confined)
    elif not found.tests and NO_TESTS.search(output):
        diagnosis = Diagnosis(text="The output reads as if there were no tests to run.")
    elif not found.tests and TAP_FAILURE.search(output):
        diagnosis = Diagnosis(text="The output reads as if a test failed, but the exit status does not say so.")
    names = (
        sorted(found.tests, key=lambda name: found.tests[name] != "failed")
        if len(found.tests) > MOST_TESTS
        else found.tests
    )
    return TestRun(
        command,
        verdict,
        summary,
        tests={_id(name, stage): found.tests[name] for name in islice(names, MOST_TESTS)},
        failures={
            _id(name, stage): _short(text, stage) for name, text in islice(found.failures.items(), MOST_FAILURES)
        },
        output=output[-OUTPUT_CHARACTERS:].strip(),
        needs=diagnosis.need,
        needs_text=diagnosis.text,
        blocked=[_id(name, stage) for name in diagnosis.blocked],
        timed_out=done.exceeded == "time",
        complete=not cut_short and len(found.tests) <= MOST_TESTS,
    )


def _ending(done: sandbox.Completed, seconds: float) -> str:
    match done.exceeded:
        case "time":
            return f"The run was stopped at the time limit of {seconds:g} seconds."
        case "memory":
            return f"The run was stopped at the memory limit of {sandbox.Limits().memory_bytes >> 30} GiB."
        case "output":
            return f"The run was stopped after printing {sandbox.Limits().output_bytes >> 20} MiB."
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
