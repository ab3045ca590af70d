import random
from datetime import datetime, timedelta

import pytest

from agent.errors import InputError
from tests.support.tables import contents, load


def column(folder, *cells):
    table = load(folder, "key;value\n" + "".join(f"row;{cell}\n" for cell in cells))
    return table, table.columns[1], [row[1] for row in contents(table)[1:]]


@pytest.mark.parametrize(
    ("cells", "values", "kind", "unit"),
    [
        (["$1,234.50", "($20.00)", "-$3", "4"], [1234.5, -20, -3, 4], "number", "$"),
        (["1.234,50 €", "−2,00 €", "3- €"], [1234.5, -2, -3], "number", "€"),
        (["1 234", "1'000'000", "12,34,567"], [1234, 1000000, 1234567], "integer", None),
        (["12.5%", "0", "100 %"], [12.5, 0, 100], "number", "%"),
        (["1.5e-3", "2E+3", ".5"], [0.0015, 2000, 0.5], "number", None),
        (["1.0", "", "n/a", "#DIV/0!", "１２"], [1, None, None, None, 12], "integer", None),
        (["9007199254740993", "1"], [9007199254740993, 1], "integer", None),
        (["10001", "02134"], ["10001", "02134"], "text", None),
        (["+15550100123"], ["+15550100123"], "text", None),
        (["12345678901234567890"], ["12345678901234567890"], "text", None),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"], "text", None),
        (["NA", "DE", "None"], ["NA", "DE", "None"], "text", None),
        (["Yes", "No"], ["Yes", "No"], "text", None),
        (["TRUE", "false", ""], [True, False, None], "boolean", None),
        (["13/04/2026", "3/4/2026"], ["2026-04-13", "2026-04-03"], "date", None),
        (["4/13/26", "3/4/26", "2026-01-02"], ["2026-04-13", "2026-03-04", "2026-01-02"], "date", None),
        (["03.04.2026"], ["2026-04-03"], "date", None),
        (
            ["Sept. 3rd, 2026", "Monday, 5 January 2026", "7-FEB-26"],
            ["2026-09-03", "2026-01-05", "2026-02-07"],
            "date",
            None,
        ),
        (["1/13/2026 2:05 PM", "2026/1/14"], ["2026-01-13T14:05:00", "2026-01-14T00:00:00"], "timestamp", None),
        (
            ["2026-01-01T00:30:00+02:00", "2026-01-01T08:00:00Z"],
            ["2026-01-01T00:30:00", "2026-01-01T08:00:00"],
            "timestamp",
            None,
        ),
        (["2026-01-01T00:00:00.000Z"], ["2026-01-01"], "date", None),
    ],
)
def test_values_as_people_write_them(tmp_path, cells, values, kind, unit):
    table, found, read = column(tmp_path, *cells)
    assert (read, found.kind, found.unit, table.ambiguities) == (values, kind, unit, ())


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["03/04/2026", "05/06/2026"], ["03/04/2026", "JOURNEYMAN_DATE_ORDER"]),
        (["1.234", "5"], ["1.234", "JOURNEYMAN_DECIMAL"]),
        (["13/04/2026", "04/13/2026"], ["13/04/2026", "04/13/2026"]),
        (["2026-02-30", "2026-02-01"], ["2026-02-30", "not a real date"]),
        (["1,5", "2.5"], ["1,5", "2.5", "decimal marks"]),
        (["$5", "€6"], ["$5", "€6", "currencies"]),
        (["50%", "0.5"], ["50%", "0.5", "units"]),
        (["1", "2", "about 3"], ["about 3", "1 cell"]),
    ],
)
def test_an_ambiguous_column_stays_text_and_is_named(tmp_path, cells, words):
    table, found, read = column(tmp_path, *cells)
    assert (read, found.kind) == (cells, "text")
    assert all(word in table.ambiguities[0] for word in ["'value'", *words])


def test_settings_settle_only_what_is_in_doubt(tmp_path, monkeypatch):
    content = "day;amount;sure;price\n03/04/2026;1.234;x;y\n"
    assert len(load(tmp_path, content).ambiguities) == 2
    monkeypatch.setenv("JOURNEYMAN_DATE_ORDER", "mdy")
    monkeypatch.setenv("JOURNEYMAN_DECIMAL", "comma")
    assert contents(load(tmp_path, content))[1][:2] == ["2026-03-04", 1234]
    assert contents(load(tmp_path, "day;amount\n13/04/2026;1.5\n"))[1] == ["2026-04-13", 1.5]
    monkeypatch.setenv("JOURNEYMAN_DECIMAL", "dot")
    with pytest.raises(InputError, match="point or comma"):
        load(tmp_path, content)


def test_other_columns_settle_a_doubt_visibly(tmp_path):
    table = load(tmp_path, "start;end;units;price\n03/04/2026;25/04/2026;1.234;2,50\n")
    assert contents(table)[1] == ["2026-04-03", "2026-04-25", 1234, 2.5]
    assert sum("like the other columns" in note for note in table.notes) == 2


def test_every_row_counts_towards_a_type(tmp_path):
    table = load(tmp_path, "zip,day,n\n" + "12345,01/02/2026,1\n" * 5000 + "01234,01/31/2026,1.5\n")
    assert [found.kind for found in table.columns] == ["text", "date", "number"]
    assert table.columns[1].minimum == "2026-01-02"


def test_traps_that_are_left_in_the_data_are_named(tmp_path):
    seen, plan = load(tmp_path, "seen,plan\n1767225600,Pro\n1767312000,pro\n").columns
    assert "to_timestamp(seen)" in seen.caveat
    assert "'Pro' and 'pro'" in plan.caveat


@pytest.mark.parametrize("seed", range(8))
def test_random_numbers_and_times_come_back(tmp_path, seed):
    chance = random.Random(seed)
    group, mark = [(",", "."), (".", ","), ("\u00a0", ","), ("'", ".")][seed % 4]
    negative = chance.choice(["-{}", "({})", "{}-", "−{}"])
    spelling = ["%d/%m/%Y %H:%M", "%m-%d-%y %I:%M %p", "%d %b %Y, %H:%M:%S", "%B %d, %Y at %I:%M%p"][seed // 2]
    lines, expected = ["amount|moment"], []
    for _ in range(60):
        amount = round(chance.uniform(-1, 1) * 10 ** chance.randrange(9), 2)
        moment = datetime(2020, 1, 1) + timedelta(minutes=chance.randrange(3_000_000))
        text = f"{abs(amount):,.2f}".translate(str.maketrans(",.", group + mark))
        lines.append(f"{negative.format(text) if amount < 0 else text}|{moment.strftime(spelling)}")
        expected.append([amount, moment.isoformat()])
    assert contents(load(tmp_path, "\n".join(lines)))[1:] == expected
