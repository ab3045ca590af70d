"""What the commands that work on exports share: the tables of their inputs, and putting a reading to the user."""

import asyncio
from argparse import Namespace
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agent.documents.options import ReadingOptions
from agent.documents.readings import by_model, wording
from agent.documents.readings.draft import Doubt, Origin
from agent.documents.readings.model import Reading
from agent.documents.readings.propose import Decided, Understood, read_tables
from agent.documents.tables import Table, load_readable
from agent.documents.told import Told, workspace_folder
from agent.engine.assignment import collect_inputs
from agent.engine.files import InputFile
from agent.engine.threads import in_thread
from agent.errors import InputError, nearest
from agent.terminal.app import App
from agent.terminal.given import parameters_given
from agent.terminal.screen import ACCENT, styled

MOST_QUESTIONS = 30

DoubtsNow = Callable[[], Sequence[Doubt]]  # blocking
Read = Callable[[str], Awaitable[str]]


@dataclass
class Exports:
    tables: list[Table]
    problems: list[str]
    parameters: dict[str, Any]
    told: Told
    reading: ReadingOptions

    @property
    def decided(self) -> Decided:
        return self.told.decided(self.parameters.get("amounts_in"))

    def read(self) -> list[Understood]:
        """Blocking."""
        return read_tables(self.tables, self.decided)


async def open_exports(app: App, arguments: Namespace, known: Sequence[str]) -> Exports:
    """`known` are the parameters that the command takes."""
    if not arguments.input:
        raise InputError("Give the exports with --input PATH: a folder, or each file.")
    parameters = known_parameters(arguments, known)
    exports = await load_exports(app, await in_thread(collect_inputs, arguments.input), parameters)
    if not exports.tables:
        raise InputError(" ".join(exports.problems) or "No input is a table. Give CSV, Excel, JSON or Parquet files.")
    return exports


def known_parameters(arguments: Namespace, known: Sequence[str]) -> dict[str, Any]:
    parameters = parameters_given(Namespace(set=arguments.set, context=None))
    if unknown := sorted(parameters.keys() - {*known}):
        raise InputError(f"There is no parameter '{unknown[0]}'.{nearest(unknown[0], known)}")
    if parameters.get("amounts_in") not in (None, "cents", "units"):
        raise InputError("Set amounts_in to cents or units.")
    return parameters


async def load_exports(app: App, inputs: Sequence[InputFile], parameters: dict[str, Any]) -> Exports:
    """The tables among the inputs, of which there may be none."""
    session = app.session
    told = Told(workspace_folder(session.places.storage, session.settings.workspace), rates=parameters.get("rates"))
    reading = replace(session.reading, data_rows=told.data_rows())
    tables, problems = await in_thread(load_readable, inputs, session.places.cache, reading)
    exports = Exports(tables, list(problems.values()), parameters, told, reading)
    if "model" in session.settings.flagged:
        await _have_proposed(app, exports)
    return exports


async def _have_proposed(app: App, exports: Exports) -> None:
    from agent.wiring.asking import model_for_forms

    undescribed = [understood for understood in await in_thread(exports.read) if by_model.is_undescribed(understood)]
    if not undescribed:
        return
    async with model_for_forms(app.session.model, by_model.SYSTEM) as ask:
        proposals = {one.table.name: await by_model.propose(one, exports.decided, ask) for one in undescribed}
    exports.told = replace(exports.told, proposed={name: p.stored() for name, p in proposals.items() if p.stored()})


def show_reading(app: App, understood: Understood, lines: Sequence[str]) -> None:
    app.screen.hang("  ", (understood.title, "bold"), f"  {wording.summary(understood)}")
    for line in lines:
        app.screen.hang("    ", (line, "dim"))


async def confirm(app: App, exports: Exports, doubts_now: DoubtsNow, *, is_shown: bool = False) -> None:
    """Asks about each doubt, shows each reading that is new, and keeps them all after a yes."""
    from agent.terminal.prompt import CtrlC, Prompt  # it loads prompt_toolkit, which only a person needs

    prompt = Prompt(app.screen)
    try:
        await _answer_doubts(app, exports, doubts_now, prompt.read)
        while new := [one for one in await in_thread(exports.read) if one.has_meaning and _is_new(one, exports)]:
            if exports.told.agreed or not is_shown:
                app.screen.heading(("How the files are read", f"bold {ACCENT}"))
                for understood, lines in wording.outline(new):
                    show_reading(app, understood, lines)
            is_shown = False
            if not await _wants_another_look(app, exports, new, prompt.read):
                return
    except CtrlC:
        raise asyncio.CancelledError from None
    except EOFError:
        return


def _is_new(understood: Understood, exports: Exports) -> bool:
    return understood.origin is not Origin.CONFIRMED or understood.table.name in exports.told.agreed


async def _answer_doubts(app: App, exports: Exports, doubts_now: DoubtsNow, read: Read) -> None:
    """One at a time, since an answer may settle or raise another."""
    asked: set[tuple[str, str]] = set()
    while len(asked) < MOST_QUESTIONS:
        doubts = [
            doubt for doubt in await in_thread(doubts_now) if doubt.answers and (doubt.name, doubt.text) not in asked
        ]
        if not doubts:
            return
        doubt = doubts[0]
        asked.add((doubt.name, doubt.text))
        app.screen.say()
        app.screen.hang(("? ", "yellow"), doubt.question)
        offers = {str(number): answer for number, answer in enumerate(doubt.answers, 1)}
        shown = [styled((key, f"bold {ACCENT}"), f" {answer}") for key, answer in offers.items()]
        app.screen.flow([*shown, styled(("Enter", f"bold {ACCENT}"), " leave it open")])
        spellings = {answer.lower(): answer for answer in doubt.answers} | offers
        while (typed := (await read("answer")).lower()) and typed not in spellings:
            app.screen.hang("", (f"Type one of: {', '.join(offers)}.", "yellow"))
        if typed:
            before = Reading(**exports.told.agreed.get(doubt.name, {}))
            agreed = {doubt.name: doubt.answers[spellings[typed]].over(before).stored()}
            exports.told = replace(exports.told, agreed={**exports.told.agreed, **agreed})


async def _wants_another_look(app: App, exports: Exports, new: list[Understood], read: Read) -> bool:
    keys = {"y": "right, keep it for next time", "e": "edit", "n": "use it only this once"}
    app.screen.say()
    app.screen.flow(styled((key, f"bold {ACCENT}"), f" {label}") for key, label in keys.items())
    while (typed := (await read("readings")).lower()) not in (*keys, "yes", "edit", "no"):
        app.screen.hang("", ("Type one of: y, e, n.", "yellow"))
    if typed[0] == "n":
        return False
    if typed[0] == "y":
        for understood in new:
            exports.told.confirm(understood)
        return False
    paths = [exports.told.keep_draft(understood) for understood in new]
    app.screen.say("Change what is wrong in these files, save them, and press Enter:")
    for path in filter(None, paths):
        app.screen.say("  ", str(path))
    await read("done")
    shelf = exports.told.shelf
    edited = {one.table.name for one in new if shelf and (kept := shelf.own(one.table)) and not kept.is_draft}
    edited -= {one.table.name for one in new if one.origin is Origin.CONFIRMED}
    exports.told = replace(exports.told, agreed={n: held for n, held in exports.told.agreed.items() if n not in edited})
    return True
