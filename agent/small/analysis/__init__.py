"""A question about tables, by a small model: it picks a formula for each value, and `measure` does the rest."""
