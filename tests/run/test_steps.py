import pytest

from agent import StepDefinition
from agent.run.details import Details, with_paths_changed
from agent.run.steps import FollowUp, MapStep, ModelStep, Revision, Rewrite, StepSpec, SubWorkflow, ToolStep

FETCH = {"type": "tool", "tool": "fetch", "inputs": {"url": "{{item}}"}}


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        ({"id": "a", **FETCH, "max_retries": 2, "when": "b"}, ToolStep),
        ({"id": "a", "type": "llm", "prompt": "Write.", "tools": []}, ModelStep),
        ({"id": "a", "type": "llm", "prompt": "p", "request": "r", "revises": ["a.md"], "doubted": []}, Revision),
        ({"id": "a", "type": "llm", "prompt": "p", "keeps": []}, Rewrite),
        ({"id": "a", "type": "llm", "prompt": "p", "question": "Why?"}, FollowUp),
        ({"id": "a", "type": "map", "map_input": [1], "map_step": FETCH}, MapStep),
        ({"id": "a", "type": "subworkflow", "sub_workflow": {"steps": [{"id": "b", **FETCH}]}}, SubWorkflow),
        ({"id": "a", "type": "of_a_later_release", "its_own": [1]}, StepSpec),
        ({"id": "a", **FETCH, "of_a_later_release": True}, ToolStep),
    ],
)
def test_a_stored_step_is_read_as_its_kind_and_stored_again_whole(stored, kind):
    spec = StepSpec.read(stored)
    assert type(spec) is kind
    assert spec.stored() == stored


def test_a_step_has_the_same_defaults_in_a_workflow_and_in_a_journal():
    written = StepDefinition(id="a", type="llm", prompt="Write.")
    read = StepSpec.read(written.as_step())
    shared = StepDefinition.model_fields.keys() & vars(read).keys()
    assert {"max_retries", "retry_delay", "retry_backoff", "timeout", "tools"} <= shared
    assert {key: getattr(read, key) for key in shared} == {key: getattr(written, key) for key in shared}


def test_a_child_takes_the_retry_settings_that_it_does_not_have():
    inner = [{"id": "a", **FETCH, "timeout": 5}, {"id": "b", **FETCH, "depends_on": ["a"]}]
    outer = {"id": "all", "type": "subworkflow", "sub_workflow": {"steps": inner}, "timeout": 9, "max_retries": 1}
    assert StepSpec.read(outer).stored_children() == [
        {"id": "all.a", **FETCH, "timeout": 5, "max_retries": 1},
        {"id": "all.b", **FETCH, "timeout": 9, "max_retries": 1, "depends_on": ["all.a"]},
    ]


def test_details_keep_a_programs_own_keys_when_their_paths_change():
    moved = with_paths_changed({"project": "/old/app", "ticket": "/old/7"}, lambda path: path.replace("old", "new"))
    assert moved == {"project": "/new/app", "ticket": "/old/7"}
    assert Details.read(moved).project == "/new/app"


@pytest.mark.parametrize(
    "own", [{"deliverables": ["a.md"]}, {"options": "fast"}, {"options": None}, {"graph": {"x": 1}}]
)
def test_a_programs_own_value_under_one_of_our_names_spoils_nothing(own):
    assert Details.read(own | {"workspace": "acme"}) == Details(workspace="acme")
