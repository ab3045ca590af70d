import pytest

from agent.documents.figures.text.numbers import scan


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("2.1 Fees", []),
        ("Terms\n  12.10 The fee is $40.\n12.11. A notice takes 30 days.", ["$40", "30"]),
        ("## **2.1** Über uns\n3.2 PAYMENT", []),
        ("1.1\t340 seats^7\n2.\tfees are due\n3)\t“Seat” means", ["340"]),
        ("2.1 million users", ["2.1 million"]),
        ("2.1 Million users", ["2.1 Million"]),
        ("2.1 GB\n4.5 CSAT\n3.5 Years\n12.5 Euro\n1.5 hires", ["2.1", "4.5", "3.5", "12.5 Euro", "1.5"]),
        ("2.5\t3.5\n12.5\tUSD", ["2.5", "3.5", "12.5"]),
        ("It rose to\n42. Then it fell.", ["42"]),
        ("We rate 2.1 Overall", ["2.1"]),
        ("Customers: 120^1", ["120"]),
        ("$4.2M^(1,2) and 35%^12, or 120¹ and 9 m^2", ["$4.2M", "35%", "120", "9"]),
    ],
)
def test_clause_numbers_and_raised_marks_are_not_figures(text, figures):
    assert [text[quantity.start : quantity.end] for quantity in scan(text)] == figures
