"""The `worker` and `cluster` commands."""

import json
import os
import re
import secrets
import shlex
import sys
from argparse import Namespace
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import quote

from agent.errors import InputError, missing_extra
from agent.terminal.app import App
from agent.wiring.settings import OPTIONS, SERVICE_OPTIONS, Settings

MOST_WORKERS = 16
INSTALLED = ("-P", "-c", "import sys; from agent.cli import main; sys.exit(main())")
CHOSEN_BY_THE_CLUSTER = ("home", "store", "temporal", "token")


def require_packages(feature: str) -> None:
    if not all(map(find_spec, ("temporalio", "sqlalchemy", "psycopg", "fastapi", "uvicorn"))):
        raise missing_extra(feature, "cluster")


async def worker(app: App, arguments: Namespace) -> int:
    require_packages("A worker")
    from agent.server.cluster.worker import work  # after the check, since it needs the extra

    if not (address := app.session.settings.temporal):
        raise InputError(
            "A worker needs --temporal HOST:PORT, or JOURNEYMAN_TEMPORAL. To try one here: journeyman cluster"
        )
    await work(app.session, address, app.screen.say)
    return 0


async def cluster(app: App, arguments: Namespace) -> int:
    require_packages("A cluster")
    from agent.server.cluster.local import LocalCluster

    settings, screen = app.session.settings, app.screen
    if not 1 <= arguments.workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 1 to {MOST_WORKERS}, not {arguments.workers}.")
    if given := [name for name in ("store", "temporal") if getattr(arguments, name) is not None]:
        raise InputError(
            f"`cluster` starts its own PostgreSQL and Temporal. For --{given[0]}, use `serve` and `worker`."
        )
    token, flags = settings.token or secrets.token_urlsafe(32), list(_flags(settings))
    folder = app.session.places.storage / "cluster"
    with suppress(CancelledError), LocalCluster(folder, _this_program()) as local:
        screen.say((f"Starting PostgreSQL and Temporal, with their data and logs in {folder}", "dim"))
        await local.start()
        server = local.launch("server", "serve", *flags, JOURNEYMAN_TOKEN=token)
        workers = [local.launch(f"worker-{n}", "worker", *flags) for n in range(1, arguments.workers + 1)]
        await local.ready()
        url, pids = re.findall(r"Serving at\s+(\S+)/", server.output)[0], [each.process.pid for each in workers]
        if screen.as_json:  # on one line, for a program that reads on while the cluster runs
            ready = {"url": url, "token": token, "pid": os.getpid(), "workers": pids}
            print(json.dumps(ready), file=sys.__stdout__, flush=True)
        screen.say(f"Serving at {url}/#token={quote(token, safe='')}")
        screen.say(
            f"Workers' pids: {', '.join(map(str, pids))}. Kill one to see its runs move. Ctrl-C stops everything."
        )
        screen.say(
            f'For commands in another terminal: export JOURNEYMAN_STORE="$(cat {shlex.quote(str(local.store_file))})"'
        )
        await local.keep_up(screen.say)
    return 0


def _this_program() -> list[str]:
    if sys.argv[0].endswith(".py"):
        return [sys.executable, sys.argv[0]]
    return [sys.executable, *INSTALLED]


def _flags(settings: Settings) -> Iterator[str]:
    """This command's flags, for its children. They read the environment and the config files by themselves."""
    for option in (*OPTIONS, *SERVICE_OPTIONS):
        if option.name not in settings.flagged or option.name in CHOSEN_BY_THE_CLUSTER:
            continue
        value = getattr(settings, option.name)
        if not option.value:
            yield option.flag
        elif option.many:
            yield from (f"{option.flag}={one}" for one in value)
        else:
            yield f"{option.flag}={value}"
    if settings.yes:
        yield "--yes"
