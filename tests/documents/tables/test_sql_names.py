import duckdb

from agent.documents.tables import sql_name


def test_every_word_that_duckdb_reserves_is_quoted_and_no_other():
    with duckdb.connect() as database:
        keywords = database.execute("SELECT keyword_name, keyword_category FROM duckdb_keywords()").fetchall()
    reserved = {word for word, category in keywords if category in ("reserved", "type_function")}
    assert {word for word, _ in keywords if sql_name(word) != word} == reserved
    assert sql_name("Order") == '"Order"'
