"""Which sentences are standing instructions, and when two of them cannot both hold.

The rules err towards keeping both: a stale preference is visible and can be forgotten, a lost one is not.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from agent.memory.entries import Kind
from agent.memory.words import singular, word_set, words

LONGEST_INSTRUCTION = 500  # characters

_VERBS = (
    "add|address|answer|assume|attach|avoid|be|begin|call|cite|compare|compute|convert|count|default|define|display|"
    "end|exclude|explain|express|flag|focus|follow|format|give|group|highlight|ignore|include|indent|keep|label|lead|"
    "leave|limit|list|make|measure|mention|name|omit|present|put|quote|refer|reply|report|respond|round|run|save|say|"
    "send|show|sign|skip|sort|spell|start|state|stick|stop|summari[sz]e|treat|use|write"
)
_INSTRUCTION = re.compile(
    rf"""(always|never|please|prefer|only\ use|no|do\ not|don['’]?t|from\ now\ on|going\ forward|by\ default)[\ ,]
    | ((for|in|when|if)\ [^,:]+,\ )?({_VERBS})\ (?![\d\#]|(is|was|has|had|of)\b)
    | (i|we)(['’]d|\ would|\ always|\ never|\ only|\ do\ not|\ don['’]t)?\ (prefer|want|like|use|report|rather)\b
    | (this|our|the)\ (project|repo|repository|codebase|team|company)\ (uses|prefers|reports)\b
    | (my|our)\ [^:]+\ (is|are|starts|ends)\b
    | [^:]*\b(should|must)\b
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
# These words choose a value only where one is expected: "in German", but not "German customers".
_ONLY_LAST = {"language", "spelling", "units", "indentation", "scale"}
_MAY_FOLLOW = word_set("english spelling unit system for only")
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
_REJECTED = re.compile(r",? (?:instead of|rather than)\b|, not\b")
_CLAUSES = re.compile(r"[,;.!?]\s+\w|\b(and|or|but|unless|except|if|when)\b")


@dataclass(frozen=True, slots=True)
class Stance:
    topic: tuple[str, ...]  # the words that matter, in order, with a setting's name in place of its value
    values: tuple[str, ...]
    negated: bool


def guess_kind(text: str) -> Kind:
    """A preference if the text reads as a standing instruction, and otherwise a note."""
    if len(text) > LONGEST_INSTRUCTION or text.endswith("?"):
        return "note"
    return "preference" if _INSTRUCTION.match(text) or _names_a_setting(text) else "note"


def _names_a_setting(text: str) -> bool:
    """A fragment such as "amounts in EUR"."""
    found = re.fullmatch(r"(?:all )?[a-z]+(?: and [a-z]+)?(?: are| always)? in (\S+?)(?:,? please)?\.?", text.lower())
    return found is not None and bool(stance(found[1]).values)


@lru_cache(maxsize=4096)
def stance(text: str) -> Stance:
    text = _ASIDES.sub("", text.lower().translate(_SYMBOLS))
    text = re.sub(r"n't\b|(?<=\bdo)nt\b|\bno longer\b", " not", _REJECTED.split(text)[0])
    text = re.sub(r"\b(yyyy|mm|dd)[-/.](mm|dd)[-/.](yyyy|dd)\b", r"\1\2\3", text).replace("us dollar", "dollar")
    found = words(text)
    # In a sentence of several clauses a negation may bind to any of them, so there it is a word like the rest.
    negated = sum(word in _NEGATION for word in found) == 1 and not _CLAUSES.search(text)
    found = [_NUMBERS.get(word, singular(word)) if word not in _FILLER else "" for word in found]
    topic, values = [], []
    for word, following in zip(found, [*found[1:], ""], strict=False):
        if not word or (negated and word in _NEGATION):
            continue
        setting, value = _SETTING.get(word, ("", ""))
        if setting in _ONLY_LAST and following and following not in _MAY_FOLLOW:
            setting = ""
        if word.isdigit() and following in _COUNTED:
            setting, value = "count", word
        topic.append(f"<{setting}>" if setting else word)
        if setting:
            values.append(value)
    return Stance(tuple(topic), tuple(values), negated)


def contradicts(first: str, second: str) -> bool:
    """Whether two preferences say the same but for a negation, or but for the value of one setting."""
    one, other = stance(first), stance(second)
    if not one.topic or one.topic != other.topic:
        return False
    changed = sum(a != b for a, b in zip(one.values, other.values, strict=True))
    if one.negated or other.negated:
        return one.negated != other.negated and changed == 0
    return changed == 1
