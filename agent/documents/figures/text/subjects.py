"""Which words name each figure of a sentence, and which figures are about one thing."""

from itertools import pairwise

from agent.documents.facts import Scenario
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.phrases import Phrase
from agent.documents.figures.text.tokens import words_of
from agent.documents.figures.text.words import LIGHT, abbreviations

_CARRIES_ON = {
    "taking",
    "takes",
    "took",
    "bringing",
    "brings",
    "puts",
    "leaving",
    "ending",
    "ended",
    "finishing",
    "finished",
}


def read_subject(claim: Claim, phrase: Phrase, before: Claim | None) -> None:
    """Sets its words and its group, once its role is known."""
    claim.own = claim.near = words_of(phrase.head) | (words_of(phrase.tail) - claim.whole)
    claim.abbreviations = abbreviations([token.word for token in (*phrase.head[-12:], phrase.figure, *phrase.tail[:8])])
    if before is None:
        return
    claim.group = before.group + 1
    if _is_the_whole(claim, phrase, before):
        claim.is_of_all, before.noun = True, before.noun or claim.noun
        claim.near = claim.own | (before.near - cues.FLOWS)
        before.own = before.near = claim.own | before.near
    elif {"remain", "remaining", "remained"} & {*phrase.after, *phrase.lead[:1]} or _nets_flows(claim, phrase, before):
        claim.near |= before.near - cues.FLOWS
    elif "including" in phrase.lead[:2] and _says_nothing(claim):  # a part of it, whose label may come later
        claim.near |= before.near
    elif not _CARRIES_ON.isdisjoint(token.word for token in phrase.head):  # "we added 23, which takes us to 324"
        if _says_nothing(claim):
            claim.near |= before.near - cues.FLOWS
        claim.direction = claim.valence = 0
    else:
        _share_a_subject(claim, phrase, before)


def _nets_flows(claim: Claim, phrase: Phrase, before: Claim) -> bool:
    """The 3 of "won 8 customers and lost 5, a net gain of 3" is a change in customers, and not in those lost."""
    return claim.role is Role.CHANGE and "net" in phrase.lead[:3] and bool(before.own & cues.FLOWS)


def _says_nothing(claim: Claim) -> bool:
    """Whether its own words name no subject."""
    idle = cues.FRAME if claim.role is Role.CHANGE else cues.IDLE
    return not claim.own - idle - LIGHT - {claim.noun}


def _share_a_subject(claim: Claim, phrase: Phrase, before: Claim) -> None:
    """Where no word says how it follows from the figure before, it may still be about the same thing."""
    if phrase.quantity.ranged and not phrase.head:  # the ends of "10-15%" may be of two things
        claim.near, claim.role = claim.own | before.near, before.role
    elif _says_nothing(claim) and ("when" in phrase.lead or (before.noun and len(phrase.quantity.unit) == 3)):
        claim.near |= before.near  # of another time, or the price in "417 seats at $49"
    elif _is_more_of_it(claim, phrase, before):
        claim.near, claim.group = claim.own | before.near, before.group
        claim.noun = claim.noun or ("" if phrase.quantity.unit else before.noun)
    elif phrase.is_listed or claim.role is Role.SHARE:  # "costs of $4M for payroll and $2M for travel"
        claim.near |= before.near - before.own
    elif before.noun and not (claim.noun or phrase.quantity.unit):  # "won 8 customers and lost 5"
        claim.near |= {before.noun}


def _is_the_whole(claim: Claim, phrase: Phrase, before: Claim) -> bool:
    """The 23 of "14 of October's 23 new customers"."""
    between = [token.word for token in phrase.head if token.word not in ("the", "our", "its", "out", "")]
    is_alike = before.quantity is not None and before.quantity.unit == phrase.quantity.unit
    return between == ["of"] and is_alike and claim.scenario is Scenario.ACTUAL and claim.start - before.end < 30


def _is_more_of_it(claim: Claim, phrase: Phrase, before: Claim) -> bool:
    """Whether it is another value of the same thing: its change, its earlier value, or the same in other terms."""
    says_nothing = _says_nothing(claim)
    if (_opens_another_move(phrase) and not says_nothing) or (claim.role is Role.EITHER and _is_a_new_thing(phrase)):
        return False
    if claim.is_base or claim.is_arrival or (says_nothing and (claim.role is Role.CHANGE or not claim.noun)):
        return True
    if before.is_a_key and phrase.lead[:1] in (["was"], ["is"]):  # "the audience of episode 4 was 17 million"
        return True
    is_next_in_a_list = phrase.is_listed and claim.start - before.end <= 8
    return bool(phrase.head) and (phrase.head[0].word in ("or", "(") or is_next_in_a_list)


def _opens_another_move(phrase: Phrase) -> bool:
    """As in ", and MRR rose from"."""
    opens_a_clause = any(token.word in {"and", *cues.ENDS_A_CLAUSE} for token in phrase.head[:2])
    return opens_a_clause and phrase.lead[:1] in (["from"], ["to"])


def _is_a_new_thing(phrase: Phrase) -> bool:
    """The $46M of "the result of a $46M, or 16%, increase in fees"."""
    return [token.word for token in phrase.head[-2:]] in (["of", "a"], ["and", "a"], ["by", "a"])


def lend_back(claims: list[Claim], phrases: list[Phrase]) -> None:
    """In "from 12 to 31 clinics" and "$4M and $3M of goodwill", the last figure's words are the first one's too."""
    for (claim, phrase), (following, its) in reversed(list(pairwise(zip(claims, phrases, strict=True)))):
        if (following.is_arrival or its.is_listed) and not words_of(phrase.tail):
            claim.near |= words_of(its.tail) - following.whole
            if phrase.quantity.unit == its.quantity.unit:
                _take_what_it_counts(claim, following)
        if following.role is Role.CHANGE and "or" in its.lead[:2] and claim.role is Role.LEVEL and not claim.is_arrival:
            claim.role = Role.EITHER  # "was $25K, or 19%, above plan"
        if claim.role is not Role.CHANGE and following.role is Role.CHANGE and following.group == claim.group:
            claim.is_current = True
        if following.is_base and claim.role is not Role.CHANGE:
            claim.direction = claim.direction or following.direction  # "$5M, up from $4M"


def _take_what_it_counts(claim: Claim, following: Claim) -> None:
    claim.noun = claim.noun or following.noun
    if following.role is Role.SHARE:
        claim.role, claim.whole = Role.SHARE, following.whole
