import re

import pytest

from agent.words import MONTH_SPELLINGS, clipped, clipped_line, counted, name_words, search_words, singular, words


def test_the_three_ways_to_split_differ_in_capitals_and_accents():
    assert words("unitPrice_2 Café") == ["unitprice", "2", "café"]
    assert name_words("unitPrice_2 Café") == ["unit", "price", "2", "café"]
    assert search_words("unitPrice_2 Café 売上高") == ["unitprice", "2", "cafe", "売上", "上高", "売", "上", "高"]


@pytest.mark.parametrize("spelling", ["september", "sept", "sep", "june", "may"])
def test_a_pattern_of_the_spellings_takes_a_whole_month(spelling):
    assert re.match("|".join(MONTH_SPELLINGS), spelling)[0] == spelling


def test_numbers_of_things():
    assert [counted(number, "row") for number in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [singular(word) for word in ("rows", "loss", "gas")] == ["row", "loss", "gas"]


def test_clipping_keeps_to_the_width():
    assert (clipped("abcd", 4), clipped("abcde", 4)) == ("abcd", "abc…")
    assert clipped_line(" a\n  b c d", 5) == "a b …"
