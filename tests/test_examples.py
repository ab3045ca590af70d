import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PRINTS = {
    "workflow_demo.py": [
        "Waiting for 'sign_off'",
        "Reminding Acme of 1200\n",
        "Reminding Initech of 860\n",
        "3 to tools",
    ],
    "custom_tool.py": ["#releases: Version 2.1 is out.\ncompleted {'attempts': 2}"],
    "graph_loop.py": ["measure -> shorten -> measure -> shorten -> measure\n", "It had dropped the last row.\n"],
}


def run(script, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("name", PRINTS)
def test_an_example_runs_and_leaves_nothing_behind(name, tmp_path):
    printed = run(ROOT / "examples" / name, tmp_path)
    assert [printed.count(text) for text in PRINTS[name]] == [1] * len(PRINTS[name])
    assert list(tmp_path.iterdir()) == []
