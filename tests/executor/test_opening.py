"""What a step's opening records about the inputs that its prompt showed."""

from dataclasses import replace

import pytest

from agent.engine.events import ValueRecorded
from agent.executor.opening import STEP_OPENING, inputs_known_from_prompt
from tests.support.desk import CUSTOMERS, open_desk, tool_step, writer


async def run(folder, monkeypatch, step, *, compact):
    (folder / "customers.csv").write_text(CUSTOMERS)
    (folder / "notes.md").write_text("We sell to dentists.")
    async with open_desk(folder, monkeypatch, compact=compact) as desk:
        desk.script("All is well.")
        await desk.start(step, inputs=[folder / "customers.csv", folder / "notes.md"], review=False)
        state = await desk.state()
    return state.steps[step["id"]], state


def as_an_older_release_recorded_it(step):
    for pos, record in step.records.items():
        if isinstance(record, ValueRecorded) and record.name == STEP_OPENING.name:
            value = {key: item for key, item in record.value.items() if key not in ("inputs_shown", "has_profile")}
            step.records[pos] = replace(record, value=value)
    assert step.recorded(STEP_OPENING).inputs_shown is None
    return step


@pytest.mark.parametrize(
    ("compact", "tools", "known"),
    [
        (False, ["read_file"], ([], True)),
        (False, [], ([], False)),
        (True, ["query_data"], (["notes.md"], True)),
        (True, [], (["notes.md"], False)),
    ],
)
async def test_old_and_new_journals_tell_alike_what_was_shown(tmp_path, monkeypatch, compact, tools, known):
    step, state = await run(tmp_path, monkeypatch, writer(produces=[], tools=tools), compact=compact)
    assert inputs_known_from_prompt(step, state) == known
    assert inputs_known_from_prompt(as_an_older_release_recorded_it(step), state) == known


async def test_a_heading_in_the_users_prompt_shows_no_input(tmp_path, monkeypatch):
    step = writer(produces=[], tools=[], prompt="Fill this in:\n# Inputs\n\n# notes.md\n\nThanks.")
    assert inputs_known_from_prompt(*await run(tmp_path, monkeypatch, step, compact=False)) == ([], False)


async def test_a_tool_step_has_no_prompt(tmp_path, monkeypatch):
    step = tool_step("files", "list_files")
    assert inputs_known_from_prompt(*await run(tmp_path, monkeypatch, step, compact=False)) == ([], False)
