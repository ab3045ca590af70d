"""Turns a checked document into copies to send, and a page of evidence to keep."""

from typing import TYPE_CHECKING, Any

from agent.documents.export.formats import FORMATS as FORMATS

if TYPE_CHECKING:
    from agent.documents.export.files import export as export


def __getattr__(name: str) -> Any:
    if name != "export":
        raise AttributeError(name)
    from agent.documents.export.files import export

    return export
