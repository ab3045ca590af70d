"""The file name endings that mean a table, in lower case. Reading, writing and formulas all go by this one list."""

from typing import Literal

TableFormat = Literal["delimited", "workbook", "records", "parquet"]

# A .txt file is a table only if it is laid out with tabs, and a .json file only if it holds records.
TABLES: dict[str, TableFormat] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "records"),
    ".parquet": "parquet",
}
BINARY_TABLES = tuple(suffix for suffix, kind in TABLES.items() if kind in ("workbook", "parquet"))
