"""Words that hint at what a row is. A hint is one sign: it takes arithmetic or the row's shape to leave a row out."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from agent.documents.tables.month_names import month_number
from agent.documents.tables.months import parse_month

# These patterns are also given to DuckDB, so they keep to what its regular expressions and Python's share.
TOTAL_WORDS = (
    "(?:grand|sub|sous)?[- ]?total(?:s|e|es|i|t|en)?|totaux|totais|(?:sub|eind)?totaal|sum|suma|soma|somma|somme|summa"
    "|(?:gesamt|zwischen|end)?summen?|(?:ins)?gesamt[a-z]*|delsumma|i alt|yhteensä|razem|ogółem|łącznie"
    "|celkem|součet|spolu|összesen|ukupno|skupaj|kokku|kopā|iš viso|toplam|jumlah|tổng(?: cộng)?|σύνολο|итого?|всего"
    '|всього|разом|общо|المجموع|الإجمالي|סה"כ|סה״כ|कुल'
)
UNSPACED_TOTALS = "合計|合计|総計|总计|總計|小計|小计|集計|汇总|합계|총계|소계|รวม"
TOTAL = rf"(?:^|[ (:*-])(?:{TOTAL_WORDS})(?:$|[ (:)*.])|{UNSPACED_TOTALS}"
BALANCE = (
    "balance|(?:^| )bal(?:$|[.:]| [bc]/?[fd]| as | at )"
    "|saldo|solde|kontostand|übertrag|vortrag|anfangsbestand|endbestand|balans|egyenleg|zůstatek|zostatok"
    "|bakiye|υπόλοιπο|остаток|сальдо|залишок|残高|繰越|余额|餘額|잔액|이월|رصيد|יתרה|יתרת"
    "|(?:brought|carried) (?:forward|down|over)|(?:^| )[bc]/(?:f|d|fwd)(?:$| )|à reporter|à nouveau|riporto"
)

_TOTAL = re.compile(TOTAL, re.I)
_BALANCE = re.compile(BALANCE, re.I)
_ONLY_TOTAL = re.compile(
    rf"\W*(?:(?:gran|genel|общий) )?(?:{TOTAL_WORDS}|{UNSPACED_TOTALS})(?: (?:g[eé]n[eé]rale?|geral))?\W*", re.I
)
_EVERYTHING = re.compile(
    r"\b(all|overall|everything|combined|alle|alla|tous|toutes|tod[oa]s|tutt[ei]|все)\b|全体|全部|전체"
    r"|^(summary|net)$",
    re.I,
)
_SUMMARY = re.compile(
    r"\W*(all( (items|transactions|entries|rows|records|orders))?|overall|everything|combined|tot|Σ|total_\w+"
    r"|world(wide)?|net (movement|change|amount|cash flow)|(amount|balance) due"
    r"|amount payable|to pay|zu zahlen|rechnungsbetrag|endbetrag|net à payer|a pagar|te betalen)\W*",
    re.I,
)
_YEAR = r"(?:(?:19|20)\d\d|['’]?\d\d)"
_LENGTHS = {  # of a period, in days
    7: re.compile(rf"(week|wk|kw|woche|semaine|semana) ?\d\d?(\W+{_YEAR})?", re.I),
    91: re.compile(rf"((fy ?)?{_YEAR}\W*)?([qt]|qtr |quarter |quartal )[1-4](\W+(fy ?)?{_YEAR})?", re.I),
    182: re.compile(rf"((fy ?)?{_YEAR}\W*)?h[12](\W+(fy ?)?{_YEAR})?", re.I),
    365: re.compile(rf"(fy|ytd|year to date|full year|year|jahr)(\W*{_YEAR})?|(19|20)\d\d( ytd)?", re.I),
}
_WEEKDAY = re.compile(r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b.{0,12}", re.I)
_OPENING = re.compile(
    r"(opening|start(ing)?|beginning|previous|prior|initial)( (statement|amount|cash|of \w+))?:?", re.I
)
_CLOSING = re.compile(r"(closing|end(ing)?|final|new)( (statement|amount|cash|of \w+))?:?", re.I)
_PLAIN_BALANCE = re.compile(
    r"((opening|closing|starting|beginning|ending) balance"
    r"|(balance )?(brought|carried) forward|balance [bc]/f(wd)?)\W*",
    re.I,
)
_STATISTIC = re.compile(
    r"\W*(average|avg|mean|median|min(imum)?|max(imum)?|count|durchschnitt|mittelwert|anzahl|moyenne|promedio|média"
    r"|gemiddelde?|medel|keskiarvo|średnia|průměr|среднее|平均値?|평균)(\W*| ?(/|per |pro |par |\().{1,20})",
    re.I,
)
_RESULT = re.compile(
    r"\b((?<!non.)(?<!for.)profit|loss|ebit(da)?|net (operating |other )?(income|earnings|result|assets|cash)"
    r"|operating (income|result)"
    r"|gross margin|surplus|r[eé]sulta(at|t|do)|risultato|marge brute|margen bruto|beneficio|utilidad|lucro|utile|zysk"
    r"|прибыль)\b|ergebnis|rohertrag|gewinn|überschuss|winst|利益|利润|이익",
    re.I,
)
_PERIOD = re.compile(
    r"\b(19|20)\d\d|^\W*([qh]|fy|m|p)\s?\d|\d(月|年)|^(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\b\W*\d*$"
    r"|\b(actuals?|budget|plan|forecast|ytd|ist|soll)\b",
    re.I,
)


def names_a_period(name: str) -> bool:
    """Or a scenario, as the columns of a statement do."""
    return bool(_PERIOD.search(name))


@lru_cache(4096)
def says_total(label: str) -> bool:
    return bool(_TOTAL.search(label))


@lru_cache(4096)
def says_only_total(label: str) -> bool:
    """As "Grand total:" does, and "Total Wine" does not."""
    return bool(_ONLY_TOTAL.fullmatch(label))


def says_everything(label: str) -> bool:
    return bool(_EVERYTHING.search(label))


def says_all_of(label: str, name: str) -> bool:
    """As "All teams" does of "Team", and "All other teams" does not."""
    first, _, rest = label.casefold().partition(" ")
    return bool(name) and says_everything(first) and rest.startswith(name.casefold().removesuffix("y"))


def says_summary(label: str) -> bool:
    """As "Overall" and "Amount due" do, and "All Saints" does not."""
    return bool(_SUMMARY.fullmatch(label))


@lru_cache(4096)
def period_days(label: str) -> int | None:
    """About how long the period is that the whole label names."""
    if parse_month(label) or month_number(label):
        return 30
    if _WEEKDAY.fullmatch(label):
        return 1
    return next((days for days, pattern in _LENGTHS.items() if pattern.fullmatch(label)), None)


@lru_cache(4096)
def says_statistic(label: str) -> bool:
    return bool(_STATISTIC.fullmatch(label))


@lru_cache(4096)
def says_balance(label: str) -> bool:
    return bool(_BALANCE.search(label))


def says_only_balance(label: str) -> bool:
    """As "Balance carried forward" does, and "Balance transfer" does not."""
    return bool(_PLAIN_BALANCE.fullmatch(label))


def says_opening(label: str) -> bool:
    return bool(_OPENING.fullmatch(label))


def says_closing(label: str) -> bool:
    return bool(_CLOSING.fullmatch(label))


@lru_cache(4096)
def says_result(label: str) -> bool:
    """Whether it names what is left of income after costs."""
    return bool(_RESULT.search(label)) and not says_only_total(label)


def mentions(label: str, name: str) -> bool:
    """Whether the label is the name and something more, as "North celkem" is of "North"."""
    before, found, after = label.casefold().partition(name.casefold() or "\0")
    is_within_a_word = any(letter.isascii() and letter.isalnum() for letter in before[-1:] + after[:1])
    return len(found) > 1 and bool(before or after) and not is_within_a_word


def shared_stem(first: str, second: str) -> str | None:
    """What two different labels have in common, as "Alkusaldo" and "Loppusaldo" do, if it is a good part of both."""
    first, second = (re.sub(r"[\d\W]+", " ", label[:80].casefold()).strip() for label in (first, second))
    found = SequenceMatcher(None, first, second, autojunk=False).find_longest_match()
    stem = first[found.a : found.a + found.size].strip()
    is_long = len(stem.encode()) >= 4 and len(stem) * 4 >= max(len(first), len(second))
    return stem if is_long and first != second else None
