"""A run's workbook: sheets that are declared as data, calculated by an engine, and only then written."""
