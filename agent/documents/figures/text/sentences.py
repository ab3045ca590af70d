"""Reads a sentence's figures as claims: the role, scenario, direction and subject that go with each."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from agent.documents.facts import Scenario
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.numbers import Quantity
from agent.documents.figures.text.phrases import Phrase, leads_to_a_time, phrases_of
from agent.documents.figures.text.subjects import lend_back, read_subject
from agent.documents.figures.text.timing import place_in_time
from agent.documents.figures.text.tokens import ARROW, names_in, tokens_of, words_of
from agent.documents.figures.text.words import stems, words

_PLANS_DO = ("assumed", "called", "had", "allowed", "expected", "anticipated", "projected")
_ENDS_A_WHOLE = {"comes", "came", "from", "is", "was", "were", "are", "went", "goes", "in", "on", "who", "that", "sits"}
_STARTS = {"began", "started", "opened", "opening", "start", "beginning", "entered"}
_NOUNS_OF_CHANGE = cues.MOVES - cues.ROSE - cues.FELL - cues.ONLY_BEFORE_A_BASE | {"increases", "decreases", "declines"}
_IS_A_CAUSE = {
    "due",
    "attributable",
    "related",
    "resulted",
    "offset",
    "driven",
    "led",
    "followed",
    "caused",
    "impacted",
    "helped",
}


def claims_in(text: str, quantities: Sequence[Quantity]) -> list[Claim]:
    """One for each quantity, in order."""
    tokens = tokens_of(text, quantities)
    phrases, claims = phrases_of(tokens), list[Claim]()
    for phrase, following in zip(phrases, [*phrases[1:], None], strict=False):
        claims.append(_claim(phrase, claims[-1] if claims else None, following))
    lend_back(claims, phrases)
    place_in_time(claims, phrases, tokens)
    numbers = (text[claim.start : claim.end] for claim in claims)
    keys = frozenset(number for number in numbers if number.isdecimal() and len(number) < 4)  # they may name a row
    wide, names = words_of(tokens) | keys, names_in(tokens)
    refers_back = any(token.word in cues.REFERS_BACK for token in tokens)
    is_paired = any(token.word == "respectively" for token in tokens)
    for claim in claims:
        claim.is_one_of_several = is_paired and len({one.time for one in claims}) == 1
        claim.wide, claim.names, claim.refers_back = wide, names, refers_back
    return claims


def _claim(phrase: Phrase, before: Claim | None, following: Phrase | None) -> Claim:
    claim, after = Claim(phrase.figure.start, phrase.figure.end, phrase.quantity), phrase.after
    claim.noun, claim.beside = _noun(phrase), min(words_of(phrase.tail[:1]), default="")
    is_cut_short = len(after) == 1 and after[0] in cues.ONLY_BEFORE_A_BASE  # "5% above plan, and costs 8% above"
    claim.against = _plan_compared_with(phrase)
    if is_cut_short and after[0] in ("above", "below", "over", "under"):
        claim.against = before.against if before and before.role is Role.CHANGE else Scenario.PLAN
    claim.scenario = Scenario.ACTUAL if claim.against else _scenario(phrase)
    if not _read_as_a_change(claim, phrase, before):
        _read_as_a_level(claim, phrase, before, following)
    signs = map(cues.polarity_of, [*after[:4], *(token.word for token in reversed(phrase.head))])
    claim.polarity = next(filter(None, signs), 0)
    follows_a_noun = bool(words_of(phrase.head[-1:]) - cues.FRAME) and not phrase.head[-1].word.endswith("ed")
    claim.is_a_key = follows_a_noun and not (phrase.quantity.unit or claim.noun)
    read_subject(claim, phrase, before)
    goes_on = before is not None and before.group == claim.group and before.has_moved
    claim.has_moved = claim.role is Role.CHANGE or claim.is_arrival or goes_on
    return claim


def _noun(phrase: Phrase) -> str:
    """What the figure counts: "clinics" in "31 new clinics on the beta"."""
    if phrase.quantity.unit:
        return ""
    run = list(takewhile(lambda word: stems(word) and word not in cues.MOVES - {"more", "fewer"}, phrase.after[:3]))
    plurals = [word for word in run if word.endswith("s") or word in ("people", "staff")]
    return stems((plurals or run)[0])[-1] if run else ""


def _plan_compared_with(phrase: Phrase) -> Scenario | None:
    """As in "$5K over plan" and "+3% vs budget", or else named before the figure."""
    following = phrase.after or [token.word for token in phrase.rest[1:5] if "or" in phrase.lead[:1]]
    after = [word for word in following if word not in cues.FILLS | {"than", "we", "had"}]
    is_a_gap = after[:1] and (after[0] in cues.MOVES or (after[0] in cues.COMPARES and phrase.quantity.signed))
    if is_a_gap and after[1:2] and after[1] in cues.SCENARIOS:
        return cues.SCENARIOS[after[1]]
    return _plan_before(phrase)


def _plan_before(phrase: Phrase) -> Scenario | None:
    """As in "beat the plan by 3%"."""
    lead = [word for word in phrase.lead if word and word not in cues.FILLS]
    named = [cues.SCENARIOS[word] for word in lead[1:4] if word in cues.SCENARIOS]
    return named[0] if lead[:1] == ["by"] and named else None


def _scenario(phrase: Phrase) -> Scenario:
    lead = phrase.earlier[:2] if phrase.lead == ["of"] else phrase.lead  # "5% below our plan of $55K"
    lead = [word for word in lead if word and word not in {"of", "for", "called", "in", *cues.LINKS}]
    after = [word for word in phrase.after if word not in cues.FILLS - {"of"}]
    if named := [word for word in (*lead[:1], *after[:1]) if word in cues.SCENARIOS]:
        return cues.SCENARIOS[named[0]]
    head = [token.word for token in phrase.head if token.word not in ("the", "our")]
    is_its_subject = head[:2] in (["budget", "for"], ["plan", "for"]) or any(
        subject in ("plan", "budget") and verb in _PLANS_DO for subject, verb in pairwise(head)
    )
    return Scenario.PLAN if is_its_subject or {"planned", "budgeted"} & {*lead[:3]} else Scenario.ACTUAL


def _read_as_a_change(claim: Claim, phrase: Phrase, before: Claim | None) -> bool:
    """Whether the figure is the size of a movement."""
    is_actual = claim.scenario is Scenario.ACTUAL
    word = (_change_after(phrase, claim) or _change_before(phrase)) if is_actual else None
    goes_on = phrase.head and all(token.word in {",", "and", "or", "(", "by", *cues.HEDGES} for token in phrase.head)
    if word:
        _move(claim, word)
        claim.against = claim.against or _plan_nearby(phrase, before)
    elif before and before.role is Role.CHANGE and goes_on:  # "rose $5M, or 3%"
        claim.direction, claim.valence, claim.against = before.direction, before.valence, before.against
    elif not claim.against:
        return False
    claim.role = Role.CHANGE
    return True


def _plan_nearby(phrase: Phrase, before: Claim | None) -> Scenario | None:
    """As in "a variance of $5K against budget" and "beat the $140K plan by 18%"."""
    said = [word for word in (*phrase.after[:5], *reversed(phrase.earlier[:6])) if word not in cues.FILLS - {"to"}]
    for lead, word in pairwise(said):
        if word in cues.SCENARIOS and lead in cues.LEADS_TO_A_BASE | cues.MOVES | {"to"}:
            return cues.SCENARIOS[word]
    is_after_a_plan = before and before.scenario is not Scenario.ACTUAL and phrase.lead[:1] == ["by"]
    return before.scenario if before and is_after_a_plan else None


def _change_after(phrase: Phrase, claim: Claim) -> str | None:
    """The word of "a 5% increase", "$17K less than" or "2.3x June's"."""
    after = [word for word in phrase.after if word][:4]
    if phrase.quantity.unit == "x" and any(token.time for token in phrase.tail):
        return "change"
    if claim.against and not after:
        return next((token.word for token in phrase.rest[:3] if token.word in cues.MOVES), None)
    has_an_article = bool(phrase.head) and phrase.head[-1].word in ("a", "an")
    if _leads_to_a_level(phrase.lead) and not has_an_article:
        return None
    return _move_among(after, phrase, claim)


def _move_among(after: list[str], phrase: Phrase, claim: Claim) -> str | None:
    """The first word, or the second in "5 customers more than in May". One such as "above" needs a base."""
    for at, word in enumerate(after[: 2 if claim.noun or after[:1] in (["net"], ["year"]) else 1]):
        has_a_base = "than" in after or any(token.time for token in phrase.tail[at : at + 4])
        is_a_move = word not in cues.ONLY_BEFORE_A_BASE or claim.against or (has_a_base and word != "over")
        if word in cues.MOVES - cues.VERBS and is_a_move:
            return word
    return None


def _leads_to_a_level(lead: list[str]) -> bool:
    return lead[:1] in (["to"], ["from"]) and _IS_A_CAUSE.isdisjoint(lead[1:3])


def _change_before(phrase: Phrase) -> str | None:
    """The word of "rose 5%", "fell in May by $5K" or "an increase in costs of $5K"."""
    lead = phrase.lead
    if not lead or _leads_to_a_level(lead):
        return None
    if lead[:3] in (["of", "gain", "net"], ["of", "loss", "net"]) and _is_a_count(phrase):
        return "increase" if lead[1] == "gain" else "decrease"
    if lead[0] in cues.MOVES - cues.ONLY_BEFORE_A_BASE:
        return lead[0]
    if lead[0] == "by":
        moves = [word for word in lead if word in cues.MOVES] + [word for word in phrase.earlier if word in cues.VERBS]
        return moves[0] if moves and _IS_A_CAUSE.isdisjoint(lead[1:3]) else None
    if lead[0] in ("of", "was", "were", "is", ":"):
        return _noun_of_change(lead)
    last = next(filter(None, lead), "")
    return last if last in cues.ROSE | cues.FELL else None


def _is_a_count(phrase: Phrase) -> bool:
    """With nothing that it counts, "a net loss of 64,151" is money whose currency is not given."""
    follows_counts = bool(words(" ".join(phrase.earlier[3:])) & (cues.FLOWS | words("customers")))
    return not phrase.quantity.unit and (bool(_noun(phrase)) or follows_counts)


def _noun_of_change(lead: list[str]) -> str | None:
    for at, word in enumerate(lead[1:14], 1):
        if word in _NOUNS_OF_CHANGE and (at == 1 or lead[at - 1] in ("in", "") or word in ("higher", "lower")):
            manner = next((one for one in lead[at + 1 : at + 3] if cues.valence_of(one)), word)  # "an adverse variance"
            return manner if word in cues.MOVED else word
        if word in ("due", "by", "from", "with", "was", "were", "to", "included"):
            break
    return None


def _read_as_a_level(claim: Claim, phrase: Phrase, before: Claim | None, following: Phrase | None) -> None:
    lead, after = phrase.lead, phrase.after
    verb = next((word for word in lead if word in cues.MOVES - cues.ONLY_BEFORE_A_BASE - {"growth"}), "")
    has_moved = bool(verb) or "growth" in lead or bool(before and before.has_moved)
    is_from = _starts_a_move(phrase, following, has_moved=has_moved)
    claim.is_base = is_from or (before is not None and _is_compared(phrase, before))
    may_arrive = has_moved or bool(before and before.is_base)
    claim.is_arrival = lead[:1] in (["to"], [ARROW]) and may_arrive and not claim.is_base
    claim.is_at_the_start = not _STARTS.isdisjoint([*lead[:6], *after[:5]]) and "since" not in after
    _read_as_a_level_or_a_share(claim, phrase)
    if (claim.is_arrival or is_from) and verb and "due" not in lead[:2]:
        _move(claim, verb)
    else:
        _take_a_direction_nearby(claim, phrase, before)


def _starts_a_move(phrase: Phrase, following: Phrase | None, *, has_moved: bool) -> bool:
    """The 12 of "rose from 12", "from 12 to 31" and "12 → 31"."""
    goes_to = following.lead[:1] if following else []
    return (phrase.lead[:1] == ["from"] and (has_moved or goes_to == ["to"])) or goes_to == [ARROW]


def _read_as_a_level_or_a_share(claim: Claim, phrase: Phrase) -> None:
    """With no sign of either, its role stays open."""
    after = phrase.after
    is_a_part = after[:1] == ["of"] and not cues.REFERS_BACK.isdisjoint(after[1:2])  # "is $5K of that gap"
    if phrase.quantity.unit == "%" and after[:1] == ["of"]:
        claim.role = Role.SHARE
        claim.whole = words_of(list(takewhile(lambda token: token.word not in _ENDS_A_WHOLE, phrase.tail)))
    elif claim.is_base or claim.is_arrival or (not cues.LINKS.isdisjoint(phrase.lead[:1]) and not is_a_part):
        claim.role = Role.LEVEL


def _take_a_direction_nearby(claim: Claim, phrase: Phrase, before: Claim | None) -> None:
    """For a level that no verb of its own leads to."""
    after = phrase.after
    before_comparing = next((word for last, word in pairwise(phrase.earlier) if last in cues.COMPARES), "")
    if claim.is_base and before_comparing in cues.ROSE | cues.FELL | {"up", "down"}:  # "rising compared to $50M"
        _move(claim, before_comparing)
    elif after[:1] and after[0] in cues.ROSE | cues.FELL and after[0].endswith(("ed", "fell", "rose", "grew")):
        _move(claim, after[0])  # "a margin of 9.9% decreased slightly"
        claim.is_current = True
    elif claim.is_arrival and before:
        claim.direction, claim.valence = before.direction, before.valence


def _is_compared(phrase: Phrase, before: Claim) -> bool:
    """As in "compared to $5M" and "(2018: $5M)", and not in "compared to 2018, revenue was $5M"."""
    head = phrase.head
    if compares := [at for at, token in enumerate(head) if token.word in cues.COMPARES]:
        return not any(leads_to_a_time(head, at) for at in compares) and not cues.COMPARES.isdisjoint(phrase.lead)
    is_an_aside = any(token.word == "(" for token in head[:3]) and any(token.time for token in head)
    return (is_an_aside and not words_of(head)) or (before.is_base and phrase.is_listed)


def _move(claim: Claim, word: str) -> None:
    claim.direction, claim.valence = cues.direction_of(word), cues.valence_of(word)
