"""A worker under some release's interpreter, which sees that release's product and this checkout's tests."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Release:
    """Each method returns a list of problems."""

    def __init__(self, worker):
        self._worker = worker

    def record(self, path):
        return self._do(path=str(path))

    def resume(self, cut):
        return self._do(path=str(cut.path), events=cut.events, late=cut.late)

    def _do(self, **job):
        print(json.dumps(job), file=self._worker.stdin, flush=True)
        return json.loads(self._worker.stdout.readline())


@contextmanager
def open_release(python=None):
    """With no interpreter, it is the code of this checkout."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tests").symlink_to(ROOT / "tests")
        variables = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        variables |= {"HOME": folder, "LANG": "C.UTF-8", "HF_HUB_OFFLINE": "1", "OPENBLAS_NUM_THREADS": "1"}
        variables |= {"SSL_CERT_DIR": folder}  # each HTTP client would load the certificates, and none needs them
        variables |= {"PYTHONDONTWRITEBYTECODE": "1"} if python else {"PYTHONPATH": str(ROOT)}
        command = [os.path.abspath(python or sys.executable), "-m", "tests.releases.worker"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env=variables, **pipes) as worker:
            yield Release(worker)
