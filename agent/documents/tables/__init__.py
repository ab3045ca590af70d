"""Users' tables, as people save them, turned into typed Parquet files with a record of what was assumed.

a file -> grid of text cells -> header and data rows -> a type for each column -> Parquet and a profile
delimited, workbook, records    layout, totals          cells, numbers, dates     build, saving, cache
number_formats                                          calendars                 summary, loading

A large CSV file that is regular skips the grid: see one_pass.
"""

from agent.documents.tables.loading import likely_names, load_files, load_named, load_readable, table_files
from agent.documents.tables.model import Column, Table
from agent.documents.tables.sql import sql_name

__all__ = ["Column", "Table", "likely_names", "load_files", "load_named", "load_readable", "sql_name", "table_files"]
