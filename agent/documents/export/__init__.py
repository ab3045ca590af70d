"""Turns a checked document into copies to send, and a page of evidence to keep."""

from agent.documents.export.files import FORMATS, export

__all__ = ["FORMATS", "export"]
