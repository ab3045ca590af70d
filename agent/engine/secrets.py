"""Keeps keys out of journals, logs and prompts."""

import json
import os
import re

SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
SHORTEST_SECRET = 12  # anything shorter is a placeholder, and hiding it would mangle ordinary words
REDACTED = "[redacted]"


class Redactor:
    """Hides the values of the secret-looking environment variables that were set when it was made."""

    def __init__(self) -> None:
        values = {v for k, v in os.environ.items() if SECRET_NAME.search(k) and len(v) >= SHORTEST_SECRET}
        values |= {json.dumps(value)[1:-1] for value in values}
        self._values = sorted(values, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, REDACTED)
        return text
