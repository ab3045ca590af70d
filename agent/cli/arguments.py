"""The command line's syntax. Only the parser of the command that was named is built."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from typing import Any

from agent.errors import InputError, nearest
from agent.terminal.command_table import COMMANDS, Command, Parser
from agent.wiring.settings import OPTIONS, SERVICE_OPTIONS

SHELL_COMMANDS = {command.name: command for command in COMMANDS if command.in_shell}
EXIT_STATUS = "exit status: 0 completed, 1 failed, 2 bad input, 3 waiting, 130 interrupted"


def parse(argv: Sequence[str]) -> tuple[Command | None, Namespace]:
    """No command means the menu."""
    if argv and argv[0] == "help":
        argv = [*argv[1:2], "--help"]
    if not argv or argv[0].startswith("-"):
        return None, _parse_for_menu(argv)
    if (command := SHELL_COMMANDS.get(argv[0])) is None:
        hint = ' To start a task: journeyman run "TASK"' if " " in argv[0] else nearest(argv[0], SHELL_COMMANDS)
        raise InputError(f"There is no command '{argv[0]}'.{hint}")
    return command, _command_parser(command).parse_intermixed_args(argv[1:])


def _parse_for_menu(argv: Sequence[str]) -> Namespace:
    arguments, rest = _menu_parser().parse_known_args(argv)
    if named := next((word for word in rest if word in SHELL_COMMANDS), None):
        raise InputError(f"Options follow the command: journeyman {named} [OPTIONS]")
    if rest:
        raise InputError(f"'{rest[0]}' is not an option of the menu. See: journeyman --help")
    return arguments


def _command_parser(command: Command) -> Parser:
    parser = command.parser(f"journeyman {command.name}")
    parser.epilog = EXIT_STATUS if command.drives else None
    parser.add_argument("--json", action="store_true", help="print one JSON value on stdout and nothing else")
    if command.serves:
        _add_service_settings(parser, shown=command.serves)
    _add_settings(parser, drives=command.drives or bool(command.serves))
    return parser


def _add_service_settings(parser: ArgumentParser, shown: Collection[str]) -> None:
    group = parser.add_argument_group("settings of the service")
    for option in SERVICE_OPTIONS:
        text = f"{option.help}; may be repeated" if option.many else option.help
        action = "append" if option.many else "store"
        group.add_argument(
            option.flag, metavar=option.value, action=action, help=text if option.name in shown else SUPPRESS
        )


def _menu_parser() -> Parser:
    listed = "\n".join(f"  {name:<15}{command.summary}" for name, command in SHELL_COMMANDS.items())
    parser = Parser(
        prog="journeyman",
        usage="journeyman [COMMAND] [OPTIONS]",
        description="Plans a task, does it with tools, and can say where every figure came from.\n"
        f"With no command, it opens the menu. `journeyman COMMAND --help` says more.\n\ncommands:\n{listed}",
        epilog=EXIT_STATUS,
    )
    parser.add_argument("--continue", dest="continues", action="store_true", help="go on with the last conversation")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    _add_settings(parser, drives=True)
    return parser


def _add_settings(parser: ArgumentParser, drives: bool) -> None:
    """Every command accepts every setting, so one list of options serves a script. Help shows those that matter."""
    group = parser.add_argument_group("settings")
    for option in OPTIONS:
        shown = option.help if drives or not option.for_runs else SUPPRESS
        if option.value:
            group.add_argument(option.flag, metavar=option.value, help=shown)
        else:
            group.add_argument(option.flag, action="store_true", default=None, help=shown)
    approves = "approve the plan, downloads and permissions, skip the review, and assume in place of asking"
    group.add_argument("-y", "--yes", action="store_true", help=approves if drives else SUPPRESS)


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata

        try:
            print(f"journeyman {metadata.version('journeyman')}")
        except metadata.PackageNotFoundError:
            print("journeyman (from a checkout)")
        parser.exit()
