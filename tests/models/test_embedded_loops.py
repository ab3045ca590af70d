import random

import pytest

from agent.models.embedded.loops import before_loop

RISK = "Customers may leave when prices rise, which would hurt the plan."


def test_a_list_that_only_counts_on_keeps_its_first_item():
    text = "# Risks\n" + "".join(f"{n}. {RISK}\n" for n in range(8, 14))
    assert before_loop(text, 160) == f"# Risks\n8. {RISK}"


def test_the_cut_falls_at_the_end_of_a_sentence():
    start = "A late launch would hurt the plan. "
    assert before_loop(start + f"{RISK} " * 5, 160) == start + RISK


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"| Week {n} | [to confirm] | [to confirm] | [to confirm] |\n" for n in range(60)),
        "".join(f"## {name}\n- Owner: [to confirm]\n- Date: [to confirm]\n\n" for name in "ABCDEFGH"),
        "".join(f"{n}.5 is the total for this region in this month\n" for n in range(30)),
        "|" + " --- |" * 20,
        f"{RISK}\n{RISK}\n",
        "",
    ],
)
def test_regular_text_is_not_a_loop(text):
    assert before_loop(text, 160) is None


def test_any_loop_is_found_and_what_came_before_it_is_kept():
    rng = random.Random(1)

    def sentences(count):
        return "".join(" ".join(f"w{rng.randrange(999)}" for _ in range(8)) + ".\n" for _ in range(count))

    for _ in range(50):
        start, passage = sentences(rng.randrange(200)), sentences(rng.randint(1, 12))
        assert before_loop(start + passage, 160) is None
        looping = start + passage * 7 + passage[: rng.randrange(len(passage))]
        assert before_loop(looping, 160) == (start + passage).rstrip()
