"""Every command, declared once. Dispatch, help and completion all come from this table, which loads no command."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

from agent.documents.export.formats import FORMATS
from agent.errors import InputError, nearest
from agent.wiring.settings import SERVICE_OPTIONS

if TYPE_CHECKING:
    from agent.terminal.app import App

Argument = tuple[str, dict[str, Any]]


class Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        if message.startswith("unrecognized arguments: "):
            word = message.split()[2].partition("=")[0]
            if word in ("--input", "--set", "--context") and self.prog.endswith("resume"):
                raise InputError(f"A run keeps what it began with. To change that: rerun RUN {word} ...")
            message += "." + self._advice_on(word)
        if message[-1] not in ".?":
            message += "."
        raise InputError(f"{message[0].upper()}{message[1:]} See: {self.prog} --help")

    def _advice_on(self, unknown: str) -> str:
        """A sentence with a leading space, or nothing. To list every option is left to the help."""
        if not unknown.startswith("-"):
            return " Put text with spaces in quotes."
        advice = nearest(unknown, self._option_string_actions)
        return advice if "mean" in advice else ""


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    home: str  # MODULE:FUNCTION in `commands/`
    arguments: tuple[Argument, ...] = ()
    in_shell: bool = True
    in_menu: bool = True
    drives: bool = False  # it starts or resumes a run
    takes_words: bool = False  # at the prompt, the rest of the line is prose, with no quoting
    serves: tuple[str, ...] = ()  # it is part of the service, and its help shows these of the service's settings

    def parser(self, prog: str) -> Parser:
        parser = Parser(prog=prog, description=f"{self.summary}.")
        for name, options in self.arguments:
            if callable(options["help"]):  # it takes an import, which only this command should pay for
                options = options | {"help": options["help"]()}
            parser.add_argument(name, **options)
        return parser

    async def run(self, app: "App", arguments: Namespace) -> int | None:
        module, _, function = self.home.partition(":")
        status: int | None = await getattr(import_module(f"{__package__}.commands.{module}"), function)(app, arguments)
        return status


def _value(name: str, metavar: str, help: str | Callable[[], str], **options: Any) -> Argument:
    return name, {"metavar": metavar, "help": help, **options}


def _many(name: str, metavar: str, help: str) -> Argument:
    return _value(name, metavar, f"{help}; may be repeated", action="append", default=[])


def _switch(name: str, help: str) -> Argument:
    return name, {"action": "store_true", "help": help}


def _use_cases() -> str:
    from use_cases import USE_CASES  # most commands do without them

    return f"{', '.join(USE_CASES)} or one of your own"


NAMED_RUN = _value("run", "RUN", "a run's id, the start of it, or 'last'")
RUN = _value("run", "RUN", "a run's id, the start of it, or 'last' (the default)", nargs="?")
RUN_OPTION = _value("--run", "RUN", "the run to look in (default: the last)")
GIVEN = (
    _many("--input", "[NAME=]PATH", "a file or folder to work from"),
    _value("--context", "TEXT", "background for the work"),
    _many("--set", "KEY=VALUE", "a parameter"),
)
PERIODS = ("day", "week", "month", "quarter")
START = (
    _value("task", "TASK", "what to do, in words; - reads it from standard input", nargs="?"),
    _value("--use-case", "NAME", _use_cases),
    _switch("--sample", "run the use case on its sample data"),
    _value("--workflow", "FILE", "a workflow in YAML or JSON"),
    _value(
        "--once-per",
        "|".join(PERIODS),
        "give the workflow's run of this period, or else start it on the newest files of --input FOLDER",
        choices=PERIODS,
    ),
    _value("--schema", "FILE", "a JSON Schema for the task's result, which is then data"),
    *GIVEN,
)
SCHEDULE = (
    _value("workflow", "WORKFLOW", "a workflow in YAML or JSON"),
    _value("--every", "|".join(PERIODS), "the period that has one run", choices=PERIODS, required=True),
    _many("--input", "FOLDER", "where new files are dropped, or NAME=PATH for a file that stays"),
    *GIVEN[1:],
    _switch("--systemd", "print a service and a timer, in place of a line for cron"),
    _value("--temporal", "ADDRESS", "make it on Temporal (default: JOURNEYMAN_TEMPORAL)", nargs="?", const=""),
)
CODE = (
    _value("task", "TASK", "the change to make, or a question about the code; - reads it from standard input"),
    _value("--project", "DIR", "the project's folder (default: the current one, or that of --after)"),
    _many("--input", "PATH", "an issue, a log or a spec for the team to read"),
    _value("--after", "RUN", "follow up that run, whose change or answer the team is then shown"),
    _value("--test", "COMMAND", "the command that runs the tests (default: the project's own)"),
    _switch("--apply-if-green", "apply it unasked if the tests ran and nothing newly fails, or else exit 3"),
    _switch("--commit", "once it is applied, commit this change and nothing else"),
)
RESUME = (
    RUN,
    _many("--answer", "ID=CHOICE", "answer an open question"),
    _many("--text", "ID=TEXT", "the words that go with an answer"),
    _many("--approve", "ID", "short for --answer ID=approve"),
    _many("--reject", "ID", "short for --answer ID=reject"),
    _value("--workflow", "FILE", "go on with this changed definition"),
)
FORK = (
    NAMED_RUN,
    _value("--at", "STEP", "the first step to do again", required=True),
    _value("--instruction", "TEXT", "what that step should do differently"),
)
EXPORT = (
    RUN,
    _value("--to", "DIR", "the folder to write in"),
    _many("--format", "|".join(FORMATS), "a format to write (default: md, html and docx)"),
    _many("--template", "FILE", "a Word or PowerPoint file whose look to take from now on, or 'none'"),
)
MEMORY = (
    _value("action", "ACTION", "list (the default), add TEXT, search TEXT or forget ID", nargs="?", default="list"),
    _value("words", "TEXT", "the text or the id", nargs="*"),
    _switch("--everywhere", "with add: apply it in every workspace"),
    _value("--project", "DIR", "the coding team's memory of that folder, in place of the workspace's"),
)
PERMISSIONS = (
    _value("action", "ACTION", "list (the default) or revoke", nargs="?", default="list"),
    _value("words", "WHICH", "its number, its text, or 'all'", nargs="*"),
)
CONVERSATION = _value("id", "ID", "a conversation's id, or the start of it", nargs="?")
CONVERSATIONS = (_value("action", "ACTION", "list (the default) or delete", nargs="?", default="list"), CONVERSATION)
EXPORTS = (_many("--input", "[NAME=]PATH", "an export, or a folder of them"),)
READINGS = (*EXPORTS, _many("--set", "KEY=VALUE", "amounts_in=cents or units"))
METRICS = (
    *EXPORTS,
    _many("--set", "KEY=VALUE", "period=2026-10, rates=EUR=1.08 or amounts_in=cents"),
    _many("--metric", "NAME", "only this one, with its definition, such as mrr or retention"),
    _many("--by", "LABEL", "also split by a label, such as plan"),
)
AT = _value("--at", "STEP", "as it stood when that step ended")
TRACE = (RUN, _switch("--all", "every run"), _switch("--full", "with each decision's inputs and outputs in full"))
HTML = _value("--html", "FILE", "write one page with the graph, a timeline and the decisions", nargs="?", const="")
TARGET = _value("words", "STEP|FIGURE|FILE", "what to explain (default: the queries behind the answer)", nargs="*")
CHECK = (
    _value("document", "DOCUMENT", "a Markdown, text, Word, PDF, HTML or PowerPoint file"),
    _value(
        "--input",
        "[NAME=]PATH",
        "tables and documents to check it against, or folders of them; may be repeated",
        action="extend",
        nargs="+",
        default=[],
    ),
    _value("--context", "TEXT", "what the inputs do not say, such as: figures in thousands"),
    _many("--set", "KEY=VALUE", "period=2026-10, rates=EUR=1.08 or amounts_in=cents"),
    _value("--annotate", "FILE", "write a copy with each finding in place: .docx for a Word file, or .html"),
    _value("--run", "RUN", "with no --input, the run to check it against (default: the last)"),
)
COMPARE = (_value("runs", "RUN", "a run's id, the start of it, or 'last'", nargs=2),)
FOLDERS = (_value("--input", "FOLDER", "a folder that it may read; may be repeated", action="extend", nargs="+"),)
FILE = _value("file", "FILE", "the workflow file to write, .yaml or .json")
FORCE = _switch("--force", "replace the file if it exists")
MODEL = _value("model", "MODEL", "the model to use from now on", nargs="?")
WORDS = _value("words", "TEXT", "a preference or a fact", nargs="+")
REVOKE = _switch("--revoke", "stop trusting it")
OFFLINE = _switch("--offline", "make no call to the model")
WORKERS = _value("--workers", "N", "how many workers to start (2)", type=int, default=2)
SERVICE = tuple(option.name for option in SERVICE_OPTIONS)

COMMANDS = (
    Command("run", "Do a task, a use case or a workflow", "run:run", START, drives=True),
    Command("code", "Have the coding team change your code, or explain it", "code:code", CODE, drives=True),
    Command("resume", "Carry on with a run, and answer its questions", "resume:resume", RESUME, drives=True),
    Command("rerun", "Do a run again, redoing only what changed", "rerun:rerun", (RUN, *GIVEN), drives=True),
    Command("fork", "Branch from a step of a run", "fork:fork", FORK, drives=True),
    Command("diff", "Print a coding run's change as a patch", "diff:diff", (RUN,)),
    Command("commit", "Commit the change that a coding run applied", "commit:commit", (RUN,), drives=True),
    Command("undo", "Take back the change that a coding run applied", "undo:undo", (RUN,), drives=True),
    Command("metrics", "Print a company's month from its exports, with no model", "metrics:metrics", METRICS),
    Command("readings", "Show how each table is read, to confirm or change", "readings:readings", READINGS),
    Command("runs", "List the runs", "runs:list_runs", (_switch("--all", "not only the latest 20"),)),
    Command("show", "Show a run's steps, result and open questions", "show:show", (RUN, AT)),
    Command("plan", "Show a run's plan as a tree", "plan:plan", (RUN,)),
    Command("trace", "Show each decision, with its reason", "trace:trace", TRACE),
    Command(
        "why", "Explain an answer, a step, a figure or a file", "trace:why", (TARGET, RUN_OPTION), takes_words=True
    ),
    Command("report", "Show the time, tokens and cost of each call", "report:report", (RUN, HTML)),
    Command("cost", "Show what the run and this session have cost", "report:cost", (RUN,), in_shell=False),
    Command("outputs", "List a run's files", "outputs:outputs", (RUN,)),
    Command("export", "Write clean copies to send, and an evidence page", "export:export", EXPORT),
    Command("check", "Check a document's claims against your files or a run", "check:check", CHECK),
    Command("compare", "Show two runs' facts side by side", "compare:compare", COMPARE),
    Command("save", "Save a run as a workflow file", "save:save", (NAMED_RUN, FILE, FORCE)),
    Command("schedule", "Have a workflow run each period on new files", "schedule:schedule", SCHEDULE, in_menu=False),
    Command("delete", "Delete a run's record, and keep its files", "delete:delete", (NAMED_RUN,)),
    Command("memory", "List, add, search or forget memories", "memory:memory", MEMORY, takes_words=True),
    Command("remember", "Keep a preference or a fact", "memory:remember", (WORDS,), in_shell=False, takes_words=True),
    Command("permissions", "List or revoke what is always allowed", "permissions:permissions", PERMISSIONS),
    Command("tools", "List the tools", "tools:tools"),
    Command("model", "Show or change the model", "model:model", (MODEL,), in_shell=False),
    Command("trust", "Let this folder's .env and config apply in full", "trust:trust", (REVOKE,), in_menu=False),
    Command("doctor", "Check the keys, the model, the store and the sandbox", "doctor:doctor", (OFFLINE,)),
    Command("serve", "Serve the HTTP API and the review page", "serve:serve", in_menu=False, serves=SERVICE),
    Command("mcp", "Serve metrics, query and check to another agent", "mcp:mcp", FOLDERS, in_menu=False),
    Command(
        "worker",
        "Drive the runs that servers queue on Temporal",
        "cluster:worker",
        in_menu=False,
        serves=("temporal", "concurrency"),
    ),
    Command(
        "cluster",
        "Try a server and workers on this machine",
        "cluster:cluster",
        (WORKERS,),
        in_menu=False,
        serves=("port", "project"),
    ),
    Command("conversations", "List or delete conversations", "conversations:conversations", CONVERSATIONS),
    Command(
        "continue",
        "Go back to the last conversation, or to another",
        "conversations:continue_",
        (CONVERSATION,),
        in_shell=False,
        drives=True,
    ),
    Command("new", "Start a new conversation, and show the menu", "help:new", in_shell=False),
    Command("help", "List the commands and keys", "help:help_", in_shell=False),
    Command("quit", "Leave; unfinished runs can be resumed", "help:quit_", in_shell=False),
)
