"""Copies of a checked document with each finding in place."""
