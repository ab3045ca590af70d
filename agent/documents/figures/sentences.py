"""Reads a sentence's figures as claims: the subject, time, scenario and direction that go with each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from agent.documents.facts import Scenario
from agent.documents.figures import cues
from agent.documents.figures.claims import Claim, Role
from agent.documents.figures.numbers import Quantity
from agent.documents.figures.series import Words
from agent.documents.figures.times import Ago, Time, When, is_a_comparison, mentions
from agent.documents.figures.words import LIGHT, abbreviations, stems, words

MOST_WORDS = 60  # on either side of a figure that are read as its own

_TOKEN = re.compile(r"[^\W_]+(?:[&'’][^\W_]+)*|--|[;,:()=—–~·•]|(?<= )[/|](?= )")
_LEADS_TO_A_BASE = cues.COMPARES | {"from", "since", "over", "on", "exceeded", "beat", *cues.ONLY_BEFORE_A_BASE}
_BEFORE_A_BASE = words("year fiscal comparable corresponding start beginning same period end half twice double")
_PLANS_DO = ("assumed", "called", "had", "allowed", "expected", "anticipated", "projected")
_CARRIES_ON = {
    "taking",
    "bringing",
    "leaving",
    "ending",
    "finishing",
    "takes",
    "brings",
    "puts",
    "took",
    "finished",
    "ended",
}
_FLOWS = words("new add win sign onboard gain lost churn cancel")
_NOUNS_OF_CHANGE = ("increase", "decrease", "rise", "fall", "drop", "decline", "reduction", "improvement")
_ENDS_A_WHOLE = {"comes", "came", "from", "is", "was", "were", "are", "went", "goes", "in", "on", "who", "that", "sits"}
_STARTS = ("began", "started", "opened", "opening", "start", "beginning", "entered")
_FILLS = frozenset(
    ["the", "a", "an", "our", "to", "with", "of", "in", "for", "at", "as", "same", "period", "end", "its"]
)


@dataclass(frozen=True, slots=True)
class Token:
    start: int
    end: int
    word: str = ""  # in lower case; empty for a figure or a time
    quantity: Quantity | None = None
    time: Time | None = None
    is_a_name: bool = False  # by its capital, as in "the Growth plan", and so no cue
    compares: bool = False  # a time such as "year over year"


def tokens_of(text: str, quantities: Sequence[Quantity]) -> list[Token]:
    found = [Token(one.start, one.end, quantity=one) for one in quantities]
    taken = {position for one in quantities for position in range(one.start, one.end)}
    for mention in mentions(text):
        if taken.isdisjoint(range(mention.start, mention.end)):
            found.append(Token(mention.start, mention.end, time=mention.time, compares=is_a_comparison(text, mention)))
            taken.update(range(mention.start, mention.end))
    found += (_word(text, match) for match in _TOKEN.finditer(text) if match.start() not in taken)
    return _without_idle(sorted(found, key=lambda token: token.start))


def _word(text: str, match: re.Match[str]) -> Token:
    word = match[0].lower()
    if word != "growth" or not match[0].istitle():
        return Token(*match.span(), word)
    opens = not re.search(r"\w", text[: match.start()][-3:])
    is_a_cue = re.match(r"(?i)\W*(?:rate|of|in|slowed|accelerated)\b|[^$€£%,]{0,25}%(?! of)", text[match.end() :])
    is_a_name = not (is_a_cue and (opens or text[: match.start()].split()[-1].isupper()))
    return Token(*match.span(), "Growth" if is_a_name else word, is_a_name=is_a_name)


def _without_idle(tokens: list[Token]) -> list[Token]:
    """Leaves out the "up" of "makes up", and brackets that only set off a figure from its name."""
    idle = set()
    for index, token in enumerate(tokens[1:], 1):
        before, after = tokens[index - 1], tokens[index + 1 : index + 3]
        if token.word == "up" and re.fullmatch(r"ma[kd]\w+|t[ao]+k\w*|end\w*|sign\w*|set|pick\w*|ate", before.word):
            idle.add(index)
        elif (
            token.word == "(" and stems(before.word) and len(after) == 2 and after[0].quantity and after[1].word == ")"
        ):
            is_after_a_figure = any(
                one.quantity for one in tokens[max(0, index - 3) : index] if tokens[index - 2].word != ","
            )
            idle |= set() if is_after_a_figure else {index, index + 2}
    return [token for index, token in enumerate(tokens) if index not in idle]


def words_of(tokens: Sequence[Token]) -> Words:
    return frozenset(stem for token in tokens for stem in stems(token.word))


def names_in(tokens: Sequence[Token]) -> Words:
    return words_of([token for token in tokens if token.is_a_name])


@dataclass(slots=True)
class _Phrase:
    """A figure with the words before and after it that are its own."""

    figure: Token
    head: list[Token]
    earlier: list[str]  # the sentence's words before it, the nearest first
    tail: list[Token] = field(default_factory=list)
    rest: list[Token] = field(default_factory=list)  # after the last figure's tail, to the end of the clause

    @property
    def lead(self) -> list[str]:
        """The words before the figure, the nearest first, without those that only hedge it."""
        found = [token.word for token in reversed(self.head)]
        while found and found[0] in cues.HEDGES and (found[0] != "than" or found[1:2] in (["more"], ["less"])):
            found.pop(0)
        return found

    @property
    def after(self) -> list[str]:
        return [token.word for token in self.tail]


def claims_in(text: str, quantities: Sequence[Quantity]) -> list[Claim]:
    """One for each quantity, in order."""
    tokens = tokens_of(text, quantities)
    phrases = _phrases(tokens)
    wide, claims = words_of(tokens), list[Claim]()
    for index, phrase in enumerate(phrases):
        claim = Claim(phrase.figure.start, phrase.figure.end, phrase.figure.quantity, wide=wide, names=names_in(tokens))
        _read(claim, phrase, claims[-1] if claims else None, phrases[index + 1 : index + 2])
        claims.append(claim)
    _lend_back(claims, phrases)
    keys = frozenset(text[claim.start : claim.end] for claim in claims if claim.is_a_key)  # they name a row
    for claim in claims:
        claim.wide |= keys
    _place_in_time(claims, phrases, tokens)
    return claims


def _phrases(tokens: list[Token]) -> list[_Phrase]:
    places = [index for index, token in enumerate(tokens) if token.quantity]
    if not places:
        return []
    phrases = [_Phrase(tokens[places[0]], _last_clause(tokens[: places[0]]), _earlier(tokens, places[0]))]
    for left, right in pairwise(places):
        gap = tokens[left + 1 : right]
        cut = _cut(gap)
        phrases[-1].tail, phrases[-1].rest = _tail(gap[:cut])
        phrases.append(_Phrase(tokens[right], _last_clause(gap[cut:]), _earlier(tokens, right)))
    phrases[-1].tail, phrases[-1].rest = _tail(tokens[places[-1] + 1 :])
    return phrases


def _earlier(tokens: list[Token], place: int) -> list[str]:
    return [token.word for token in reversed(tokens[max(0, place - 12) : place]) if token.word]


def _last_clause(tokens: list[Token]) -> list[Token]:
    """With the word that opens it. "Revenue, which was" goes on from its subject."""
    opens = [i for i, token in enumerate(tokens) if token.word in cues.ENDS_A_CLAUSE - {"which", "—", "–", "--"}]
    return tokens[opens[-1] if opens else 0 :][-MOST_WORDS:]


def _tail(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    stops = (cues.ENDS_A_PHRASE - {"and", "excluding"}) | cues.ENDS_A_CLAUSE
    end = next((index for index, token in enumerate(tokens) if token.word in stops), len(tokens))
    causes = {"due", "driven", "primarily", "mainly", "reflecting", "resulting", *cues.ENDS_A_CLAUSE}
    last = next((index for index, token in enumerate(tokens) if token.word in causes), len(tokens))
    return tokens[:end][:MOST_WORDS], tokens[end:last][:MOST_WORDS]


def _cut(gap: list[Token]) -> int:
    """Where the words between two figures stop being the first one's."""
    said = [token.word for token in gap]
    lead = [word for word in said if word not in cues.HEDGES]
    breaks = [index for index, word in enumerate(said) if word in cues.ENDS_A_PHRASE | cues.ENDS_A_CLAUSE]
    compares = [i for i, word in enumerate(said) if word in cues.COMPARES and not _leads_to_a_time(gap, i)]
    asides = [
        index for index in breaks if said[index] == "(" and any(token.time for token in gap[index + 1 : index + 2])
    ]
    if strong := [index for index in breaks if said[index] in cues.ENDS_A_CLAUSE] + compares + asides:
        return min(strong)
    if breaks:
        is_bare = all(word in cues.HEDGES | cues.MOVES | {"of"} for word in said[breaks[-1] + 1 :])
        is_named_after = said[0] in ("in", "of", "for", "on", "from", "related", "to", "")
        opens_a_clause = [index for index in breaks if said[index : index + 2] == [",", "and"]]
        return breaks[-1] if is_bare and is_named_after and not opens_a_clause else (opens_a_clause or breaks)[0]
    verbs = [index for index, word in enumerate(said) if word in cues.VERBS | cues.LINKS | {"up", "down"}]
    if verbs or (said[:2] in (["of", "a"], ["of", "an"]) and len(said) <= 4):  # "4,117 of an allowed 6,000"
        return verbs[0] if verbs else 0
    if lead[-1:] == ["of"] and len(lead) > 2:  # "13% reflects a return of 4%"
        articles = [index for index, word in enumerate(said) if word in ("a", "an", "our", "its") and index]
        if articles and said[articles[-1] + 1] not in cues.SCENARIOS:
            return articles[-1]
    if lead and lead[-1] in ("to", "from", "by", "of", "on", "across"):
        return len(said) - 1 - said[::-1].index(lead[-1])
    return len(gap)


def _leads_to_a_time(tokens: Sequence[Token], index: int) -> bool:
    """Whether a word such as "compared" is followed by a time, with no figure of that time."""
    following = [token for token in tokens[index + 1 :] if token.word not in _FILLS]
    return (
        bool(following) and following[0].time is not None and [token.word for token in following[1:]] not in ([], ["s"])
    )


def _read(claim: Claim, phrase: _Phrase, before: Claim | None, following: list[_Phrase]) -> None:
    lead, after = phrase.lead, phrase.after
    opening = {token.word for token in phrase.head[:3]}
    claim.noun, claim.beside = _noun(phrase), next(iter(words_of(phrase.tail[:1])), "")
    _read_scenario(claim, phrase)
    moved = next((word for word in lead if word in cues.MOVES - cues.ONLY_BEFORE_A_BASE), "")
    has_moved = bool(moved) or bool(before and before.has_moved)
    goes_to = bool(following) and following[0].lead[:1] == ["to"]
    is_from = lead[:1] == ["from"] and (has_moved or goes_to)
    is_compared = not cues.COMPARES.isdisjoint(lead) and before is not None and not _is_after_a_time(phrase)
    is_aside = before is not None and "(" in opening and _is_only_a_time(phrase.head)
    if not _read_change(claim, phrase, before):
        claim.is_base = is_from or is_compared or is_aside or bool(before and before.is_base and _is_listed(phrase))
        claim.is_arrival = lead[:1] == ["to"] and not claim.is_base and (has_moved or bool(before and before.is_base))
        if claim.is_base or claim.is_arrival or (lead[:1] and lead[0] in cues.LINKS):
            claim.role = Role.LEVEL
        if (claim.is_arrival or is_from) and moved and "due" not in lead[:2]:
            _move(claim, moved)
        elif is_compared and (
            way := next((b for a, b in pairwise(phrase.earlier) if a in cues.COMPARES), "")
        ) in cues.ROSE | cues.FELL | {"up", "down"}:
            _move(claim, way)  # "$53M, increasing compared to $50M"
        elif claim.is_arrival and before:
            claim.direction, claim.valence = before.direction, before.valence
    assert claim.quantity is not None
    if claim.quantity.unit == "%" and after[:1] == ["of"] and claim.role is not Role.CHANGE:
        claim.role = Role.SHARE
        claim.whole = words_of(list(takewhile(lambda token: token.word not in _ENDS_A_WHOLE, phrase.tail)))
    claim.polarity = next(
        filter(None, map(cues.polarity_of, [*after[:4], *(t.word for t in reversed(phrase.head))])), 0
    )
    claim.is_at_the_start = (
        any(word in _STARTS for word in (*lead[:6], *after[:5]))
        and claim.role is not Role.CHANGE
        and "since" not in after
    )
    previous = phrase.head[-1].word if phrase.head else ""
    claim.is_a_key = bool(words_of(phrase.head[-1:]) - cues.FRAME) and not (
        claim.quantity.unit or claim.noun or previous.endswith("ed")
    )
    _read_subject(claim, phrase, before)
    claim.has_moved = (
        claim.role is Role.CHANGE
        or claim.is_arrival
        or bool(before and before.group == claim.group and before.has_moved)
    )


def _is_listed(phrase: _Phrase) -> bool:
    return all(token.time or token.word in {",", "and", "or", *cues.HEDGES} for token in phrase.head)


def _is_only_a_time(tokens: list[Token]) -> bool:
    return any(token.time for token in tokens) and not words_of(tokens)


def _is_after_a_time(phrase: _Phrase) -> bool:
    """In "compared to 2018, revenue was $5M" the comparison is with the year."""
    return any(t.word in cues.COMPARES and _leads_to_a_time(phrase.head, i) for i, t in enumerate(phrase.head))


def _noun(phrase: _Phrase) -> str:
    """The last word of what the figure counts: "clinics" in "31 new clinics on the beta"."""
    assert phrase.figure.quantity is not None
    run = []
    for token in phrase.tail[:3]:
        if phrase.figure.quantity.unit or not stems(token.word) or token.word in cues.MOVES - {"more", "fewer"}:
            break
        run.append(token.word)
    plurals = [word for word in run if word.endswith("s") or word in ("people", "staff")]
    return stems((plurals or run)[0])[-1] if run else ""


def _read_scenario(claim: Claim, phrase: _Phrase) -> None:
    lead = phrase.earlier[:2] if phrase.lead == ["of"] else phrase.lead  # "5% below our plan of $55K"
    lead = [word for word in lead if word and word not in {"of", "for", "called", "in", *cues.LINKS}]
    after = [word for word in phrase.after if word not in _FILLS - {"of"} | {"we", "had"}]
    gap = [word for word in after if word not in ("of", "than")]
    if gap[1:2] and gap[0] in cues.MOVES | {"vs", "against", "versus"} and gap[1] in cues.SCENARIOS:
        if gap[0] in cues.MOVES or (phrase.figure.quantity and phrase.figure.quantity.signed):
            claim.against = cues.SCENARIOS[gap[1]]
    elif lead[:1] == ["by"] and (named := [word for word in lead[1:4] if word in cues.SCENARIOS]):
        claim.against = cues.SCENARIOS[named[0]]
    elif named := [word for word in (*lead[:1], *after[:1]) if word in cues.SCENARIOS]:
        claim.scenario = cues.SCENARIOS[named[0]]
    elif {"planned", "budgeted"} & {*lead[:3]} or any(
        verb in _PLANS_DO and subject in ("plan", "budget")
        for verb, subject in pairwise(token.word for token in reversed(phrase.head))
    ):
        claim.scenario = Scenario.PLAN
    elif [token.word for token in phrase.head if token.word not in ("the", "our")][:2] in (
        ["budget", "for"],
        ["plan", "for"],
    ):
        claim.scenario = Scenario.PLAN


def _read_change(claim: Claim, phrase: _Phrase, before: Claim | None) -> bool:
    """Whether the figure is the size of a movement."""
    assert claim.quantity is not None
    word = _word_of_change(phrase, claim) if claim.scenario is Scenario.ACTUAL else None
    if word is not None:
        _move(claim, word)
        said = [word for word in (*phrase.after[:5], *reversed(phrase.earlier[:6])) if word not in _FILLS - {"to"}]
        plans = [
            plan
            for lead, plan in pairwise(said)
            if lead in _LEADS_TO_A_BASE | cues.MOVES | {"to"} and plan in cues.SCENARIOS
        ]
        is_after_a_plan = before and before.scenario is not Scenario.ACTUAL and phrase.lead[:1] == ["by"]
        claim.against = claim.against or (
            cues.SCENARIOS[plans[0]] if plans else before.scenario if before and is_after_a_plan else None
        )
    elif before and before.role is Role.CHANGE and _goes_on(phrase):
        claim.direction, claim.valence, claim.against = before.direction, before.valence, before.against
    elif not claim.against:
        return False
    claim.role = Role.CHANGE
    return True


def _goes_on(phrase: _Phrase) -> bool:
    """Whether it is one more way to put the figure before, or the next in a list of them."""
    return all(token.word in {",", "and", "or", "(", "by", *cues.HEDGES} for token in phrase.head)


def _word_of_change(phrase: _Phrase, claim: Claim) -> str | None:
    lead, after = phrase.lead, [word for word in phrase.after if word][:4]
    if after[:1] and after[0] in _NOUNS_OF_CHANGE and phrase.head and phrase.head[-1].word in ("a", "an"):
        return after[0]
    if lead[:3] in (["of", "gain", "net"], ["of", "loss", "net"]) and claim.quantity and not claim.quantity.unit:
        return "increase" if lead[1] == "gain" else "decrease"
    if claim.quantity and claim.quantity.unit == "x" and any(token.time for token in phrase.tail):
        return "change"
    if lead[:1] in (["to"], ["from"]) and not {"due", "attributable", "related", "resulted"} & {*lead[1:3]}:
        return None
    for index, word in enumerate(after[: 2 if claim.noun or after[:1] in (["net"], ["year"]) else 1]):
        is_compared = claim.against or "than" in after or any(token.time for token in phrase.tail[index : index + 3])
        if word in cues.MOVES - cues.VERBS and (word not in cues.ONLY_BEFORE_A_BASE or is_compared):
            is_of_a_time = word == "over" and not claim.against
            if not is_of_a_time:
                return word
    if lead[:1] and lead[0] in cues.MOVES - cues.ONLY_BEFORE_A_BASE:
        return lead[0]
    if lead[:1] == ["by"] and not {"offset", "driven", "led", "followed", "caused", "impacted"} & {*lead[1:3]}:
        return next((word for word in (*lead, *phrase.earlier) if word in cues.MOVES), None)
    nouns = cues.MOVES - cues.ROSE - cues.FELL - cues.ONLY_BEFORE_A_BASE | {"increases", "decreases", "declines"}
    if lead[:1] and lead[0] in ("of", "was", "were", "is", ":"):
        for index, word in enumerate(lead[1:14], 1):
            if word in nouns and (index == 1 or lead[index - 1] in ("in", "") or word in ("higher", "lower")):
                return word
            if word in ("due", "by", "from", "with", "was", "were", "to", "included"):
                break
    is_timed = [token.word for token in phrase.head if not token.time][-1:]
    return is_timed[0] if is_timed and is_timed[0] in cues.ROSE | cues.FELL else None


def _move(claim: Claim, word: str) -> None:
    claim.direction, claim.valence = cues.direction_of(word), cues.valence_of(word)


def _read_subject(claim: Claim, phrase: _Phrase, before: Claim | None) -> None:
    claim.own = words_of(phrase.head) | (words_of(phrase.tail) - claim.whole)
    claim.near = claim.own
    claim.abbreviations = abbreviations([token.word for token in (*phrase.head[-12:], phrase.figure, *phrase.tail[:8])])
    if before is None:
        return
    before_has_words = phrase.figure.start - before.end > 8 or not phrase.head
    opens = phrase.head[0].word if phrase.head else ""
    says_nothing = not claim.own - (cues.FRAME if claim.role is Role.CHANGE else cues.IDLE) - LIGHT - {claim.noun}
    is_more_of_it = (
        (before.is_a_key and phrase.lead[:1] in (["was"], ["is"]))
        or claim.is_base
        or claim.is_arrival
        or (says_nothing and not claim.noun)
        or opens in ("or", "(")
    )
    between = [
        token.word for token in phrase.head if token.word not in ("the", "our", "s", "its", "out") and not token.time
    ]
    if (
        between == ["of"]
        and phrase.figure.start - before.end < 30
        and claim.scenario is Scenario.ACTUAL
        and claim.quantity
        and before.quantity
        and claim.quantity.unit == before.quantity.unit
    ):
        claim.is_of_all, claim.group, before.noun = True, before.group + 1, before.noun or claim.noun
        before.own = before.near = claim.near = claim.own | before.near
    elif not _CARRIES_ON.isdisjoint(token.word for token in phrase.head):  # "we added 23, which takes us to 324"
        claim.group, claim.near = before.group + 1, claim.own | (before.near - _FLOWS if says_nothing else frozenset())
        claim.direction = claim.valence = 0
    elif claim.quantity and claim.quantity.ranged and not phrase.head:
        claim.near, claim.group, claim.role = claim.own | before.near, before.group + 1, before.role
    elif (says_nothing and "when" in phrase.lead) or (
        says_nothing and before.noun and claim.quantity and len(claim.quantity.unit) == 3
    ):
        claim.near, claim.group = claim.own | before.near, before.group + 1
    elif (
        (says_nothing and claim.role is Role.CHANGE)
        or is_more_of_it
        or (_is_listed(phrase) and phrase.earlier and not before_has_words)
    ):
        claim.near, claim.group = claim.own | before.near, before.group
        claim.noun = claim.noun or ("" if claim.quantity and claim.quantity.unit else before.noun)
    else:
        claim.group = before.group + 1
        if (
            before.noun and not claim.noun and claim.quantity and not claim.quantity.unit
        ):  # "won 8 customers and lost 5"
            claim.near = claim.own | {before.noun}
        if _is_listed(phrase) or claim.role is Role.SHARE:  # "costs of $4M for payroll and $2M for travel"
            claim.near = claim.own | (before.near - before.own)


def _lend_back(claims: list[Claim], phrases: list[_Phrase]) -> None:
    """In "from 12 to 31 clinics" and "$4M and $3M of goodwill", the last figure's words are the first one's too."""
    for index in range(len(claims) - 2, -1, -1):
        claim, following = claims[index], claims[index + 1]
        is_joined = following.is_arrival or _is_listed(phrases[index + 1])
        if is_joined and not words_of(phrases[index].tail):
            claim.near |= words_of(phrases[index + 1].tail) - following.whole
            if claim.quantity and following.quantity and claim.quantity.unit == following.quantity.unit:
                claim.noun = claim.noun or following.noun
                if following.role is Role.SHARE:
                    claim.role, claim.whole = Role.SHARE, following.whole
        if following.is_base and following.direction and claim.role is not Role.CHANGE and not claim.direction:
            claim.direction = following.direction  # "$5M, up from $4M"


def _place_in_time(claims: list[Claim], phrases: list[_Phrase], tokens: list[Token]) -> None:
    listed = _listed_times(claims, phrases, tokens)
    used = {token for token in listed.values()}
    for claim, phrase in zip(claims, phrases, strict=True):
        own = [*phrase.head, phrase.figure, *phrase.tail, *phrase.rest]
        at = len(phrase.head)
        times = [(index, token) for index, token in enumerate(own) if token.time and token not in used]
        times.sort(key=lambda found: _distance(found[0], at, len(phrase.tail)))
        for index, token in times:
            is_a_multiple = (
                claim.role is Role.CHANGE and bool(claim.quantity and claim.quantity.unit == "x") and index > at
            )
            is_base = is_a_multiple or token.compares or _is_base_time(own, index, claim)
            if is_base and not claim.is_base:
                claim.since = claim.since or token.time
            elif (
                index > at + len(phrase.tail) and len(words_of(own[at + len(phrase.tail) + 1 : index]) - cues.FRAME) > 0
            ):
                claim.setting = claim.setting or (
                    token.time if isinstance(token.time, When) else None
                )  # another phrase's
            elif _is_attached(own, index):
                claim.time = claim.time or token.time
        if claim in listed:
            claim.time = listed[claim].time
        elif "when" in phrase.lead[:4] and (earlier := [one for one in tokens if one.time and one.end < claim.start]):
            claim.time, claim.since = earlier[-1].time, Ago(None)
    _share_times(claims)


def times_in(tokens: list[Token], claim: Claim) -> tuple[Time | None, Time | None]:
    """The time that a clause or a header is about, and the one that it is compared with."""
    timed = [
        (token.compares or _is_base_time(tokens, index, claim), token)
        for index, token in enumerate(tokens)
        if token.time
    ]
    main, base = (next((token.time for is_base, token in timed if is_base == wanted), None) for wanted in (False, True))
    return main, base


def _distance(index: int, at: int, tail: int) -> tuple[int, int]:
    """A time right after the figure comes first, then those before it, then those further on."""
    return (0 if at < index <= at + tail else 1 if index < at else 2), abs(index - at)


def _is_attached(tokens: list[Token], index: int) -> bool:
    """The year of "the 2015 Plan" names a thing, and dates nothing."""
    time = tokens[index].time
    if not isinstance(time, When) or time.span != 12 or tokens[index].end - tokens[index].start > 4:
        return True
    following = tokens[index + 1].word if index + 1 < len(tokens) else ""
    return following not in ("plan", "notes", "senior", "convertible", "credit", "program", "act", "term")


def _is_base_time(tokens: list[Token], index: int, claim: Claim) -> bool:
    for token in reversed(tokens[max(0, index - 7) : index]):
        if token.word in _LEADS_TO_A_BASE:
            is_idle = token.word in ("on", "over", "from") and claim.role is not Role.CHANGE and not claim.direction
            return not is_idle
        if not token.word.isalpha() or words_of([token]) - _BEFORE_A_BASE:
            return False
    return False


def _listed_times(claims: list[Claim], phrases: list[_Phrase], tokens: list[Token]) -> dict[Claim, Token]:
    """Pairs "$4M and $3M" with "2019 and 2018", in their order."""
    time_lists: list[list[Token]] = []
    is_open = False
    for token in tokens:
        if token.time:
            if not is_open:
                time_lists.append([])
            time_lists[-1].append(token)
        is_open = bool(token.time) or (is_open and token.word in (",", "and", "the", "in", "for", "at", "as", "of"))
    runs: list[list[Claim]] = []
    for index, (claim, phrase) in enumerate(zip(claims, phrases, strict=True)):
        is_next = index and phrase.head and _is_listed(phrase) and not any(t.time for t in phrase.head)
        if is_next and not any(token.time for token in phrases[index - 1].tail) and _are_alike(runs[-1][-1], claim):
            runs[-1].append(claim)
        else:
            runs.append([claim])
    paired: dict[Claim, Token] = {}
    for run in runs:
        fitting = [times for times in time_lists if len(times) == len(run) > 1]
        if fitting:
            nearest = min(
                fitting, key=lambda times: min(abs(times[0].start - run[-1].end), abs(run[0].start - times[-1].end))
            )
            paired |= dict(zip(run, nearest, strict=True))
    return paired


def _are_alike(one: Claim, other: Claim) -> bool:
    return bool(one.quantity and other.quantity and one.quantity.unit == other.quantity.unit)


def _share_times(claims: list[Claim]) -> None:
    """A figure with no time of its own has that of its group, or else of the sentence."""
    latest: Time | None = None
    for group in sorted({claim.group for claim in claims}):
        mates = [claim for claim in claims if claim.group == group]
        mains, bases = [c for c in mates if not c.is_base], [c for c in mates if c.is_base]
        time = next((claim.time for claim in mains if claim.time), latest)
        since = next((claim.since for claim in mains if claim.since), None)
        since = since or next((c.time for c in bases if c.time and c.scenario is Scenario.ACTUAL), None)
        for before, claim in pairwise([None, *mates]):
            assert claim is not None
            if not claim.is_base:
                is_of_the_base = before and before.is_base and before.time and claim.role is Role.SHARE
                claim.time = claim.time or (before.time if before and (is_of_the_base or not before.is_base) else None)
                claim.time = claim.time or time
                claim.since = claim.since or (since if since != claim.time else None)
            elif claim.scenario is not Scenario.ACTUAL:
                claim.time, claim.is_base = claim.time or time, False
            else:
                claim.time = claim.time or (before.time if before and before.is_base else None)
                claim.time, claim.since = claim.time or next((c.since for c in mains if c.since), None), time
        latest = time
