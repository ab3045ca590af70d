"""The `readings` command."""

from argparse import Namespace

from agent.documents.readings import wording
from agent.engine.threads import in_thread
from agent.terminal.app import App
from agent.terminal.exports import confirm, open_exports, show_reading


async def readings(app: App, arguments: Namespace) -> None:
    exports, screen = await open_exports(app, arguments, ("amounts_in",)), app.screen
    listed = []
    for understood in await in_thread(exports.read):
        table, path = understood.table, exports.told.keep_draft(understood, always=True)
        notes = list(dict.fromkeys([*table.ambiguities, *table.notes]))
        questions = [doubt.stored() for doubt in understood.doubts]
        about = {"table": table.name, "input": table.source.name, "origin": understood.origin, "file": str(path or "")}
        listed.append(about | {"reading": understood.reading.stored(), "questions": questions, "notes": notes})
        screen.say()
        show_reading(app, understood, wording.details(understood))
        for doubt in understood.doubts:
            screen.hang(("    ? ", "yellow"), doubt.notice.removeprefix(f"{doubt.table}: "))
        for note in notes:
            screen.hang(("    - ", "dim"), (note, "dim"))
        if path:
            screen.say(("    To change it: ", "dim"), str(path))
    for problem in exports.problems:
        screen.warn(problem)
    screen.data({"readings": listed, "notices": exports.problems})
    if screen.interactive and not app.session.settings.yes:
        await confirm(app, exports, lambda: [doubt for one in exports.read() for doubt in one.doubts], is_shown=True)
