"""The parts of a document's life that are done differently for a small model."""

FOR_SMALL: list[type] = []
FOR_STEERED: list[type] = []
