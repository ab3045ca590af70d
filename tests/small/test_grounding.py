"""A small model may not add a product, a cause or an event to its inputs."""

import pytest

from agent.small.grounding import Grounds
from tests.support.providers import Say, in_turn

NOTES = "We launched online booking for clinics. Two clinics left because of slow reports."
KEPT = "We should improve reports for clinics."
INVENTED = "Our telemedicine integration will help."


@pytest.mark.parametrize(
    ("sentence", "added"),
    [
        (KEPT, []),
        ("Clinics left due to slow reports.", []),
        ("We recently launched online booking.", []),
        (INVENTED, ["telemedicine", "integration"]),
        ("Clinics left after the price increase.", ["the price increase"]),
        ("Clinics left due to high prices.", ["due to high prices"]),
        ("Clinics left due to online booking.", ["due to online booking"]),
        ("Call clinics who have not yet upgraded.", ["who have not yet upgraded"]),
        ("We should lower churn_rate.", ["churn_rate"]),
    ],
)
def test_what_a_sentence_adds(sentence, added):
    assert Grounds(NOTES).added_by(sentence) == added


async def written(small_step, tmp_path, respond):
    step = {"prompt": "Write.", "tools": [], "produces": ["plan.md"], "sections": {"Plan": "What next?"}}
    result, requests = await small_step(respond, {"notes.md": NOTES}, **step)
    return next((tmp_path / "out").rglob("plan.md")).read_text(), " ".join(result.notices), requests


async def test_an_invented_sentence_is_left_out_and_the_user_is_told(small_step, tmp_path):
    respond = in_turn(Say(f"{INVENTED} {KEPT}"), Say(f"{KEPT} Online booking can help clinics."))
    text, notices, requests = await written(small_step, tmp_path, respond)
    assert f"{KEPT} Online booking can help clinics." in text and "telemedicine" not in text
    assert len(requests) == 2 and "were left out" in notices


async def test_a_section_with_nothing_else_is_marked_for_a_person(small_step, tmp_path):
    text, notices, requests = await written(small_step, tmp_path, lambda _: Say(INVENTED))
    assert "[to confirm]" in text and "telemedicine" in notices and len(requests) == 3
