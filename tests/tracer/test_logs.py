import json
import logging
import os
import subprocess
import sys

import pytest

from agent.engine import runs
from agent.tracer import logs


@pytest.fixture
def lines(tmp_path):
    handlers, path = list(logging.root.handlers), tmp_path / "logs" / "log.jsonl"
    logs.configure(path)
    yield lambda: [json.loads(line) for line in path.read_text().splitlines()]
    for handler in set(logging.root.handlers) - set(handlers):
        logging.root.removeHandler(handler)
        handler.close()
    logging.getLogger("agent").setLevel(logging.NOTSET)
    logging.captureWarnings(False)


def in_a_process(code, path):
    script = f"import logging, os, sys, warnings\nfrom agent.tracer import logs\nlogs.configure(sys.argv[1])\n{code}"
    done = subprocess.run([sys.executable, "-c", script, os.fspath(path)], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_everything_goes_to_the_file_with_keys_hidden(tmp_path):
    code = """
assert not {"agent.engine.events", "pydantic", "rich", "opentelemetry"} & sys.modules.keys()
logs.configure(sys.argv[1])
os.environ["LATE_API_KEY"] = "loaded-after-the-log"
warnings.warn("old")
logging.getLogger("library").setLevel(logging.DEBUG)
logging.getLogger("library").info("chatter")
logging.getLogger("library").warning("two\\nlines postgresql://me:sesame@db/x")
with logs.tracing("run-1"):
    try:
        raise ValueError(os.environ["LATE_API_KEY"])
    except ValueError as error:
        logging.getLogger("agent.x").info("got %s", error, exc_info=True)
"""
    in_a_process(code, path := tmp_path / "log.jsonl")
    warning, library, ours = map(json.loads, path.read_text().splitlines())
    assert list(library) == ["ts", "level", "logger", "msg", "trace_id"]
    assert "UserWarning: old" in warning["msg"]
    assert (library["msg"], library["trace_id"]) == ("two\nlines postgresql://me:[redacted]@db/x", None)
    assert (ours["msg"], ours["trace_id"]) == ("got [redacted]", logs.trace_id("run-1"))
    assert ours["exception"].endswith("ValueError: [redacted]")


def test_a_log_that_cannot_be_written_disturbs_nothing(tmp_path):
    (tmp_path / "file").touch()
    in_a_process("logging.getLogger('agent').error('lost')", tmp_path / "file" / "log.jsonl")


def test_the_size_is_bounded(lines, tmp_path):
    for number in range(800):
        logging.getLogger("agent").info("%d %s", number, "x " * 10_000)
    sizes = [path.stat().st_size for path in (tmp_path / "logs").iterdir()]
    assert len(sizes) == 2 and max(sizes) <= logs.LARGEST_FILE
    assert lines()[-1]["msg"].startswith("799 ")


async def test_a_run_is_logged_once_across_a_resume(rig, lines):
    rig.observers.append(logs.RunLog())
    instance, _ = await rig.run(
        {"id": "sign", "type": "approval", "prompt": "private words"},
        {"id": "save", "tool": "use", "inputs": {"thing": "disk"}, "depends_on": "sign"},
    )
    await runs.answer(rig.store, instance.instance_id, {"sign": ("approve", None)})
    await rig.resume(instance)
    assert {line["trace_id"] for line in lines()} == {logs.trace_id(instance.instance_id)}
    assert [(line["level"], line["msg"]) for line in lines() if line["logger"] == "agent.run"] == [
        ("INFO", "Run started"),
        ("INFO", "Step 'sign' started"),
        ("INFO", "Question 'sign' asked (approval)"),
        ("INFO", "Step 'sign' waiting"),
        ("INFO", "Run waiting"),
        ("INFO", "Run resumed"),
        ("INFO", "Step 'sign' started"),
        ("INFO", "Step 'sign' completed"),
        ("INFO", "Step 'save' started"),
        ("WARNING", "Tool 'use' failed: OSError: disk is broken"),
        ("ERROR", "Step 'save' failed: OSError: disk is broken"),
        ("WARNING", "Run failed"),
    ]
