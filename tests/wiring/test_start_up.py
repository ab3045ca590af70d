import subprocess
import sys

import pytest

from tests.support.terminal import ROOT


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import use_cases", {"agent.run.details"}),
        ("from agent.wiring.parts import open_store", {"pydantic", "agent.executor.services"}),
        ("from agent import WorkflowRunner", {"yaml", "sqlite3", "agent.documents.figures", "agent.documents.tables"}),
    ],
)
def test_a_way_in_loads_only_what_it_needs(code, unwanted):
    program = f"import sys; {code}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not unwanted & set(loaded.stdout.split())
