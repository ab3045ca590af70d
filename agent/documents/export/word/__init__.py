"""The Word copy, built from named styles so that the navigation pane, lists and later restyling all work."""

from agent.documents.export.word.writer import write

__all__ = ["write"]
