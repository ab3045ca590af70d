"""Which files and which period a schedule's run gets, month after month."""

import os
from dataclasses import replace
from datetime import date

import pytest

from agent.documents.options import ReadingOptions
from agent.engine.definitions import WorkflowDefinition
from agent.orchestrator.assignment import Assignment
from agent.repeat.due import NotDueError, due
from agent.repeat.fresh_data import TableReader
from agent.repeat.newest import dropped_in, series_of
from agent.repeat.schedule import Schedule
from tests.support.desk import writer
from tests.support.monthly import TASK, payments

NOVEMBER, DECEMBER, JANUARY = date(2026, 11, 3), date(2026, 12, 3), date(2027, 1, 3)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


async def due_on(day, office, workflow, folder, *fixed, every="month", **parameters):
    schedule = Schedule.of("flow.yaml", every, [str(folder), *fixed], parameters, None)
    reader = TableReader(office.desk.cache, ReadingOptions())
    return await due(schedule, workflow, office.runner.store, reader, [folder / "outputs"], day)


def taken(work):
    return {given.role: given.name for given in work.inputs}


def own(*roles, **parameters):
    return WorkflowDefinition(steps=[writer()], inputs={role: {} for role in roles}, parameters=parameters)


def test_an_id_follows_the_workflow_the_workspace_the_folder_and_the_period(tmp_path):
    one = Schedule(workflow="/srv/update.yaml", every="month", folders=["/srv/acme"])
    assert one.run_id(date(2026, 11, 1)) == one.run_id(date(2026, 11, 30)) == "1d7bd0963b60"  # a stored format
    others = [{"workflow": "/srv/board.yaml"}, {"workspace": "beta"}, {"folders": ["/srv/beta"]}]
    assert len({one.run_id(NOVEMBER), one.run_id(DECEMBER), *(replace(one, **o).run_id(NOVEMBER) for o in others)}) == 5
    (tmp_path / "link").symlink_to("/srv/acme")
    same = Schedule.of("/srv/x/../update.yaml", "month", [f"{tmp_path}/link/", "plan=p.csv"], {"a": 1}, "default")
    assert same.run_id(NOVEMBER) == one.run_id(NOVEMBER)
    periods = [replace(one, every=every).period(JANUARY) for every in ("day", "week", "month", "quarter")]
    assert periods == ["2027-01-03", "2026-W53", "2027-01", "2027-Q1"]


def test_the_date_in_a_name_counts_before_the_time_of_the_file(folder):
    names = ["2027-01/Bank.csv", "bank Dec 2026 (1).csv", "bank_20261130.csv", "bank_2026_10.csv", "bank Q3 2026.csv"]
    for time, name in enumerate([*names, ".hidden.csv", "~$bank.xlsx", "bank-2027-02.csv.part"]):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("a\n1\n")
        os.utime(folder / name, (time, time))
    (folder / "bank-2027-03.csv").touch()
    assert [one.name for one in dropped_in([folder], [])] == names
    assert {series_of(name) for name in [*names, "bank 30.11.2026.csv"]} == {"bank"}
    assert series_of("eu/sales_2_2026-10.csv") == "eu_sales_2"


async def test_a_saved_workflow_waits_for_each_month_and_then_reports_on_it(office, folder):
    (folder / "notes.md").write_text("September was quiet.")
    await office.start(Assignment(TASK, [payments(folder / "payments-2026-09.csv")]))
    saved = await office.save()
    payments(folder / "payments-2026-09.csv", more="late,2026-09-30,5,paid\n")
    with pytest.raises(NotDueError, match=r"nothing new for payments \(still payments-2026-09.csv\)"):
        await due_on(NOVEMBER, office, saved, folder)
    told = await due_on(NOVEMBER, office, saved, folder, period="2026-09")
    assert told.parameters["period"] == "September 2026"
    payments(folder / "payments-2026-10.csv", more="early,2026-10-09,5,paid\n")
    with pytest.raises(NotDueError, match="no whole period after September 2026"):
        await due_on(NOVEMBER, office, saved, folder)

    payments(folder / "payments-2026-10.csv", through=10)
    (folder / "outputs").mkdir()
    for name in ("notes.md", "board 2026-03.md", "outputs/note.md"):
        (folder / name).write_text(f"The text of {name}.")
    work = await due_on(NOVEMBER, office, saved, folder)
    assert taken(work) == {"payments": "payments-2026-10.csv", None: "notes.md"}
    await office.start(work)
    assert "5,241" in office.text() and (await office.state()).period == "October 2026"

    # November's export comes a month late, under a new name.
    payments(folder / "stripe-2026-11.csv", through=10, more="n,2026-11-29,9,paid\n")
    assert taken(await due_on(DECEMBER, office, saved, folder)) == {"payments": "stripe-2026-11.csv"}
    with pytest.raises(NotDueError, match="cover November 2026, and not yet December 2026"):
        await due_on(JANUARY, office, saved, folder)

    payments(folder / "stripe-2026-10.csv", through=10, more="\n")  # so it is another export with the same columns
    with pytest.raises(NotDueError, match="nothing new for payments"):
        await due_on(DECEMBER, office, saved, folder)


async def test_it_waits_for_every_dated_input_and_not_for_a_price_list(office, folder):
    office.desk.script("Done.")
    workflow = own("payments", "refunds", "prices")
    payments(folder / "payments.csv")
    (folder / "prices.csv").write_text("plan,price\npro,20\n")
    with pytest.raises(NotDueError, match="fits refunds"):
        await due_on(NOVEMBER, office, workflow, folder)
    refunds = payments(folder / "refunds.csv", through=8)
    await office.start(await due_on(NOVEMBER, office, workflow, folder))

    payments(folder / "payments.csv", through=10)
    with pytest.raises(NotDueError, match=r"nothing new for refunds \(still refunds.csv\)\."):
        await due_on(DECEMBER, office, workflow, folder)
    (folder / "visits.csv").write_text("page,visits\nhome,3\n")
    work = await due_on(DECEMBER, office, workflow, folder, f"refunds={refunds}")
    assert taken(work) == {role: f"{role}.csv" for role in workflow.inputs}
    assert "prices: prices.csv (not new)" in work.details["notices"][1] and "visits.csv" in work.details["notices"][2]


async def test_with_no_dates_in_its_files_the_period_is_the_one_that_has_just_ended(office, folder):
    office.desk.script("Done.")
    (folder / "minutes.md").write_text("We met.")
    assert (await due_on(JANUARY, office, own(period="Q1 2026"), folder, every="quarter")).parameters == {
        "period": "Q4 2026"
    }
    await office.start(await due_on(NOVEMBER, office, own("minutes", period="2026-01"), folder))
    assert (await office.state()).parameters["period"] == "2026-10"
    for workflow in (own("minutes"), own()):
        with pytest.raises(NotDueError, match="new"):
            await due_on(DECEMBER, office, workflow, folder)
