"""What a model can do, read from its files without loading it."""

import json
import struct
from pathlib import Path
from typing import Any, BinaryIO

from agent.models.base import ModelError, Traits

MAX_WINDOW = 16_384  # a CPU takes many minutes to read more, and the attention cache grows to gigabytes
MAX_OUTPUT = 4_096

GGUF_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
GGUF_STRING, GGUF_ARRAY = 8, 9
GGUF_LONGEST_STRING = 1 << 26


def read_traits(path: Path) -> Traits:
    try:
        window, template = _from_gguf(path) if path.is_file() else _from_folder(path)
    except (OSError, ValueError, KeyError, TypeError, struct.error) as error:
        raise ModelError(f"Cannot read the model at {path} ({error}). Download it again or choose another.") from error
    if not template:
        raise ModelError(f"The model at {path} has no chat template. Choose an instruction-tuned model.")
    window = min(window, MAX_WINDOW)
    # Even a model that was trained on tools prints calls in forms that nothing parses. A schema cannot be left.
    return Traits(window, min(MAX_OUTPUT, window // 2), native_tools=False, hosted=False, compact=True)


def _from_folder(folder: Path) -> tuple[int, str]:
    config = json.loads((folder / "config.json").read_bytes())
    window = int(config.get("text_config", config)["max_position_embeddings"])
    if (jinja := folder / "chat_template.jinja").exists():
        return window, jinja.read_text(encoding="utf-8")
    return window, str(json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template") or "")


def _from_gguf(path: Path) -> tuple[int, str]:
    with path.open("rb") as file:
        magic, version, _tensors, count = struct.unpack("<4sIQQ", file.read(24))
        if magic != b"GGUF" or version < 2:
            raise ValueError("not a GGUF file of version 2 or later")
        fields = {}
        for _ in range(count):
            name = _value(file, GGUF_STRING)
            fields[name] = _value(file, _number(file, "I"))
    return int(fields[f"{fields['general.architecture']}.context_length"]), fields.get("tokenizer.chat_template", "")


def _number(file: BinaryIO, code: str) -> Any:
    return struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0]


def _value(file: BinaryIO, kind: int) -> Any:
    if kind == GGUF_STRING:
        if (length := _number(file, "Q")) > GGUF_LONGEST_STRING:
            raise ValueError("its header is damaged")
        return file.read(length).decode(errors="replace")
    if kind == GGUF_ARRAY:
        item_kind, length = _number(file, "I"), _number(file, "Q")
        return [_value(file, item_kind) for _ in range(length)]
    return _number(file, GGUF_NUMBERS[kind])
