"""What a forecast may be asked for. The tool's schema reads this at start-up, so it imports nothing of the model."""

from enum import StrEnum

USUAL_MONTHS, MOST_MONTHS = 12, 60
MOST_EVENTS = 20


class EventKind(StrEnum):
    MONTHLY_COST = "monthly_cost"  # from its month on
    ONE_OFF_COST = "one_off_cost"
    FUNDING = "funding"
