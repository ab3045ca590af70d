from datetime import UTC, datetime

import pytest

from agent.models.base import Usage
from agent.models.prices import price

AT = datetime(2026, 12, 25, tzinfo=UTC)
USAGE = Usage(100_000, 10_000)


@pytest.mark.parametrize(
    ("model", "provider", "usd"),
    [
        ("claude-sonnet-5-5", "anthropic", 0.3),
        ("claude-sonnet-5-6", "anthropic", 0.3),
        ("gemini-3.8-flash", "google", 0.1125),
        ("gemini-2.5-pro", "google", 0.1125),
        ("gpt-4o", "https://api.openai.com/v1", 0.35),
    ],
)
def test_known_models_are_priced(model, provider, usd):
    assert price(USAGE, model, provider, AT) == pytest.approx(usd)


def test_cache_writes_and_searches_cost_extra():
    usage = Usage(100_000, 0, cache_write_tokens=100_000, web_searches=2)
    assert price(usage, "claude-sonnet-5-5", "anthropic", AT) == pytest.approx(0.25 + 0.02)


def test_what_is_not_known_is_not_zero():
    assert price(USAGE, "no-such-model", "anthropic") is None
    assert price(USAGE, "gpt-4o", "http://127.0.0.1:1/v1") is None
    assert price(Usage(10, cache_read_tokens=20), "claude-sonnet-5-5", "anthropic") is None
