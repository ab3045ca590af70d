import pytest

from agent.documents.charts.chart import Chart, Kind
from agent.documents.charts.describing import alternative_text
from agent.documents.charts.numbers import Numbers
from agent.documents.export.source import load_image
from agent.engine.files import InputFile, file_hash
from agent.tools.chart import MakeChartTool
from agent.tools.context import ToolContext, using
from tests.support.terminal import ROOT

TOTALS = "select plan, sum(amount) as revenue from sales group by 1 order by 1"


@pytest.fixture
def context(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("day,plan,amount\n2026-01-01,Pro,120\n2026-02-01,Pro,150\n2026-01-01,$\\Team$,80\n")
    return ToolContext(tmp_path / "run", tmp_path / "cache", (InputFile(path.name, str(path), file_hash(path)),))


async def draw(context, sql=TOTALS, path="charts/a.png", title="Revenue $\\x{$", **options):
    with using(context):
        return await MakeChartTool().execute(sql, path, title, **options)


async def test_a_chart_is_recorded_and_repeats_exactly(context):
    result = await draw(context)
    rows = [["$\\Team$", 80], ["Pro", 270]]
    assert result.output == {"path": "charts/a.png", "columns": ["plan", "revenue"], "rows": rows}
    assert (context.folder / "charts/a.png").read_bytes().startswith(b"\x89PNG")
    assert list(context.read) == ["input:sales.csv"]
    await draw(context, path="b.png")
    assert context.changed["b.png"] == context.changed["charts/a.png"]


async def test_lines_split_by_a_text_column_whatever_the_order_of_rows(context):
    for order in ("asc", "desc"):
        await draw(context, f"select day, plan, amount from sales order by amount {order}", f"{order}.png", kind="line")
    assert context.changed["asc.png"] == context.changed["desc.png"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sql": "select * from (values ('a', 1), ('b', 2))"}, "reads no input table"),
        ({"sql": "select distinct plan, case when plan = 'Pro' then 500 else 300 end from sales"}, "was typed"),
        ({"sql": "select distinct plan, ? from sales", "params": [42]}, "was typed"),
        ({"sql": "select plan, amount from sales"}, "GROUP BY"),
        ({"sql": "select plan from sales"}, "do not fit"),
        ({"sql": "select plan, amount from sales where amount < 0"}, "no rows"),
        ({"title": "Revenue up 40%"}, "40%"),
        ({"path": "../a.png"}, "run's folder"),
        ({"path": "a.svg"}, "PNG"),
    ],
)
async def test_refusals_say_why_and_write_nothing(context, options, message):
    result = await draw(context, **options)
    assert message in result.error
    assert not context.changed


async def drawn(context, sql, kind):
    result = await draw(context, sql, kind=kind, y_label="USD")
    assert result.error is None
    return load_image("charts/a.png", context.folder).chart


async def test_a_waterfall_gets_its_total_and_its_picture_carries_its_data(context):
    sql = "select plan, sum(if(plan = 'Pro', amount, -amount)) as cash from sales group by 1 order by 2 desc"
    chart = await drawn(context, sql, "waterfall")
    assert [(step.start, step.end) for step in chart.steps] == [(0, 270), (270, 190), (0, 190)]
    assert alternative_text(chart, "Cash") == "Waterfall chart: Cash. cash: Pro $270, $\\Team$ −$80, Total $190."
    assert chart.source == "sales.csv"


@pytest.mark.parametrize("kind", ["stacked", "against_plan", "heatmap"])
async def test_a_missing_value_is_a_gap(context, kind):
    chart = await drawn(context, "select day, plan, amount from sales", kind)
    assert (chart.labels, chart.series) == (["Jan 2026", "Feb 2026"], {"$\\Team$": [80, None], "Pro": [120, 150]})


@pytest.mark.parametrize(
    ("values", "unit", "texts"),
    [
        ([2_280_000, -500_000], "USD", ["$2.28M", "−$0.50M"]),
        ([159_726, 0], "EUR", ["€159.7K", "€0.0"]),
        ([5.64, 12], "%", ["5.6%", "12.0%"]),
        ([1324, 7], "customers", ["1,324", "7"]),
    ],
)
def test_numbers_are_short_and_in_one_scale(values, unit, texts):
    assert [*map(Numbers.of(Chart(Kind.BAR, "", ["a", "b"], {"x": values}, unit)).text, values)] == texts


def test_a_chart_that_was_stored_in_its_picture_still_opens():
    chart = load_image("bridge.png", ROOT / "tests/fixtures/chart-v1").chart
    bars, series = ["March", "New", "Churn", "April"], {"MRR": [900, 250, -100, 1050]}
    assert chart == Chart(Kind.WATERFALL, "MRR bridge", bars, series, "EUR", "Step", [0, 3], "invoices.csv")
