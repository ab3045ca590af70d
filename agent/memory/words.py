"""Text as the words that search and the comparisons of entries work on."""

import re
import unicodedata


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


STOP_WORDS = word_set("""
    a an the this that these those some any each every all both such other another
    i me my mine myself we us our ours you your yours he him his himself she her hers herself it its itself
    they them their theirs themselves what which who whom whose when where why how
    am is are was were be been being do does did doing done have has had having
    will would shall should can could might must
    and or but if then than so as because while nor not no
    of at by for with about into onto through during before after to from in on off out up down over under between
    again also just very too there here more most much many please s t d ll m re ve don doesn didn isn aren wasn
""")

_ACCENTS = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han and Hangul
_WORD = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ASCII_WORD = re.compile("[a-z0-9]+")


def words(text: str) -> list[str]:
    """Lower-case words without accents. Scripts that do not space their words give characters and their pairs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    found: list[str] = []
    for unspaced, word in _WORD.findall(plain):
        found += [word] if word else [*(unspaced[i : i + 2] for i in range(len(unspaced) - 1)), *unspaced]
    return found


def key_words(text: str) -> list[str]:
    """The distinct words that carry meaning, or all of them if none does."""
    every = list(dict.fromkeys(words(text)))
    return [word for word in every if word not in STOP_WORDS] or every


def singular(word: str) -> str:
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word
