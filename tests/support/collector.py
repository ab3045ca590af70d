"""An OpenTelemetry collector on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans, self.raw = [], [], b""
        self.answering, self.answered = threading.Event(), 0
        self.answering.set()
        self.is_organisation = False  # whose LangSmith key names no workspace

    def named(self, name):
        return [span for span in self.spans if span.name == name]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

        server, body = self.server, self.rfile.read(int(self.headers["content-length"]))
        server.requests.append((self.path, self.headers))
        if server.is_organisation and not self.headers["x-tenant-id"]:
            return self.send_error(403)
        server.raw += body
        for resource in service.ExportTraceServiceRequest.FromString(body).resource_spans:
            server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        server.answering.wait()
        server.answered += 1
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@contextmanager
def collecting():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.answering.set()
            server.shutdown()
