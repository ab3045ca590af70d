import pytest

from agent.coding.context import wording

TRACEBACK = 'Traceback (most recent call last):\n  File "/srv/app/cart.py", line 3, in total\nKeyError: 1'


@pytest.mark.parametrize(
    "task",
    [
        "Create a Python function to check if two strings are anagrams",
        "please add type hints to src/shop/cart.py",
        "Can you fix the failing tests?",
        "Refactor the billing code",
        "Write a bash script that writes a weekly report",
        "In utils.ts rename parseDate() to readDate()",
        "Add a /health endpoint",
        f"I get this:\n{TRACEBACK}",
    ],
)
def test_code_changes(task):
    assert wording.is_code_change(task)


@pytest.mark.parametrize(
    "task",
    [
        "Write a blog post about Python functions",
        "Write a job description for a Node.js engineer",
        "Create a launch plan for our REST API",
        "What does cart.py do?",
        "Fix the wording of the second paragraph",
        "Build a financial model for next year",
        "Write a summary of main.py",
        "Add a section on churn",
    ],
)
def test_other_work(task):
    assert not wording.is_code_change(task)


def test_after_a_coding_task_less_needs_saying():
    assert wording.is_code_change("also handle empty strings", after_code=True)
    assert not wording.is_code_change("also handle empty strings")
    assert not wording.is_code_change("write an announcement of it", after_code=True)
