"""What went wrong with a call, in no provider's terms, and the one policy for trying again."""

import random
import re
from asyncio import sleep
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum
from itertools import count
from typing import TypeVar

T = TypeVar("T")

FIRST_DELAY = 0.5  # seconds; it doubles each time
LONGEST_SERVER_DELAY = 120.0  # asked to wait longer, a run stops and can be resumed
OVERFLOW = re.compile(
    r"prompt is too long|exceeds the maximum number of tokens|exceeds the available context size"
    r"|maximum context length|context_length_exceeded|no user query found in messages",
    re.IGNORECASE,
)
NO_CREDIT = re.compile(r"credit balance is too low|insufficient_quota", re.IGNORECASE)
SPEND_LIMIT = re.compile(r"_spend_limit_reached|reached your [\w ]*API usage limits", re.IGNORECASE)


class Cause(Enum):
    BUSY = "is busy or failing"
    RATE = "is limiting the rate of requests"
    CUT_OFF = "broke off its reply"
    ENDLESS = "sent a reply that did not end"
    UNREACHABLE = "cannot be reached"
    KEY = "rejected the API key"
    WORKSPACE = "needs a workspace that this key may use"
    FORBIDDEN = "denied access"
    QUOTA = "says the quota or credit is spent"
    SPEND_LIMIT = "says the account has reached a spend limit"
    DAILY_QUOTA = "says today's quota is spent"
    NOT_FOUND = "does not know the model"
    OVERFLOW = "says the request does not fit the model's window"
    REJECTED = "rejected the request"


# A missing network rarely returns within seconds, so the user hears of it sooner.
RETRIES = {Cause.BUSY: 6, Cause.RATE: 6, Cause.CUT_OFF: 6, Cause.UNREACHABLE: 3}
STATUS_CAUSES = {
    401: Cause.KEY,
    402: Cause.QUOTA,
    403: Cause.FORBIDDEN,
    404: Cause.NOT_FOUND,
    408: Cause.BUSY,
    409: Cause.BUSY,
    413: Cause.OVERFLOW,
    429: Cause.RATE,
}


class Fault(Exception):
    """One failed attempt. `detail` is the server's own text and may quote the key, so it is not the message."""

    def __init__(self, cause: Cause, detail: str = "", delay: float | None = None) -> None:
        super().__init__(cause.name)
        self.cause, self.detail, self.delay = cause, detail, delay


def http_fault(status: int, message: str, code: object = "", delay: float | None = None) -> Fault:
    if OVERFLOW.search(f"{message} {code}"):
        return Fault(Cause.OVERFLOW, message)
    if SPEND_LIMIT.search(f"{message} {code}"):
        return Fault(Cause.SPEND_LIMIT, message)
    if NO_CREDIT.search(f"{message} {code}"):
        return Fault(Cause.QUOTA, message)
    return Fault(STATUS_CAUSES.get(status, Cause.BUSY if status >= 500 else Cause.REJECTED), message, delay)


def unenforceable() -> Fault:
    """For a reply's schema that the provider would refuse. It is then asked for in words."""
    return Fault(Cause.REJECTED, "the schema cannot be enforced")


def network_fault(error: BaseException) -> Fault:
    """For an httpx2 error, or an SDK's wrapper around one."""
    import httpx2

    source = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
    if isinstance(source, Fault):  # raised by the meter, under the SDK
        return source
    silent = isinstance(source, httpx2.ConnectError | httpx2.TimeoutException | httpx2.ProxyError)
    return Fault(Cause.UNREACHABLE if silent else Cause.CUT_OFF, str(source) or type(source).__name__)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The Retry-After header in seconds, whether it holds a number or a date."""
    value = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    except (TypeError, ValueError):
        return None


async def with_retries(attempt: Callable[[], Awaitable[T]], report: Callable[[Fault, float], None]) -> T:
    """Repeat `attempt` while its faults are transient, and raise the last one when they persist."""
    for failures in count():
        try:
            return await attempt()
        except Fault as fault:
            if failures >= RETRIES.get(fault.cause, 0) or (fault.delay or 0) > LONGEST_SERVER_DELAY:
                raise
            # The jitter keeps parallel steps from coming back at the same moment.
            delay = (fault.delay or FIRST_DELAY * 2**failures) * random.uniform(1, 1.1)
            report(fault, delay)
            await sleep(delay)
    raise AssertionError("count() has no end")
