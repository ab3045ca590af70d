"""The child process that holds the engine: `python -m agent.models.embedded.worker MODEL CACHE LIFELINE`.

It reads one JSON job a line and answers with JSON lines: any number of `delta`, then `reply`, `overflow` or `error`.
"""

import hashlib
import json
import os
import shutil
import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from agent.models.embedded.loops import before_loop

Q4K_BLOCK = 256
CACHED_PROMPTS = 4  # each holds its attention cache, about 200 MB for 1,000 tokens
TOKENS_A_MESSAGE = 5  # what a chat template puts around each message
LEAST_ROOM = 64  # tokens; with less than this left, a reply is not worth starting
TEXT_PATIENCE, JSON_PATIENCE = 160, 1_000  # characters; JSON repeats itself for good reasons

Send = Callable[..., None]


def main() -> None:
    source, cache, lifeline = sys.argv[1:]
    _die_with_parent(int(lifeline))
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # the engine logs to standard output

    def send(**event: Any) -> None:
        print(json.dumps(event), file=channel, flush=True)

    try:
        runner = _load(Path(source), Path(cache))
        for line in sys.stdin:
            _generate(runner, json.loads(line), send)
    except BaseException as error:  # a panic in the engine is not an Exception
        send(error=str(error) or type(error).__name__)


def _die_with_parent(lifeline: int) -> None:
    """The pipe closes however the parent ends. A process watches it, as a thread would wait for the engine's GIL."""
    if os.fork() == 0:
        os.closerange(0, 3)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)


def _load(source: Path, cache: Path) -> Any:
    import mistralrs

    engine: Any = mistralrs
    options = {"max_seqs": 1, "prefix_cache_n": CACHED_PROMPTS, "token_source": "none"}
    if source.is_file():
        return engine.Runner(engine.Which.GGUF(str(source.parent), source.name), **options)

    # Q4K is the fastest on a CPU, but rows that do not fill its blocks get a form several times slower than Q8_0.
    width = json.loads((source / "config.json").read_bytes()).get("hidden_size", Q4K_BLOCK)
    quantisation = "Q8_0" if width % Q4K_BLOCK else "Q4K"
    saved = cache / f"{quantisation}-{_fingerprint(source)}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{saved}.lock"):
        if not saved.exists():
            draft = Path(f"{saved}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            # The whole model is in memory at this point, and the engine would otherwise widen it to 32 bits.
            which = engine.Which.Plain(str(source), write_uqff=str(draft / "model.uqff"), dtype=engine.ModelDType.BF16)
            engine.Runner(which, in_situ_quant=quantisation, **options)
            for file in draft.iterdir():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
            draft.rename(saved)
    shards = sorted(map(str, saved.glob("*.uqff")))
    return engine.Runner(engine.Which.Plain(str(saved), from_uqff=shards), **options)


def _fingerprint(source: Path) -> str:
    """Changes with the model's files and the engine's version, so a stale copy is never loaded."""
    files = sorted(file for file in source.iterdir() if file.suffix in (".safetensors", ".json", ".jinja"))
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{version('mistralrs')}-{hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]}"


def _generate(runner: Any, job: dict[str, Any], send: Send) -> None:
    from mistralrs import ChatCompletionRequest

    def count(text: str) -> int:
        return len(runner.tokenize_text(text, False, None)) if text else 0

    options = job["options"]
    texts = [message["content"] for message in options["messages"]]
    prompt_tokens = sum(map(count, texts)) + TOKENS_A_MESSAGE * (len(texts) + 1)
    room = job["window"] - prompt_tokens
    if room < min(LEAST_ROOM, job["max_tokens"]):
        send(overflow=prompt_tokens)
        return
    request = ChatCompletionRequest(model="default", stream=True, max_tokens=min(room, job["max_tokens"]), **options)

    text, stop, usage = "", "end", None
    # Leaving this loop drops the stream, and the engine then stops generating.
    for chunk in runner.send_chat_completion_request(request):
        choice, usage = chunk.choices[0], chunk.usage
        if choice.finish_reason == "error":
            raise RuntimeError("generation failed")
        if choice.finish_reason == "length":
            stop = "overflow" if room < job["max_tokens"] else "length"
        if delta := choice.delta.content:
            text += delta
            send(delta=delta)
        if usage is None and before_loop(text, JSON_PATIENCE if "grammar" in options else TEXT_PATIENCE) is not None:
            stop = "malformed" if "grammar" in options else "end"
            break
    tokens = [usage.prompt_tokens, usage.completion_tokens] if usage else [prompt_tokens, count(text)]
    if "grammar" not in options and (kept := before_loop(text, TEXT_PATIENCE)) is not None:
        text = kept
    send(reply={"text": text, "stop": stop, "tokens": tokens})


if __name__ == "__main__":
    main()
