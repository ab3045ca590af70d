"""The parts of the coding team that are done differently for a small model."""

FOR_SMALL: list[type] = []
FOR_STEERED: list[type] = []
