"""The page of known exports says what their files say."""

from docs import generate


def test_the_table_of_exports_is_up_to_date():
    page = generate.EXPORTS_PAGE.read_text()
    assert page == generate.regenerated_exports(page), "Run: python -m docs.generate"
