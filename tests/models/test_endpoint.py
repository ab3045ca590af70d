"""What is recorded of a model's address and key."""

import os

import pytest

from agent.models.choose import open_model
from agent.models.endpoint import LOCAL, Endpoint, endpoint_of

VARIABLES = {
    "anthropic:x": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "gemini:x": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "openai:x": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
}


@pytest.fixture
def endpoint(monkeypatch):
    def under(spec="openai:x", **variables):
        with monkeypatch.context() as patch:
            for name in [name for name in os.environ if name.upper().endswith(("_PROXY", "_API_KEY", "_BASE_URL"))]:
                patch.delenv(name)
            for name, value in variables.items():
                patch.setenv(name, value)
            return endpoint_of(open_model(spec))

    return under


@pytest.mark.parametrize("spec", VARIABLES)
def test_another_address_key_or_proxy_is_another_endpoint(endpoint, spec):
    url, key = VARIABLES[spec]
    own = {url: "http://models.example/v1", key: "a"}
    changes = [{}, {url: "http://models.example/v2"}, {url: ""}, {key: "b"}, {key: ""}, {"HTTP_PROXY": "p.example:1"}]
    assert len({endpoint(spec, **own | change) for change in changes}) == len(changes)
    harmless = {
        url: "http://MODELS.example:80/v1/",
        key: " a ",
        "HTTP_PROXY": "p.example",
        "NO_PROXY": "models.example",
    }
    assert endpoint(spec, **harmless) == endpoint(spec, **own)


@pytest.mark.parametrize(
    ("variable", "form"),
    [
        ("OPENAI_BASE_URL", "https://me:{}@models.example/v1"),
        ("OPENAI_BASE_URL", "https://{}@models.example/v1"),
        ("OPENAI_BASE_URL", "https://me:12/{}@models.example/v1"),
        ("OPENAI_BASE_URL", "https://models.example/v1?code={}"),
        ("OPENAI_BASE_URL", "me:{}@models.example"),
        ("ALL_PROXY", "me:{}@proxy.example:3128"),
        ("OPENAI_API_KEY", "{}"),
    ],
)
def test_credentials_tell_endpoints_apart_and_are_not_kept(endpoint, variable, form):
    one, other = (endpoint(**{variable: form.format(secret)}) for secret in ("hunter2", "swordfish"))
    assert one != other and str(one) == str(other)
    assert "hunter2" not in repr(one) and len(one.key) == 5


def test_the_local_model_has_no_key_or_proxy(endpoint):
    assert endpoint("local", OPENAI_API_KEY="a", ALL_PROXY="p.example") == Endpoint(LOCAL)
