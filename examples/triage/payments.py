"""A stand-in for a payment provider. It moves no money, and makes one refund for each idempotency key.

python examples/triage/payments.py
"""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Payments(ThreadingHTTPServer):
    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[str] = []  # the key of each, repeats included
        self.refunds: dict[str, int] = {}  # cents, by key

    def refund(self, key: str, cents: int) -> None:
        self.requests.append(key)
        self.refunds.setdefault(key, cents)


class _Handler(BaseHTTPRequestHandler):
    server: Payments

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.refund(self.headers["Idempotency-Key"], body["cents"])
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    Payments(8001).serve_forever()
