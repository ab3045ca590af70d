"""The words of a text that carry its meaning, for search and for comparing entries."""

from agent.words import search_words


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


def key_words(text: str) -> list[str]:
    """The distinct words that carry meaning, or all of them if none does."""
    every = list(dict.fromkeys(search_words(text)))
    return [word for word in every if word not in STOP_WORDS] or every
