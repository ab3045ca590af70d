"""What must agree between a recorded document and one that today's code finished.

It imports nothing of the product, since it also runs under earlier releases.
"""

import re
from collections import Counter
from pathlib import PurePath

SOURCES = "<!-- journeyman:sources"
# Earlier releases put these into every document. Each may be missing now, and may not be different.
ONCE_ADDED = re.compile(
    r"^## Key figures\n\n(?:\|.*\n)+"
    r"|^These figures cover all rows of the data\..*\n"
    r"|^## How the figures are defined\n\n(?:- \*\*.*\n)+",
    re.MULTILINE,
)
NUMBER = re.compile(r"-?\$?\d+(?:[.,]\d+)*[%KM]?")


def as_compared(recorded, found):
    """A chart may stand elsewhere, and Sources may be worded anew as long as it lists the same numbers."""
    if recorded is None or found is None or recorded == found:
        return recorded, found
    recorded = ONCE_ADDED.sub(lambda part: part[0] if part[0] in found else "", recorded)
    return _parts(recorded), _parts(found)


def _parts(text):
    body, _, sources = text.partition(SOURCES)
    paragraphs = re.split(r"\n{2,}", body.strip("\n"))
    charts = [paragraph for paragraph in paragraphs if paragraph.startswith("![")]
    listed = NUMBER.findall(" ".join(re.findall(r"\*\*.*?\*\*", sources)))
    return {
        "text": [paragraph for paragraph in paragraphs if paragraph not in charts],
        "charts": charts,
        "sources": sorted(set(listed) & set(NUMBER.findall(body))),
    }


def other_figures(recorded, found):
    """Those that only the one end has, and those that only the other has.

    A part that is no longer added takes its figures with it, and today's check passes claims with no digits too.
    """
    before, now = (Counter(map(tuple, end["figures"])) for end in (recorded, found))
    for path, text in recorded["files"].items():
        for part in ONCE_ADDED.findall(text):
            if part not in found["files"].get(path, ""):
                before -= Counter((PurePath(path).name, number, "sourced") for number in NUMBER.findall(part))
    gained = [one for one in (now - before).elements() if one[2] != "sourced" or NUMBER.search(one[1])]
    return list((before - now).elements()), gained
