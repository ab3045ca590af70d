import pytest

from agent import WorkflowDefinition
from agent.orchestrator.assignment import Assignment
from tests.support.desk import open_desk, tool_step, writer

PAYMENTS = "created,amount,status\n2026-04-01,1000.25,paid\n2026-07-02,4117.50,paid\n2026-09-30,90.25,failed\n"
REVENUE = {"name": "Revenue", "table": "payments", "statistic": "sum", "column": "amount", "period": "Q3 2026"}
COUNT = {"name": "Payments", "table": "payments", "statistic": "count"}
OWN_TABLE = (
    "# Update\n\n## Summary\n\nFine.\n\n## Numbers\n\n| Metric | Q3 |\n|---|---|\n| Revenue | 4.1K |\n\n## Next\n"
)


@pytest.fixture
async def write(tmp_path, monkeypatch):
    (tmp_path / "payments.csv").write_text(PAYMENTS)
    async with open_desk(tmp_path, monkeypatch) as desk:

        async def write(text, **metrics):
            desk.script(text)
            steps = [
                *(tool_step(name, "measure", spec) for name, spec in metrics.items()),
                writer(depends_on=[*metrics]),
            ]
            given = [tmp_path / "payments.csv"], {"context": "Dana runs sales."}
            work = Assignment(WorkflowDefinition(steps=steps), *given, details={"use_case": "update"})
            desk.run, _ = await desk.runner.start(work)
            return desk.text()

        yield write


async def test_key_figures_do_not_repeat_the_models_own_table(write):
    assert "Key figures" not in await write(OWN_TABLE, revenue=REVENUE)
    text = await write(OWN_TABLE, revenue=REVENUE, count=COUNT)
    assert text.index("| Revenue") < text.index("## Key figures") < text.index("| Payments") < text.index("## Next")
    assert text.count("| Revenue") == 1
    assert "| Revenue | 4,117.5" in await write(OWN_TABLE.replace("4.1K", "rising"), revenue=REVENUE)


async def test_a_metrics_source_names_it_once_and_says_what_was_left_out(write):
    text = await write("# Update\n\nAll is well.\n", revenue=REVENUE)
    entries = [line for line in text.partition("## Sources")[2].splitlines() if line.startswith("- **")]
    assert len(entries) > 1
    assert all("Left out: rows where status is failed" in line and line.count("Revenue") == 1 for line in entries)


async def test_only_days_and_owners_that_nobody_gave_are_to_confirm(write):
    kept = "The data starts on April 1. Hire 2 engineers by November 15. Owner: Dana. Owner: Product Marketing."
    invented = "We met them on April 1. We will launch on March 3. We had won by May 5. **Owner:** Sarah Chen."
    table = "| Task | Owner |\n|---|---|\n| Write Docs | Tom O'Neil |\n| Ship | Engineering |"
    text = await write(f"# Plan\n\n{kept}\n\n{invented}\n\n{table}\n")
    assert kept in text and "| Write Docs | [to confirm] |\n| Ship | Engineering |" in text
    assert (
        "on [to confirm]. We will launch on [to confirm]. We had won by [to confirm]. **Owner:** [to confirm]." in text
    )
