"""The banner, the menu, and the few questions that each entry asks before it starts.

An entry imports its work when it is chosen: the first prompt does without the engine.
"""

import shlex
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.conversation.recent import Recent
from agent.errors import InputError, StoreError
from agent.models.machine import has_local_engine
from agent.models.providers import CHOSEN_BY_KEY
from agent.run.ids import short_id
from agent.terminal import slash
from agent.terminal.app import App
from agent.terminal.attachments import Completions, attached, listed_paths
from agent.terminal.prompt import Prompt
from agent.terminal.screen import ACCENT, mark, status_word, styled
from agent.tracer.text import one_line
from use_cases import USE_CASES, UseCase

if TYPE_CHECKING:
    from agent.engine.runs import RunEntry

WITH_ENGINE = "so a small model will run on this computer, after one download. A key gives much better work"
WITHOUT_ENGINE = "and the engine for local models is not installed (Intel Macs and Alpine have none)"
PICKING_A_MODEL = """\
No API key is set, {local}. Put one of these in {env}:
{keys}
/model switches, also to Ollama or any OpenAI-compatible server. /doctor checks the set-up."""
MOST_OFFERED = 9
MOST_RECENT = 3
SAMPLE_WORDS = ("s", "sample")


@dataclass(frozen=True)
class MenuEntry:
    title: str
    summary: str
    start: Callable[[], Awaitable[int | None]]
    key: str = ""  # a letter in place of a number, so that the other entries keep theirs


def keyed(listed: list[MenuEntry]) -> dict[str, MenuEntry]:
    numbers = count(1)
    return {entry.key or str(next(numbers)): entry for entry in listed}


def show_banner(app: App) -> None:
    session, screen = app.session, app.screen
    facts = [f"session {session.id}", f"model {session.model}"]
    if session.settings.workspace:
        facts.append(f"workspace {session.settings.workspace}")
    screen.say()
    screen.flow([styled(("Journeyman", f"bold {ACCENT}")), *(styled((fact, "dim")) for fact in facts)])
    if not (session.places.storage / "history").exists():
        screen.say()
        if session.model == "local" and not session.settings.model:
            keys = "\n".join(f"  {one.usual_key + '=...':<24} for {one.brand}" for one in CHOSEN_BY_KEY)
            local = WITH_ENGINE if has_local_engine() else WITHOUT_ENGINE
            screen.hang("", PICKING_A_MODEL.format(local=local, env=session.sources.own_env, keys=keys))
        else:
            brands = ", ".join(provider.brand for provider in CHOSEN_BY_KEY)
            screen.hang("", f"/model switches between {brands}, a server of your own and a local model.")


def entries(app: App, cases: dict[str, UseCase]) -> list[MenuEntry]:
    """The built-in entries keep their numbers; saved workflows and the user's own use cases follow them."""

    def entry(name: str) -> MenuEntry:
        case = cases[name]
        return MenuEntry(case.title, case.summary, partial(_start_use_case, app, name), case.key)

    listed = [
        *map(entry, USE_CASES),
        MenuEntry("Custom Task", "Anything else, in your own words", partial(_start_task, app)),
        MenuEntry(
            "Coding Team", "Change a project's code, with tests and your review", partial(_start_coding, app), "c"
        ),
        MenuEntry("Check a Document", "Hold its claims against your files; no key needed", partial(_check, app), "d"),
        MenuEntry("Resume a run", "Carry on with one that is unfinished", partial(_pick_run, app)),
        MenuEntry("View decision trace", "What the last run did, and why", partial(slash.run, app, "/trace")),
        MenuEntry("View memory", "Preferences, lessons and past tasks", partial(slash.run, app, "/memory")),
        MenuEntry("Quit", "", partial(slash.run, app, "/quit")),
    ]
    saved, recent = {}, []
    with _reported(app):
        saved = app.session.workflows.read()
    with _reported(app):
        recent = Recent(app.session.places.conversations).of(app.session.settings.workspace)[:MOST_RECENT]
    for number, one in enumerate(recent, start=1):
        summary = f"Go on with this conversation, last used on {time.strftime('%Y-%m-%d', time.localtime(one.used))}"
        listed.append(
            MenuEntry(one_line(one.title, 36), summary, partial(slash.run, app, f"/continue {one.id}"), f"r{number}")
        )
    for path in filter(lambda path: Path(path).is_file(), saved):
        listed.append(MenuEntry(one_line(saved[path], 28), f"Saved in {path}", partial(_start_saved, app, path)))
    return listed + [entry(name) for name in cases if name not in USE_CASES]


@contextmanager
def _reported(app: App) -> Iterator[None]:
    """The menu opens without a list that cannot be read."""
    try:
        yield
    except StoreError as error:
        app.screen.warn(str(error))


def show_entries(app: App, listed: list[MenuEntry], skip: int = 0) -> None:
    shown = list(keyed(listed).items())[skip:]
    widest = max(len(entry.title) for _, entry in shown)
    room = app.screen.console.width - widest - 8
    app.screen.table(
        (
            ((f"{key:>2}", f"bold {ACCENT}"), entry.title, (entry.summary if room > 24 else "", "dim"))
            for key, entry in shown
        ),
    )


def show_unfinished(app: App, runs: list["RunEntry"], *, numbered: bool = False) -> None:
    app.screen.table(
        (
            (f"{number:>2}", f"bold {ACCENT}") if numbered else styled(" ", mark(run.status)),
            (short_id(run.run_id), ACCENT),
            status_word(run.status),
            one_line(run.name),
        )
        for number, run in enumerate(runs, start=1)
    )


async def _pick_run(app: App) -> int | None:
    if not (runs := (await app.session.unfinished())[:MOST_OFFERED]):
        app.screen.say("No run is unfinished.")
        return None
    show_unfinished(app, runs, numbered=True)
    typed = await Prompt(app.screen).read("resume", hint="a number or an id; Enter takes the first") or "1"
    numbers = {str(number): run.run_id for number, run in enumerate(runs, start=1)}
    if len(typed) == 1 and typed not in numbers:
        raise InputError(f"The list goes from 1 to {len(runs)}.")
    return await slash.run(app, f"/resume {numbers.get(typed, typed)}")


async def _start_task(app: App) -> int | None:
    from agent.engine.assignment import Assignment
    from agent.terminal import conversation, driving

    typed = await Prompt(app.screen, Completions()).read("task", hint="what should be done? @path attaches a file")
    if not typed:
        return None
    if app.screen.interactive:
        return await conversation.reply(app, *attached(typed))
    return await driving.start(app, Assignment(*attached(typed)))


async def _start_coding(app: App) -> int | None:
    from agent.terminal.coding import from_menu

    return await from_menu(app)


async def _read_paths(app: App, label: str, hint: str, words: tuple[str, ...] = ()) -> list[str]:
    """Asks until every path exists. One of `words` is returned as it is."""
    prompt, typed = Prompt(app.screen, Completions(bare_paths=True)), ""
    while True:
        typed = await prompt.read(label, hint=hint, draft=typed)
        try:
            return [typed.lower()] if typed.lower() in words else listed_paths(typed)
        except InputError as error:
            if not app.screen.interactive:
                raise
            app.screen.hang("", (str(error), "yellow"))


async def _check(app: App) -> int | None:
    from use_cases import samples

    screen = app.screen
    screen.heading("Check a Document")
    screen.hang("", "Which document? It may be Markdown, Word, PDF, HTML or PowerPoint.")
    screen.flow([styled(("s", f"bold {ACCENT}"), " try it on a sample draft"), styled(("or type its path", "dim"))])
    named = await _read_paths(app, "document", "Tab completes", SAMPLE_WORDS)
    if not named:
        return None
    document, *inputs = named
    if document in SAMPLE_WORDS and not inputs:
        document, inputs = str(samples.DRAFT), [str(samples.COMPANY)]
        screen.hang("", ("A draft with mistakes planted in it, against a made-up company's exports.", "dim"))
    if not inputs:
        screen.hang("", "Which files back it? Give exports, spreadsheets or documents, or a folder of them.")
        inputs = await _read_paths(app, "files", "Tab completes")
    return await slash.run(app, f"/check {shlex.join([document, '--input', *inputs])}") if inputs else None


async def _start_use_case(app: App, name: str) -> int:
    case, screen = app.session.use_cases[name], app.screen
    screen.heading(case.title)
    screen.hang("", f"It works from {case.wants or 'any files that you give it'}.")
    offers = [styled(("s", f"bold {ACCENT}"), " try it on sample data")] if case.has_sample else []
    screen.flow([*offers, styled(("Enter", f"bold {ACCENT}"), " no files"), styled(("or type their paths", "dim"))])
    words = SAMPLE_WORDS if case.has_sample else ()
    inputs = await _read_paths(app, "files", "Tab completes", words)
    sample, parameters = any(inputs == [word] for word in words), dict[str, Any]()
    if not sample:
        for parameter, question in case.asks.items():
            screen.hang("", question)
            parameters[parameter] = await Prompt(screen).read(parameter, hint="Enter skips this")

    from agent.terminal import driving

    assignment = case.assignment([] if sample else inputs, parameters, sample, app.session.reading)
    return await driving.start(app, assignment)


async def _start_saved(app: App, path: str) -> int:
    from agent.repeat.periods import period_of, spellings
    from agent.repeat.saving import file_parameter
    from agent.terminal import driving
    from agent.terminal.assignments import from_file, load_here
    from agent.terminal.given import typed

    workflow, screen = load_here(app, path), app.screen
    screen.heading(workflow.name)
    inputs, parameters = list[str](), dict[str, Any]()
    for role, wanted in workflow.inputs.items():
        screen.hang("", f"Which file is '{role}' this time? ", (wanted.description, "dim"))
        given = await _read_paths(app, role, f"last time: {wanted.last_used}" if wanted.last_used else "Tab completes")
        inputs += [f"{role}={file}" for file in given]
    period = period_of(workflow.parameters)
    derived = set(map(file_parameter, workflow.inputs))
    if period:
        derived.update(spellings(period))
    derived.discard("period")
    for name, value in workflow.parameters.items():
        if isinstance(value, str | int | float) and name not in derived:
            kept = "takes it from the data" if name == "period" and period else f"keeps: {one_line(str(value), 50)}"
            if answer := await Prompt(screen).read(name, hint=f"Enter {kept}"):
                parameters[name] = typed(answer)
    return await driving.start(app, await from_file(app, path, inputs, parameters))
