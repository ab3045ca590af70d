"""A count, written in one of Word's number formats."""

from string import ascii_lowercase

LARGEST_SPELLED = 3999  # above it, letters and Roman numerals only grow longer
ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
ALPHABETS = {
    "lowerLetter": ascii_lowercase,
    "upperLetter": ascii_lowercase.upper(),
    "russianLower": RUSSIAN,
    "russianUpper": RUSSIAN.upper(),
    "chicago": "*†‡§",
}


def numeral(count: int, form: str) -> str:
    """A format that is not known, such as numbers in words, gives the same number in digits."""
    if form in ("none", "bullet"):
        return ""
    if not 0 < count <= LARGEST_SPELLED:
        return str(count)
    if alphabet := ALPHABETS.get(form):
        rounds, index = divmod(count - 1, len(alphabet))
        return alphabet[index] * (rounds + 1)  # after z come aa and bb
    match form:
        case "lowerRoman":
            return _roman(count)
        case "upperRoman":
            return _roman(count).upper()
        case "decimalZero":
            return f"{count:02}"
        case "ordinal":
            return _ordinal(count)
    return str(count)


def _roman(count: int) -> str:
    written = ""
    for letters, worth in ROMAN.items():
        times, count = divmod(count, worth)
        written += letters * times
    return written


def _ordinal(count: int) -> str:
    if count % 100 in (11, 12, 13):
        return f"{count}th"
    return str(count) + {1: "st", 2: "nd", 3: "rd"}.get(count % 10, "th")
