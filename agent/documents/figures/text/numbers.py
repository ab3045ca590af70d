"""Finds the quantities in a piece of text, and the precision at which each is shown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

CURRENCIES = {
    "$": "USD",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY",
    "₹": "INR",
    "dollar": "USD",
    "euro": "EUR",
    "pound": "GBP",
    "RMB": "CNY",
    "yen": "JPY",
    "yuan": "CNY",
}
CODES = "USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|BRL|MXN|CNY|SGD|ZAR|HKD|KRW|TWD|ILS|RMB"
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # these touch a number with no space between
_SCALES = {
    **dict.fromkeys(("k", "thousand", "tsd"), 1e3),
    **dict.fromkeys(("m", "mm", "mil", "mn", "mio", "million", "millionen", "millones"), 1e6),
    **dict.fromkeys(("b", "bn", "mrd", "billion", "milliarden", "milliard"), 1e9),
    **dict.fromkeys(("t", "tn", "trillion"), 1e12),
    "lakh": 1e5,
    "crore": 1e7,
    "万": 1e4,
    **dict.fromkeys("亿億", 1e8),
}
_COUNTED = (
    r"(?:customer|user|subscriber|client|account|employee|engineer|hire|deal|order|sign-?up|seat|lead|partner|store"
    r"|visitor|download|member|ticket|unit|pilot|contract|transaction|payment|install|respondent|logo|row)s|people"
    r"|companies|countries"
)
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_ENDS = rf"(?![\d%]|[.,]\d|\s?(?:%|[KMB]\b|percent|million|{_COUNTED}))"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_PERIOD = r"(?:hour|day|week|month|quarter|year)"
_SCALE_OR_UNIT = rf"(?i:{'|'.join(_SCALES)}|per[ ]?cent|dollar|euro|pound|{_PERIOD}|point|star|time|x)s?\b"
# "2.1 Fees" opens a clause, and "2.1 million", "2.1 Million" and "2.1 GB" open a sentence.
_CLAUSE = rf"""(?m:^)[ \t>\#*_]{{0,12}}\d{{1,2}}(?:\.\d{{1,2}}\.?|[.)](?=\t))[*_]{{0,2}}
    (?=\t[ *_"“(]*(?!{_SCALE_OR_UNIT}|(?:{CODES})\b)[^\W\d_]|\t\d+[ ][^\W\d_]
      |[ \xa0]{{1,4}}[*_"“(]*(?!{_SCALE_OR_UNIT})(?:[A-ZÀ-Þ][a-zß-ÿ]+\b|A[ ][a-z]|[A-Z]{{5}}))"""
_RAISED = r"\^(?:\d+[a-z]?\b|\([\d,–\- ]{1,20}\))|(?<!\b10)[¹²³⁰⁴-⁹]+"
_NOT_FIGURES = re.compile(
    rf"""
    \b(?:https?://|www\.)[^\s)>|]+ | (?<![\w.+-])[\w.+-]+@[\w.-]+ | \]\([^)\n]{{0,500}}\) | \[\^?\d{{1,3}}\] | &\#?\w+;
    | (?<![\w./-])[\w./-]+\.(?:py|js|ts|md|csv|tsv|xlsx?|jsonl?|pdf|docx|txt|png|html|ya?ml|sql)\b(?::\d+(?:[-:]\d+)?)?
    | \b\d{{4}}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d:[\d:.]+Z?)? | \b\d\d?([-/.])\d\d?\1(?:\d{{4}}|\d\d)\b
    | \b(?:19|20)\d\d[-/–](?:(?:19|20)?\d\d|[QHW]\d\d?)\b{_ENDS} | \b\d\d?/(?:19|20)\d\d\b
    | (?i:\b(?:\d\d?|three|five|ten|twenty)(?=[ ](?:largest|biggest)\b)) | (?i:\bpage[ ]\d+[ ]of[ ]\d+)
    | \b(?:19|20)\d\d[ ]-[ ](?:19|20)?\d\d\b{_ENDS}(?:[ ]-[ ]\d\d\b)?
    | \b(?i:{_MONTH})\.?[ ]{_DAY}(?:[ ]?[-–][ ]?{_DAY})?\b{_ENDS}
    | (?<![\d.,$€£])\b{_DAY}(?:[-–]{_DAY})?\.?[ ](?:of[ ])?(?!may[ ][a-z])(?i:{_MONTH})(?!['’]s)
    | \b\d\d?:\d\d(?::\d\d)?\b | \b\d\d?[ ]?[ap]\.?m\b | ['’]\d\d\b{_ENDS} | (?<!\d)['’]000\b
    | \b(?:19|20)?\d0s\b
    | (?<![\d.])\d+\.(?!\d{{3}}\.\d{{3}}\b)\d+(?:\.\d+)+ | \#\d+ | §[ ]?[\d.]+ | \b24/7\b | \b1:1s?\b | \b1-on-1s?\b
    | \b40[13]\(?[kb]\) | (?<![\w+])\+\d{{1,3}}(?:[ -]\(?\d{{2,4}}\)?){{3,4}} | \(\d{{3}}\)[ ]\d{{3}}-\d{{4}}
    | \b\d{{3}}-\d{{3}}-\d{{4}}\b | \b\d+-[A-Z]{{2,}}\w* | \b(?!{CODES})[A-Z][A-Za-z]*-\d[\d-]*(?:\.\d+)?{_ENDS}
    | (?<![\d.,'])(?<!\d[ \xa0\u202f])\b0\d+\b
    | {_CLAUSE} | {_RAISED}
    | (?:^|(?<=[ ]))\(\d\)(?=[ ]\w) | (?<=[ ])\d\)(?=[ ]\w)
    | \b(?:Python|Node|Java|iOS|Android|Windows|Ubuntu|Postgres(?:QL)?|React|Django|OAuth|TLS|HTTP|ISO|SOC|RFC|PEP|Web
          |WCAG|PCI[ -]DSS|SAML|Fortune|S&P|Office|Microsoft|Type|Form
          |Day|Week|Month|Quarter|Year|Days|Weeks|Months|Years)
      [ ]\d+(?:\.\d+)?(?:[ ]?[-–][ ]?\d+)?(?![\d%]|,\d)
    | (?i:\b(?:step|phase|stage|tier|level|option|section|chapter|figure|fig\.|table|chart|appendix|page|slide|sprint
          |version|release|line|item|priority|milestone|part|no\.|id|port|top|bottom|day|week|wave|scenario|question
          |steps|phases|lines|pages|note|suite|status[ ]code|issue)
      [ ]\d+(?:\.\d+)?(?:[ ]?[-–][ ]?\d+)?{_ENDS})
    | (?i:\b(?:(?:in|by|from|after|through)[ ](?:months?|years?|weeks|days)|invoice|ticket|order)
      [ ]\d+(?:[-–]\d+)?{_ENDS})
    | (?i:\b(?:next|last|past|first|coming|previous|trailing|prior)
      [ ](?:\d+|[a-z]+teen|twenty|thirty)(?:(?:[-–/]|,[ ]|,?[ ](?:or|and)[ ])\d+){{0,5}}[ -]{_PERIOD}s?\b)
    | (?i:\b\d+(?:[-/]\d+)*[ -]{_PERIOD}
      (?=[ ](?:plans?|deals?|roadmap|goals?|targets?|outlook|forecast|contracts?|period)\b))
    | (?i:\b(?:\d+|thirteen)[ -]{_PERIOD}s?(?:[ ]period)?
      (?=[ ](?:ago|earlier|end(?:ed|ing)|to[ ](?:\d\d?[ ])?{_MONTH}|(?:trailing[ ]|rolling[ ])?average)\b))
    | (?i:\bper[ ]1[0,]*\b) | (?i:(?<=\d[ ]out[ ]of[ ])(?:5|10|100)\b(?![.,]\d)) | (?<=\d)/(?:5|10|100)\b(?![.,]\d)
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(
    rf"""
    (?<![^\W_{_CJK}])(?<![\d][.,])(?<![^\W_]_)
    (?P<sign>(?<![\w%)\-–])[-−+]|(?<![\w%)])–(?=[$€£\d]))?
    (?P<before>(?:US|CA|AU|NZ|HK|NT|[ACRS])?\$[ ]?|[€£¥₹][ \xa0]?|(?:{CODES})[ \xa0]?)?(?P<inner>[-−])?
    (?P<open>(?<=[$€£¥₹])\()?
    (?P<digits>\d{{1,2}}(?:,\d\d)+,\d{{3}}(?:\.\d+)?(?!\d)
        |[1-9]\d{{0,2}}(?P<group>[,.'’ \xa0\u202f\u2009])\d{{3}}(?:(?P=group)\d{{3}}){{0,6}}(?:[.,]\d{{1,20}})?(?!\d)
        |\d{{1,24}}(?:[.,]\d{{1,20}})?|(?<![\w.])\.\d{{1,20}})
    (?P<power>[eE][-+]?\d\d?\b)?(?(open)\)?)
    (?:(?P<letter>[ ]?(?:[KMB]|k|MM|bn|mn)|[mbT]|tn|Bn)\b(?![-&]\w\w)|(?P<myriads>[万亿億])
        |[ \xa0-]?
        (?P<scale>(?i:thousand|[mb]illion(?:en)?|trillion|mil|mio|mrd|tsd|milliard(?:en)?|millones|lakh|crore))s?\b)?
    (?:[ \xa0\u202f]?(?P<percent>\\?[%％]|(?i:per[ ]?cent(?:age[ -]points?)?|pct|pp|pp?ts?|prozent)\b)
        |[ ]?(?P<basis>bps\b|basis[ ]points?)
        |(?P<times>[xX×](?!\w)|[ ]times\b|-?fold\b)
        |[ \xa0\u202f]?(?P<after>[€£¥₹$](?![ ]?\d)|(?:{CODES})\b(?![ ]\d)|(?i:dollar|euro|pound|yen|yuan)s?\b)
        |(?P<measure>ms|s|h|hrs?|min|mos?|yrs?|d|[KMGT]i?B|kg|km)\b)?
    (?![^\W_{_CJK}]|_\w|[.,]\d)(?![年月日])
    """,
    re.VERBOSE,
)
_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_WORDS = {word: index for index, word in enumerate(f"{_ONES} eighteen nineteen".split(), 1)}
_WORDS |= {
    word: 10 * index
    for index, word in enumerate(re.split(" ", "twenty thirty forty fifty sixty seventy eighty ninety"), 2)
}
_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_BIG = "hundred|thousand|million|billion|dozen"
_SPELLED = re.compile(
    rf"""\b(?:
    (?P<part>{_WORD}|\d)[ ](?:in|out[ ]of)[ ](?:every[ ])?(?P<whole>{_WORD}|10|20|[2-9])\b(?![.,]\d|[ -]{_PERIOD}|%)
    |(?:(?P<count>a|one|two|three|four)[ -](?P<share>third|quarter|fifth|tenth)s?|(?<!first[ ])(?<!second[ ])half)
        (?=[ ](?:of[ ])?(?:our[ ]|all[ ]|the[ ])?(?:[\w-]+[ ])?(?:{_COUNTED}|revenue|base|MRR|ARR|sales))
    |(?P<words>(?:(?:half[ ])?a(?=[ ](?:{_BIG}))|{_WORD})(?:(?:[ -]|(?<=hundred)[ ]and[ ])(?:{_WORD}|{_BIG})){{0,8}})\b
        (?:[ ](?P<percent>per[ ]?cent(?:age[ ]points?)?)|[ ](?P<money>dollar|euro|pound)s|(?P<times>-?fold))?
    )\b""",
    re.VERBOSE | re.IGNORECASE,
)
_COUNTS_THINGS = re.compile(
    rf"(?:[ ](?!of\b|the\b|our\b|and\b)[\w-]+){{0,2}}?[ ](?:{_COUNTED}|months[ ]of[ ]runway)\b", re.I
)
_LENGTH_OF_TIME = re.compile(rf"[ ]{_PERIOD}s\b(?![ ](?:ago|later|earlier|running|in[ ]a[ ]row|end|from|after|before))")
_STATES_A_LENGTH = re.compile(
    r"(?i)(?:^|:|\b(?:is|was|of|to|at|have|has|leaves|lasts|will last|takes?|us|now))"
    r"[ *_]*(?:(?:about|only|just|roughly) )?$"
)
_NAMES_A_COUNT = re.compile(rf"(?:{_COUNTED}|count|total|revenue)[*_]*(?::|[ ](?:is|was|of|reached))[*_ ]+$", re.I)
_DATES_IT = re.compile(r"\b(?:in|since|by|until|for|during|from|our|the|early|late|mid|FY|fiscal|[QH]\d)[ -]$", re.I)
_MOVED = re.compile(r"(?i)\b(?:by|up|down|rose|fell|grew|(?:in|de)creased|declined|dropped|climbed)[ *_]+$")
_HEDGE = re.compile(
    r"(?:(?P<over>\b(?:over|more than|above|at least|exceed(?:s|ed|ing)?|topp(?:ed|ing)|passed|crossed"
    r"|north of|upwards of|beyond)|[>≥]=?)"
    r"|(?P<under>\b(?:under|less than|fewer than|below|nearly|almost|up to|at most|within|shy of)|[<≤]=?)"
    r"|(?P<about>\b(?:about|around|roughly|approx(?:\.|imately)?|some|close to|circa|ca\.|near)|[~≈]))[ *_]*$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reading:
    """A value and the place value of its last digit: 317000 and 1000 for "$317K"."""

    value: float
    step: float


@dataclass(frozen=True, slots=True)
class Quantity:
    start: int
    end: int
    readings: tuple[Reading, ...]  # likeliest first; "1.234" has two
    unit: str = ""  # "%", "x", a currency code, or none
    hedge: str = ""  # "about", "over", "under", or none
    signed: bool = False
    scale: float = 1
    ranged: bool = False  # one end of a range
    implied: float = 1  # the part of its scale that a heading gives
    is_a_bound: bool = False  # "below 100%" is true of any value below it
    is_points: bool = False  # "2 percentage points" or "200 bps", whose unit is "%" too

    def times(self, scale: float) -> "Quantity":
        readings = tuple(Reading(reading.value * scale, reading.step * scale) for reading in self.readings)
        return replace(self, readings=readings, scale=scale)


def scan(text: str, *, years: bool = False) -> list[Quantity]:
    """The quantities in order. Dates, versions and identifiers are none; with `years`, a bare 2024 is one."""
    masked = _NOT_FIGURES.sub(lambda match: "\0" * len(match[0]), text)
    spelled = list(_spelled(masked))
    taken = {position for quantity in spelled for position in range(quantity.start, quantity.end)}
    written = [quantity for quantity in _written(masked, years) if quantity.start not in taken]
    found = [_hedged(quantity, masked) for quantity in sorted(spelled + written, key=lambda item: item.start)]
    for index, (low, high) in enumerate(pairwise(list(found))):
        if text[low.end : high.start].strip() in ("-", "–", "to", "and"):
            found[index : index + 2] = _range(found[index], high, text)
    return found


def _written(text: str, years: bool) -> Iterator[Quantity]:
    for match in _NUMBER.finditer(text):
        if not years and _is_year(match):
            continue
        money = (match["before"] or match["after"] or "").strip()
        unit = "%" if match["basis"] else _unit(match, money)
        factor = _factor(match)
        readings = tuple(Reading(value * factor, step * abs(factor)) for value, step in _readings(match["digits"]))
        is_points = bool(match["basis"]) or _is_points(match["percent"])
        is_signed = bool(match["sign"] or match["inner"])
        quantity = Quantity(*match.span(), readings, unit, signed=is_signed, is_points=is_points)
        yield quantity.times(
            _SCALES.get((match["letter"] or match["scale"] or match["myriads"] or "").strip().lower(), 1)
        )


def _factor(match: re.Match[str]) -> float:
    """What its sign, its exponent and "bps" multiply its digits by."""
    is_negative = (match["sign"] or match["inner"] or match["open"] or "+") != "+"
    return (-1 if is_negative else 1) * float("1" + (match["power"] or "")) * (0.01 if match["basis"] else 1)


def _is_points(unit: str | None) -> bool:
    return bool(re.search(r"(?i)point|^pp|^pt", unit or ""))


def _is_year(match: re.Match[str]) -> bool:
    digits = match[0].lstrip("-–")
    if not (len(digits) == 4 and digits.isdecimal() and 1900 <= int(digits) <= 2060):
        return False
    before = match.string[max(0, match.start() - 40) : match.start()]
    counts = _COUNTS_THINGS.match(match.string, match.end()) and not _DATES_IT.search(before)
    return not (counts or _NAMES_A_COUNT.search(before))


def _unit(match: re.Match[str], money: str) -> str:
    if match["percent"]:
        return "%"
    if match["times"]:
        return "x"
    return _currency(money)


def _currency(sign: str) -> str:
    return "USD" if sign.endswith("$") else CURRENCIES.get(sign) or CURRENCIES.get(sign.lower().rstrip("s"), sign)


def _readings(digits: str) -> list[tuple[float, float]]:
    digits = re.sub(r"[^\d.,]", "", digits)
    marks = re.findall(r"[.,]", digits)
    whole = (float(re.sub(r"[.,]", "", digits)), 1.0)
    if not marks or marks.count(marks[-1]) > 1:
        return [whole]
    head, _, tail = digits.rpartition(marks[-1])
    decimal = (float(f"{re.sub(r'[.,]', '', head)}.{tail}"), 10.0 ** -len(tail))
    if len(marks) == 1 and len(tail) == 3 and 0 < len(head) <= 3 and head[0] != "0":
        return [whole] if marks == [","] else [decimal, whole]
    return [decimal]


def _spelled(text: str) -> Iterator[Quantity]:
    for match in _SPELLED.finditer(text):
        if match["words"]:
            value, step = _spelled_value(match["words"].lower())
            unit = _unit(match, match["money"] or "")
            # "Two risks" counts the writer's own points; "two new customers" is a claim about the business.
            if unit or value > 12 or (value > 1 and _is_counted(match)):
                yield Quantity(*match.span(), (Reading(value, step),), unit, is_points=_is_points(match["percent"]))
            continue
        if match["part"]:
            part, whole = (_WORDS.get(word.lower()) or int(word) for word in (match["part"], match["whole"]))
            if not 0 < part < whole or (
                match["part"].isdecimal() and re.search(r"\d[.,]$", text[max(0, match.start() - 2) : match.start()])
            ):
                continue
        else:
            part = _WORDS.get((match["count"] or "").lower(), 1)
            whole = {"third": 3, "quarter": 4, "fifth": 5, "tenth": 10}.get((match["share"] or "").lower(), 2)
        share = 100 * part / whole
        yield Quantity(*match.span(), (Reading(share, min(6, share / 5)),), "%")


def _is_counted(match: re.Match[str]) -> bool:
    """Whether a small number in words counts things of the business, or says how long something is."""
    text, end = match.string, match.end()
    if re.match(rf"[ -]{_PERIOD}\b", text[end : end + 9]):  # "two year contracts"
        return False
    before = text[max(0, match.start() - 40) : match.start()]
    is_stated = _STATES_A_LENGTH.search(text, max(0, match.start() - 40), match.start())
    is_stated = None if re.search(r"(?i)\b(?:mean|average) \w+ of $", before) else is_stated  # what it is a mean of
    is_a_part = re.match(
        rf"(?i) (?:out )?of (?:the|our|its|\w+['’]s) (?:\d|(?:{_WORD})\b|(?:\w+ ){{0,2}}(?:{_COUNTED}))",
        text[end : end + 60],
    )
    return bool(is_a_part or _COUNTS_THINGS.match(text, end) or (is_stated and _LENGTH_OF_TIME.match(text, end)))


def _spelled_value(words: str) -> tuple[float, float]:
    total, current, step = 0.0, 0.0, 1.0
    for word in re.split("[ -]", words):
        if word in _WORDS:
            current, step = current + _WORDS[word], 1
        elif word == "half":
            current = 0.5
        elif word in ("hundred", "dozen"):
            current = (current or 1) * (100 if word == "hundred" else 12)
        elif word in _SCALES:
            total, current, step = total + (current or 1) * _SCALES[word], 0, _SCALES[word] / 10
    return total + current, step


def _hedged(quantity: Quantity, text: str) -> Quantity:
    if text.startswith(("+", " or more"), quantity.end):
        return replace(quantity, hedge="over")
    if text.startswith((" or less", " or fewer"), quantity.end):
        return replace(quantity, hedge="under")
    hedge = _HEDGE.search(text, max(0, quantity.start - 20), quantity.start)
    if hedge is None:
        return quantity
    is_close = hedge.lastgroup == "about" or re.search(
        r"(?i)nearly|almost|shy|just|little|slightly|up to", text[max(0, hedge.start() - 10) : quantity.start]
    )
    return replace(quantity, hedge=hedge.lastgroup or "", is_a_bound=not is_close)


def _range(low: Quantity, high: Quantity, text: str) -> tuple[Quantity, Quantity]:
    """The ends of "$10-20K" and "10 to 15%" share what is written once."""
    joint = text[low.end : high.start].strip()
    if joint == "and" and not text.endswith(("between ", "Between "), 0, low.start):
        return low, high
    is_a_move = joint == "to" and _MOVED.search(text, max(0, low.start - 30), low.start)
    if is_a_move or (low.unit and high.unit and low.unit != high.unit):  # "rose 4.2% to $317K"
        return low, high
    if low.scale == 1 and low.readings[0].value < high.readings[0].value / high.scale:
        low = low.times(high.scale)
    dashed = joint != "to"
    return (
        replace(low, unit=low.unit or high.unit, ranged=True),
        replace(high, unit=high.unit or (low.unit if dashed else ""), ranged=True),
    )
