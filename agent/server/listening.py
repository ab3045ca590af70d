"""The server's process: its socket, its start and its graceful stop."""

import asyncio
import resource
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn

from agent.errors import InputError
from agent.server.app import create_app
from agent.server.service import Service

CLOSING_SECONDS = 3
MOST_OPEN_FILES = 65_536


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The program handles signals, by cancelling `listen`."""
        yield


async def listen(service: Service, on_ready: Callable[[str], None]) -> None:
    """Serve until cancelled. Then requests in progress are answered, and runs are left for the next server."""
    settings = service.settings
    _allow_many_files()
    with _bind(settings.host, settings.port) as listener:
        try:
            await service.open()
            config = uvicorn.Config(
                create_app(service),
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                proxy_headers=bool(settings.trusted_proxy),
                forwarded_allow_ips=list(settings.trusted_proxy),
                ws_max_size=4096,  # clients have nothing to say
                ws_per_message_deflate=False,  # its buffers would outweigh everything else that a stream holds
                timeout_graceful_shutdown=CLOSING_SECONDS,
            )
            server = _Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
            on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
            with suppress(asyncio.CancelledError):
                await asyncio.shield(serving)
            service.wakeups.close()
            server.should_exit = True
            await serving
        finally:
            await service.close()


def _bind(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=host == "::")
    except (OSError, ValueError, TypeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {reason}. Give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_many_files() -> None:
    """A run with a stream keeps four or so open, and a shell's usual limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
