"""Does the text plainly present a figure as a target, an estimate or an assumption?"""

import re

from agent.documents.figures.text.layout import Passage

_NOUN = (
    r"targets?(?!\s+(?:market|audience|customer|segment|user|account|persona|buyer))|goals?|objectives?|assumptions?"
    r"|estimates?|forecasts?|projections?|proposals?|hypothes[ie]s"
)
_ADJECTIVE = (
    r"proposed|assumed|estimated|projected|planned|expected|suggested|recommended|hypothetical|illustrative|est\."
)
_LABEL = re.compile(
    rf"(?i)\b(?:{_NOUN}|{_ADJECTIVE}|okrs?|recommendations?|next steps|scenarios?"
    r"|budget|success (?:criteria|metrics))(?!\w)"
)
_MIXED = re.compile(
    r"(?i)\b(?:vs|versus|against|actuals?|results?|progress|performance|met|hit|beat|achieve\w+|missed)\b"
)
_ACTUAL = re.compile(
    r"(?i)\b(?:actuals?|current(?:ly)?|today|now|baseline|to date|so far"
    r"|last (?:month|quarter|year)|achieved|results?)\b"
)
_MARK = re.compile(
    rf"(?i)[*_\"”+]*(?:/\w+|(?: [a-z-]+){{1,3}})?[*_]* ?[(\[](?:an? "
    rf"|our )?(?:{_NOUN}|{_ADJECTIVE})(?:[,:;][^)\d]*)?[)\]]"
)
_AFTER = re.compile(
    r"(?i)[*_+]*(?:\s+(?!(?:and|but|of|on|to|vs|above|below|over|under|against|beat\w*|exceed\w*|miss\w*"
    rf"|ahead|versus|the|our|a|than|as|met|hit|\w+ing)\b)[\w/-]+){{0,2}}"
    r"(?:\s+(?:is|are|as|remains)\s+(?:(?:only|just)\s+)?(?:(?:an?|our"
    rf"|the)\s+(?:\w+\s+)?)?|\s+(?!goals))(?:{_NOUN}|{_ADJECTIVE})(?!\w)"
)
_CUE = re.compile(
    rf"""(?<!\bas\s)(?<!\bthan\s)\b(?:{_NOUN}|{_ADJECTIVE}|targeting|aim(?:s|ing)?|assum(?:e|es|ing)|suppos(?:e|ing)
    |(?:we|I)\s+(?:\w+ly\s+)?(?:project|plan|suggest|want|model|guess)|expect(?:s|ing)?|anticipat\w+|propos(?:e|es|ing)|recommend(?:s|ing)?
    |plan(?:s|ning)?\s+(?:to|on|is\s+to)|intends?|hop(?:e|es|ing)|estimating|projecting|forecast(?:ed|ing)|budget(?:ed|\s+of|(?=\W*:))|on\s+track\s+to
    |will|would|could|should|might|if|let['’]s|for\s+(?:example|instance)|e\.g\.|imagine|wanted|set\s+out\s+to|thinking\s+(?:of|about)|considering|going\s+to)(?!\w)|['’](?:ll|d)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_IMPERATIVE = re.compile(
    r"(?:[^:]{1,40}:[*_]*\s+)?[*_]*(?:reduce|cut|raise|increase|grow|hire|reach|launch|offer|spend"
    r"|allocate|add|sign|close|lower|lift|convert|run|charge"
    r"|set|keep|get|move|migrate|bring|invest|recruit|interview|publish|ship|achieve"
    r"|roll out|acquire|onboard|improve|give|send|test)(?=[ *_])"
    r"(?![*_]*:|\s+(?:of|in|is|was|rate|\w+ed)\b)",
    re.IGNORECASE,
)
# Between a cue and a figure, these begin a statement of fact, which the cue does not cover.
_FACT_VERB = (
    r"was|were|had|grew|rose|fell|reached|stands|stood|came|closed|ended|added|signed"
    r"|spent|earned|generated|lost|churned|delivered|achieved"
)
_BREAK = re.compile(
    rf""";|\b(?:but|while|whereas|because|since|given|although|though|after|having|despite|already|currently|which|who
    |{_FACT_VERB}|and\s+\w+ed)\b
    |(?:,|\band|\bas|\bthat|—|–\s)\s*(?:[\w'’-]+\s+){{1,4}}(?:is|are|has|have|sits|hit)\b
    |,\s+and\s+an?\s*$""",
    re.IGNORECASE | re.VERBOSE,
)
# Advice often gives its reason, so under these headings "churn is 31%" remains a statement.
_ADVICE = re.compile(r"(?i)next steps|recommendations?")
_STATES = re.compile(rf"(?i)\b(?:{_FACT_VERB}|we have|we serve)\b")
_BASELINE = re.compile(
    r"(?i)(?:\b(?:from|than the|our|its|current|existing|present|today['’]s|now at|last \w+['’]s)"
    r"|current\w*(?: [\w-]+){1,3} (?:of|at))[\s*_]+(?:about |roughly |~)?$"
)
_STILL_FACT = re.compile(
    r"(?i)[*_]*(?: [\w-]+)? (?:we (?:\w+ed|saw|had|have)|today|now|currently"
    r"|so far|to date|last (?:month|quarter|year))\b"
)
_COMPARED = re.compile(
    r"(?i)\b(?:beat\w*|exceed\w*|miss\w*|met|hit|reached|achieved|surpass\w*|above|below|ahead of"
    r"|behind|against|short of)\s+(?:[\w-]+\s+){0,3}$"
)
_WAS_REACHED = re.compile(r"(?i)\b(?:met|hit|reached|achieved)\s+(?:[\w-]+\s+){0,3}$")  # so the figure is a result too
# Any two of these three make a requirement. One alone is common in statements of fact.
_OBLIGES = re.compile(r"(?i)\b(?:must|shall|needs? to|(?:is|are) required to)\b")
_LIMIT = re.compile(
    r"(?i)(?:\b(?:up to|under|within|below|every|at (?:least|most)|(?:no|not) (?:more|less|longer) than|less than"
    r"|(?:max|min)(?:imum)?(?: of)?)|[<≤≥]=?)[\s*_]*$"
)
_SPECIFIES = re.compile(
    r"(?i)(?<!capital )(?<!funding )(?<!cash )\b(?:requirements?|acceptance criteria|scope|user stories|constraints)\b"
)
_ROLLOUT = re.compile(r"(?i)\b(?:roll-? ?out|ramp|(?:release|launch) (?:plan|phases|stages))\b")
_AUDIENCE = re.compile(
    r"(?i)\W*(?:(?:share|percent\w*) of |of )?"
    r"(?:audience|traffic|exposure|cohort|reach|scope|who|roll-?out|share|percent\w*|users|accounts|customers|)\W*"
)
_ASKS = re.compile(r"(?i)\basks?\b|\bcan help\b")
_ASKED_FOR = re.compile(
    r"(?i)(?:[^:]{1,40}:)?[\s*_]*(?:we(?:['’]d| would) (?:like|love) |we need |(?:we(?:['’]re| are) )?looking for )?"
    r"(?:(?:warm )?(?:intro(?:duction)?s?|referrals?)[*_]* (?:to|for) )?[*_]*"
)
_REACH = 300  # characters before a figure in which a cue is looked for


def is_marked(text: str, end: int) -> bool:
    """Whether "(assumed)" or the like follows."""
    return bool(_MARK.match(text, end))


def is_proposed(passage: Passage, text: str, start: int, end: int) -> bool:
    before = text[max(0, start - _REACH) : start]
    if _AFTER.match(text, end):
        return True
    if _STILL_FACT.match(text, end) or _is_a_baseline(before):
        return False
    if _is_specified(passage, text, before, end):
        return True
    if cue := _last_cue(before):
        between = before[cue.end() :]
        if _COMPARED.search(before[: cue.start()]):  # "we beat our target of 500 with 620 customers"
            return _is_only_the_target(before[: cue.start()], between)
        if cue[0].lower() == "if" and "," in between:
            return False
        if _reaches_over(cue[0], between):
            return True
    elif passage.kind != "heading" and (verb := _IMPERATIVE.match(before)) and not _BREAK.search(before, verb.end()):
        return not (verb[0].lower().endswith("lower") and before.endswith(" of "))  # "Lower costs of $6M"
    return _is_proposed_by_its_place(passage, text, before)


def _is_a_baseline(before: str) -> bool:
    """As in "from 12%" and "our current 40", and not in "prices start from $5"."""
    return bool(_BASELINE.search(before)) and not re.search(r"(?i)(?:rang|start|pric)\w+ from\W*$", before)


def _last_cue(before: str) -> re.Match[str] | None:
    """Outside brackets."""
    cues = list(_CUE.finditer(re.sub(r"\([^()]*\)", lambda aside: " " * len(aside[0]), before)))
    return cues[-1] if cues else None


def _is_only_the_target(before_the_cue: str, between: str) -> bool:
    """The 500 of "we missed our target of 500", and not of "we hit our target of 500"."""
    return not _WAS_REACHED.search(before_the_cue) and bool(re.fullmatch(r"\s+(?:of\s+)?[*_]*", between))


def _reaches_over(cue: str, between: str) -> bool:
    """Whether no statement of fact begins between a cue and the figure."""
    if cue.lower().startswith(("assum", "suppos")):
        between = re.sub(r"(?<!,) and ", " ", between)  # one "we assume" covers a list of assumptions
    return not _BREAK.search(re.sub(r"^(?:\s+that|\s+(?:\w+\s+)?(?:was|were))\b", "", between))


def _is_proposed_by_its_place(passage: Passage, text: str, before: str) -> bool:
    """Under a label such as "Targets", unless its own words state a fact."""
    if _ADVICE.search(" ".join(passage.sections[-1:])) and re.search(r"\b(?:is|are|has|have)\b", text):
        return False
    return not (_STATES.search(before) or _ACTUAL.search(before)) and under_a_label(passage)


def _is_specified(passage: Passage, text: str, before: str, end: int) -> bool:
    """A requirement's limit, the share that a stage of a rollout reaches, or how many of something are asked for."""
    if _STATES.search(before) or _ACTUAL.search(before) or re.search(r"(?i)\bthe[\s*_]+$", before):
        return False
    heading = " ".join([*passage.sections[-2:], passage.lead])
    if _ACTUAL.search(heading) or _MIXED.search(" ".join(passage.sections[-1:])):
        return False
    if passage.kind == "cell" and _ROLLOUT.search(heading) and _AUDIENCE.fullmatch(passage.column):
        return text[:end].endswith("%") and not _ACTUAL.search(passage.row)
    if _ASKS.search(heading) and re.search(r"(?i)intro|referral|like|love|need|looking", before):
        return bool(_ASKED_FOR.fullmatch(before)) and not _STATES.search(text)
    obliged = any(not _BREAK.search(before, verb.end()) for verb in _OBLIGES.finditer(before))
    if not obliged and re.search(r"(?i)\b(?:is|are|has|have|takes?|\w+ed)\b", before):
        return False
    return obliged + bool(_LIMIT.search(before)) + bool(_SPECIFIES.search(heading)) >= 2


def under_a_label(passage: Passage) -> bool:
    """Whether its column, row, list or section is headed as proposed. The nearest label that says either decides."""
    row = "" if passage.first else passage.row.partition(" | ")[0]
    for label in (passage.column, row, passage.lead, *reversed(passage.sections)):
        if _LABEL.search(label) or (label is passage.lead and _CUE.search(label)):
            return not _MIXED.search(label)
        if _ACTUAL.search(label):
            return False
    return False
