"""Output that cannot be written ends the command clearly, and costs no work."""

import json
import os
import subprocess

import pytest

from tests.support.terminal import PROGRAM, environment, tool_step, workflow

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def redirected(folder, redirection, *words, **pipes):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *PROGRAM, *words]
    options = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | pipes
    return subprocess.run(command, cwd=folder, env=environment(folder), **options)


def two_steps(folder):
    first = tool_step("a", "write_file", path="a.txt", content="one")
    return workflow(folder, first, tool_step("b", "read_file", ["a"], path="a.txt"))


@needs_full_device
@pytest.mark.parametrize("words", [["runs", "--json"], ["--help"]], ids=" ".join)
def test_a_full_disk_is_one_line(tmp_path, words):
    ended = redirected(tmp_path, ">/dev/full", *words)
    assert ended.returncode == 1 and ended.stderr.count("\n") == 1
    assert "Cannot write to standard output: No space left on device" in ended.stderr


@pytest.mark.parametrize("redirection", [pytest.param(">/dev/full 2>&1", marks=needs_full_device), ">&- 2>&-", ""])
def test_a_run_goes_on_to_its_end_when_its_output_is_lost(tmp_path, journeyman, redirection):
    reading, unread = os.pipe()
    os.close(reading)
    ended = redirected(tmp_path, redirection, "run", "--workflow", two_steps(tmp_path), stdout=unread)
    os.close(unread)
    assert ended.returncode == 1 and "Error" not in ended.stderr
    assert json.loads(journeyman("show", "last", "--json").out)["status"] == "completed"
