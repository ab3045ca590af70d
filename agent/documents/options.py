"""The choices that a user can make about how files are read."""

import codecs
import hashlib
import os
from dataclasses import dataclass

from agent.errors import InputError
from agent.run.details import RunOptions

DEFAULT_ENCODING = "cp1252"


@dataclass(frozen=True, slots=True)
class ReadingOptions:
    """How to read what can be read in two ways. What can be read in only one is not affected."""

    date_order: str | None = None  # "dmy" or "mdy"
    decimal: str | None = None  # "point" or "comma"
    encoding: str = DEFAULT_ENCODING  # of text that is not Unicode
    data_rows: tuple[str, ...] = ()  # labels of rows that the user says are data, however much they look like totals

    @property
    def key(self) -> str:
        """Sets a cached table apart from the same file read in another way."""
        rows = hashlib.sha256(repr(sorted(self.data_rows)).encode()).hexdigest()[:12] if self.data_rows else None
        return "-".join(filter(None, (self.encoding, self.date_order, self.decimal, rows)))

    @classmethod
    def of(cls, options: RunOptions) -> "ReadingOptions":
        """Checked, and spelled in one way, since they are part of the key of a cached table."""
        return cls(
            _one_of(options.date_order, "JOURNEYMAN_DATE_ORDER", ("dmy", "mdy")),
            _one_of(options.decimal, "JOURNEYMAN_DECIMAL", ("point", "comma")),
            _codec(options.encoding),
        )


def options_or_variables(options: RunOptions | None = None) -> ReadingOptions:
    """For a program that uses the library, and so has no settings: the variables fill in what `options` leaves open."""
    options = options or RunOptions()
    filled = RunOptions(
        date_order=options.date_order or os.environ.get("JOURNEYMAN_DATE_ORDER"),
        decimal=options.decimal or os.environ.get("JOURNEYMAN_DECIMAL"),
        encoding=options.encoding or os.environ.get("JOURNEYMAN_ENCODING"),
    )
    return ReadingOptions.of(filled)


def _one_of(given: str | None, setting: str, valid: tuple[str, ...]) -> str | None:
    value = (given or "").strip().lower()
    if value and value not in valid:
        raise InputError(f"{setting} is '{value}'. Set it to {' or '.join(valid)}.")
    return value or None


def _codec(given: str | None) -> str:
    name = (given or "").strip() or DEFAULT_ENCODING
    try:
        return codecs.lookup(name).name.replace("-", "_")
    except LookupError:
        raise InputError(f"JOURNEYMAN_ENCODING is '{name}'. Set it to an encoding such as cp1251 or cp932.") from None
