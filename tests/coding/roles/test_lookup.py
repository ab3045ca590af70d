import pytest

from agent.coding.roles.base.lookup import assignable_roles, role_named
from agent.engine.outcomes import StepError


def test_a_plan_may_use_only_the_roles_that_take_steps():
    assert list(assignable_roles()) == ["code", "debug"]


@pytest.mark.parametrize("name", ["docs", "base", "base.role"])
def test_what_is_not_a_role_is_refused_by_name(name):
    with pytest.raises(StepError, match=f"needs the role '{name}'"):
        role_named(name)
