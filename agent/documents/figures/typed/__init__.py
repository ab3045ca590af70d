"""Follows a model's own numbers through its queries and its code."""
