"""The `serve` command."""

import json
import os
import sys
import threading
from argparse import Namespace
from importlib.util import find_spec
from urllib.parse import quote

from agent.errors import missing_extra
from agent.models.embedded.weights import installed
from agent.models.providers import is_local
from agent.terminal.app import App

SHORTEST_SAFE_TOKEN = 16


async def serve(app: App, arguments: Namespace) -> int:
    if not all(map(find_spec, ("fastapi", "uvicorn", "websockets", "python_multipart"))):
        raise missing_extra("The server", "server")
    # Imported after that check, since the server's modules need the extra.
    from agent.server.guard import is_loopback
    from agent.server.listening import listen
    from agent.server.run_policy import DOWNLOAD
    from agent.server.service import Service

    service, screen, settings = Service(app.session), app.screen, app.session.settings

    def announce(url: str) -> None:
        if screen.as_json:  # on one line, for a program that reads on while the server runs
            print(json.dumps({"url": url, "token": service.token, "pid": os.getpid()}), file=sys.__stdout__, flush=True)
        if settings.token and not screen.interactive:  # a host keeps what is printed as its log
            screen.say(f"Serving at {url}/ with the token that you set.")
        else:
            screen.say(f"Serving at {url}/#token={quote(service.token, safe='')}")
        screen.say((f"The API is described at {url}/docs. Ctrl-C stops; runs go on at the next start.", "dim"))
        if len(service.token) < SHORTEST_SAFE_TOKEN:
            screen.warn(f"The token is easy to guess. Use {SHORTEST_SAFE_TOKEN} characters or more, or set none.")
        if not (is_loopback(settings.host) or settings.public_url):
            screen.warn("Other machines can connect, over plain HTTP. Put HTTPS in front, and give --public-url.")
        if service.origin.endpoint is None:
            screen.warn(
                "This server has no key or address for a model, so a run gets those of the first worker to come."
            )
        spec, may_get_one = app.session.model, settings.temporal or service.run_policy.allows(DOWNLOAD)
        if is_local(spec) and not (may_get_one or installed(spec.partition(":")[2] or None)):
            screen.warn("The local model is not downloaded, so runs cannot use it. Add --allow download, or set a key.")
        if not settings.temporal:  # the imports take seconds, and would hold up every stream at the first task
            threading.Thread(target=app.session.warm_up, daemon=True).start()

    await listen(service, announce)
    return 0
