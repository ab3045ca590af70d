import pytest

from agent.writing.replies import document_in, is_a_claim


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("Saved report.md", True),
        ("Done.", True),
        ("The report has been written to the file.", True),
        ("", True),
        ("# Report\nWe saved time.", False),
        ("26.5% of customers churned.", False),
        ("Roses are red, and so is our balance sheet.", False),
    ],
)
def test_a_claim_is_told_from_a_document(text, claim):
    assert is_a_claim(text, "report.md") is claim


REPORT = "# Report\n\nRun it:\n\n```sh\nmake\n```\n\nLet me know if you have questions."


@pytest.mark.parametrize(
    ("reply", "saved"),
    [
        ("The table has no revenue column. Could you send a file with revenue by month?", None),
        ("Which audience is this note for: investors or the team?", None),
        ("I'm sorry, but I can't write this, because all 137 rows are blank.", None),
        ("There is no revenue column, so the note cannot be written from this data.", None),
        (f"Sure! Here's the report:\n\n```markdown\n{REPORT}\n```\n\nLet me know if you'd like changes!", REPORT),
        (f"Here is the report.\n\n---\n\n{REPORT}\n\nWould you like me to shorten it?", REPORT),
        (REPORT, REPORT),
        ("26.54% of customers churned.", ...),
        ("26.54% of customers churned. Would you like me to break that down?", "26.54% of customers churned."),
        ("Hi all,\n\nCould you send your hours by Friday?", ...),
        ("- Why did you sign up?\n- What nearly stopped you?", ...),
        ("To install it, run:\n\n```\nmake\n```\n\nThat is all.", ...),
    ],
)
def test_only_the_document_in_a_reply_is_saved(reply, saved):
    assert document_in(reply, "report.md") == (reply if saved is ... else saved)


def test_code_is_taken_from_its_first_fence():
    reply = "Here is the script:\n```python\nprint(1)\nprint('I cannot')\n```\nRun it:\n```sh\npython a.py\n```"
    assert document_in(reply, "a.py") == "print(1)\nprint('I cannot')"
