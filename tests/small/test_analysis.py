"""A small model answers a question on a table with formulas, which the product measures and questions."""

import json
import re

import pytest

from agent.small.analysis.doubts import doubts_about
from agent.small.analysis.examples import EXAMPLES, FOR_EACH, OF_SOME, PLAIN, examples_for
from agent.small.analysis.fields import fields_of
from agent.small.analysis.sources import ColumnOffer, TableSource
from agent.tools import MeasureTool
from agent.tools.context import ToolContext, using
from tests.support.providers import Say, in_turn
from tests.support.tables import given
from use_cases.planned import SAMPLES

ORDERS = """\
day,city,size,gift,price,tax,units,weight
2025-02-27,Paris,small,1,10.5,2,1,1
2025-03-01,Lyon,large,0,40,7,2,
2025-03-09,Paris,small,1,7.25,1,6,4.5
2025-03-20,Nice,large,0,310,60,1,1.5
2025-04-02,Lyon,small,1,22,5,3,3
2025-04-05,Paris,large,0,18,3,4,2.5
"""
FILES = {"orders.csv": ORDERS}
SOURCE = TableSource(
    "orders",
    [
        ColumnOffer("day", "day", False, True, []),
        ColumnOffer("city", "city", False, False, ["Paris", "Lyon", "Nice"]),
        ColumnOffer("size", "size", False, False, ["small", "large"]),
        *(ColumnOffer(name, name, True, False, []) for name in ("gift", "price", "tax", "units", "weight")),
    ],
)


def schema(**types):
    return {"type": "object", "properties": {name: {"type": one} for name, one in types.items()}, "required": [*types]}


def formulas(more=None, **by_name):
    return Say(json.dumps({f"formula for {name}": one for name, one in by_name.items()} | (more or {})))


def allows(request, name, kind, formula):
    (field,) = fields_of(schema(**{name: kind}), request)
    return re.fullmatch(SOURCE.pattern(field, request), formula) is not None


async def test_values_come_from_formulas_in_one_call_and_are_rounded_as_asked(small_step):
    reply = formulas(mean_price="mean(price", city="highest(city, by=units))", p_value="shapiro_p(price)")
    wanted = schema(mean_price="number", city="string", p_value="number")
    prompt = "Mean price, the city with most units, and the Shapiro p-value.\nRound to three decimals."
    result, (request,) = await small_step(in_turn(reply), FILES, prompt=prompt, output_schema=wanted)
    assert (result.data, result.doubt) == ({"mean_price": 67.958, "city": "Paris", "p_value": 0.0}, None)
    assert "pattern" in json.dumps(request.schema) and "pattern" not in request.system


async def test_the_model_says_which_rounding_goes_with_which_value(small_step):
    reply = formulas({"decimal places of a": 1, "decimal places of b": 3}, a="mean(price)", b="mean(units)")
    prompt = "Give a, the mean price, to one decimal, and b, the mean units, to 3 decimals."
    result, _ = await small_step(in_turn(reply), FILES, prompt=prompt, output_schema=schema(a="number", b="number"))
    assert result.data == {"a": 68.0, "b": 2.833}


async def test_a_formula_that_runs_on_is_no_answer_and_gets_no_more_room(small_step):
    endless = Say('{"formula for x": "max(tax) + 1 + 1', stop="length")
    result, _ = await small_step(in_turn(endless), FILES, prompt="Go.", output_schema=schema(x="number"))
    assert result.data is None and "No ready statistic gives x" in result.doubt


@pytest.mark.parametrize("formula", ["mean(price) or mean(tax)", "mean(price) / count(price)"])
async def test_a_whole_number_is_rounded_and_an_afterthought_dropped(small_step, formula):
    respond, prompt = in_turn(formulas(a=formula)), "Mean price, to the nearest whole number?"
    result, _ = await small_step(respond, FILES, prompt=prompt, output_schema=schema(a="number"))
    assert result.data == {"a": 68}


async def test_a_wrong_formula_goes_back_with_its_cause(small_step):
    respond = in_turn(formulas(total="sum(city)"), formulas(total="sum(units)"))
    result, requests = await small_step(respond, FILES, prompt="Total units?", output_schema=schema(total="integer"))
    assert (result.data, result.doubt) == ({"total": 17}, None)
    assert "sum(city) is wrong: city is text" in requests[1].text


async def test_a_doubt_that_the_model_does_not_mend_stays_with_the_value(small_step):
    prompt = "Total units in Paris?"
    result, requests = await small_step(
        lambda _: formulas(total="sum(units)"), FILES, prompt=prompt, output_schema=schema(total="integer")
    )
    assert (result.data, len(requests)) == ({"total": 17}, 2)
    assert "'Paris'" in result.doubt


@pytest.mark.parametrize(("formula", "said"), [("cannot", "No ready statistic gives"), ("sum(city)", "city is text")])
async def test_with_no_answer_the_step_fails_and_says_why(small_step, formula, said):
    result, _ = await small_step(lambda _: formulas(x=formula), FILES, prompt="Go.", output_schema=schema(x="number"))
    assert (result.status, result.data) == ("failed", None) and said in result.doubt


async def test_a_question_with_no_schema_is_answered_from_what_was_measured(small_step):
    respond = in_turn(Say(json.dumps({"formulas": ["count(city == 'Paris')"]})), Say("There are 3."))
    result, requests = await small_step(respond, FILES, prompt="How many orders are from Paris?")
    assert result.answer == "There are 3." and re.search(r"Measured:\n- .*Paris.*: 3", requests[1].text)


async def test_a_breakdown_is_listed_by_rule(small_step):
    respond = in_turn(Say(json.dumps({"formulas": ["sum(units, by=city)"]})))
    result, _ = await small_step(respond, FILES, prompt="Units in each city?")
    assert result.answer.endswith("\n| Paris | 11 |\n| Lyon | 5 |\n| Nice | 1 |")


async def test_a_company_metric_is_tried_first_and_a_table_if_it_cannot_answer(small_step):
    files = {path.name: path.read_text() for path in (SAMPLES / "company").glob("*.csv")}
    table = next(name for name in files if "bank" in name).removesuffix(".csv").replace("-", "_")
    replies = [{"formulas": ["cannot"]}, {"data": table}, {"formulas": ["count()"]}]
    respond = in_turn(*(Say(json.dumps(reply)) for reply in replies), Say("Several."))
    result, requests = await small_step(respond, files, prompt="How often did cash move?")
    assert result.status == "completed" and "Metrics: " in requests[0].text and "Columns: " in requests[2].text


@pytest.mark.parametrize("example", [PLAIN, FOR_EACH, OF_SOME, *EXAMPLES], ids=lambda one: next(iter(one.formulas)))
async def test_each_example_can_be_written_and_measured(tmp_path, example):
    inputs = (given(tmp_path, "orders.csv", ORDERS),)
    for name, formula in example.formulas.items():
        if formula == "cannot":
            continue
        with using(ToolContext(tmp_path / "out", tmp_path / "cache", inputs, by_model=True)):
            result = await MeasureTool().execute(formula=formula)
        assert result.success, result.error
        rows = result.output["rows"]
        kind = "array" if rows[1:] else {bool: "boolean", str: "string"}.get(type(rows[0][0]), "number")
        assert allows(example.question, name, kind, formula), formula


def test_one_whole_number_does_not_round_the_others():
    fields = fields_of(schema(n="number", x="number"), "n is an integer, and x is a float.")
    assert [one.decimals for one in fields] == [(), ()]


def test_a_question_that_names_a_group_is_shown_a_filter():
    shown = [OF_SOME in SOURCE.examples(f"The median tax{where}?", []) for where in (" in Lyon", "")]
    assert shown == [True, False]


def test_the_nearest_example_comes_last_and_another_language_gets_the_basics():
    shown = examples_for("Count the outliers by IQR.\nIgnore missing rows.", ["n"], may_break_down=False)
    assert shown[0] is PLAIN and any("is_outlier" in str(one.formulas) for one in shown)
    assert "zscore" not in str(shown)
    assert len(examples_for("Wie teuer ist es?", ["preis"], may_break_down=False)) == 3


@pytest.mark.parametrize(
    ("request_", "name", "kind", "fitting", "astray"),
    [
        ("Is it normal?", "p_value", "number", "shapiro_p(price)", "shapiro_p(cost)"),
        ("Use Shapiro-Wilk.", "p_value", "number", "shapiro_p(price)", "shapiro_w(price)"),
        ("Use Shapiro-Wilk.", "normal", "boolean", "shapiro_p(price) > 0.05", "shapiro_w(price) > 0.05"),
        ("Where?", "top_city", "string", "mode(city)", "count(city)"),
        ("How many?", "city_count", "string", "count_distinct(city)", "mode(city)"),
        ("How skewed?", "skew_type", "string", "'right' if skewness(price) > 0 else 'left'", "skewness(price)"),
        ("Is 'Tax' high?", "x", "number", "mean(tax, where=city == 'Nice')", "mean('Tax')"),
        ("Outliers by z-score?", "outliers", "integer", "count(abs(zscore(tax)) > 2)", "count(zscore(tax)) > 2"),
        ("Normal, if hardly skewed?", "ok", "boolean", "abs(skewness(tax)) < 1", "shapiro_p(tax) > 0.05"),
        ('It is "dear" or "cheap".', "x", "string", "'dear' if mean(price) > 9 else 'cheap'", "mean(price) > 9"),
        ("The spread?", "std_price", "number", "std(price)", "mean(price)"),
        ("The mean? Do not fill missing values.", "x", "number", "mean(weight)", "mean(fill(weight, 0))"),
    ],
)
def test_the_pattern_fits_the_value_that_is_wanted(request_, name, kind, fitting, astray):
    assert (allows(request_, name, kind, fitting), allows(request_, name, kind, astray)) == (True, False)


@pytest.mark.parametrize(
    ("request_", "right", "wrong", "said"),
    [
        ("Mean tax?", "mean(tax)", "mean(price)", "names the column tax"),
        ("Mean tax?", "mean(tax)", "mean(tax, where=units > 0)", "does not ask for units > 0"),
        ("Mean tax?", "mean(tax)", "mean(tax) / 100", "does not ask for / 100"),
        ("Mean tax on all days?", "mean(tax)", "mean(units)", "names the column tax"),
        ("The total levy?\nUse 'tax'.", "sum(tax)", "sum(units)", "names the column tax"),
        ("Orders with over 3 units?", "count(units > 3)", "count(units >= 3)", "'over 3' is > 3"),
        ("Orders with at least 3 units?", "count(units >= 3)", "count(units)", "at least 3"),
        ("Mean weight, after imputing zero?", "mean(fill(weight, 0))", "mean(weight)", "filled blanks"),
        ("Skewness of tax, by scipy?", "population_skewness(tax)", "skewness(tax)", "population_skewness"),
        (
            "Above the mean tax?",
            "count(tax > mean(tax))",
            "count(where=tax > mean(tax, where=gift))",
            "all rows",
        ),
    ],
)
def test_a_formula_that_strays_from_its_question_is_doubted(request_, right, wrong, said):
    assert doubts_about({"x": right}, SOURCE, request_) == []
    assert said in " ".join(doubts_about({"x": wrong}, SOURCE, request_))
