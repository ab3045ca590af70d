"""Tells an error that leaves a call's outcome unknown from one that says that the call failed."""

from collections.abc import Iterator

# Classes by package and name, so that none of these libraries has to be installed or imported.
NEVER_SENT = {
    "builtins.ConnectionRefusedError",
    "socket.gaierror",
    "httpx.ConnectError",
    "httpx.ConnectTimeout",
    "httpx.PoolTimeout",
    "requests.ConnectTimeout",
    "urllib3.ConnectTimeoutError",
    "aiohttp.ClientConnectorError",
    "aiohttp.ConnectionTimeoutError",
}
CUT_OFF = {
    "builtins.TimeoutError",
    "builtins.ConnectionError",
    "asyncio.IncompleteReadError",
    "http.IncompleteRead",
    "smtplib.SMTPServerDisconnected",
    "ssl.SSLEOFError",
    "subprocess.TimeoutExpired",
    "httpx.TimeoutException",
    "httpx.NetworkError",
    "httpx.RemoteProtocolError",
    "requests.Timeout",
    "requests.ConnectionError",
    "requests.ChunkedEncodingError",
    "urllib3.TimeoutError",
    "urllib3.ProtocolError",
    "aiohttp.ClientConnectionError",
    "aiohttp.ClientPayloadError",
}
# Only an open connection fails like this, so a second try that was refused does not clear it up.
LOST = {"builtins.ConnectionResetError", "builtins.BrokenPipeError", "httpx.ReadTimeout", "urllib3.ReadTimeoutError"}
SAME_CLASSES = {"httpx2": "httpx"}


def was_cut_off(error: BaseException) -> bool:
    """Whether a timeout or a lost connection is behind the error. SDKs wrap those, so its causes count too."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(was_cut_off, error.exceptions))
    classes = {_name_of(kind) for cause in _causes(error) for kind in type(cause).__mro__}
    if classes & LOST:
        return True
    return bool(classes & CUT_OFF) and not classes & NEVER_SENT


def _causes(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    cause: BaseException | None = error
    while cause is not None and id(cause) not in seen:
        seen.add(id(cause))
        yield cause
        cause = cause.__cause__ or cause.__context__


def _name_of(kind: type) -> str:
    package = kind.__module__.partition(".")[0]
    return f"{SAME_CLASSES.get(package, package)}.{kind.__name__}"
