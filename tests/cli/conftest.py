import json
import logging
import os
from dataclasses import dataclass

import pytest

from agent.cli import main
from tests.support.terminal import environment


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def journeyman(tmp_path, monkeypatch, capfd):
    """The command, in this process. Like a process of its own, it leaves no variable or log handler behind."""
    monkeypatch.chdir(tmp_path)
    outer, handlers = dict(os.environ), logging.root.handlers[:]

    def run(*words, checkout=None, **variables):
        os.environ.clear()
        os.environ.update(environment(tmp_path, **variables))
        try:
            status = main([*map(str, words)], checkout)
        finally:
            os.environ.clear()
            os.environ.update(outer)
        return Ended(status, *capfd.readouterr())

    yield run
    for handler in set(logging.root.handlers) - set(handlers):
        logging.root.removeHandler(handler)
        handler.close()
    logging.getLogger("agent").setLevel(logging.NOTSET)
    logging.captureWarnings(False)
