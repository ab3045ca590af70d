"""A relay that takes a model's replies from files, and the cost of the requests that it saved."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

CHARACTERS_A_TOKEN = 4
START_SECONDS = 60


@contextmanager
def serving(script: Path, folder: Path) -> Iterator[str]:
    """Yields the relay's base URL. A file `finished` tells whoever writes the replies that no more are wanted."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([sys.executable, script, "serve", folder, str(port)]) as relay:
        try:
            _wait_for(relay, port)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            relay.terminate()
            (folder / "finished").touch()


def cost(folder: Path) -> dict[str, int]:
    requests, replies = list(folder.glob("*.request.json")), list(folder.glob("*.reply.json"))
    return {"calls": len(requests), "tokens_in": _tokens(requests), "tokens_out": _tokens(replies)}


def _tokens(files: list[Path]) -> int:
    """Each file is written out again, so that a client's spacing and escapes make no difference."""
    return sum(len(json.dumps(json.loads(file.read_bytes()))) for file in files) // CHARACTERS_A_TOKEN


def _wait_for(relay: subprocess.Popen[bytes], port: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while relay.poll() is None and time.monotonic() < deadline:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
        except ConnectionRefusedError:
            time.sleep(0.1)
        else:
            return
    raise RuntimeError(f"The relay did not start on port {port}.")
