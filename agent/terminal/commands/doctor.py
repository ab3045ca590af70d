"""`doctor`: tries each part of the set-up, and says what is wrong with it."""

import asyncio
import tempfile
from argparse import Namespace
from collections.abc import AsyncIterator

from agent.engine import runs
from agent.engine.secrets import Redactor
from agent.engine.storage import NewerError
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, StoreError
from agent.models.base import Request, UserMessage
from agent.models.choose import open_model
from agent.models.embedded import weights
from agent.models.providers import CHOSEN_BY_KEY, PROVIDERS, is_local
from agent.terminal.app import App
from agent.terminal.screen import mark, styled
from agent.tools import sandbox
from agent.tracer import otel
from agent.words import counted

Findings = AsyncIterator[tuple[str, str]]  # "ok", "warning" or "problem", and the words
MARKS = {"ok": mark("completed"), "warning": ("!", "yellow"), "problem": mark("failed")}
REPLY_SECONDS = 60


async def doctor(app: App, arguments: Namespace) -> int:
    checks = {
        "settings": _settings(app),
        "keys": _keys(),
        "model": _model(app, arguments.offline),
        "store": _store(app),
        "outputs": _outputs(app),
        "memory": _memory(app),
        "sandbox": _sandbox(),
        "tools": _tools(app),
        "tracing": _tracing(app),
    }
    found = []
    for name, check in checks.items():
        try:
            findings = [finding async for finding in check]
        except (JourneymanError, OSError) as error:
            findings = [("problem", Redactor()(str(error)))]
        for status, text in findings:
            found.append({"check": name, "status": status, "text": text})
            app.screen.hang(styled(MARKS[status], (f" {name:<9}", "bold")), text)
    is_well = all(finding["status"] != "problem" for finding in found)
    app.screen.data({"ok": is_well, "checks": found})
    return 0 if is_well else 1


async def _settings(app: App) -> Findings:
    sources = app.session.sources
    read = ", ".join(str(file.path) for file in sources.files)
    yield "ok", f"Read {read}" if read else f"No .env or config file. Keys can go in {sources.own_env}"
    for problem in sources.problems:
        yield "warning", problem
    if sources.held:
        yield "warning", sources.warning


async def _keys() -> Findings:
    if names := [name for provider in PROVIDERS.values() if (name := provider.key_variable)]:
        yield "ok", f"Set: {', '.join(names)}"
    else:
        keys = " or ".join(provider.usual_key for provider in CHOSEN_BY_KEY)
        yield "warning", f"None is set. {keys} gives much better work than a local model."


class _Unwatched:
    def text(self, delta: str) -> None:
        """Only whether a reply comes matters."""

    def retry(self, reason: str, delay: float) -> None:
        raise JourneymanError(reason)  # a run would wait and try again; a check reports it


async def _model(app: App, offline: bool) -> Findings:
    spec = app.session.model
    if is_local(spec):
        name = spec.partition(":")[2]
        if installed := await in_thread(weights.installed, name or None):
            yield "ok", f"{installed} is downloaded, and runs on this computer"
        else:
            yield "warning", f"{name or weights.DEFAULT} is not downloaded. The first task offers to fetch it."
    elif offline:
        yield "warning", f"{spec} was not called (--offline)"
    else:
        model = open_model(spec)
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                traits = await model.traits()
                await model.complete(Request("Be brief.", [UserMessage("Reply with: ok")], 256), _Unwatched())
            yield "ok", f"{spec} answered a short call. Its window is {traits.window:,} tokens."
        except TimeoutError:
            yield "problem", f"{spec} gave no reply in {REPLY_SECONDS} s."
        finally:
            await model.close()


async def _store(app: App) -> Findings:
    """Every journal is read, since a listing would miss damage that the disk did by itself."""
    store = await app.session.store()
    run_ids, damaged, newer = await runs.ids_of_runs(store), [], []
    for run_id in run_ids:
        try:
            await runs.load_events(store, run_id)
        except NewerError:
            newer.append(run_id)
        except StoreError:
            damaged.append(run_id)
        except InputError:  # deleted meanwhile
            continue
    where = "the database" if app.session.settings.store else app.session.places.storage
    yield "ok", f"{counted(len(run_ids), 'run')} in {where}"
    if damaged:
        yield "warning", f"Damaged: {', '.join(damaged[:10])}. `show RUN` says where."
    if newer:
        yield "warning", f"Written by a newer Journeyman: {', '.join(newer[:10])}. Upgrade to open them."


async def _outputs(app: App) -> Findings:
    folder = app.session.places.outputs
    with tempfile.TemporaryFile(dir=next(place for place in (folder, *folder.parents) if place.exists())):
        yield "ok", f"Results go to {folder}"


async def _memory(app: App) -> Findings:
    memory = app.session.memory()
    yield "ok", f"{len(await in_thread(memory.entries)):,} kept for {memory.scope}"


async def _sandbox() -> Findings:
    status = await in_thread(sandbox.status)
    if status.available:
        yield "ok", status.mechanism
    else:
        yield "warning", f"There is none, so every script asks first: {status.mechanism}"
    for gap in status.gaps:
        yield "warning", f"Not enforced here, {gap}"


async def _tools(app: App) -> Findings:
    session = app.session
    tell, session.on_notice = session.on_notice, lambda notice: None
    try:
        registry, cases = (await session.services_for()).registry, session.use_cases
    finally:
        session.on_notice = tell
    servers = counted(len(session.sources.mcp_servers), "MCP server")
    yield "ok", f"{counted(len(registry.names()), 'tool')}, {counted(len(cases), 'use case')}, {servers} configured"
    for problem in session.broken:
        yield "problem", problem


async def _tracing(app: App) -> Findings:
    if exporter := otel.from_environment():
        exporter.close()
    sent = "Traces are sent to the collector set in the environment" if exporter else "Nothing is sent anywhere"
    yield "ok", f"{sent}. The log is {app.session.log_file}"
