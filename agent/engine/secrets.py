"""Keeps keys out of journals, logs and prompts."""

import json
import os
import re
from collections.abc import Callable, Collection
from typing import Any

SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|(PG)?PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
URL_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:([^@]+)@")
NAMED = re.compile(r"\[redacted:([^\]]+)\]")
SHORTEST_SECRET = 12  # anything shorter is a placeholder, and hiding it would mangle ordinary words
REDACTED = "[redacted]"
LOOKALIKE = "[redacted:]"  # stands for the first characters of a mark that was in the text already
_withheld: set[str] = set()


def withhold(variable: str, value: str) -> None:
    """Take a secret out of the environment, where children would inherit it. It stays hidden, and is never put back."""
    os.environ.pop(variable, None)
    if len(value) >= SHORTEST_SECRET:
        _withheld.add(value)


class Redactor:
    """Hides the values of the secret-looking environment variables, and the passwords in URLs among the others."""

    def __init__(self) -> None:
        found = {name: _secret_in(name, value) for name, value in os.environ.items()}
        longest_first = sorted(found.items(), key=lambda item: (-len(item[1]), item[0]))
        self.secrets = {name: value for name, value in longest_first if len(value) >= SHORTEST_SECRET}
        values = {*self.secrets.values(), *_withheld}
        values |= {json.dumps(value, ensure_ascii=escaped)[1:-1] for value in values for escaped in (True, False)}
        self._values = sorted(values, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, REDACTED)
        return text

    def finds(self, text: str) -> bool:
        return any(value in text for value in self._values)

    def data(self, value: Any) -> Any:
        """Redact JSON data string by string, so that it stays JSON whatever a key looks like."""
        return _each_text(value, self)

    def take_out(self, value: Any) -> tuple[Any, list[str]]:
        """Like `data`, but each key leaves its variable's name behind, for `put_back`. Also returns those names."""
        names = set()

        def hide(text: str) -> str:
            text = text.replace("[redacted:", LOOKALIKE)
            for name, secret in self.secrets.items():
                if secret in text:
                    names.add(name)
                    text = text.replace(secret, f"[redacted:{name}]")
            return self(text)

        hidden = _each_text(value, hide)
        return hidden if names else self.data(value), sorted(names)

    def put_back(self, value: Any, names: Collection[str]) -> Any:
        """Only the marks that `take_out` made are filled in, so a result that imitates one fetches no key."""

        def fill(text: str) -> str:
            parts = text.split(LOOKALIKE)
            filled = (NAMED.sub(lambda m: self.secrets[m[1]] if m[1] in names else m[0], part) for part in parts)
            return "[redacted:".join(filled)

        return _each_text(value, fill)


def _secret_in(name: str, value: str) -> str:
    if SECRET_NAME.search(name):
        return value.strip()
    return url[1] if (url := URL_PASSWORD.match(value)) else ""


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
