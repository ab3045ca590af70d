from dataclasses import replace

from agent.repeat.rewriting import stored_like
from agent.run.details import Details
from agent.run.steps import StepSpec


def test_a_step_keeps_the_defaults_that_were_spelt_out():
    stored = {"type": "llm", "id": "a", "prompt": "Old", "produces": [], "depends_on": ["gone"]}
    changed = replace(StepSpec.read(stored), prompt="New", depends_on=[])
    assert stored_like(stored, changed) == {"type": "llm", "id": "a", "prompt": "New", "produces": []}


def test_details_keep_a_programs_own_keys():
    stored = {"ticket": 7, "learns": True, "deliverables": [{"file": "a.md"}]}
    changed = replace(Details.read(stored), learns=False, inputs_of="abc")
    assert stored_like(stored, changed) == {"ticket": 7, "deliverables": [{"file": "a.md"}], "inputs_of": "abc"}
