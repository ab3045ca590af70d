"""The figure check: where each number, quotation and trend in a document came from. No model, no I/O."""

from agent.documents.figures.checker import check
from agent.documents.figures.editing import mark_assumed, remove, replace
from agent.documents.figures.marks import annotate, strip
from agent.documents.figures.sources.evidence import Evidence
from agent.run.documents import Figure

__all__ = ["Evidence", "Figure", "annotate", "check", "mark_assumed", "remove", "replace", "strip"]
