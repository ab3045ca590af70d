"""`doctor`: tries each part of the set-up, and says what is wrong with it."""

import tempfile
from argparse import Namespace
from collections.abc import AsyncIterator
from pathlib import Path

from agent.engine import runs
from agent.engine.secrets import Redactor
from agent.engine.storage import NewerError
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, StoreError
from agent.models import machine
from agent.models.embedded import weights
from agent.models.providers import CHOSEN_BY_KEY, PROVIDERS, is_local
from agent.run.details import RunOptions
from agent.terminal.app import App
from agent.terminal.commands.doctor_call import try_model
from agent.terminal.screen import mark, styled
from agent.tools import sandbox
from agent.tracer import otel
from agent.wiring.parts import ServicesFactory
from agent.words import counted

Findings = AsyncIterator[tuple[str, str]]  # "ok", "warning" or "problem", and the words
MARKS = {"ok": mark("completed"), "warning": ("!", "yellow"), "problem": mark("failed")}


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
        "tracing": _tracing(app, arguments.offline),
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


async def _services_for(app: App) -> ServicesFactory:
    """What is broken among the plugins and MCP servers is told under "tools", and not twice."""
    session = app.session
    tell, session.on_notice = session.on_notice, lambda notice: None
    try:
        services_for = await session.services_for()
        _ = session.use_cases  # loads their plugins
    finally:
        session.on_notice = tell
    return services_for


async def _model(app: App, offline: bool) -> Findings:
    spec = app.session.model
    if is_local(spec):
        yield await in_thread(_local_model, spec.partition(":")[2] or None)
    elif offline:
        yield "warning", f"{spec} was not called (--offline)"
    else:
        settings, services_for = app.session.settings, await _services_for(app)
        answered = await try_model(services_for(spec, settings.workspace, RunOptions.read(settings.lasting)))
        call = f"a short call with {counted(answered.tools, 'tool')}"
        yield "ok", f"{spec} answered {call}. Its window is {answered.window:,} tokens."
        if answered.shortfall:
            yield "warning", f"A step cannot have all the tools at once. {answered.shortfall}"


def _local_model(name: str | None) -> tuple[str, str]:
    """It is neither downloaded nor loaded: either takes minutes."""
    machine.require_engine()
    if installed := weights.installed(name):
        return "ok", f"{installed} is downloaded, to run on this computer. It was not started."
    return "warning", f"{name or 'The local model'} is not downloaded. The first task offers to fetch it."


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
        yield await _sandbox_for_tests()
    else:
        yield "warning", "There is none, so every script asks first."
    for gap in status.gaps:
        yield "warning", f"Not enforced here, {gap}"


async def _sandbox_for_tests() -> tuple[str, str]:
    limits = sandbox.SandboxLimits(namespaces=sandbox.Namespaces())
    with tempfile.TemporaryDirectory(prefix="journeyman-") as folder:
        network = (await sandbox.run(["true"], folder=Path(folder), limits=limits)).network
    if network and not network.why_none:
        return "ok", "A project's tests also get namespaces, with a loopback, sockets and shared memory of their own."
    plain = "A project's tests get no sockets or shared memory, so a run asks if they start a server or a process pool."
    return "warning", f"{plain} {network.why_none}" if network else plain


async def _tools(app: App) -> Findings:
    session = app.session
    registry, cases = (await _services_for(app)).registry, session.use_cases
    servers = counted(len(session.sources.mcp_servers), "MCP server")
    yield "ok", f"{counted(len(registry.names()), 'tool')}, {counted(len(cases), 'use case')}, {servers} configured"
    for problem in session.broken:
        yield "problem", problem


async def _tracing(app: App, offline: bool) -> Findings:
    log = f"The log is {app.session.log_file}"
    exporter = otel.from_environment()
    if exporter is None:
        yield "ok", f"Nothing is sent anywhere. {log}"
        return
    exporter.close()
    for target in exporter.targets:
        if offline:
            yield "warning", f"Traces are meant for {target.name}, which was not tried (--offline)"
        elif problem := await in_thread(exporter.check, target):
            yield "problem", problem
        else:
            yield "ok", f"A test span was accepted by {target.name}"
    yield "ok", log
