import asyncio
import os

import pytest

from agent import ToolRegistry, WorkflowDefinition
from agent.documents.options import ReadingOptions, options_or_variables
from agent.documents.tables.build import TINY_BYTES
from agent.errors import InputError
from agent.orchestrator.assignment import Assignment
from agent.run.details import RunOptions
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from tests.support.desk import tool_step
from tests.support.tool_calls import put

RUSSIAN = {"date_order": "dmy", "decimal": "comma", "encoding": "cp1251"}
AMERICAN = {"date_order": "mdy", "decimal": "point"}
STEPS = [
    tool_step("rows", "query_data", {"sql": "select distinct * from sales"}),
    tool_step("note", "read_file", {"path": "note.md"}),
]


@pytest.mark.parametrize("rows", [1, TINY_BYTES], ids=["in this process", "in a child process"])
async def test_two_runs_at_once_each_read_the_same_files_in_their_own_way(tmp_path, rows):
    sales = put(tmp_path / "sales.csv", b"day;amount;who\n" + b"03/04/2026;1.234;\xe0\n" * rows)
    note = put(tmp_path / "note.md", b"\xe0")
    services_for = ServicesFactory(ToolRegistry.with_builtins(), tmp_path / "cache")
    store, environment = open_store(tmp_path / "storage"), dict(os.environ)

    async def read_with(options):
        runner = build_runner(Settings().with_flags(**options), store, tmp_path / "outputs", services_for)
        run, _ = await runner.start(Assignment(WorkflowDefinition(name="read", steps=STEPS), [sales, note]))
        return run.steps["rows"].output["rows"], run.steps["note"].output

    try:
        russian, american = await asyncio.gather(read_with(RUSSIAN), read_with(AMERICAN))
    finally:
        await services_for.close()
    assert russian == ([["2026-04-03", 1234, "\N{CYRILLIC SMALL LETTER A}"]], "\N{CYRILLIC SMALL LETTER A}")
    assert american == ([["2026-03-04", 1.234, "à"]], "à")
    assert dict(os.environ) == environment


def test_the_variables_fill_in_only_what_a_run_leaves_open(monkeypatch):
    monkeypatch.setenv("JOURNEYMAN_DATE_ORDER", "MDY")
    monkeypatch.setenv("JOURNEYMAN_DECIMAL", "comma")
    monkeypatch.setenv("JOURNEYMAN_ENCODING", "Windows-1251")
    assert options_or_variables(RunOptions(decimal="point")) == ReadingOptions("mdy", "point", "cp1251")
    assert ReadingOptions.of(RunOptions()) == ReadingOptions()


def test_an_unknown_encoding_is_refused():
    with pytest.raises(InputError, match=r"JOURNEYMAN_ENCODING is 'latin-99'.*cp1251"):
        ReadingOptions.of(RunOptions(encoding="latin-99"))
