"""Prices and window sizes, from the data bundled with genai-prices. Nothing is downloaded."""

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

from agent.models.base import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

BILLED_AS = {
    "claude-sonnet-5-6": "claude-sonnet-5-5",  # the same price, and newer than the data
    "gemini-2.5-flash": "gemini-3.5-flash-lite",  # retired: Google reroutes the calls
    "gemini-2.5-pro": "gemini-3.8-flash",
}


def price(usage: Usage, model: str, provider: str, at: datetime | None = None) -> float | None:
    """USD, or None when unknown. `provider` is a genai-prices id, or the address of an API."""
    found = _calculate(usage, model, provider, at)
    return None if found is None else float(found.total_price)


def listed_window(model: str, provider: str) -> int | None:
    found = _calculate(Usage(), model, provider, None)
    return None if found is None else found.model.context_window


def _calculate(usage: Usage, model: str, provider: str, at: datetime | None) -> "PriceCalculation | None":
    import genai_prices

    model = BILLED_AS.get(model, model)
    try:
        counts = genai_prices.Usage(**{name: count for name, count in asdict(usage).items() if count})
        if "://" in provider:
            return genai_prices.calc_price(counts, model, provider_api_url=provider, genai_request_timestamp=at)
        return genai_prices.calc_price(counts, model, provider_id=provider, genai_request_timestamp=at)
    except (LookupError, ValueError):  # an unknown model, or a server's counts that contradict each other
        return None
