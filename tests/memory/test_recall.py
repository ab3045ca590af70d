import random

import pytest

from agent.memory import ranking
from agent.memory.entries import Draft
from agent.memory.long_term import Memory
from agent.memory.recall import LEFT_OUT, MOST_PREFERENCES, recall, similar_task


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path)


def texts(entries):
    return [entry.text for entry in entries]


def test_search_ranks_by_rare_words_and_returns_only_matches(memory):
    memory.add_many(["Customers churned after the price rise", "Customers like the app", "Lunch is at noon"])
    assert texts(memory.search("Why do customers churn?")) == [
        "Customers churned after the price rise",
        "Customers like the app",
    ]
    assert len(memory.search("customers", k=1)) == 1
    assert memory.search("customers", k=0) == memory.search("customers", kinds=["task"]) == []


def test_an_entry_gains_from_the_one_stored_before_it(memory):
    memory.add_many(["Which database for billing?", "We chose Postgres", "a1", "a2", "a3", "We chose blue"])
    found = texts(memory.search("billing database we chose"))
    assert found.index("We chose Postgres") < found.index("We chose blue")


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Die Straße in Zürich", "STRASSE zurich"),
        ("売上は円で報告する", "売上"),
        ("Выручка в евро", "выручка"),
        ("राजस्व रुपये में", "राजस्व"),
        ("monthly_charges is text", "charge"),
        ("To be or not to be", "not to be"),
    ],
)
def test_search_in_any_script(memory, text, query):
    memory.add_many([text, "Something unrelated"])
    assert texts(memory.search(query)) == [text]


def test_a_query_is_never_syntax(memory):
    entry = memory.add("revenue")
    rng = random.Random(5)
    pieces = [*"\"'*^-:(){}_\0\ud800é½ि", " AND ", " NEAR", "words:", " "]
    for _ in range(150):
        assert memory.search("".join(rng.choices(pieces, k=6)) + " revenue") == [entry]
    assert memory.search("") == memory.search("?!") == []


def test_an_old_entry_is_found_when_all_its_words_are_common(tmp_path, memory, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_MATCHES", 50)
    colours, rng = ["red", "green", "blue", "black", "white", "grey", "pink", "brown"], random.Random(2)
    target = memory.add(" ".join(colours))
    memory.add_many(f"{n} {' '.join(rng.sample(colours, 4))}" for n in range(1500))
    Memory(tmp_path, scope="workspace:other").add_many(f"{n} {target.text}" for n in range(300))
    assert target in memory.search(target.text, 3)
    assert len(memory.search("red", 400)) == 400


def test_preferences_come_first_whatever_the_query_and_budget(memory):
    note, old, new = memory.add_many(["Churn rose in May", "Amounts in EUR", "Use bullet points"])
    assert recall(memory, "churn", budget_tokens=100) == [new, old, note]
    assert recall(memory, "churn", budget_tokens=0) == [new, old]
    assert recall(memory, "churn", budget_tokens=100, kinds=["lesson"]) == [new, old]


def test_preferences_past_the_limit_are_counted_in_a_note(memory):
    added = memory.add_many(f"Mention product{n}" for n in range(MOST_PREFERENCES + 3))
    memory.add("Be " + "very " * 2000, kind="preference")
    *applied, notice = recall(memory, "anything", budget_tokens=100)
    assert applied == added[:2:-1]
    assert notice.id == LEFT_OUT and notice.text.startswith("4 of 54 preferences were left out")


def test_a_scope_overrides_a_preference_for_everywhere(tmp_path, memory):
    own = memory.add("Amounts in USD")
    general = memory.add("Amounts in EUR", scope="everywhere")
    assert recall(memory, "update", budget_tokens=100) == [own]
    assert recall(Memory(tmp_path, scope="workspace:other"), "update", budget_tokens=100) == [general]


def test_the_budget_skips_what_does_not_fit(memory):
    memory.add_many(["Churn in May " + "was discussed " * 30, "Churn in May was 3%", "Churn in May beat April"])
    found = recall(memory, "churn in May", budget_tokens=10)
    assert len(found) == 1 and len(found[0].text) // 3 <= 10


def test_weak_matches_are_left_out(memory):
    metric, _, _ = memory.add_many(
        [
            Draft("Churn: customers lost over customers at the start", kind="metric"),
            Draft("Write a launch announcement for the mobile app", kind="task"),
            "The office printer needs a firmware update soon",
        ]
    )
    query = "Write the quarterly investor update with churn and growth"
    assert len(memory.search(query)) == 3
    assert recall(memory, query, budget_tokens=500) == [metric]


@pytest.mark.parametrize(
    ("past", "task", "alike"),
    [
        ("Write the Q3 2025 investor update", "Please draft our Q1 2026 investor update.", True),
        ("Report MRR for September from data/sep.csv", "Report MRR for Oct 2025 from export-10.csv", True),
        ("Summarise sales for 2025-09", "summarise sales for last month", True),
        ("List refunds since 3 March 2025", "List refunds since 2025-04-01", True),
        ("Sum the revenue in 2024", "Sum the revenue in 2025", True),
        ("Report MRR for September", "Report churn for September", False),
        ("Report MRR for September", "Report MRR for Q3", False),
        ("Report MRR for September", "Report MRR for September by plan", False),
        ("List customers who churned", "List customers who have not churned", False),
        ("List the top 5 customers", "List the top 10 customers", False),
        ("List orders > 100", "List orders < 100", False),
        ("Plan for 2000 users", "Plan for 2050 users", False),
        ("Convert EUR to USD", "Convert USD to EUR", False),
        ("Write the summary to a.md", "Write the summary to a.pdf", False),
    ],
)
def test_a_similar_task_differs_only_in_period_or_file(memory, past, task, alike):
    entry = memory.add(past, kind="task", data={"status": "completed"})
    assert similar_task(memory, task) == (entry if alike else None)


def test_the_newest_success_in_scope_is_offered(memory):
    for month, status, scope in [
        ("May", "completed", None),
        ("June", "completed", None),
        ("July", "failed", None),
        ("August", "completed", "workspace:other"),
    ]:
        memory.add(f"Report MRR for {month}", kind="task", scope=scope, data={"status": status})
    assert similar_task(memory, "Report MRR for September").text == "Report MRR for June"
