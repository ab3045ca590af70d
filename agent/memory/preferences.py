"""Which sentences are standing instructions, and when two of them cannot both hold.

The rules err towards keeping both: a stale preference is visible and can be forgotten, a lost one is not.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from agent.memory.entries import Kind
from agent.memory.words import word_set
from agent.words import search_words, singular

LONGEST_INSTRUCTION = 500  # characters

_VERBS = (
    "add|address|answer|assume|attach|avoid|be|begin|call|cite|compare|compute|convert|count|default|define|display|"
    "end|exclude|explain|express|flag|focus|follow|format|give|group|highlight|ignore|include|indent|keep|label|lead|"
    "leave|limit|list|make|measure|mention|name|omit|present|put|quote|refer|reply|report|respond|round|run|save|say|"
    "send|show|sign|skip|sort|spell|start|state|stick|stop|summari[sz]e|treat|use|write"
)
_INSTRUCTION = re.compile(
    rf"""(always|never|please|prefer|only\ use|do\ not|don['’]?t|from\ now\ on|going\ forward|by\ default)[\ ,]
    | no\ (more\ )?[a-z]+(\ [a-z]+)?(,?\ please)?[.!]?$
    | ((for|in|when|if)\ [^,:]+,\ )?({_VERBS})\ (?![\d\#]|of\b|((?!wh)\S+\ )?(is|was|has|had)\b)
    | (i|we)(['’]d|\ would|\ always|\ never|\ only|\ do\ not|\ don['’]t)?\ (prefer|want|like|use|report|rather)\b
    | (this|our|the)\ (project|repo|repository|codebase|team|company)\ (uses|prefers|reports)\b
    | (my|our)\ [^:\d]+\ (is|are|starts|ends)\b
    | [^:\d]*\b(should|must)\b
    """,
    re.IGNORECASE | re.VERBOSE,
)

# Settings that take one value at a time. Values are separated by spaces, and spellings of one value by slashes.
_CHOICES = {
    "currency": "eur/euro usd/dollar gbp/pound/sterling chf/franc jpy/yen inr/rupee cny/yuan cad aud nzd sek nok dkk "
    "pln czk brl mxn sgd hkd zar krw",
    "language": "english german french spanish italian portuguese dutch polish swedish japanese chinese korean hindi",
    "spelling": "british american",
    "tone": "formal informal/casual",
    "length": "short/brief/concise long/detailed",
    "units": "metric imperial",
    "scale": "thousand million billion",
    "date order": "yyyymmdd ddmmyyyy mmddyyyy",
    "indentation": "tab space",
    "node packages": "npm pnpm yarn bun",
    "python packages": "pip uv poetry pipenv conda",
}
_SETTING = {
    spelling: (setting, value)
    for setting, values in _CHOICES.items()
    for value in values.split()
    for spelling in value.split("/")
}
_ADJECTIVES = word_set("tone length")
_BEFORE_A_VALUE = word_set("in with as is use uses using prefer")
_AFTER_A_VALUE = word_set("for as only please everywhere spelling unit system format")
_ADDITIVE = word_set("include add")
_COUNTED = word_set("word page sentence paragraph bullet line character decimal digit slide space")
_NUMBERS = {word: str(n) for n, word in enumerate(("zero", "one", "two", "three", "four", "five", "six"))}
_FILLER = word_set("""
    a an the all any i we me my our you it please always ever do does should must be is are to in as with
    use uses using prefer want like would d report reported show shown write written give state express present
    display put keep include add make
""")
_NEGATION = word_set("not never no avoid stop without omit exclude skip")
_SYMBOLS = str.maketrans({"€": " eur ", "$": " usd ", "£": " gbp ", "₹": " inr ", "’": "'", "+": " plus "})
_ASIDES = re.compile(r"\b(from now on|going forward|by default|any ?more|actually|instead(?! of))\b,?")
_REJECTED = re.compile(r"(?:,? instead of|,? rather than|, not) (?:in )?\S+$")
_CLAUSES = re.compile(r"[,;.!?]\s+\w|\b(and|or|but|unless|except|if|when)\b")


@dataclass(frozen=True, slots=True)
class Stance:
    topic: tuple[str, ...]  # the words that matter, in order, with a setting's name in place of its value
    values: tuple[str, ...]
    negated: bool
    additive: bool  # "include EUR" leaves room for USD


def guess_kind(text: str) -> Kind:
    """A preference if the text reads as a standing instruction, and otherwise a note."""
    if len(text) > LONGEST_INSTRUCTION or text.endswith("?"):
        return "note"
    return "preference" if _INSTRUCTION.match(text) or _names_a_setting(text) else "note"


def _names_a_setting(text: str) -> bool:
    """A fragment such as "amounts in EUR"."""
    found = re.fullmatch(r"(?:all )?[a-z]+(?: and [a-z]+)?(?: are| always)? in (\S+?)(?:,? please)?\.?", text.lower())
    return found is not None and bool(stance(f"in {found[1]}").values)


@lru_cache(maxsize=4096)
def stance(text: str) -> Stance:
    text = _ASIDES.sub("", text.lower().translate(_SYMBOLS)).strip()
    text = re.sub(r"n't\b|(?<=\bdo)nt\b|\bno longer\b", " not", _REJECTED.sub("", text))
    text = re.sub(r"\b(yyyy|mm|dd)[-/.](mm|dd)[-/.](yyyy|dd)\b", r"\1\2\3", text)
    text = re.sub(r"\bus (?=dollar)|(?<=british) english|(?<=american) english", "", text)
    found = [word if word in _FILLER else _NUMBERS.get(word, singular(word)) for word in search_words(text)]
    # In a sentence of several clauses a negation may bind to any of them, so there it is a word like the rest.
    negated = sum(word in _NEGATION for word in found) == 1 and not _CLAUSES.search(text)
    topic: list[str] = []
    values = []
    for position, word in enumerate(found):
        if word in _FILLER or (negated and word in _NEGATION):
            continue
        if chosen := _choice(found, position, first=not topic):
            topic.append(f"<{chosen[0]}>")
            values.append(chosen[1])
        else:
            topic.append(word)
    return Stance(tuple(topic), tuple(values), negated, not _ADDITIVE.isdisjoint(found))


def _choice(found: list[str], position: int, first: bool) -> tuple[str, str] | None:
    """The setting and value that a word chooses: "in German" chooses a language, "German customers" does not."""
    word, following = found[position], found[position + 1 : position + 3]
    if word.isdigit() and following and following[0] in _COUNTED:
        return "count", word
    if word not in _SETTING:
        return None
    last = not following or following[0] in _AFTER_A_VALUE
    if _SETTING[word][0] in _ADJECTIVES:
        chooses = last or (first and (len(following) == 1 or following[1] in _AFTER_A_VALUE))
    else:
        chooses = last and (first or found[position - 1] in _BEFORE_A_VALUE)
    return _SETTING[word] if chooses else None


def contradicts(first: str, second: str) -> bool:
    """Whether two preferences say the same but for a negation, or but for the value of their only setting."""
    one, other = stance(first), stance(second)
    if not one.topic or one.topic != other.topic:
        return False
    if one.negated or other.negated:
        return one.negated != other.negated and one.values == other.values
    return len(one.values) == 1 and one.values != other.values and not (one.additive or other.additive)
