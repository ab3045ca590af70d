from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from agent.models.retry import retry_after


@pytest.mark.parametrize(("value", "seconds"), [("7", 7), ("0.5", 0.5), ("nan", None), ("-1", None), ("", None)])
def test_retry_after_as_a_number(value, seconds):
    assert retry_after({"retry-after": value}) == seconds


def test_retry_after_as_a_date():
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert retry_after({"retry-after": later}) == pytest.approx(3600, abs=60)
    assert retry_after({"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}) == 0
