"""The conversation with a model, its window, and the loop between a model and its tools."""
