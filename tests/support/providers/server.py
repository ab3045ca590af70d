"""The HTTP side of the provider servers."""

import json
import select
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.providers.anthropic_wire import AnthropicWire
from tests.support.providers.gemini_wire import GeminiWire
from tests.support.providers.openai_wire import OpenAIWire
from tests.support.providers.responses_wire import ResponsesWire
from tests.support.providers.script import BadKey, CutOff, Endless, Hang, Overloaded, Say, Status
from tests.support.providers.wire import Violation

WIRES = {"anthropic": AnthropicWire, "gemini": GeminiWire, "openai": OpenAIWire, "responses": ResponsesWire}
PROVIDERS = ("anthropic", "gemini", "openai")  # the prefixes of `--model`
KEY = "loopback-key-0123456789abcdef"


class ProviderServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, wire, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.wire, self.respond = wire, respond
        self.spec = wire.spec
        self.env = _env(wire, self.server_port)
        self.requests = []  # a `Seen` for each well-formed model call
        self.violations = []
        self.errors = []  # raised by `respond`
        self.stopping = threading.Event()


@contextmanager
def provider_server(provider, respond, **options):
    """Serve until the block ends. `options` are the fields of the wire. An error in `respond` fails the test."""
    with ProviderServer(WIRES[provider](**options), respond) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()
            if server.errors:
                raise server.errors[0]


def unreachable_env(provider):
    """Like `server.env`, for a loopback port that was opened and closed again."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return _env(WIRES[provider](), listener.getsockname()[1])


def _env(wire, port):
    return wire.env(f"http://127.0.0.1:{port}", KEY) | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):  # tests kill clients in mid-call
            super().handle()

    def do_POST(self):
        server, wire = self.server, self.server.wire
        size = int(self.headers.get("content-length", 0))
        raw = self.rfile.read(size)
        if len(raw) < size:
            raise ConnectionResetError
        body = json.loads(raw or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        if wire.key(headers) != KEY:
            return self._json(*wire.error(BadKey(), wire.key(headers)))
        if description := wire.describe(self.path, body):
            return self._json(200, description, {})
        if self.command == "GET" or self.path.startswith("/api/"):
            return self._json(*wire.error(Status(404, "Not found"), KEY))
        try:
            seen = replace(wire.read(self.path, body), headers=headers)
        except (Violation, KeyError, TypeError) as violation:
            server.violations.append(repr(violation))
            return self._json(*wire.error(Status(400, str(violation)), KEY))
        server.requests.append(seen)
        try:
            answer = (isinstance(wire, OpenAIWire) and wire.refuse(seen)) or server.respond(seen)
        except Exception as error:
            server.errors.append(error)
            answer = Status(400, f"respond raised {error!r}")
        return self._answer(answer, body)

    do_GET = do_POST

    def _answer(self, answer, body):
        wire = self.server.wire

        def events(say):
            counted = len(json.dumps(body)) // 4 if say.input_tokens is None else say.input_tokens
            return wire.stream(replace(say, input_tokens=counted), body)

        match answer:
            case Say():
                content, ending = events(answer)
                self._stream(content + ending)
            case CutOff(say, clean):
                self._stream(events(say)[0], finish=clean)
            case Overloaded(mid_stream=True):
                self._stream([*events(Say("Half a sent"))[0], wire.stream_error()])
            case Hang(say):
                self._stream(events(say)[0], finish=False)
                while not self.server.stopping.is_set() and not select.select([self.connection], [], [], 0.02)[0]:
                    pass
            case Endless():
                kind = "text/event-stream" if answer.status == 200 else "application/json"
                self._start(answer.status, {"content-type": kind, "connection": "close"} | answer.headers)
                self.wfile.write(answer.start)
                while not self.server.stopping.wait(answer.pause):
                    self.wfile.write(answer.again)
            case _:
                self._json(*wire.error(answer, KEY))

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status, body, headers):
        payload = json.dumps(body).encode()
        self._start(status, {"content-type": "application/json", "content-length": str(len(payload))} | headers)
        self.wfile.write(payload)

    def _stream(self, events, finish=True):
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in [*events, ""] if finish else events:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event.encode()))
        self.close_connection = not finish
