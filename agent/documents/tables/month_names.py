"""The names of the months in the main European languages."""

import unicodedata

from agent.words import MONTHS, SHORT_MONTHS

LETTER = "a-zß-öø-ž"  # in lower case, for a character class that Python and DuckDB read alike
# A month's spellings are set apart by bars. No spelling means one month here and another there.
LANGUAGES = {
    "German": "januar|jänner|jän februar|feber märz|maerz|mär|mrz april mai juni juli august september "
    "oktober|okt november dezember|dez",
    "French": "janvier|janv février|févr|fév mars avril|avr mai juin juillet|juil août|aoû septembre|sept "
    "octobre novembre décembre|déc",
    "Spanish": "enero|ene febrero marzo abril|abr mayo junio julio agosto|ago septiembre|setiembre "
    "octubre noviembre diciembre|dic",
    "Italian": "gennaio|gen febbraio marzo aprile maggio|mag giugno|giu luglio|lug agosto settembre|set "
    "ottobre|ott novembre dicembre",
    "Portuguese": "janeiro fevereiro|fev março abril maio junho julho agosto setembro outubro|out novembro dezembro",
    "Dutch": "januari februari maart|mrt april mei juni juli augustus september oktober november december",
    "Swedish": "januari februari|febr mars april maj juni juli augusti september oktober november december",
    "Danish and Norwegian": "januar februar marts april maj juni juli august september oktober november desember|des",
    "Polish": "styczeń|stycznia|sty luty|lutego|lut marzec|marca kwiecień|kwietnia|kwi maj|maja czerwiec|czerwca|cze "
    "lipiec|lipca|lip sierpień|sierpnia|sie wrzesień|września|wrz październik|października|paź "
    "listopad|listopada|lis grudzień|grudnia|gru",
}


def _numbers() -> dict[str, int]:
    numbers = {}
    for months in (MONTHS, SHORT_MONTHS, *map(str.split, LANGUAGES.values())):
        for number, spellings in enumerate(months, 1):
            for name in spellings.split("|"):
                unaccented = unicodedata.normalize("NFD", name).encode("ascii", "ignore").decode()
                numbers[name] = numbers[unaccented] = number
    return numbers


NUMBERS = _numbers()


def month_number(name: str) -> int | None:
    """From 1 to 12, for a bare name such as "März", "janv." or "OCT".

    A short name may also be an ordinary word ("Out", "Set"), so one alone does not show that a row holds months.
    """
    return NUMBERS.get(unicodedata.normalize("NFC", name).strip().lower().removesuffix("."))


def is_english(name: str) -> bool:
    """Whether strptime knows this name, given in lower case."""
    return name in MONTHS or name in SHORT_MONTHS
