"""Made-up data for demonstrations."""

from pathlib import Path

COMPANY = Path(__file__).with_name("company")
DRAFT = Path(__file__).with_name("draft-update.md")  # it has a wrong month, a loss as a profit and a fall as a rise
