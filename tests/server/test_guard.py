import json
import re
import socket

import httpx2
import pytest
from websockets.exceptions import InvalidStatus

from agent.server.guard import client_of
from tests.support.terminal import tool_step

PAUSE = {"steps": [{"id": "go", "type": "approval"}]}


def test_every_route_but_health_needs_the_token(api):
    paths = api.client.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub(r"\{\w+\}", "x", path)) for path in paths for method in paths[path]]
    assert len(routes) >= 12
    with httpx2.Client(base_url=api.url, trust_env=False) as stranger:
        for given in ("", "Bearer", f"Bearer {api.token}x", f"Bearer {api.token[:-1]}", f"Basic {api.token}"):
            for method, path in [*routes, ("get", "/nothing"), ("post", "/health")]:
                reply = stranger.request(method, path, params={"token": api.token}, headers={"Authorization": given})
                assert reply.status_code == (200 if (method, path) == ("get", "/health") else 401), (method, path)


@pytest.mark.parametrize("path", ["/runs/{}/stream", "/graph/stream/{}"])
def test_a_socket_takes_the_token_as_a_header_or_a_subprotocol(api, path):
    path = path.format(api.start(workflow=PAUSE))
    bare = {"additional_headers": {}}
    with api.socket(path, subprotocols=["journeyman", f"bearer.{api.token}"], origin=api.url, **bare) as opened:
        assert (opened.subprotocol, json.loads(opened.recv())["seq"]) == ("journeyman", 1)
    for status, suffix, options in [
        (401, f"?token={api.token}", bare),
        (401, "", bare | {"subprotocols": ["journeyman", "bearer.wrong"]}),
        (403, "", {"origin": "https://elsewhere.example"}),
        (422, "?after=-1", {}),
    ]:
        with pytest.raises(InvalidStatus) as refused:
            api.socket(path + suffix, **options)
        assert refused.value.response.status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "Agent.example", "Origin": "https://agent.example"}, 200),
        ({"Origin": "https://agent.example"}, 200),  # from a proxy that rewrites Host
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "localhost@other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Origin": "http://agent.example"}, 403),
    ],
)
def test_host_and_origin_must_be_the_servers(api, headers, status):
    assert [api.client.get(path, headers=headers).status_code for path in ("/runs", "/health")] == [status] * 2


def test_a_large_body_is_refused_before_it_has_been_sent(api):
    chunk = b"10000\r\n" + b" " * 0x10000 + b"\r\n"
    for framing, sent in (("Content-Length: 9999999999", b""), ("Transfer-Encoding: chunked", chunk * 16 + b"1\r\n ")):
        with socket.create_connection(("127.0.0.1", httpx2.URL(api.url).port), timeout=60) as connection:
            head = f"POST /graph/run HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.token}\r\n{framing}"
            connection.sendall(f"{head}\r\n\r\n".encode() + sent)
            reply = connection.makefile("rb").read()
        assert reply.startswith(b"HTTP/1.1 413") and b"--max-body" in reply


def test_files_and_the_rest_each_have_their_size(api):
    def send(**body):
        return api.client.post("/runs", json={"workflow": PAUSE} | body).status_code

    assert send(files=[{"name": "a.txt", "content": "x" * 2**20}], context="x" * 1000) == 200
    assert send(files=[{"name": name, "content": "x" * 600_000} for name in "ab"]) == 413
    assert send(parameters={"a": "x" * 2**20}) == 413
    assert send(workflow=f"parameters: {{a: &a {'x' * 20_000}, b: [{'*a, ' * 100}]}}\nsteps: []") == 413
    form = api.client.post("/runs", data={"task": "Read it"}, files={"files": ("a.txt", b"x" * (2**20 + 1))})
    assert form.status_code == 413


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"task": "a", "parameters": {"a": ' + "[" * 60 + "]" * 60 + "}}", "--max-nesting"),
        ("[" * 100_000, "not valid JSON"),
        ('{"workflow": "' + "[" * 20_000 + '"}', "--max-nesting"),
        ('{"task": "a", "parameters": {"a": NaN}}', "nan"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        ("[]", "JSON object"),
        ("{}", "exactly one"),
        ('{"task": "a", "use_case": "b"}', "exactly one"),
        ('{"task": " "}', "empty"),
        ('{"task": "a", "model": "other"}', "'model'"),
        ('{"use_case": "code-reveiw"}', "code-review"),
        ('{"task": "a", "files": [{"name": "a", "content_base64": "%"}]}', "base64"),
        ('{"task": "a", "parameters": {"period": [1]}}', "period"),
        ('{"workflow": {"steps": [{"id": "a", "type": "tool", "tool": "os.system"}]}}', "no tool"),
        ('{"workflow": {"steps": [], "parameters": {"saved_from": {"columns": {"a": 1}}}}}', "saved_from"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_body_is_refused_with_its_cause(api, body, words):
    reply = api.client.post("/runs", content=body)
    assert reply.status_code == 422
    assert words in reply.json()["detail"]


def test_the_token_reaches_no_journal_log_or_file(shared, api):
    run_id = api.start(workflow={"steps": [tool_step("a", "write_file", path="a.txt", content=f"<{api.token}>")]})
    assert api.settled(run_id)["status"] == "completed"
    assert api.client.get(f"/runs/{run_id}/files/a.txt").text == "<[redacted]>"
    upload = api.client.post("/runs", json={"task": "Read it", "files": [{"name": ".env", "content": api.token}]})
    assert upload.status_code == 422
    kept = [path for path in shared.home.rglob("*") if path.is_file()]
    assert [path for path in kept if api.token.encode() in path.read_bytes()] == []


def test_the_reference_names_every_route_and_loads_nothing(api):
    page = httpx2.get(f"{api.url}/docs", trust_env=False).text
    assert [path for path in api.client.get("/openapi.json").json()["paths"] if path not in page] == []
    assert not re.search(r"<script|src=|https?://", page)


def test_one_ipv6_network_is_one_client():
    clients = [client_of({"client": (host, 1)}) for host in ("2001:db8::1", "2001:db8::2", "::ffff:192.0.2.1", "x")]
    assert clients == ["2001:db8::/64", "2001:db8::/64", "192.0.2.1", "unknown"]
