"""The reference says what the code says."""

import pytest

from docs import generate


def test_the_generated_tables_are_up_to_date():
    page = generate.PAGE.read_text()
    assert page == generate.regenerated(page), "Run: python -m docs.generate"


def test_a_table_cannot_be_left_out():
    with pytest.raises(ValueError, match="no place for: routes"):
        generate.regenerated(generate.PAGE.read_text().replace("generated: routes", "routes"))


def test_no_meaning_outlives_its_field():
    assert generate.STEP_FIELDS.keys() == generate.StepDefinition.model_fields.keys()
    assert generate.WORKFLOW_FIELDS.keys() == generate.WorkflowDefinition.model_fields.keys()
