import re
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import pytest

from agent.engine.definitions import StepType
from agent.orchestrator.handlers import StepKind, handlers_for, stored_types
from agent.run import steps
from agent.wiring import step_kinds
from agent.wiring.step_kinds import STEP_KINDS

HOMES = sorted(set(re.findall(r'lazily\("(.+?)"\)', Path(step_kinds.__file__).read_text())))


@pytest.mark.parametrize("home", HOMES)
def test_each_handler_is_where_the_table_says(home):
    assert callable(resolve_name(home))


def test_every_kind_of_step_has_a_row():
    assert stored_types(STEP_KINDS) >= {*steps.KINDS, *StepType}
    assert {kind.spec for kind in STEP_KINDS.values()} >= {*steps.MODEL_KINDS.values()}


async def test_kinds_that_share_a_stored_type_have_their_own_handlers_and_versions():
    def named(name):
        async def run(context):
            return name

        return lambda parts: run

    kinds = {"llm": StepKind(named("model")), "follow_up": StepKind(named("answer"), 2, spec=steps.FollowUp)}
    [(stored_type, handler)] = handlers_for(kinds, None).items()
    versions = []

    def context(**more):
        spec = steps.StepSpec.read({"id": "a", "type": stored_type, "prompt": "Why?", **more})
        return SimpleNamespace(step=SimpleNamespace(spec=spec), begin=lambda version, _: versions.append(version))

    assert [await handler(context()), await handler(context(question="Why?"))] == ["model", "answer"]
    assert versions == [1, 2]
