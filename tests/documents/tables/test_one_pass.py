"""A large file must give the same table in one pass as it does the general way."""

import random
from datetime import date, timedelta

import duckdb
import pytest

from agent.documents.options import ReadingOptions
from agent.documents.tables import build, delimited, one_pass, samples, saving, summary
from tests.support.tables import load

ROWS = 1500
UNSAMPLED = 300
HEADER = "id,day,who,amount,seats,paid,created,zip,spare"


def rows():
    chance = random.Random(1)
    for number in range(ROWS):
        day = date(2026, 1, 1) + timedelta(number // 5)
        amount = f'"${chance.randrange(500_000) / 100:,.2f}"'
        who = chance.choice(["Ash", "Oak", '"Fir\nand sons"'])
        seats, paid = chance.choice(["", "1", "20"]), chance.choice(["true", "FALSE"])
        yield [f"ch_{number}", f"{day:%d/%m/%Y}", who, amount, seats, paid, f"{1782900000 + number}", "02134", ""]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives the table's rows and profile, and whether one pass was enough."""
    monkeypatch.setattr(samples, "HEAD_ROWS", 130)
    monkeypatch.setattr(samples, "PIECES", 2)
    passes = []

    def watched(*arguments):
        passes.append(one_pass.write_if_regular(*arguments))
        return passes[-1]

    monkeypatch.setattr(saving, "write_if_regular", watched)

    def read(content, is_large):
        monkeypatch.setattr(delimited, "DIRECT_BYTES", 0 if is_large else 2**30)
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode())
        (table,) = build._build(path, "tables.delimited.read_delimited", tmp_path, ReadingOptions(), is_tiny=True)
        with duckdb.connect() as database:
            values = database.execute(f"FROM '{tmp_path / table.file}'").fetchall()
        return (values, table.columns, table.layout, table.caveats), passes[-1] is not None

    return read


def text_of(lines):
    return "".join(f"{line}\n" for line in [HEADER, *map(",".join, lines)])


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: f"Payments export\n\n{text}\n",
        lambda text: '\ufeffsep=,\n"Payments,\nall"\n' + text.replace("ch_9,", " é\u0301 ,"),
        lambda text: text.replace("\n", "\r\n").replace(",1,", ",n/a,"),
    ],
    ids=["plain", "title", "declared separator and accents", "windows"],
)
def test_a_regular_file_takes_one_pass(read, saved):
    lines = list(rows())
    lines[UNSAMPLED][2:5] = ["Elm ", '"-$1,234,567.5"', "-3"]
    content = saved(text_of(lines))
    table, is_one_pass = read(content, is_large=True)
    assert table == read(content, is_large=False)[0]
    assert table[0][UNSAMPLED][:5] == (f"ch_{UNSAMPLED}", date(2026, 3, 2), "Elm", -1234567.5, -3)
    assert is_one_pass


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        (0, "Subtotal"),
        (1, "02/13/2026"),
        (1, ""),
        (3, "€5.00"),
        (3, '"$1,50"'),
        (3, "the sum of the others"),
        (4, "1.5"),
        (4, "007"),
        (5, "maybe"),
        (6, "1000000000000"),
        (8, "5"),
    ],
)
def test_one_row_unlike_the_sample_sends_the_file_the_general_way(read, column, cell):
    lines = list(rows())
    if cell == "the sum of the others":
        others = sum(float(line[3].strip('"$').replace(",", "")) for line in lines if line is not lines[UNSAMPLED])
        cell = f"${others:.2f}"
    lines[UNSAMPLED][column] = cell
    assert not read(text_of(lines), is_large=True)[1]


def cents(lines):
    return sum(round(float(line[3].strip('"$').replace(",", "")) * 100) for line in lines)


@pytest.mark.parametrize(
    ("ending", "totals", "footer"),
    [
        ('Total,,,"${amount:,.2f}",,,,,\n', 1, 0),
        ("\n,,,{amount:.2f},{seats},,,,", 1, 0),
        ("Gesamtsumme,-,-,{amount:.2f}\n", 1, 0),
        ("\nExported on 3 November 2026 by Zoë\n\n", 0, 1),
        ('Total,,,{amount:.2f},,,,,\n,,,,,,,,\n"Source: the ledger,\nas audited",,,,,,,,\nConfidential\n', 1, 2),
        (",,,,,,,,\n,,,,,,,,\n", 0, 0),
        ("ch_last,01/11/2026,Ash,$5.00,1,,1782900000,02134,\n", 0, 0),
    ],
    ids=["total", "bare sums", "short row", "footer", "both", "empty cells", "a record with a gap"],
)
def test_a_total_or_a_footer_at_the_end_takes_one_pass(read, ending, totals, footer):
    lines = list(rows())
    sums = {"amount": cents(lines) / 100, "seats": sum(int(line[4] or 0) for line in lines)}
    content = f"Payments export\n\n{text_of(lines)}{ending.format(**sums)}"
    if footer:
        content = content.replace("\n", "\r\n")
    table, is_one_pass = read(content, is_large=True)
    if totals:
        assert table == read(content, is_large=False)[0]
    values, _, layout, caveats = table
    assert len(values) == ROWS + ending.startswith("ch_")
    assert (len(layout.special_rows), len(layout.footer), caveats) == (totals, footer, [])
    assert is_one_pass


@pytest.mark.parametrize(
    ("ending", "kept", "caveat"),
    [
        ("Total,,,$900000.00,,,,,", 0, "do not add up"),
        ("ch_last,,,$5.00,,,,,", 1, None),
        ("Total Wine,01/11/2026,,$5.00,1,true,1782900000,02134,", 1, None),
    ],
)
def test_a_last_row_that_is_not_the_sum_is_judged_the_general_way(read, ending, kept, caveat):
    (values, _, _, caveats), is_one_pass = read(text_of(rows()) + ending, is_large=True)
    assert len(values) == ROWS + kept
    assert [caveat in text for text in caveats] == ([True] if caveat else [])
    assert not is_one_pass


def test_a_late_day_settles_the_order_of_all(read):
    lines = [["01/01/2026", "5"] for _ in range(ROWS * 10)]
    lines[UNSAMPLED][0] = "01/13/2026"
    (values, *_), _ = read("".join(f"{day},{n}\n" for day, n in [("day", "n"), *lines]), is_large=True)
    assert values[UNSAMPLED] == (date(2026, 1, 13), 5)


def test_the_counts_of_a_long_table_are_exact(tmp_path, monkeypatch):
    monkeypatch.setattr(summary, "LONG_ROWS", 100)
    monkeypatch.setattr(summary, "FIRST_ROWS", 50)
    lines = (f"k{n},{n % 199},{n if n < 150 else ''},{'ab'[n > 60]}\n" for n in range(200))
    table = load(tmp_path, "key,nearly,gaps,few\n" + "".join(lines))
    assert [(c.distinct, c.nulls, c.maximum) for c in table.columns] == [
        (200, 0, "k99"),
        (199, 0, 198),
        (150, 50, 149),
        (2, 0, "b"),
    ]
    assert table.columns[3].common == ("b", "a")
