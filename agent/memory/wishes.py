"""Which of a person's remarks on a plan or a document hold for next time too.

A one-off fix kept as a preference would steer every later run, so a remark in doubt is not kept.
"""

import re

from agent.memory.preferences import guess_kind, stance

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+|,? (?:and|but) (?=(?:always|never|from now on|going forward)\b)")
_LEAD_IN = re.compile(r"^(?:[-*•]\s*|(?:also|and|but|oh|ok|okay|good|thanks|btw)\b[,:]?\s+)+", re.IGNORECASE)
_LASTING = re.compile(
    r"\b(?:from now on|going forward|by default|in (?:the )?future(?! \w+s\b)|next time|(?:every|each) time|"
    r"as a rule|in general|in (?:all|every) (?:future )?(?:report|update|document|note)s?)\b"
    r"|^(?:(?:in|for|across|throughout) [\w' ]{1,30}?[,:]? )?"  # where it holds
    r"(?:please |(?:you |[\w ]{1,30} )(?:should|must) )?(?:always|never)\b"
    r"|^(?:i|we)(?: (?:always|never) (?:prefer|want|like|use|report|show|count|call|round|write|say)| prefer)\b",
    re.IGNORECASE,
)
_CONTENT = re.compile(r"\b(?:say|mention|write|note|add|explain|state) (?:that|how|we)\b|[\"“]", re.IGNORECASE)
_THIS_ONCE = re.compile(
    r"\b(?:this (?:time|once|one|run|month|quarter|week|draft|version|report|update|document)|for now|just here|"
    r"today|never mind)\b",
    re.IGNORECASE,
)
_POINTS_AT_SOMETHING = re.compile(
    r"\b(?:it|this|that|these|those|here|first|second|third|last|step|section|paragraph|sentence|line|title|heading|"
    r"intro\w*|wrong|typo|greeting|salutation|sign-?off|opening|closing|ending|conclusion|headline|subject|"
    r"the (?:chart|table|summary))\b|\d{3}|[$€£]\d|\d%",
    re.IGNORECASE,
)
_EDITS = re.compile(r"(?:please )?(?:make|change|rewrite|reword|translate|convert|turn|switch)\b", re.IGNORECASE)
_STYLE = re.compile(
    r"\b(?:bullet(?: point)?s|jargon|emojis?|buzzwords|acronyms|abbreviations|exclamation marks|passive voice|"
    r"active voice|plain (?:english|language)|fiscal year|oxford comma|em dashes)\b",
    re.IGNORECASE,
)


def sentences(feedback: str) -> list[str]:
    parts = (_LEAD_IN.sub("", part.strip()).rstrip(";") for part in _SENTENCE_END.split(feedback))
    return [part[0].upper() + part[1:] for part in parts if part]


def is_standing(sentence: str) -> bool:
    """It says that it is meant to last, or it chooses a house style and points at no one place in the work."""
    if len(sentence) > 500 or sentence.endswith("?") or _THIS_ONCE.search(sentence):
        return False
    if _LASTING.search(_CONTENT.split(sentence)[0]):  # the words after "say that" are the document's
        return True
    if _EDITS.match(sentence):  # an order to alter the text at hand
        return False
    chooses = bool(stance(sentence).values or _STYLE.search(sentence))
    return chooses and guess_kind(sentence) == "preference" and not _POINTS_AT_SOMETHING.search(sentence)
