"""Binds each claim to a series by its words, and holds it against the values."""
