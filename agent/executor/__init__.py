"""Runs steps: tool calls, and the loop between a model and its tools."""
