"""Whether a value is what a figure shows, at the figure's own precision."""

from agent.documents.figures.text.claims import Claim
from agent.documents.figures.text.numbers import Quantity, Reading

FAR = 30  # times: a value that far from a figure is of something else


def digits(reading: Reading) -> int:
    """Significant digits, not counting the zeros that end a round number."""
    return len(str(round(abs(reading.value) / reading.step)).rstrip("0"))


def is_precise(claim: Claim, least: int = 3) -> bool:
    """Whether its figure has so many digits that it would seldom match by accident."""
    return claim.quantity is not None and digits(claim.quantity.readings[0]) >= least


def is_comparable(claim: Claim, value: float) -> bool:
    size = abs(claim.quantity.readings[0].value) if claim.quantity else 0
    return not size or size / FAR < abs(value) < size * FAR


def bounds(quantity: Quantity, reading: Reading) -> tuple[float, float]:
    """The least and the greatest size that it stands for. Zeros are rounding in "about 7,000" and in "317,000"."""
    size, shown = abs(reading.value), digits(reading)
    grain = reading.step * 10 ** (len(str(round(size / reading.step))) - shown) if size else reading.step
    half = reading.step / 2
    if (quantity.hedge or shown >= 3) and reading.step >= 1:
        half = max(half, min(grain / 2, size * 0.05))
    reach, slack = max(half, min(grain, size * 0.1)), size * 1e-12 + 1e-12
    near = min(half, reading.step / 2)  # "over 100" is not 97
    below, above = {"under": (reach, near), "over": (near, reach)}.get(quantity.hedge, (half, half))
    return size - below - slack, size + above + slack


def shows(quantity: Quantity, value: float, slack: float = 0) -> bool:
    """Whatever the sign."""
    return any(
        low - slack <= abs(value) <= high + slack for low, high in (bounds(quantity, r) for r in quantity.readings)
    )


def chance(quantity: Quantity, others: int) -> float:
    """How likely one of that many values, each within a factor of two of the figure, is to match it by accident."""
    low, high = bounds(quantity, quantity.readings[0])
    return others * (high - low) / (1.5 * max(abs(quantity.readings[0].value), high - low))
