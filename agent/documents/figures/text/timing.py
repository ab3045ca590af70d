"""Which of a sentence's times each figure is of, and which it is compared with."""

from itertools import pairwise

from agent.documents.facts import Scenario
from agent.documents.figures.text import cues
from agent.documents.figures.text.claims import Claim, Role
from agent.documents.figures.text.phrases import Phrase
from agent.documents.figures.text.times import Ago, Time, When
from agent.documents.figures.text.tokens import Token, words_of
from agent.documents.figures.text.words import words

_BEFORE_A_BASE = words("year fiscal comparable corresponding start beginning same period end half twice double")
_NAMED_BY_A_YEAR = ("plan", "notes", "senior", "convertible", "credit", "program", "act", "term")
_JOINS_TIMES = (",", "and", "the", "in", "for", "at", "as", "of")


def place_in_time(claims: list[Claim], phrases: list[Phrase], tokens: list[Token]) -> None:
    listed = _listed_times(claims, phrases, tokens)
    for claim, phrase in zip(claims, phrases, strict=True):
        _take_own_times(claim, phrase, set(listed.values()))
        earlier = [token.time for token in tokens if token.time and token.end < claim.start]
        if claim in listed:
            claim.time = listed[claim].time
        elif "when" in phrase.lead[:4] and earlier:  # "up on September, when it grew 6%"
            claim.time, claim.since = earlier[-1], Ago(None)
    _carry_times_on(claims, phrases)


def _carry_times_on(claims: list[Claim], phrases: list[Phrase]) -> None:
    """Within each group of figures, and from one group to the next."""
    opening: Time | None = None  # "In 2019, ..." holds for the whole sentence, and a later time only may
    latest: Time | None = None
    for number in sorted({claim.group for claim in claims}):
        group = [claim for claim in claims if claim.group == number]
        time = _share_times(group, opening if opening == latest else None)
        for claim in group:
            claim.setting = claim.setting or (latest if isinstance(latest, When) else None)
        if group[0] is claims[0] and any(token.time == time for token in phrases[0].head[:-1]):
            opening = time
        latest = time or latest


def times_in(tokens: list[Token], claim: Claim) -> tuple[Time | None, Time | None]:
    """The time that a clause or a header is about, and the one that it is compared with."""
    timed = [(token.time, _is_a_base(tokens, at, claim)) for at, token in enumerate(tokens) if token.time]
    main = next((time for time, is_base in timed if not is_base), None)
    return main, next((time for time, is_base in timed if is_base), None)


def _take_own_times(claim: Claim, phrase: Phrase, taken: set[Token]) -> None:
    """A time right after the figure comes first, then those before it, then those further on."""
    own = [*phrase.head, phrase.figure, *phrase.tail, *phrase.rest]
    figure, beyond = len(phrase.head), len(phrase.head) + 1 + len(phrase.tail)
    for at in (*range(figure + 1, beyond), *range(figure - 1, -1, -1), *range(beyond, len(own))):
        time = own[at].time
        if time is None or own[at] in taken or _names_a_thing(own, at):
            continue
        if _opens_a_stretch(own, at) and claim.time is None:
            claim.group = claim.end if claim.is_base else claim.group  # a group of its own, to lend no other its time
            claim.since, claim.time, claim.is_base = time, own[at + 2].time, False
            return
        is_multiplied = phrase.quantity.unit == "x" and at > figure  # "2.3x what it was in June"
        if (is_multiplied or _is_a_base(own, at, claim)) and not claim.is_base:
            claim.since = claim.since or time
        elif words_of(own[beyond:at]) - cues.FRAME:  # it may be another phrase's
            claim.setting = claim.setting or (time if isinstance(time, When) else None)
        else:
            claim.time = claim.time or time


def _names_a_thing(tokens: list[Token], at: int) -> bool:
    """The year of "the 2015 Plan" dates nothing."""
    is_a_bare_year = isinstance(tokens[at].time, When) and tokens[at].end - tokens[at].start == 4
    is_a_year = is_a_bare_year and getattr(tokens[at].time, "span", None) == 12
    return is_a_year and any(token.word in _NAMED_BY_A_YEAR for token in tokens[at + 1 : at + 2])


def _is_a_base(tokens: list[Token], at: int, claim: Claim) -> bool:
    if tokens[at].compares:
        return True
    for token in reversed(tokens[max(0, at - 7) : at]):
        if token.word in ("on", "over", "from", "between"):
            return (
                claim.role is Role.CHANGE
                or bool(claim.direction or (claim.quantity and claim.quantity.signed))
                or _opens_a_stretch(tokens, at)
            )
        if token.word in cues.LEADS_TO_A_BASE:
            return True
        if not token.word.isalpha() or words_of([token]) - _BEFORE_A_BASE:
            return False
    return False


def _opens_a_stretch(tokens: list[Token], at: int) -> bool:
    """As March does in "from March to August"."""
    around = [token.word for token in tokens[max(0, at - 1) : at + 2 : 2]]
    is_joined = around in (["from", "to"], ["from", "through"], ["between", "and"])
    return is_joined and any(token.time for token in tokens[at + 2 : at + 3])


def _listed_times(claims: list[Claim], phrases: list[Phrase], tokens: list[Token]) -> dict[Claim, Token]:
    """Pairs "$4M and $3M" with "2019 and 2018", in their order."""
    lists, paired = _lists_of_times(tokens), dict[Claim, Token]()
    for run in _lists_of_figures(claims, phrases):
        fitting = [times for times in lists if len(times) == len(run) > 1]
        gaps = [min(abs(times[0].start - run[-1].end), abs(run[0].start - times[-1].end)) for times in fitting]
        if fitting:
            paired |= dict(zip(run, fitting[gaps.index(min(gaps))], strict=True))
    return paired


def _lists_of_times(tokens: list[Token]) -> list[list[Token]]:
    lists: list[list[Token]] = []
    is_open = False
    for token in tokens:
        if token.time:
            if not is_open:
                lists.append([])
            lists[-1].append(token)
        is_open = bool(token.time) or (is_open and token.word in _JOINS_TIMES)
    return lists


def _lists_of_figures(claims: list[Claim], phrases: list[Phrase]) -> list[list[Claim]]:
    runs = [claims[:1]]
    for claim, (before, phrase) in zip(claims[1:], pairwise(phrases), strict=True):
        has_own_time = any(token.time for token in (*before.tail, *phrase.head))
        if phrase.head and phrase.is_listed and not has_own_time and before.quantity.unit == phrase.quantity.unit:
            runs[-1].append(claim)
        else:
            runs.append([claim])
    return runs


def _share_times(group: list[Claim], opening: Time | None) -> Time | None:
    """A figure with no time of its own has its group's, which is returned, or else the sentence's."""
    mains = [claim for claim in group if not claim.is_base]
    time = next((claim.time for claim in mains if claim.time), opening)
    said_since = next((claim.since for claim in mains if claim.since), None)
    since = said_since or _time_of_the_base(group)
    for before, claim in zip([None, *group], group, strict=False):
        if not claim.is_base:
            _place_a_main_figure(claim, before, time, since)
        elif claim.scenario is not Scenario.ACTUAL:
            claim.time, claim.is_base = claim.time or time, False
        else:
            _place_a_base(claim, before, time, said_since)
    return time


def _time_of_the_base(group: list[Claim]) -> Time | None:
    bases = (claim.time for claim in group if claim.is_base and claim.scenario is Scenario.ACTUAL)
    return next(filter(None, bases), None)


def _place_a_main_figure(claim: Claim, before: Claim | None, time: Time | None, since: Time | None) -> None:
    if before and (not before.is_base or claim.role is Role.SHARE):
        claim.time = claim.time or before.time
    claim.time = claim.time or time
    if since != claim.time:
        claim.since = claim.since or since


def _place_a_base(claim: Claim, before: Claim | None, time: Time | None, since: Time | None) -> None:
    """It is of the time that its group is compared with."""
    if before and before.is_base:
        claim.time = claim.time or before.time
    claim.time, claim.since = claim.time or since, time
