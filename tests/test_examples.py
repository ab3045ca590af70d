import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent import ToolRegistry, load_workflow
from agent.engine.validation import validate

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


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "workflows.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("name", PRINTS)
def test_an_example_runs_and_leaves_nothing_behind(name, tmp_path):
    printed = run(ROOT / "examples" / name, tmp_path)
    assert [printed.count(text) for text in PRINTS[name]] == [1] * len(PRINTS[name])
    assert list(tmp_path.iterdir()) == []


def test_the_guides_python_runs(tmp_path):
    (script := tmp_path / "guide.py").write_text("\n".join(blocks("python")))
    assert run(script, tmp_path) == "waiting\ncompleted Sent to #board\n{'score': 3}\n"


def test_the_guides_workflow_file_is_valid(tmp_path):
    (path := tmp_path / "guide.yaml").write_text(blocks("yaml")[0])
    validate(workflow := load_workflow(path), ToolRegistry.with_builtins().names())
    assert len(workflow.steps) == 3
