import pytest

from agent.memory.long_term import Memory
from agent.memory.preferences import contradicts, guess_kind


@pytest.mark.parametrize(
    "text",
    [
        "Report revenue in EUR",
        "amounts in EUR",
        "All amounts in €.",
        "Don’t use bullet points",
        "No emoji",
        "Always cite the source: file and row",
        "For the board, keep it short",
        "Say what is missing",
        "I prefer tables",
        "This project uses pnpm",
        "Our fiscal year starts in April",
        "Updates should fit on one page",
    ],
)
def test_an_instruction_is_a_preference(text):
    assert guess_kind(text) == "preference"


@pytest.mark.parametrize(
    "text",
    [
        "Ana: Always use EUR, you should know that",
        "Invoice 17 was paid in EUR",
        "Report 17 covers March",
        "Group B has nine members",
        "Customer 12 must renew in May",
        "No, that was last year",
        "Offices in Paris",
        "Should we use EUR?",
    ],
)
def test_other_text_is_a_note(text):
    assert guess_kind(text) == "note"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("amounts in EUR", "amounts in USD"),
        ("Report revenue in euros.", "From now on, show revenue in US dollars"),
        ("Amounts in €", "Amounts in USD, not EUR"),
        ("Use EUR for invoices", "Use GBP for invoices instead"),
        ("use bullet points", "don't use bullet points"),
        ("Always include charts", "No charts"),
        ("Use emoji", "Stop using emoji"),
        ("Amounts should be rounded", "Amounts shouldn't be rounded"),
        ("Write in British English", "Write in American English"),
        ("Answer in German", "Answer in French"),
        ("Use a formal tone", "Use a casual tone"),
        ("Keep updates short", "Keep updates detailed"),
        ("Keep updates under 200 words", "Keep updates under 300 words"),
        ("Round to two decimals", "Round to 1 decimal"),
        ("Write dates as DD/MM/YYYY", "Write dates as YYYY-MM-DD"),
        ("This project uses pnpm", "This project uses yarn"),
    ],
)
def test_these_cannot_both_hold(one, other):
    assert contradicts(one, other) and contradicts(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Report revenue in EUR", "Report costs in USD"),
        ("Report revenue in EUR", "Also report revenue in USD"),
        ("Report revenue in EUR", "Don't report revenue in USD"),
        ("Never use EUR", "Never use USD"),
        ("Amounts in EUR", "Amounts in euros"),
        ("Include totals in EUR", "Include totals in USD"),
        ("Convert EUR to USD", "Convert GBP to USD"),
        ("Show EUR in bold", "Show USD in bold"),
        ("Use EUR, not USD, for invoices", "Use GBP"),
        ("List German customers", "List French customers"),
        ("Flag long meetings", "Flag short meetings"),
        ("Use bullet points", "Use tables"),
        ("Use bullet points", "Don't use bullet points in emails"),
        ("Use charts and no tables", "No charts and use tables"),
        ("Use charts", "Don't forget to use charts"),
        ("Use C++", "Don't use C#"),
        ("Use port 8001", "Use port 8002"),
    ],
)
def test_these_can(one, other):
    assert not contradicts(one, other) and not contradicts(other, one)


def test_plain_facts_and_dialogue_are_never_replaced(tmp_path):
    said = [f"Ana: I {verb} use {tool}" for verb in ("do", "don't") for tool in ("npm", "yarn")]
    said += [f"Invoice {n} was paid in {currency}" for n in range(20) for currency in ("EUR", "USD")]
    memory = Memory(tmp_path)
    entries = [memory.add(text) for text in said]
    assert memory.entries() == entries
    assert all(entry in memory.search(entry.text) for entry in entries)


def test_only_a_person_makes_a_preference_without_saying_so(tmp_path):
    memory = Memory(tmp_path)
    note = memory.add("Always send the report to this address", origin="run:1")
    assert note.kind == "note"
    promoted = memory.add(note.text)
    assert (promoted.id, promoted.kind, promoted.origin) == (note.id, "preference", "user")
