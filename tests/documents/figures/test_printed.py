"""Sentences against tables as they are printed, through the same door as `check --input`."""

import csv
import random
from datetime import date, timedelta

import pytest

from agent.documents.figures import check
from agent.documents.figures.inputs import gather
from agent.documents.options import ReadingOptions
from agent.documents.told import Told
from agent.engine.assignment import collect_inputs

RESULTS = """\
(£ in thousands)|Year ended 30 June 2025|2024|2023|% Change
Revenue:||||
Boats|£48,310|£41,905|£39,118|15.3%
Spare parts|12,644|13,870|11,502|(8.8)%
Total revenue|60,954|55,775|50,620|9.3%
Research and development|(7,418)|(6,032)|(5,871)|23.0%
Gross margin|41.7%|38.2%|39.9%|
Net profit (loss)|2,186|(934)|1,457|
Earnings per share|0.43|(0.19)|0.29|
"""
REGATTA = """\
race|date|skipper|club|points|crowd
1|3 may 2025|ines okafor|north quay|41|2150
2|10 may 2025|tom halvorsen|east bay|57|1830
3|17 may 2025|mei tanaka|north quay|36|3420
4|24 may 2025|raul esteves|west pier|29|2760
"""


def sources(folder, context="", **tables):
    for name, text in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(line.split("|") for line in text.splitlines())
    inputs = collect_inputs([str(folder / f"{name}.csv") for name in tables])
    return gather(inputs, folder / "cache", ReadingOptions(), Told(), context=context).evidence


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return sources(tmp_path_factory.mktemp("results"), results=RESULTS)


@pytest.fixture(scope="module")
def regatta(tmp_path_factory):
    return sources(tmp_path_factory.mktemp("regatta"), regatta=REGATTA)


def flags(sentence, evidence):
    return {figure.text: figure for figure in check(sentence, evidence) if figure.is_unsupported}


@pytest.mark.parametrize(
    "sentence",
    [
        "Boat revenue rose £6.4 million, or 15.3%, to £48.3 million in 2025.",
        "Spare parts revenue fell to £12.6m from £13.9m.",
        "Total revenue was £61.0 million, £55.8 million and £50.6 million in 2025, 2024 and 2023, respectively.",
        "In FY24, total revenue increased by 10.2% compared to fiscal 2023.",
        "R&D rose 23% to £7,418,000 (2024: £6,032,000).",
        "Gross margin improved by 3.5 percentage points to 41.7%.",
        "We made a net profit of £2.2 million, against a loss of £0.9 million in the prior year.",
        "Boats were 79% of total revenue.",
        "Earnings per share were £0.43.",
        "Research and development, at £7,418, was the year's main cost.",
    ],
)
def test_a_true_sentence_is_verified(results, sentence):
    assert {figure.verdict for figure in check(sentence, results)} == {"verified"}


@pytest.mark.parametrize(
    ("sentence", "wrong", "why", "correction"),
    [
        ("Boat revenue was £41.9 million in 2025.", "£41.9 million", "Boats in 2024", "£48.3 million"),
        ("Spare parts revenue was £48.3 million in 2025.", "£48.3 million", "Boats in 2025", "£12.6 million"),
        ("Total revenue rose to £61.0m from £41.9m.", "£41.9m", "Boats in 2024", "£55.8m"),
        ("Total revenue was £55.8m and £61.0m in 2025 and 2024.", "£55.8m", "in 2024", "£61.0m"),
        ("Total revenue grew by £7.7 million in 2025.", "£7.7 million", "change in Total revenue", "£5.2 million"),
        ("Total revenue was £61.0 billion.", "£61.0 billion", "scale", "£60.95M"),
        ("Total revenue was $61.0 million.", "$61.0 million", "GBP, not USD", None),
        ("Spare parts revenue rose 8.8%.", "8.8%", "lower than", None),
        ("Research and development fell to £7.4 million.", "£7.4 million", "higher in size", None),
        ("The net profit was £0.9 million in 2024.", "£0.9 million", "a loss", None),
        ("Total revenue rose 9.3 percentage points.", "9.3 percentage points", "not percentage points", None),
        ("Gross margin rose 3.5%.", "3.5%", "percentage points, not percent", "9.2%"),
    ],
)
def test_a_wrong_claim_is_contradicted_with_its_reason(results, sentence, wrong, why, correction):
    figure = flags(sentence, results)[wrong]
    assert (figure.verdict, figure.correction) == ("contradicted", correction)
    assert why in figure.reason and figure.expected


def test_a_value_that_the_words_do_not_name_is_only_found(results):
    [figure] = check("The yard on the estuary took £48,310,000.", results)
    assert (figure.verdict, figure.status) == ("found", "sourced")
    assert [figure.verdict for figure in check("The yard on the estuary took £47,310,000.", results)] == ["unsupported"]


@pytest.mark.parametrize("sentence", ["Boat revenue rose 15.3% to £48.3 million.", "Boats were 79% of total revenue."])
def test_a_figures_formula_gives_its_value(results, sentence):
    for figure in check(sentence, results):
        worked = results.work_out(figure.formula)
        assert worked.value * (100 if worked.unit == "ratio" else 1) == pytest.approx(figure.value, rel=0.005)
        assert {fact.id for fact in worked.facts} == set(figure.facts)


def test_a_scale_that_nobody_stated_is_supposed_and_said(tmp_path):
    table = "|2025|2024\nRevenue|60,954|55,775\nCosts|50,112|48,006"
    sentence = "Revenue was $61.0 million in 2025."
    [supposed] = check(sentence, sources(tmp_path, results=table))
    assert supposed.verdict == "found" and "read as in thousands" in supposed.reason
    assert check(sentence, sources(tmp_path, "in thousands", results=table))[0].verdict == "verified"
    assert check(sentence, sources(tmp_path, "in millions", results=table))[0].verdict == "contradicted"


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("tom halvorsen had the most points", "mei tanaka had the most points"),
        ("raul esteves had the lowest points", "raul esteves had the lowest crowd"),
        ("ines okafor had the second highest points", "mei tanaka had the second highest points"),
        ("okafor scored more points than tanaka", "okafor drew a larger crowd than tanaka"),
        ("west pier drew a crowd of 2,760", "west pier drew a crowd of 2,150"),
        ("the crowd on may 17 was 3420", "the crowd on may 10 was 3420"),
        ("the average crowd was 2540", "the average crowd was 2760"),
        ("north quay scored a total of 77 points", "north quay scored a total of 86 points"),
    ],
)
def test_a_lists_rows_are_named_ranked_and_summed(regatta, true, false):
    assert {figure.status for figure in check(true, regatta)} == {"sourced"}
    assert flags(false, regatta)


def test_more_cells_back_no_invented_figure(tmp_path):
    rng = random.Random(1)
    rows = [f"Account {n:04}|{rng.uniform(1e6, 9e7):.0f}|{rng.uniform(0, 99):.1f}" for n in range(2_000)]
    evidence = sources(tmp_path, results=RESULTS, accounts="\n".join(["account|revenue|margin %", *rows]))
    invented = [f"Revenue was £{size / 10} million, at a margin of {size / 10}%." for size in range(631, 690, 3)]
    assert all(len(flags(sentence, evidence)) == 2 for sentence in invented)
    account, revenue, _ = rows[77].split("|")
    assert not flags(f"{account} had revenue of {revenue}.", evidence)
    assert flags(f"Account 0078 had revenue of {revenue}.", evidence)


def test_a_row_for_each_day_backs_only_a_figure_that_names_its_day(tmp_path):
    days = [date(2025, 1, 1) + timedelta(days=number) for number in range(400)]
    evidence = sources(
        tmp_path, visits="\n".join(["day|visitors", *(f"{day}|{300 + n}" for n, day in enumerate(days))])
    )
    assert flags("We had 437 visitors.", evidence)
    assert not flags("We had 304 visitors on 5 January 2025.", evidence)
    assert flags("We had 305 visitors on 5 January 2025.", evidence)
