"""The English that says which way a figure moved and what it is compared with. It binds; only values give verdicts."""

import re

from agent.documents.facts import Scenario
from agent.documents.figures.text.words import words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ROSE = _set(
    "increased increases increasing grew grown grows growing rose risen rises rising climbed climbs climbing jumped "
    "surged soared expanded widened accelerated lengthened extended"
)
FELL = _set(
    "decreased decreases decreasing fell fallen falls falling declined declines declining dropped drops dropping "
    "dipped slipped slid shrank shrunk shrinking contracted narrowed slowed "
    "decelerated softened tumbled slumped reduced lowered eased shortened plunged"
)
UP = ROSE | _set(
    "increase growth grow rise jump uptick up higher wider more greater larger above over exceeded exceeding excess"
)
DOWN = FELL | _set(
    "decrease decline drop fall dip reduction reductions down lower narrower less fewer smaller below under short"
)
BETTER = _set("improved improving improvement better beat beating ahead outperformed favorable favourable")
WORSE = _set("worsened worsening deteriorated worse missed missing behind shy adverse unfavorable unfavourable")
MOVED = _set("change changed changes difference variance moved")
MOVES = UP | DOWN | BETTER | WORSE | MOVED
ONLY_BEFORE_A_BASE = _set("above over below under short ahead behind shy more less fewer")
VERBS = (
    ROSE | FELL | _set("beat beating missed missing exceeded exceeding outperformed improved worsened changed moved")
)
MULTIPLES = {"doubled": 2.0, "tripled": 3.0, "trebled": 3.0, "quadrupled": 4.0, "halved": 0.5}
GREATER = dict.fromkeys(("more", "higher", "greater", "larger", "bigger"), 1)
GREATER |= dict.fromkeys(("less", "fewer", "lower", "smaller"), -1)
MOST = _set("best leading strongest highest largest biggest greatest most top maximum")
LEAST = _set("worst weakest lowest smallest fewest least minimum")

REFERS_BACK = _set("it its they them their that those these this latter former such")
COMPARES = _set("compared versus vs against than relative comparison")
LEADS_TO_A_BASE = COMPARES | ONLY_BEFORE_A_BASE | _set("from since on exceeded beat between")
FILLS = _set("the a an our its to with of in for at as same period end")
ENDS_A_CLAUSE = _set("; but while whereas although though because offset offsetting which so — – -- / | · •")
ENDS_A_PHRASE = _set(
    ", and or with including excluding due driven led primarily mainly reflecting resulting after plus ( ) taking "
    "bringing leaving giving representing"
)
HEDGES = _set(
    "approximately about around roughly nearly almost some just only over under a an the another further slightly "
    "positive negative ~ more less than now still"
)
LINKS = _set("was were is are at reached reaching hit totaled totalled stood stands : =")

SCENARIOS = dict.fromkeys(("plan", "planned", "budget", "budgeted", "forecast"), Scenario.PLAN)
SCENARIOS |= dict.fromkeys(("target", "goal"), Scenario.GOAL)
SCENARIO_WORDS = words(" ".join(SCENARIOS))
OF_A_GAP = SCENARIO_WORDS | words("variance gap")

LOSS = _set("loss losses lost deficit used outflow outflows negative")
GAIN = _set("profit profits gain gains income earnings surplus provided generated inflow inflows positive additions")
COSTS = words("cost expense spend churn burn loss debt lost attrition payroll rent marketing hosting contraction used")
NAMES_A_CHANGE = re.compile(
    r"(?i)\b(?:change|increase|decrease|inc|variance|var|growth|difference|diff|delta|movement|vs|yoy|mom|qoq|variation|sequential)\b"
    r"|year.over.year|Δ|\+/-"
)
FLOWS = words("new add win sign onboard gain lost left churn cancel")
ALL = words("total sum combined altogether")
STATISTICS = {
    "average": words("average typical"),
    "highest": words(" ".join(MOST)),
    "lowest": words(" ".join(LEAST)),
}
# A sentence that uses only these besides a fact's name is about that fact.
FRAME = words(
    " ".join([*MOVES, *LINKS, *SCENARIOS, *LOSS, *GAIN, *MULTIPLES, *HEDGES])
    + " ended end close closed closing finish finished came come made make take takes took bring brings brought stand "
    "sit sits sat ran run running record recorded report reported post posted recognized recognised incurred company "
    "business month quarter year period fiscal amount amounted spend left land landed serve pay figure hold held "
    "remain remained stay stayed flat slightly sharply significantly again give gives gave us leaves point saw overall "
    "including"
)
IDLE = FRAME - words(" ".join([*LOSS, *GAIN, "growth"]))  # those of them that could name no measure


def direction_of(word: str) -> int:
    return 1 if word in UP else -1 if word in DOWN else 0


def valence_of(word: str) -> int:
    """Doubled for a word that, said of a cost against its plan, may mean more or less."""
    return (1 if word in BETTER else -1 if word in WORSE else 0) * (2 if word in ("ahead", "behind", "shy") else 1)


def polarity_of(word: str) -> int:
    return 1 if word in GAIN else -1 if word in LOSS else 0


def negative_is(name: str) -> int:
    """What a minus means in a row whose name allows both signs. The word in brackets is the one that it stands for."""
    name = re.sub(r"(?i)income tax", "tax", name)
    found = [
        (-1 if word.lower() in ("expense", "expenses") and "(" in name else polarity_of(word.lower()), bool(opens))
        for opens, word in re.findall(r"(\(?)([A-Za-z]+)", name)
    ]
    if {1, -1} <= {polarity for polarity, _ in found}:
        return next((polarity for polarity, is_bracketed in found if polarity and is_bracketed), -1)
    return -1 if re.match(r"(?i)(?:net|operating)[ _](?:income|profit|earnings)|profit\b", name) else 0
