"""The table is in `terminal/command_table.py`."""

from agent.terminal.command_table import COMMANDS, Command, Parser

__all__ = ["COMMANDS", "Command", "Parser"]
