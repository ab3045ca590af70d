import hashlib
import json
import struct
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils._xet import abort_xet_session
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from agent import StepDefinition, WorkflowDefinition, WorkflowRunner
from agent.models import machine
from agent.models.base import ModelError, Reply
from agent.models.embedded import EmbeddedModel
from agent.models.embedded.lineup import DEFAULT, DOWNLOAD_BYTES, FALLBACK, GB, SMALLEST, needs_in_words
from agent.models.embedded.weights import Offer, download, installed, locate, offer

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
        if self.path.startswith("/xet/"):
            return self.serve_xet()
        files = self.server.files
        siblings = [{"rfilename": name, "size": len(content)} for name, content in files.items()]
        listing = json.dumps({"id": "a/b", "sha": COMMIT, "siblings": siblings}).encode()
        body = listing if self.path.startswith("/api/") else files[self.path.split("/", 5)[5]]
        self.send_response(self.status())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        if self.server.uses_xet and self.path.endswith(".safetensors"):
            self.send_header("X-Xet-Hash", self.path.removesuffix(".safetensors")[-1] * 64)
            self.send_header("X-Xet-Refresh-Route", f"{constants.ENDPOINT}/xet/token")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def serve_xet(self):
        """Each shard is one uncompressed chunk, and its hash is its number over and over."""
        digest, body = self.path[-64:], b""
        if content := self.server.files.get(f"model-{digest[-1]}.safetensors"):
            body = (b"\0" + len(content).to_bytes(3, "little")) * 2 + content
        if "/reconstructions/" in self.path:
            chunks = {"start": 0, "end": 1}
            place = {
                "url": f"{constants.ENDPOINT}/xet/chunks/{digest}",
                "url_range": {"start": 0, "end": len(body) - 1},
            }
            term = {"hash": digest, "unpacked_length": len(content), "range": chunks}
            plan = {"offset_into_first_range": 0, "terms": [term], "fetch_info": {digest: [{"range": chunks, **place}]}}
            body = json.dumps(plan).encode()
        self.send_response(self.status(404 if "/v2/" in self.path else 200))
        self.send_header("X-Xet-Cas-Url", f"{constants.ENDPOINT}/xet")
        self.send_header("X-Xet-Access-Token", "made-up")
        self.send_header("X-Xet-Token-Expiration", str(2**32))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def status(self, usual=200):
        return next((status for part, status in self.server.refused.items() if part in self.path), usual)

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
        monkeypatch.setattr(machine, "memory_bytes", lambda: 32 * GB)
        server.uses_xet = False
        yield server
        server.shutdown()


@pytest.fixture
def xet(hub, tmp_path, monkeypatch):
    pytest.importorskip("hf_xet")
    hub.uses_xet = True
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path / "xet"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield hub
    abort_xet_session()


async def start_local(tmp_path):
    runner = WorkflowRunner(model="local", outputs=tmp_path / "outputs")
    step = StepDefinition(id="a", type="llm", prompt="Say ok.")
    return runner, (await runner.run(WorkflowDefinition(name="local", steps=[step])))[0]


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
    assert (traits.window, traits.native_tools, traits.hosted, traits.compact) == (16_384, False, False, True)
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


def test_weights_arrive_through_xet_with_nothing_on_the_terminal(xet, capfd):
    steps = []
    download(DEFAULT, lambda *step: steps.append(step))
    assert any("/xet/chunks/" in path for path in xet.seen)
    assert {file.name: file.read_bytes() for file in locate(None).iterdir()} == FILES
    assert steps == sorted(steps) and steps[-1] == (SIZE, SIZE)
    assert capfd.readouterr() == ("", "")


def test_xets_two_counts_make_one_progress_that_never_goes_back(hub, monkeypatch):
    def fetch(repo, name, tqdm_class):
        """As for a large file, of which Xet writes each part well after it has arrived."""
        if name != SHARDS[1]:
            return
        with XetDownloadProgressReporter(reconstruction_desc="", total=7000, log_level=0, tqdm_class=tqdm_class) as xet:
            for arrived, written in ((3000, 0), (6000, 1000), (7100, 2000), (7100, 7000)):
                report = SimpleNamespace(total_transfer_bytes_completed=arrived, total_bytes_completed=written)
                report.total_bytes = report.total_bytes_completion_rate = (
                    report.total_transfer_bytes_completion_rate
                ) = 1
                xet.update_progress(report)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fetch)
    left = []
    download(DEFAULT, lambda done, total: left.append(total - done))
    assert left == sorted(left, reverse=True) and {4000, 1000, 0} <= set(left)


@pytest.mark.parametrize(("part", "status"), [("/reconstructions/", 403), ("/chunks/", 404)])
def test_a_failure_in_xet_is_one_line_with_a_way_round(xet, capfd, part, status):
    xet.refused[part] = status
    with pytest.raises(ModelError, match=r"\AThe download of .* broke off .*HF_HUB_DISABLE_XET=1\.\Z") as raised:
        download(DEFAULT, lambda *_: None)
    assert "http://" not in str(raised.value)
    assert (installed(None), capfd.readouterr()) == (None, ("", ""))


@pytest.mark.parametrize(
    ("memory", "refused", "offered", "notice"),
    [
        (16, [], DEFAULT, ""),
        (16, [DEFAULT, FALLBACK], SMALLEST, f"refused {DEFAULT} and {FALLBACK}"),
        (12, [], FALLBACK, "Memory is short"),
        (8, [], SMALLEST, "Memory is short"),
        (2, [], SMALLEST, "Memory is short"),
    ],
)
def test_the_offer_is_the_best_model_that_fits_and_is_served(hub, monkeypatch, memory, refused, offered, notice):
    monkeypatch.setattr(machine, "memory_bytes", lambda: memory * GB)
    hub.refused = dict.fromkeys(refused, 403)
    proposal = offer(None)
    assert proposal.repo == offered and notice in proposal.notice


def test_a_containers_limit_counts_as_its_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CONTAINER_LIMITS", [limit := tmp_path / "memory.max"])
    limit.write_text("max\n")
    assert machine.memory_bytes() > 1000
    limit.write_text("1000\n")
    assert machine.memory_bytes() == 1000


def test_the_stated_needs_are_those_measured():
    words = needs_in_words(DOWNLOAD_BYTES[FALLBACK], 16 * GB)
    assert "1.7 GB more on disk" in words and "12 GB of memory at its first start and 5 GB after" in words
    assert "fail to start" not in words
    assert "has 8 GB, so it may" in needs_in_words(DOWNLOAD_BYTES[FALLBACK], 8 * GB)


async def test_a_run_gets_the_model_that_was_agreed_and_later_runs_keep_it(hub, tmp_path, monkeypatch):
    async def complete(self, request, progress):
        return Reply("ok")

    monkeypatch.setattr(EmbeddedModel, "complete", complete)
    monkeypatch.setattr(machine, "memory_bytes", lambda: 8 * GB)
    runner, waiting = await start_local(tmp_path)
    [question] = waiting.questions
    assert f"Download {SMALLEST} (0.0 GB)" in question.text and "of memory" in question.text
    assert installed(None) is None

    monkeypatch.setattr(machine, "memory_bytes", lambda: 32 * GB)
    await runner.answer(waiting.instance_id, question.id, "approve")
    resumed, _ = await runner.resume(waiting.instance_id)
    assert (resumed.status, installed(None)) == ("completed", SMALLEST)

    hub.seen.clear()
    assert ((await start_local(tmp_path))[1].status, hub.seen) == ("completed", [])


@pytest.mark.parametrize("is_downloaded", [False, True])
async def test_without_the_engine_a_run_says_so_and_offers_no_download(hub, tmp_path, monkeypatch, is_downloaded):
    if is_downloaded:
        download(DEFAULT, lambda *_: None)
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    _, instance = await start_local(tmp_path)
    assert (instance.status, instance.questions) == ("failed", [])
    assert "no build for Intel Macs or Alpine" in instance.steps["a"].error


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
