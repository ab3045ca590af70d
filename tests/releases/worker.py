"""Loads a release once, and forks for each job on standard input. It prints each job's problems as a line of JSON."""

import gc
import json
import os
import shutil
import signal
import sys
import tempfile
import traceback
import uuid
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from tests.releases.recorder import record
from tests.releases.recording import Cut
from tests.releases.resuming import resume

PATIENCE = 300  # seconds for one job


def do(job, home):
    try:
        if "events" not in job:
            return record(Path(job["path"]), home)
        return resume(Cut(Path(job["path"]), job["events"], job["late"]), home)
    except Exception:
        return [traceback.format_exc()]


def in_a_fork(job):
    """The job's problems, and the modules that it needed."""
    home = Path(tempfile.gettempdir(), uuid.uuid4().hex[:12]).resolve()  # with nothing that Markdown would escape
    home.mkdir(mode=0o700)
    with tempfile.TemporaryFile("w+") as result:
        if (child := os.fork()) == 0:
            try:
                signal.alarm(PATIENCE)
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                os.dup2(2, 1)
                json.dump([do(job, home), list(sys.modules)], result)
                result.flush()
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        shutil.rmtree(home)
        result.seek(0)
        return json.load(result) if status == 0 else ([f"Its process ended with status {status}."], [])


def keep_loaded(modules):
    """Imports cost more than most jobs do."""
    for name in modules:
        with suppress(ImportError):  # some are made by other modules, and cannot be imported
            import_module(name)
    gc.freeze()


if __name__ == "__main__":
    for line in sys.stdin:
        problems, modules = in_a_fork(json.loads(line))
        print(json.dumps(problems), flush=True)
        keep_loaded(modules)
