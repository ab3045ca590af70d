import subprocess
import sys

import pytest

from agent.engine.secrets import SECRET_NAME
from agent.errors import InputError
from agent.models.choose import open_model, resolve_spec
from agent.models.providers import PROVIDERS


@pytest.mark.parametrize(
    ("keys", "spec"),
    [
        ({}, "local"),
        ({"ANTHROPIC_API_KEY": " ", "OPENAI_API_KEY": "k"}, "local"),
        ({"GEMINI_API_KEY": "k"}, "gemini:gemini-3.8-flash"),
        ({"GOOGLE_API_KEY": "k"}, "gemini:gemini-3.8-flash"),
        ({"ANTHROPIC_API_KEY": "k", "GEMINI_API_KEY": "k"}, "anthropic:claude-sonnet-5-5"),
    ],
)
def test_the_default_follows_the_keys(monkeypatch, keys, spec):
    for name in (name for provider in PROVIDERS.values() for name in provider.keys):
        monkeypatch.setenv(name, keys.get(name, ""))
    assert resolve_spec(None) == resolve_spec("") == spec


@pytest.mark.parametrize(
    ("given", "spec"),
    [
        (" Anthropic ", "anthropic:claude-sonnet-5-5"),
        ("gemini:", "gemini:gemini-3.8-flash"),
        ("openai:qwen3:8b", "openai:qwen3:8b"),
        ("local", "local"),
        ("local:/My Models/a.gguf", "local:/My Models/a.gguf"),
    ],
)
def test_a_spec_is_filled_in(given, spec):
    assert resolve_spec(given) == spec


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ("antropic:x", "Did you mean 'anthropic'"),
        ("claude-opus-5-5", "Did you mean 'anthropic:claude-opus-5-5'"),
        ("ollama:qwen3:8b", "Did you mean 'openai:qwen3:8b'"),
        ("openai", "needs a model id"),
        ("gemini:3.8 flash", "not a model id"),
    ],
)
def test_a_bad_spec_names_the_fix(given, fix):
    with pytest.raises(InputError, match=fix):
        resolve_spec(given)


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=PROVIDERS)
def test_each_row_opens_its_model_and_its_key_is_kept_out_of_journals(provider):
    assert open_model(f"{provider.name}:any").spec == f"{provider.name}:any"
    assert all(SECRET_NAME.search(variable) for variable in provider.keys)


def test_choosing_and_opening_import_no_third_party_package():
    program = """
import sys
before = set(sys.modules)
from agent.models.choose import open_model
print([open_model(spec).spec for spec in ("anthropic:a", "gemini:b", "openai:c")])
print({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["['anthropic:a', 'gemini:b', 'openai:c']", "{'agent'}"], done.stderr
