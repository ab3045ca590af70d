"""Words, month names, plurals and clipping, for every layer."""

import re
import unicodedata

# In English whatever the locale is, which the names in `calendar` are not.
MONTHS = (
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
)
MONTH_NAMES = tuple(month.capitalize() for month in MONTHS)
SHORT_MONTHS = tuple(month[:3] for month in MONTHS)
MONTH_SPELLINGS = tuple(dict.fromkeys((*MONTHS, "sept", *SHORT_MONTHS)))  # a month's longest first, for a regex

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han and Hangul
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs belong to the word, though `\w` leaves them out
# Left to the cache of `re`, because compiling these ranges would slow the start.
_SEARCH_WORD = f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}])+)"


def words(text: str) -> list[str]:
    """The runs of letters and digits, in lower case."""
    return re.findall(r"[^\W_]+", text.lower())


def name_words(name: str) -> list[str]:
    """Like `words`, and a capital after a small letter starts a word too, as in `unitPrice`."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def search_words(text: str) -> list[str]:
    """Like `words`, without accents. Scripts that do not space their words give characters and their pairs."""
    if text.isascii():
        return re.findall("[a-z0-9]+", text.lower())
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    unaccented = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed))
    found: list[str] = []
    for unspaced, word in re.findall(_SEARCH_WORD, unaccented):
        if word:
            found.append(word)
        else:
            found += [unspaced[start : start + 2] for start in range(len(unspaced) - 1)]
            found += unspaced
    return found


def singular(word: str) -> str:
    """The word without a plural's "s". It is good for comparing words, not for showing them."""
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        return word[:-1]
    return word


def plural(number: int, noun: str) -> str:
    """The form of a regular noun that goes with the number."""
    return noun if number == 1 else f"{noun}s"


def counted(number: int, noun: str) -> str:
    """Such as "1 row" and "1,200 rows"."""
    return f"{number:,} {plural(number, noun)}"


def clipped(text: str, width: int) -> str:
    """At most `width` characters, of which the last is "…" if any were left out."""
    if len(text) <= width:
        return text
    return text[: width - 1] + "…"


def clipped_line(text: str, width: int) -> str:
    """Like `clipped`, on one line and with single spaces."""
    return clipped(" ".join(text.split()), width)
