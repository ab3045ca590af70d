import pytest

from agent.coding.roles.base.lookup import role_named
from agent.small.coding.planning import SmallContext, SteeredContext
from agent.small.strategy import SmallStrategy


@pytest.mark.parametrize(("is_steered", "context"), [(False, SmallContext), (True, SteeredContext)])
def test_only_a_steered_model_is_given_its_plan(is_steered, context):
    assert SmallStrategy(is_steered=is_steered).choose(role_named("context")) is context


def test_code_is_not_taken_for_debug_though_both_change_files():
    code = role_named("code")
    assert SmallStrategy(is_steered=True).choose(code) is code
