from agent import ToolRegistry
from agent.engine import runs
from agent.orchestrator.assignment import Assignment
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from tests.support.workflows import approval, flow


def runner_with(settings, home):
    services_for = ServicesFactory(ToolRegistry.with_builtins(), home / "cache")
    return build_runner(settings, open_store(home / "storage"), home / "outputs", services_for)


async def test_only_a_flag_changes_the_model_or_the_limits_of_a_run_that_is_resumed(tmp_path):
    first = runner_with(Settings(model="openai:first", max_steps=3, parallel=2), tmp_path)
    run, _ = await first.start(Assignment(flow(approval("sign"))))
    configured = Settings(model="openai:second", max_steps=4, parallel=5)

    await runner_with(configured.with_flags(max_steps=9), tmp_path).resume(run.instance_id)
    state = await runs.load_state(first.store, run.instance_id)
    assert (state.model, state.limits) == ("openai:first", {"max_steps": 9, "parallel": 2})

    await runner_with(configured.with_flags(model="openai:third"), tmp_path).resume(run.instance_id)
    assert (await runs.load_state(first.store, run.instance_id)).model == "openai:third"


async def test_a_run_keeps_its_options_and_a_later_choice_comes_first(tmp_path):
    runner = runner_with(Settings(date_order="dmy", decimal="comma"), tmp_path)
    run, _ = await runner.start(Assignment(flow(approval("sign"))))
    state = await runs.load_state(runner.store, run.instance_id)
    assert state.details.options.stored() == {"date_order": "dmy", "decimal": "comma"}

    later = runner_with(Settings(date_order="mdy"), tmp_path)
    reading = later.services_for(None, None, later.options).reading(state)
    assert (reading.date_order, reading.decimal) == ("mdy", "comma")
