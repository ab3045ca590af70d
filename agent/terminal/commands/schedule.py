"""The `schedule` command."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from agent.engine.secrets import Redactor
from agent.engine.validation import validate
from agent.errors import InputError
from agent.orchestrator.argument_check import check_calls
from agent.repeat.due import NotDueError
from agent.repeat.schedule import Schedule
from agent.run.details import Details
from agent.run.steps import StepSpec
from agent.run.stored import Json
from agent.terminal import timers
from agent.terminal.app import App
from agent.terminal.assignments import load_here
from agent.terminal.commands.cluster import INSTALLED, require_packages
from agent.terminal.given import parameters_given, typed
from agent.terminal.once import assignment_of
from agent.wiring import trust
from agent.wiring.precedence import load_settings
from agent.wiring.session import Session
from agent.wiring.settings import OPTIONS, SERVICE_OPTIONS

PLACES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "PYTHONPATH")  # these variables are passed on
UNITS = "~/.config/systemd/user"


async def schedule(app: App, arguments: Namespace) -> None:
    settings, parameters = app.session.settings, parameters_given(arguments)
    if settings.yes:
        raise InputError("A scheduled run stops at its review, which --yes would skip. Leave it out.")
    if "period" in parameters:
        raise InputError("With --set period, every run would report on that period. Leave it out.")
    if arguments.systemd and arguments.temporal is not None:
        raise InputError("Give --systemd or --temporal, not both.")
    wanted = Schedule.of(arguments.workflow, arguments.every, arguments.input, parameters, settings.workspace)
    if Redactor().finds(" ".join(_arguments(wanted))):
        raise InputError("The schedule would hold one of your keys. Take it out of --set, --context and the paths.")
    if arguments.temporal is None:
        result, notices = await _for_this_machine(app, wanted, as_units=arguments.systemd)
    else:
        result, notices = await _on_temporal(app, wanted, arguments)
    for notice in notices:
        app.screen.warn(notice)
    app.screen.data({"name": wanted.name, **result, "notices": notices})


async def _check(app: App, wanted: Schedule) -> list[str]:
    """Raises what every start would. Returns what a start would do today."""
    workflow, registry = load_here(app, wanted.workflow), (await app.session.services_for()).registry
    validate(workflow, registry.names(), wanted.parameters)
    notices = list(check_calls([StepSpec.read(step.as_step()) for step in workflow.steps], registry))
    today = date.today()
    try:
        _, *taken = Details.read((await assignment_of(app, wanted, today)).details).notices
        now = [f"The next start makes the run of {wanted.period(today)}.", *taken]
    except NotDueError as error:
        now = [str(error)]
    if (run_id := wanted.run_id(today)) in await (await app.session.store()).run_ids():
        now = [f"{wanted.period(today)} already has its run, {run_id}."]
    return [*notices, *now]


def _how_often(wanted: Schedule, zone: str = "") -> str:
    when = "every hour" if wanted.is_hourly else f"every day at {timers.HOUR:02}:00{zone}"
    return f"It starts {when}, to catch late files, and makes one run a {wanted.every}."


async def _for_this_machine(app: App, wanted: Schedule, *, as_units: bool) -> tuple[Json, list[str]]:
    session = app.session
    notices = [*await _check(app, wanted), _how_often(wanted), *_about_settings(session)]
    folder, words = str(session.folder), [*_program(), *_arguments(wanted), *_settings(session)]
    if not as_units:
        line = timers.cron_line(folder, words, hourly=wanted.is_hourly)
        app.screen.say(line)
        install = "Nothing was installed. Add the line with `crontab -e`. Cron mails what a start prints, if it can."
        return {"cron": line}, [*notices, install]
    about = f"Journeyman: {Path(wanted.workflow).name} once a {wanted.every}"
    units = timers.systemd_units(wanted.name, about, folder, words, hourly=wanted.is_hourly)
    app.screen.say("\n".join(f"# {UNITS}/{name}\n{text}" for name, text in units.items()))
    install = (
        f"Nothing was installed. Save the two files, then: systemctl --user enable --now {wanted.name}.timer. "
        "To have it start while you are logged out: loginctl enable-linger. "
        f"To read its output: journalctl --user -u {wanted.name}"
    )
    return {"units": units}, [*notices, install]


def _program() -> list[str]:
    variables = [f"{name}={os.environ[name]}" for name in PLACES if os.environ.get(name)]
    started = os.path.abspath(sys.argv[0])
    if Path(started).name == "journeyman":
        program = [started]
    else:
        program = [sys.executable, *([started] if Path(started).name == "main.py" else INSTALLED)]
    return ["/usr/bin/env", *variables, *program] if variables else program


def _arguments(wanted: Schedule) -> Iterator[str]:
    yield from ("run", "--workflow", wanted.workflow, "--once-per", wanted.every)
    for given in (*wanted.folders, *wanted.fixed):
        yield from ("--input", given)
    for key, value in wanted.parameters.items():
        is_plain = isinstance(value, str) and typed(value) == value and value.isprintable()
        yield from ("--set", f"{key}={value if is_plain else json.dumps(value, ensure_ascii=False)}")


def _settings(session: Session) -> Iterator[str]:
    """Each as a flag, wherever it came from: a timer has none of this shell's variables."""
    settings = session.settings
    home = str(session.places.storage.parent) if settings.home else None
    store, _ = _store_flag(session)
    own = {"model": session.model, "home": home, "store": store, "fallback_in_memory": None}
    for option in OPTIONS:
        value = own.get(option.name, getattr(settings, option.name))
        if value is True:
            yield option.flag
        elif value is not None and value is not False:
            yield f"{option.flag}={value}"


def _store_flag(session: Session) -> tuple[str | None, bool]:
    """A store that a settings file names needs none: the run reads it there, with its password."""
    store, sources = session.settings.store, session.sources
    written = [sources.variables.get("JOURNEYMAN_STORE"), *(file.values.get("store") for file in sources.configs)]
    return (None, False) if store is None or store == next(filter(None, written), None) else printable_store(store)


def printable_store(location: str) -> tuple[str, bool]:
    """Its URL with an absolute path and no password, and whether it had one."""
    from sqlalchemy import URL, make_url  # an extra, which any store with a URL needs

    url = make_url(location)
    if url.get_backend_name() == "sqlite":
        return f"sqlite:///{os.path.abspath(os.path.expanduser(str(url.database)))}", False
    query = {name: value for name, value in url.query.items() if "password" not in name.lower()}
    bare = URL.create(url.drivername, url.username, None, url.host, url.port, url.database, query)
    return str(bare), bare != url


def _about_settings(session: Session) -> Iterator[str]:
    settings, sources = session.settings, session.sources
    if not settings.model:
        yield f"The model is {session.model}, as it would be now. For another, add --model."
    flags = {option.variable for option in (*OPTIONS, *SERVICE_OPTIONS)}
    ours = [name for name in os.environ if (name in trust.KEYS or trust.OURS.fullmatch(name)) and name not in flags]
    keys = f"A start has none of this shell's variables, and reads keys from {sources.own_env}."
    if in_shell := sorted(name for name in ours if os.environ[name] not in ("", sources.variables.get(name))):
        keys += f" These are set only in this shell, so add those that it needs: {', '.join(in_shell)}."
    yield keys
    _, had_password = _store_flag(session)
    if had_password:
        yield "The database's password is left out. Put it in ~/.pgpass."


async def _on_temporal(app: App, wanted: Schedule, arguments: Namespace) -> tuple[Json, list[str]]:
    require_packages("A schedule on Temporal")
    from agent.server.cluster.schedules import put_schedule  # after the check, since it needs the extra

    sources = app.session.sources  # as a server reads them, so with DATABASE_URL and JOURNEYMAN_TEMPORAL
    session = Session(load_settings(vars(arguments), sources, sources.checkout, serves=True), sources)
    if not (address := session.settings.temporal):
        raise InputError("Say where Temporal is: --temporal HOST:PORT, or JOURNEYMAN_TEMPORAL.")
    try:
        notices = await _check(App(session, app.screen), wanted)
        is_new = await put_schedule(session, address, wanted, timers.HOUR)
    finally:
        await session.close()
    app.screen.say(f"{'Made' if is_new else 'Updated'} the schedule {wanted.name} on Temporal at {address}.")
    return {"temporal": address, "is_new": is_new}, [
        *notices,
        _how_often(wanted, " UTC"),
        "Workers need the workflow and the folder at these same paths.",
        f"To start it now, or to end it: temporal schedule trigger|delete --schedule-id {wanted.name}",
    ]
