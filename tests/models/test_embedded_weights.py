import hashlib
import json
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from agent.models.base import ModelError
from agent.models.embedded import EmbeddedModel
from agent.models.embedded.weights import DEFAULT, FALLBACK, Offer, download, installed, locate, offer

COMMIT = "a" * 40
SHARDS = ["model-1.safetensors", "model-2.safetensors"]
FILES = {
    "config.json": b'{"max_position_embeddings": 262144}',
    "tokenizer.json": b"{}",
    "tokenizer_config.json": b'{"chat_template": "{% if tools %}<tool_call>{% endif %}"}',
    "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(SHARDS))}).encode(),
    SHARDS[0]: b"1" * 5000,
    SHARDS[1]: b"2" * 7000,
}
SIZE = sum(map(len, FILES.values()))


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        files = self.server.files
        status = next((status for part, status in self.server.refused.items() if part in self.path), 200)
        siblings = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
        listing = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode()
        body = listing if self.path.startswith("/api/") else files[self.path.split("/", 5)[5]]
        self.send_response(status)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.refused, server.seen = FILES | {"onnx/model.onnx": b"x", "model.bin": b"x"}, {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        # The client reads HF_ENDPOINT and HF_HUB_CACHE into these when it is imported.
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield server
        server.shutdown()


async def test_offer_download_and_use(hub, capfd):
    model = EmbeddedModel(None)
    with pytest.raises(ModelError, match=r"not downloaded.*journeyman --model local"):
        await model.traits()
    assert hub.seen == []
    assert offer(None) == Offer(DEFAULT, SIZE)
    assert installed(None) is None

    steps = []
    download(DEFAULT, lambda *step: steps.append(step))
    assert steps == sorted(steps)
    assert (steps[0], steps[-1]) == ((0, SIZE), (SIZE, SIZE))
    assert capfd.readouterr() == ("", "")

    hub.seen.clear()
    assert {file.name: file.read_bytes() for file in locate(None).iterdir()} == FILES
    traits = await model.traits()
    assert (traits.window, traits.native_tools, traits.hosted, traits.compact) == (16_384, True, False, True)
    assert hub.seen == []


@pytest.mark.parametrize("refused", [DEFAULT, f"{DEFAULT}/resolve"])
def test_a_refused_default_gives_the_fallback_and_says_so(hub, refused):
    hub.refused[refused] = 403
    proposal = offer(None)
    assert proposal.repo == FALLBACK
    assert f"refused {DEFAULT}" in proposal.notice
    with pytest.raises(ModelError, match="HTTP 403"):
        offer(DEFAULT)


def test_the_default_is_preferred_once_it_is_complete(hub):
    download(FALLBACK, lambda *_: None)
    hub.refused[SHARDS[1]] = 403
    with pytest.raises(ModelError):
        download(DEFAULT, lambda *_: None)
    assert installed(None) == FALLBACK
    hub.refused.clear()
    download(DEFAULT, lambda *_: None)
    assert installed(None) == DEFAULT


def test_no_network_is_one_line(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelError, match=r"\ACannot reach the model hub.*\Z"):
        offer(None)


def test_a_repository_of_gguf_files_says_what_to_do(hub):
    hub.files = {"q4.gguf": b"x"}
    with pytest.raises(ModelError, match=r"local:PATH\.gguf"):
        offer("someone/model-GGUF")


@pytest.mark.parametrize("reference", ["missing.gguf", "./missing", "."])
def test_a_wrong_path_is_never_sent_to_the_hub(hub, reference):
    assert installed(reference) is None
    with pytest.raises(ModelError, match="is not a model"):
        offer(reference)
    assert hub.seen == []


async def test_traits_come_from_a_gguf_header(tmp_path):
    def text(value):
        return struct.pack("<Q", len(value)) + value.encode()

    fields = [
        text("general.architecture") + struct.pack("<I", 8) + text("llama"),
        text("tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("b"),
        text("llama.context_length") + struct.pack("<II", 4, 2048),
        text("tokenizer.chat_template") + struct.pack("<I", 8) + text("{{ messages }}"),
    ]
    content = struct.pack("<4sIQQ", b"GGUF", 3, 0, len(fields)) + b"".join(fields)
    path = tmp_path / "model.gguf"
    path.write_bytes(content)
    traits = await EmbeddedModel(str(path)).traits()
    assert (traits.window, traits.native_tools) == (2048, False)
    for length in range(len(content) - len("{{ messages }}") + 1):
        path.write_bytes(content[:length])
        with pytest.raises(ModelError):
            await EmbeddedModel(str(path)).traits()
