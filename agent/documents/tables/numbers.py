"""Numbers as people write them."""

import re
from dataclasses import dataclass, replace

from agent.documents.tables.model import STORED
from agent.documents.tables.sql import literal

SPACES = " \u00a0\u202f\u2009"
GROUPING = SPACES + "'’"
MINUS = "-−–"
CURRENCY = (
    r"(?:US|AU?|CA?|NZ|HK|S|R|MX)?\$|[€£¥₹₩₽₺₪₫₱฿₦￥]|zł|Kč|kr"
    r"|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|SGD|HKD|ZAR|KRW|AED"
)
MEASURE = r"%|kg|mg|lbs?|km|cm|mm|ml|ms|kWh|[KMGT]B|°[CF]"
PARTS = re.compile(
    rf"(?P<open>\()?(?P<sign>[{MINUS}+])?\s?(?P<before>{CURRENCY})?\s*(?P<late>[{MINUS}(])?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{GROUPING}]*[0-9])?)(?P<exponent>[eE][-+]?[0-9]{{1,3}})?"
    rf"(?P<early>[{MINUS})])?\s?(?P<after>{CURRENCY}|{MEASURE})?(?P<close>[{MINUS})])?"
)
# How banks and ledgers mark an amount as a credit or a debit. S and H are the German Soll and Haben.
CREDIT_WORDS, DEBIT_WORDS = "CR|Cr|cr|Haben", "DR|Dr|dr|Soll"
SIDE_WORDS = f"{CREDIT_WORDS}|{DEBIT_WORDS}"
CENTS = r"[.,]\d\d"
# Where a mark could also belong to a code or a size (CR2032, H1, 10 S, 65+), the amount must show its cents.
SIDED = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?P<amount>.*?[^A-Za-z ]|.*[A-Z]{{3}}(?= )) ?(?P<side>{SIDE_WORDS})\.?",
        rf"(?P<side>{SIDE_WORDS})\.? (?P<amount>.+)",
        rf"(?P<side>{SIDE_WORDS})(?P<amount>[^.].*{CENTS}\D*)",
        rf"(?P<amount>.*{CENTS}(?: ?(?:{CURRENCY})(?= ))?) ?(?P<side>[HSCD+])",
        rf"(?P<side>[HS]) ?(?P<amount>\d.*{CENTS}\D*)",
    )
)
DEBIT = rf"^(?:{DEBIT_WORDS})|(?:{DEBIT_WORDS})\.?$|^S ?[0-9]|[0-9 ][SD]$"
NEGATIVE = rf"(^|[^eE])[{MINUS}(]|{DEBIT}"
PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")
DIGITS = re.compile(f"[.,]?[0-9](?:[0-9.,{GROUPING}]*[0-9])?(?:[eE][-+]?[0-9]+)?")
STORED_PARTS = re.compile(rf"{STORED}(?P<before>{CURRENCY})?(?P<value>{PLAIN.pattern})(?P<after>{MEASURE})?")


def _digits(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands}{GROUPING}])\d{{3}}((?P=mark)\d{{3}})*"
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}" if thousands == "," else "(?!)"
    return re.compile(rf"(\d*|{grouped}|{lakhs})([{decimal}]\d+)?")


MARKS = {"point": _digits(".", ","), "comma": _digits(",", ".")}


@dataclass(frozen=True, slots=True)
class Number:
    marks: frozenset[str]  # the decimal marks under which it is a number
    unit: str | None = None
    code: bool = False  # digits that name something: reading them as a number would change them
    side: str | None = None  # the mark of a credit or a debit, as written


def parse_number(text: str) -> Number | None:
    if text.startswith(STORED):
        return _stored_number(text)
    if len(text) >= 60:
        return None
    amount, side = _without_side(text)
    number = _written_number(amount)
    if number is None or side is None:
        return number
    if is_negative(amount) and not is_debit(text):  # a credit with a minus could be either
        return None
    return number if side == "+" else replace(number, side=side)


def _without_side(text: str) -> tuple[str, str | None]:
    if text[:1] in "CcDdHS" or text[-1:] in "RrnlHSCD+.":
        for pattern in SIDED:
            if found := pattern.fullmatch(text):
                return found["amount"], found["side"]
    return text, None


def is_debit(text: str) -> bool:
    return re.search(DEBIT, text) is not None


def is_negative(text: str) -> bool:
    """Of a text that is a number."""
    return re.search(NEGATIVE, text) is not None


def _written_number(text: str) -> Number | None:
    found = PARTS.fullmatch(text)
    if not found or (found["before"] and found["after"]):
        return None
    signs = "".join(found[part] or "" for part in ("open", "sign", "late", "early", "close"))
    digits = found["digits"]
    marks = frozenset(mark for mark, pattern in MARKS.items() if pattern.fullmatch(digits))
    if not marks or not _is_one_sign(signs):
        return None
    if found["exponent"] and (abs(int(found["exponent"][1:])) > 290):
        return None
    return Number(marks, found["before"] or found["after"], _is_code(digits, signs, found["exponent"]))


def _stored_number(text: str) -> Number | None:
    found = STORED_PARTS.fullmatch(text)
    return Number(frozenset(MARKS), found["before"] or found["after"]) if found else None


def _is_one_sign(signs: str) -> bool:
    """Or none. An accountant's pair of brackets is one sign."""
    return signs == "()" or (len(signs) <= 1 and signs not in ("(", ")"))


def _is_code(digits: str, signs: str, exponent: str | None) -> bool:
    if re.match(r"0\d", digits):
        return True
    if not digits.isdigit():
        return False
    if exponent and exponent[1].isdigit():  # 12E4 is a seat or a hash
        return True
    longest = 8 if signs == "+" else 18  # more digits after a plus are a telephone number
    return len(digits) > longest


def depends_on_mark(text: str) -> bool:
    return not text.startswith(STORED) and ("," in text or "." in text)


def number_text(cell: str, examples: list[str], mark: str) -> str:
    """SQL that respells the cells in the one way that a cast understands. It covers the examples' spellings."""
    stored = f"regexp_extract({cell}, {literal(PLAIN.pattern)})"
    written = [text for text in examples if not text.startswith(STORED)]
    if all(PLAIN.fullmatch(text) and (mark == "point" or "." not in text) for text in written):
        return cell if len(written) == len(examples) else stored
    if len(written) == len(examples) and (simple := _without_dressing(cell, written, mark)):
        return simple
    digits = f"regexp_extract({cell}, {literal(DIGITS.pattern)})"
    digits = f"regexp_replace({digits}, {literal('[' + GROUPING + (',' if mark == 'point' else '.') + ']')}, '', 'g')"
    sign = f"CASE WHEN regexp_matches({cell}, {literal(NEGATIVE)}) THEN '-' ELSE '' END"
    return (
        f"CASE WHEN starts_with({cell}, {literal(STORED)}) THEN {stored} ELSE {sign} || replace({digits}, ',', '.') END"
    )


def _without_dressing(cell: str, examples: list[str], mark: str) -> str | None:
    """Much quicker SQL, if taking out a unit and the marks of thousands leaves every example a plain number."""
    units = {number.unit for text in examples if (number := parse_number(text)) and number.unit}
    pieces = [*units, *GROUPING, "," if mark == "point" else "."]
    replacements = [(piece, "") for piece in pieces] + [(",", ".")]
    for old, new in replacements:
        if any(old in text for text in examples):
            cell, examples = f"replace({cell}, {literal(old)}, '{new}')", [text.replace(old, new) for text in examples]
    return cell if len(units) < 2 and all(map(PLAIN.fullmatch, examples)) else None


def number_value(text: str, mark: str) -> float | None:
    number = parse_number(text)
    if number is None or mark not in number.marks:
        return None
    if stored := STORED_PARTS.fullmatch(text):
        return float(stored["value"])
    found = PARTS.fullmatch(_without_side(text)[0])
    assert found is not None
    digits = re.sub(f"[{GROUPING}{',' if mark == 'point' else '.'}]", "", found["digits"]).replace(",", ".")
    return float(digits + (found["exponent"] or "")) * (-1 if is_negative(text) else 1)
