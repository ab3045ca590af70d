"""OpenTelemetry export, to a collector or to LangSmith. Nothing is sent, or imported, unless it is configured."""

import os
import threading
import time
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING

from agent.engine.events import Event
from agent.engine.state import RunState
from agent.errors import missing_extra
from agent.tracer import conventions
from agent.tracer.follow import Follower
from agent.tracer.logs import trace_id
from agent.tracer.spans import Span

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import ReadableSpan

LANGSMITH = "https://api.smith.langchain.com"
CLOSE_SECONDS = 2.0
BATCH_MILLISECONDS = 500  # what a kill can lose
MOST_QUEUED_SPANS = 20_000


def from_environment() -> "Exporter | None":
    if _is_on("OTEL_SDK_DISABLED") or not (targets := _targets()):
        return None
    try:
        return Exporter(targets, content=_is_on("JOURNEYMAN_TRACE_CONTENT"))
    except ImportError:
        raise missing_extra(
            "Trace export is set in the environment (OTEL_SDK_DISABLED=true stops it), and", "otel"
        ) from None


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def _is_on(name: str) -> bool:
    return _setting(name).lower() in ("1", "true")


def _targets() -> dict[str, dict[str, str]]:
    """The headers to add for each URL."""
    targets: dict[str, dict[str, str]] = {}
    base = _setting("OTEL_EXPORTER_OTLP_ENDPOINT")
    url = _setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or (base and f"{base.rstrip('/')}/v1/traces")
    if url and _setting("OTEL_TRACES_EXPORTER") != "none":
        targets[url] = {}
    if _is_on("LANGSMITH_TRACING") and (key := _setting("LANGSMITH_API_KEY")):
        url = f"{(_setting('LANGSMITH_ENDPOINT') or LANGSMITH).rstrip('/')}/otel/v1/traces"
        targets[url] = _langsmith_headers(key, is_the_collector=url in targets)
    return targets


def _langsmith_headers(key: str, is_the_collector: bool) -> dict[str, str]:
    headers = {}
    if not is_the_collector:
        # The exporter adds the collector's headers to every request. They hold its keys, so LangSmith gets them empty.
        pairs = _setting("OTEL_EXPORTER_OTLP_TRACES_HEADERS") or _setting("OTEL_EXPORTER_OTLP_HEADERS")
        headers = {pair.partition("=")[0].strip(): "" for pair in pairs.split(",") if "=" in pair}
    headers["x-api-key"] = key
    if project := _setting("LANGSMITH_PROJECT"):
        headers["Langsmith-Project"] = project
    return headers


class Exporter:
    """An observer that queues each span as it ends. Background threads do the sending.

    Spans are built from the journal, with ids derived from it, so there is no tracer provider: SDKs that would add
    their own spans stay silent, and a resumed run joins its trace.
    """

    def __init__(self, targets: dict[str, dict[str, str]], content: bool) -> None:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        self._content = content
        self._follower = Follower(with_outputs=content)
        self._resource = Resource.create({"service.name": _setting("OTEL_SERVICE_NAME") or "journeyman"})
        self._queues = [
            BatchSpanProcessor(OTLPSpanExporter(url, headers=headers), MOST_QUEUED_SPANS, BATCH_MILLISECONDS)
            for url, headers in targets.items()
        ]

    def on_events(self, events: Sequence[Event], state: RunState) -> None:
        for _, ended in self._follower.news(state.run_id, events):
            for span in ended:
                finished = self._convert(span, state)
                for queue in self._queues:
                    queue.on_end(finished)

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
