import csv
import io
import random

import pytest

from agent.documents.tables import delimited
from agent.errors import InputError
from tests.support.tables import contents, load

CLEAN = "name,seats,amount\nCafé,2,10.5\nBolt,3,20\nCedar,5,1200.25\n"
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = [["name", "seats", "amount"], ["Café", 2, 10.5], ["Bolt", 3, 20], ["Cedar", 5, 1200.25]]
SAVED_AGAIN = {
    "byte order mark": (CLEAN.encode("utf-8-sig"), None),
    "UTF-16 with tabs": (CLEAN.replace(",", "\t").encode("utf-16"), "tabs"),
    "Windows code page": (CLEAN.encode("cp1252"), "cp1252"),
    "decomposed accents": (CLEAN.replace("é", "e\u0301"), None),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1).replace("20\n", "20\r"), None),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), "decimal comma"),
    "declared separator": ("sep=|\n" + CLEAN.replace(",", "|"), "bars"),
    "padding": (CLEAN.replace(",", " , "), None),
    "trailing separators": (CLEAN.replace("\n", ",,\n"), None),
    "separators after the data only": (HEADER + "\n" + BODY.replace("\n", ",\n"), None),
    "indented": ("".join(f",{line}\n" for line in CLEAN.splitlines()), None),
    "title": ("Sales report\n\n" + CLEAN, "Sales report"),
    "padded title": ("Sales report,,\n,,\n" + CLEAN, "Sales report"),
    "title with commas over semicolons": ("Sales, by name\n" + CLEAN.replace(",", ";"), "Sales, by name"),
    "key and value lines": ("Report,Sales\nGenerated,2026-01-05\n" + CLEAN, "Generated"),
    "comment": ("# made by hand, on Monday\n" + CLEAN, "made by hand"),
    "group names": ("Who,Size,Money\n" + CLEAN, "Who, Size, Money"),
    "units": (f"{HEADER}\n,-,$\n{BODY}", "units"),
    "empty rows": (CLEAN.replace("Bolt", "\n,,\n  \nBolt") + "\n\n", "3 empty rows"),
    "header again": (CLEAN.replace("Bolt", HEADER + "\nBolt"), "1 repeat of the header"),
    "total": (CLEAN + "Total,10,1230.75\n", "1 row of totals"),
    "partial total": (CLEAN + "\nGrand Total,,1230.75\n", "1 row of totals"),
    "total with no label": (CLEAN + ",10,1230.75\n", "1 row of totals"),
    "total and average": (CLEAN + "Total,10,1230.75\nAverage,3.3,410.25\n", "2 rows of totals"),
    "subtotal": (CLEAN.replace("Cedar", "Subtotal,,30.5\nCedar") + "Total,,1230.75\n", "2 rows of totals"),
    "total and footnote": (CLEAN + "Total,10,1230.75\n\nSource: billing\n", "Source: billing"),
}


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_saved_another_way_gives_the_same_table_and_says_what_was_assumed(tmp_path, way):
    content, note = SAVED_AGAIN[way]
    table = load(tmp_path, content)
    assert contents(table) == EXPECTED
    assert not table.ambiguities
    assert note in " ".join(table.notes) if note else not table.notes


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (",a\n0,x\n1,y\n", [["column1", "a"], [0, "x"], [1, "y"]]),
        ("a,A,a_2\n1,2,3\n", [["a", "A_3", "a_2"], [1, 2, 3]]),
        ("x,1\ny,2\n", [["column1", "column2"], ["x", 1], ["y", 2]]),
        ("team,2025,2026\nx,1,2\n", [["team", "2025", "2026"], ["x", 1, 2]]),
        ("a,b\n", [["a", "b"]]),
        ("price\n1,5\n2,25\n", [["price"], [1.5], [2.25]]),
        ("note\none; two\nthree\n", [["note"], ["one; two"], ["three"]]),
        ("name\n\nAda\nBo\n", [["name"], ["Ada"], ["Bo"]]),
        ("Report\n\nprice\n1\n2\n", [["price"], [1], [2]]),
        ("a,b\n\n1,2\n\n3,4\n", [["a", "b"], [1, 2], [3, 4]]),
        ("a,b,c\nx,1\ny,2,3\n", [["a", "b", "c"], ["x", 1, None], ["y", 2, 3]]),
        ("a,b,\nx,1,\ny,2,check\n", [["a", "b", "column3"], ["x", 1, None], ["y", 2, "check"]]),
        ("a,b\nx,1\ny,2\nz,\n", [["a", "b"], ["x", 1], ["y", 2], ["z", None]]),
        ("a,b\nabc,tbd\nx,1\ny,2\n", [["a", "b"], ["abc", "tbd"], ["x", "1"], ["y", "2"]]),
        ("# of seats,plan\n1,x\n2,y\n", [["# of seats", "plan"], [1, "x"], [2, "y"]]),
        ('a,b\n5" pipe,1\n"say \\"hi\\", ok",2\n', [["a", "b"], ['5" pipe', 1], ['say "hi", ok', 2]]),
        ('a,b\n"C:\\dir\\",1\n', [["a", "b"], ["C:\\dir\\", 1]]),
        ("id,Q1,,Q2,\n,in,out,in,out\nx,1,2,3,4\n", [["id", "Q1 in", "Q1 out", "Q2 in", "Q2 out"], ["x", 1, 2, 3, 4]]),
        (",Q1,,Q2,\nid,in,out,in,out\nx,1,2,3,4\n", [["id", "Q1 in", "Q1 out", "Q2 in", "Q2 out"], ["x", 1, 2, 3, 4]]),
    ],
)
def test_layouts(tmp_path, content, expected):
    assert contents(load(tmp_path, content)) == expected


def test_a_customer_called_total_is_kept_with_a_warning(tmp_path):
    table = load(tmp_path, CLEAN + "Total Wine,,7\nTotal,1,99\n")
    assert table.rows == 5
    assert "Total, 1, 99" in table.caveats[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,amount\nBolt,1\nAcme, Inc.,2\nCedar,3\n", "row 3 has more cells"),
        ("id,name\n1,a,b,c\n2,d,e,f\n", "row 2 has more cells"),
        ('a,b\nx,1\n"y,2\nz,3\n', "line 3 is never closed"),
        ('a,b\n"x,1\ny,2\n"z",3\n', "line 2 is never closed"),
        ("\n\n", "is empty"),
        (bytes(range(256)) * 4, "binary"),
        ("," * 2500 + "a\n", "over 2,000 columns"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_rightly_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"data.csv cannot be read: .*{message}"):
        load(tmp_path, content)


def test_a_wide_table(tmp_path):
    rows = [[f"q{n}" for n in range(60)], *([n + row / 4 for n in range(60)] for row in range(3))]
    table = load(tmp_path, "\n".join(",".join(map(str, row)) for row in rows))
    assert contents(table) == rows
    assert table.columns[59].maximum == 59.5


def test_another_code_page_can_be_named(tmp_path, monkeypatch):
    monkeypatch.setenv("JOURNEYMAN_ENCODING", "cp1251")
    assert contents(load(tmp_path, "имя,n\nИван,1\n".encode("cp1251"))) == [["имя", "n"], ["Иван", 1]]


def test_a_late_accent_decides_the_encoding(tmp_path):
    table = load(tmp_path, ("a,b\n" + "plain,1\n" * 40_000 + "£é,2\n").encode("cp1252"))
    assert table.columns[0].common == ("plain", "£é")


@pytest.mark.parametrize("seed", range(8))
def test_random_tables_come_back_from_both_readers(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 0 if seed % 2 else 2**30)
    rows = [["id", "text", "value"]]
    for number in range(40):
        text = "x" + "".join(chance.choices("ab,;|\t\"'\né田", k=chance.randrange(6))) + "y"
        rows.append([number, text, chance.choice([None, round(chance.uniform(-1e4, 1e4), 2)])])
    file = io.StringIO()
    csv.writer(file, delimiter=",;\t|"[seed // 2]).writerows(rows)
    assert contents(load(tmp_path, file.getvalue())) == rows


@pytest.mark.parametrize("way", ["byte order mark", "declared separator", "title", "mixed line ends", "total"])
def test_the_reader_for_large_files_agrees(tmp_path, monkeypatch, way):
    monkeypatch.setattr(delimited, "DIRECT_BYTES", 0)
    assert contents(load(tmp_path, SAVED_AGAIN[way][0])) == EXPECTED
