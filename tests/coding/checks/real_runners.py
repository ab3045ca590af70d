"""Tests are skipped where their runner is missing, unless JOURNEYMAN_TEST_RUNNERS is set."""

import os
import shutil
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).with_name("runners") / "node_modules"


def _skip_unless(is_there, reason):
    return pytest.mark.skipif(not (is_there or os.environ.get("JOURNEYMAN_TEST_RUNNERS")), reason=reason)


needs_go = _skip_unless(shutil.which("go"), "needs go")
needs_node_runners = _skip_unless(shutil.which("npm") and NODE_MODULES.is_dir(), "needs `make runners`")
