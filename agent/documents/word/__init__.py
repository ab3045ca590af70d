"""Reads a Word file as it would print with its tracked changes accepted. `document.py` is the way in."""
