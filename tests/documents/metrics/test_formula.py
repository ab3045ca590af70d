import io
import random

import pandas as pd
import pytest
from scipy import stats

from agent.documents.metrics.formula.names import identifier, renamed_in_formula
from agent.tools import MeasureTool
from agent.tools.context import ToolContext, using
from tests.support.tables import given

ORDERS = """\
Order No.,City,Unit Price,units,Gift,weight,Placed,Shipped,Wait,class
1,Paris,12.5,2,Yes,1.0,2026-08-30,2026-09-02,0:00:30,1
2,Lyon,40.0,1,No,,2026-09-01,2026-09-02,0:01:30,2
3,Paris,7.25,6,Yes,3.5,2026-09-15,2026-09-20,0:02:00,1
4,Nice,310.0,1,No,9.0,2026-09-30,2026-10-01,1:00:00,3
5,Lyon,22.0,3,Yes,4.0,2026-10-01,2026-10-09,0:00:10,2
6,Paris,18.0,4,No,2.0,2026-10-05,2026-10-06,0:00:50,1
7,Nice,25.0,6,No,,2026-10-20,2026-10-22,0:00:00,3
8,Lyon,15.0,2,Yes,0.5,2026-10-31,2026-11-01,0:03:00,2
"""
PAYMENTS = """\
id,amount,amount_refunded,currency,status,country
ch_1,4900,0,usd,succeeded,FR
ch_2,4900,900,usd,succeeded,DE
ch_3,9900,0,usd,failed,DE
ch_4,1000,0,usd,succeeded,FR
"""
FRAME = pd.read_csv(io.StringIO(ORDERS))
PRICE, UNITS, WEIGHT, IS_GIFT = FRAME["Unit Price"], FRAME["units"], FRAME["weight"], FRAME["Gift"] == "Yes"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formulas")


@pytest.fixture
def measure(folder):
    async def measure(formula, content=ORDERS, **arguments):
        inputs = (given(folder, f"orders_{len(content)}.csv", content),)
        with using(ToolContext(folder / "out", folder / "cache", inputs, by_model=True)):
            result = await MeasureTool().execute(formula=formula, **arguments)
        return result.output if result.success else result.error

    return measure


@pytest.mark.parametrize(
    ("formula", "wanted"),
    [
        ("mean(unit_price)", PRICE.mean()),
        ("round(std(unit_price * units), 3)", round((PRICE * UNITS).std(), 3)),
        ("median(weight, where=gift == 1 and units > mean(units))", 3.5),
        ("count(city == 'paris', where=not gift)", 1),
        ("count(2 <= units <= 4)", 4),
        ("count(city in ['Nice', 'Lyon'])", 5),
        ("count(weight)", 6),
        ("percent(gift)", 50),
        ("mean(gift, where=class_ == 1)", 2 / 3),
        ("percent_missing(weight)", 25),
        ("100 * count_missing(weight) / count()", 25),
        ("max(unit_price) - min(unit_price)", 302.75),
        ("quantile(unit_price, 0.75)", PRICE.quantile(0.75)),
        ("mode(units)", 1),
        ("std(fill(weight, median(weight)))", WEIGHT.fillna(WEIGHT.median()).std()),
        ("count(abs(zscore(unit_price)) > 2.5)", int((abs(stats.zscore(PRICE)) > 2.5).sum())),
        ("mean(unit_price, where=not is_outlier(unit_price))", PRICE[PRICE < 300].mean()),
        ("mean(normalized(units))", ((UNITS - 1) / 5).mean()),
        ("skewness(weight)", WEIGHT.skew()),
        ("kurtosis(unit_price)", PRICE.kurt()),
        ("population_skewness(unit_price)", stats.skew(PRICE)),
        ("population_kurtosis(unit_price)", stats.kurtosis(PRICE)),
        ("correlation(weight, units)", WEIGHT.corr(UNITS)),
        ("correlation_p(unit_price, units)", stats.pearsonr(PRICE, UNITS).pvalue),
        ("spearman(weight, unit_price)", WEIGHT.corr(PRICE, method="spearman")),
        ("slope(unit_price, units)", stats.linregress(UNITS, PRICE).slope),
        ("shapiro_w(weight)", stats.shapiro(WEIGHT.dropna()).statistic),
        ("t_test_p(units, gift)", stats.ttest_ind(UNITS[IS_GIFT], UNITS[~IS_GIFT]).pvalue),
        ("anova_p(units, city)", stats.f_oneway(*(one for _, one in UNITS.groupby(FRAME["City"]))).pvalue),
        ("chi_square_p(city, gift)", stats.chi2_contingency(pd.crosstab(FRAME["City"], FRAME["Gift"])).pvalue),
        ("shapiro_p(unit_price) > 0.05", False),
        ("'skewed' if abs(skewness(unit_price)) > 1 else 'even'", "skewed"),
        ("highest(city, by=unit_price)", "Nice"),
        ("lowest(city, by=mean(unit_price))", "Paris"),
        ("highest(order_no, by=weight, where=city == 'Lyon')", 5),
        ("highest(month(placed), by=count())", "2026-10"),
        ("sum(units, where=placed == '2026-09')", 8),
        ("count(placed > 'Q3 2026')", 4),
        ("count(placed <= '2026-09-30')", 4),
        ("max(shipped - placed)", 8),
        ("max(wait)", 3600),
        ("max(city, by=unit_price)", "Nice"),
        ("min(mean(unit_price, by=city))", PRICE.groupby(FRAME["City"]).mean().min()),
    ],
)
async def test_a_formula_gives_what_pandas_and_scipy_do(measure, formula, wanted):
    assert (await measure(formula))["rows"] == [[pytest.approx(wanted)]]


async def test_the_result_says_each_step_and_its_value(measure):
    result = await measure("round(mean(weight, where=units > mean(units)), 1)")
    assert result["statement"] == "Average weight where units is above average units: 2.8"
    assert [step[1] for step in result["steps"]] == [3.125, 2.75]
    assert result["left_out"] == "rows where weight is blank"


async def test_a_breakdown_has_a_row_for_each_group(measure):
    assert (await measure("sum(units, by=city)"))["rows"] == [["Paris", 12], ["Nice", 7], ["Lyon", 6]]
    by_month = await measure("mean(units, by=month(placed))", decimals=1)
    assert by_month["rows"] == [["2026-08", 2], ["2026-09", 2.7], ["2026-10", 3.8]]


async def test_a_period_holds_for_every_step(measure):
    assert (await measure("count(units > mean(units))", period="2026-10"))["rows"] == [[2]]


async def test_money_goes_by_the_tables_reading_and_a_term_that_cannot_is_doubted(measure):
    share = await measure("sum(amount, where=country == 'FR') / sum(amount)", PAYMENTS)
    assert (share["rows"], share["doubts"]) == ([[pytest.approx(59 / 99)]], [])
    above = await measure("count(amount > mean(amount))", PAYMENTS)
    assert above["rows"] == [[1]]
    doubled = await measure("sum(amount * 2)", PAYMENTS)
    assert "are not revenue" in " ".join(doubled["doubts"])
    assert "in cents" in (await measure("count(amount > 20)", PAYMENTS))["doubts"][0]
    mixed = PAYMENTS + "ch_5,700,0,eur,succeeded,FR\n"
    assert "several currencies" in await measure("sum(amount) / count()", mixed)


async def test_a_number_with_a_note_in_brackets_counts_and_says_so(measure):
    noted = "town,people\nAsh,120 (est.)\nElm,7\nFir,30[4]\nOak,\nYew,95 [90-100]\n"
    result = await measure("sum(people, where=people > 10)", noted)
    assert result["rows"] == [[245]] and "without the notes in brackets" in result["statement"]
    assert "a number is needed" in await measure("sum(people)", noted + "Zed,unknown\n")


async def test_a_tie_is_told(measure):
    assert "There is a tie" in (await measure("highest(city, by=units)"))["doubts"][0]
    assert (await measure("highest(city, by=weight)"))["doubts"] == []


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("mean(price)", "Did you mean 'unit_price'?"),
        ("count(zscore(units))", "a column or a condition"),
        ("average(units)", "There is no function 'average'"),
        ("mean(city)", "City is text, such as"),
        ("count(city == 'Pariss')", "Did you mean 'Paris'?"),
        ("mean(weight, where=units > 50)", "'Average weight where units is above 50' has no value"),
        ("count(weight > mean(weight, where=units > 50))", "has no value"),
        ("t_test_p(units, city)", "there are 3"),
        ("units * 2", "a value for each row"),
        ("317000", "measures nothing"),
        ("mean(units) / count(units > 50)", "No rows"),
        ("mean(units, by=city) + 1", "a value for each group"),
        ("mean(mean(units))", "is a single value"),
        ("mean(units", "cannot be read"),
        ("__import__('os').system('true')", "cannot hold"),
        ("mean(units.real)", "cannot hold"),
        ("count(units > 1e999)", "cannot hold"),
        ("-" * 900 + "mean(units)", "Split it"),
        ("mean(" + "zscore(" * 20 + "units" + ")" * 21, "Split it"),
        ("mean(units) + " * 100 + "1", "1,000 characters"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_mistake_is_named(measure, formula, said):
    assert said in await measure(formula)


async def test_names_and_values_from_a_file_stay_text(measure):
    content = '"a""; -- {0}",n,note\nit\'s,1,{x}\nit\'s,3,$p\nother,5,b\n'
    assert (await measure('mean(n, where=a_0 == "it\'s" and note != "{x}")', content))["rows"] == [[3]]


async def test_any_mix_of_its_words_gives_a_value_or_a_clear_error(measure):
    chance = random.Random(16)
    leaves = ["units", "city", "gift", "placed", "weight", "wait", "3", "'Paris'", "True"]
    forms = ["mean({})", "count({})", "max({})", "{} > {}", "{} == {}", "{} / {}", "fill({}, {})", "{} and {}"]
    forms += ["sum({}, where={})", "highest({}, by={})", "zscore({})", "({} if {} else {})", "mode({})"]

    def formula(depth):
        form = chance.choice(forms)
        return form.format(*(formula(depth - 1) for _ in range(3))) if depth else chance.choice(leaves)

    for text in (formula(chance.randint(1, 2)) for _ in range(60)):
        result = await measure(text)
        assert isinstance(result, dict) or "Error" not in result, text


def test_a_column_of_any_name_can_be_written_and_renamed():
    names = ["No. of cases", "2026 total", "class", "unitPrice", "Größe", "%"]
    assert list(map(identifier, names)) == ["no_of_cases", "_2026_total", "class_", "unit_price", "größe", "column"]
    formula = "count(count > 1 and kind == 'count', by=count)"
    assert (
        renamed_in_formula(formula, "Count", "Head Count") == "count(head_count > 1 and kind == 'count', by=head_count)"
    )
