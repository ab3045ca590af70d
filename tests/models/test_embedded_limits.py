"""The local engine's output is held to the same limits. A program that only prints stands in for the model."""

import pytest

from agent.models.base import ModelError
from agent.models.embedded import process


@pytest.mark.parametrize(
    ("printing", "cause"),
    [
        ("print(json.dumps({'delta': 'again ' * 500}))", "characters of text"),
        ("print('x' * 2**16, end='')", "a line of over"),
    ],
)
async def test_endless_output_is_cut_off(printing, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(process, "WORKER", ("-c", f"import json\nwhile True: {printing}"))
    with pytest.raises(ModelError, match=f"did not end .*{cause}"):
        await process.EngineProcess(tmp_path).run({"max_tokens": 10}, lambda text: None)
