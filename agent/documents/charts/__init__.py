"""Charts as data, which each format draws in its own way."""
