"""Commands typed at the prompt."""

import re

from agent.errors import InputError, nearest
from agent.terminal.app import App
from agent.terminal.attachments import split_words
from agent.terminal.command_table import COMMANDS

SLASH_COMMANDS = {command.name: command for command in COMMANDS if command.in_menu}
ALIASES = {"exit": "quit", "q": "quit", "?": "help", "": "help", "clear": "new", "menu": "new"}
NOT_DURING_A_QUESTION = ("new", "delete", "model", "conversations")


def is_command(message: str) -> bool:
    """Several lines are never a command, and neither is a message that starts with a path."""
    return bool(re.fullmatch(r"/[\w?-]*([ \t][^\n]*)?", message))


async def run(app: App, line: str, *, during_question: bool = False) -> int | None:
    name, _, rest = line[1:].replace("\t", " ").partition(" ")
    if (command := SLASH_COMMANDS.get(ALIASES.get(name.lower(), name.lower()))) is None:
        hint = nearest(name, SLASH_COMMANDS)
        raise InputError(f"There is no command /{name}.{hint if 'mean' in hint else ''} /help lists them.")
    if during_question and (command.drives or command.name in NOT_DURING_A_QUESTION):
        raise InputError(f"Answer first, or pause the run with Ctrl-C. Then /{command.name} works.")
    parser = command.parser(f"/{command.name}")
    words = rest.split() if command.takes_words else split_words(rest)
    if words in (["--help"], ["-h"]):
        app.screen.say(parser.format_help().rstrip())
        return None
    if command.takes_words and not any(word in parser._option_string_actions for word in words):
        return await command.run(app, parser.parse_args(["--", *words] if words else []))
    try:
        arguments = parser.parse_intermixed_args(words)
    except SystemExit:  # it printed its help
        return None
    return await command.run(app, arguments)
