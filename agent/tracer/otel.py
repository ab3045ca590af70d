"""OpenTelemetry export, to a collector or to LangSmith. Nothing is sent, or imported, unless it is configured."""

import logging
import os
import re
import secrets
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING, cast
from urllib.parse import urlsplit

from agent.engine.events import Event
from agent.engine.state import RunState
from agent.errors import missing_extra
from agent.tracer import conventions
from agent.tracer.follow import Follower
from agent.tracer.logs import trace_id
from agent.tracer.spans import Span

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan
    from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

LANGSMITH = "https://api.smith.langchain.com"
CLOSE_SECONDS = 2.0
BATCH_MILLISECONDS = 500  # what a kill can lose
MOST_QUEUED_SPANS = 20_000
CHECK_SECONDS = 5.0
LIBRARY_LOG = "opentelemetry.exporter.otlp.proto.http.trace_exporter"


@dataclass(frozen=True)
class Target:
    url: str
    headers: dict[str, str] = field(repr=False)  # they hold keys
    is_langsmith: bool = False

    @property
    def name(self) -> str:
        """Without the rest of the URL, which may hold a password."""
        host = urlsplit(self.url).netloc.rpartition("@")[2]
        return f"{'LangSmith' if self.is_langsmith else 'the collector'} at {host or 'an address with no host'}"

    def problem(self, status: int | None) -> str:
        if status is None:
            address = "LANGSMITH_ENDPOINT" if self.is_langsmith else "OTEL_EXPORTER_OTLP_ENDPOINT"
            return f"Traces do not reach {self.name}: it is down or busy. Check the network and {address}."
        return f"Traces are refused by {self.name} (HTTP {status}). {self._fix(status)}"

    def _fix(self, status: int) -> str:
        if status >= 500:
            return "Try again later."
        if not self.is_langsmith:
            return "Check OTEL_EXPORTER_OTLP_HEADERS, and that OTEL_EXPORTER_OTLP_ENDPOINT takes OTLP over HTTP."
        if status == 403 and "X-Tenant-Id" not in self.headers:
            return "An organisation's key needs LANGSMITH_WORKSPACE_ID. If yours is not one, check LANGSMITH_API_KEY."
        return "Check LANGSMITH_API_KEY, LANGSMITH_WORKSPACE_ID, and the region in LANGSMITH_ENDPOINT."


def _on_standard_error(problem: str) -> None:
    print(problem, file=sys.stderr)


def from_environment(on_problem: Callable[[str], None] = _on_standard_error) -> "Exporter | None":
    """`on_problem` hears once of each target that does not take its spans."""
    if _is_on("OTEL_SDK_DISABLED") or not (targets := _targets()):
        return None
    try:
        return Exporter(targets, _is_on("JOURNEYMAN_TRACE_CONTENT"), on_problem)
    except ImportError:
        raise missing_extra(
            "Trace export is set in the environment (OTEL_SDK_DISABLED=true stops it), and", "otel"
        ) from None


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_on(name: str) -> bool:
    return _setting(name).lower() in ("1", "true")


def _targets() -> list[Target]:
    targets: dict[str, Target] = {}
    base = _setting("OTEL_EXPORTER_OTLP_ENDPOINT")
    url = _setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or (base and f"{base.rstrip('/')}/v1/traces")
    if url and _setting("OTEL_TRACES_EXPORTER") != "none":
        targets[url] = Target(url, {})
    if _is_on("LANGSMITH_TRACING") and (key := _setting("LANGSMITH_API_KEY")):
        url = f"{(_setting('LANGSMITH_ENDPOINT') or LANGSMITH).rstrip('/')}/otel/v1/traces"
        targets[url] = Target(url, _langsmith_headers(key, is_the_collector=url in targets), is_langsmith=True)
    return list(targets.values())


def _langsmith_headers(key: str, is_the_collector: bool) -> dict[str, str]:
    headers = {}
    if not is_the_collector:
        # The exporter adds the collector's headers to every request. They hold its keys, so LangSmith gets them empty.
        pairs = _setting("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or _setting("OTEL_EXPORTER_OTLP_HEADERS")
        headers = {pair.partition("=")[0].strip(): "" for pair in pairs.split(",") if "=" in pair}
    headers["x-api-key"] = key
    if project := _setting("LANGSMITH_PROJECT"):
        headers["Langsmith-Project"] = project
    if workspace := _setting("LANGSMITH_WORKSPACE_ID"):
        headers["X-Tenant-Id"] = workspace
    return headers


class _StatusListener(logging.Handler):
    """Picks up the HTTP status of this thread's failed export, which the library gives only to its log."""

    def __init__(self) -> None:
        super().__init__()
        self._thread = threading.get_ident()
        self.status: int | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread and (found := re.search(r"code: (\d{3})", record.getMessage())):
            self.status = int(found[1])


class _Sender:
    """The library's exporter, which also keeps why it first failed."""

    def __init__(self, target: Target, seconds: float | None = None) -> None:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        self._target = target
        self._exporter = OTLPSpanExporter(target.url, headers=target.headers, timeout=seconds)
        self.problem: str | None = None

    def export(self, spans: Sequence["ReadableSpan"]) -> "SpanExportResult":
        log, listener = logging.getLogger(LIBRARY_LOG), _StatusListener()
        log.addHandler(listener)
        try:
            result = self._exporter.export(spans)
        finally:
            log.removeHandler(listener)
        if result is not result.SUCCESS:
            self.problem = self.problem or self._target.problem(listener.status)
        return result

    def shutdown(self) -> None:
        self._exporter.shutdown()  # type: ignore[no-untyped-call]


class Exporter:
    """An observer that queues each span as it ends. Background threads do the sending.

    Spans are built from the journal, with ids derived from it, so there is no tracer provider: SDKs that would add
    their own spans stay silent, and a resumed run joins its trace.
    """

    def __init__(self, targets: list[Target], content: bool, on_problem: Callable[[str], None]) -> None:
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        self.targets, self._content, self._on_problem = targets, content, on_problem
        self._follower = Follower(with_outputs=content)
        self._resource = Resource.create({"service.name": _setting("OTEL_SERVICE_NAME") or "journeyman"})
        self._untold = [_Sender(target) for target in targets]  # no problem of theirs has been told yet
        self._queues = [
            BatchSpanProcessor(cast("SpanExporter", sender), MOST_QUEUED_SPANS, BATCH_MILLISECONDS)
            for sender in self._untold
        ]

    def on_events(self, events: Sequence[Event], state: RunState) -> None:
        for _, ended in self._follower.news(state.run_id, events):
            for span in ended:
                finished = self._convert(span, state)
                for queue in self._queues:
                    queue.on_end(finished)
        self._tell_problems()

    def on_text(self, step: str, delta: str | None) -> None:
        """A reply is sent whole, with its span."""

    def close(self) -> None:
        """Send what is queued, and give up on a collector that takes more than a moment."""
        deadline = time.monotonic() + CLOSE_SECONDS
        closers = [threading.Thread(target=queue.shutdown, daemon=True) for queue in self._queues]
        self._queues = []
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join(max(0.0, deadline - time.monotonic()))
        self._tell_problems()

    def check(self, target: Target) -> str | None:
        """Blocking. Sends one span, and returns why it was not taken."""
        from opentelemetry.sdk.trace import ReadableSpan
        from opentelemetry.trace import SpanContext

        context, now = SpanContext(secrets.randbits(128), secrets.randbits(64), False), time.time_ns()
        span = ReadableSpan("journeyman doctor", context, resource=self._resource, start_time=now, end_time=now)
        sender = _Sender(target, CHECK_SECONDS)
        sender.export([span])
        sender.shutdown()
        return sender.problem

    def _tell_problems(self) -> None:
        """From the caller's thread, since the screen is not for the threads that send."""
        for sender in list(self._untold):
            if sender.problem:
                self._untold.remove(sender)
                self._on_problem(sender.problem)

    def _convert(self, span: Span, state: RunState) -> "ReadableSpan":
        from opentelemetry.sdk.trace import Event as SpanEvent
        from opentelemetry.sdk.trace import ReadableSpan
        from opentelemetry.sdk.util.instrumentation import InstrumentationScope
        from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

        def context(position: int) -> SpanContext:
            span_id = int(sha256(f"{state.run_id}/{position}".encode()).hexdigest()[:16], 16)
            return SpanContext(int(trace_id(state.run_id), 16), span_id, False, TraceFlags(TraceFlags.SAMPLED))

        name, attributes = conventions.describe(span, state, self._content)
        error = conventions.as_text(span.error) if self._content and span.error else None  # errors quote data
        raised = {"exception.type": span.status, "exception.message": error or ""}
        end = round(span.end * 1e6) * 1000
        return ReadableSpan(
            name,
            context(span.id),
            None if span.parent is None else context(span.parent),
            self._resource,
            attributes,
            events=[SpanEvent("exception", raised, end)] if error else [],
            kind=SpanKind.CLIENT if span.kind == "model" else SpanKind.INTERNAL,
            status=Status(StatusCode.ERROR, error) if "error.type" in attributes else Status(),
            start_time=round(span.start * 1e6) * 1000,
            end_time=end,
            instrumentation_scope=InstrumentationScope("journeyman"),
        )
