import pytest

from agent.documents.options import ReadingOptions
from agent.documents.profile import describe
from tests.support.tables import given


@pytest.fixture
def inputs(tmp_path):
    rows = "".join(f"c{n},{'pro' if n % 2 else 'free'},${n}.50,0{n % 9 + 1}/03/2026,{n}\n" for n in range(40))
    return [
        given(tmp_path, "Customers.csv", "id,plan,Unit Price,day,order\n" + rows),
        given(tmp_path, "notes.md", "We raised prices in March. " * 50),
        given(tmp_path, "broken.xlsx", "nonsense"),
    ]


def test_a_roomy_profile_has_what_a_query_needs_and_not_the_rows(tmp_path, inputs):
    text = describe(inputs, tmp_path / "cache", ReadingOptions(), budget_tokens=2000)
    for part in (
        "Table customers from Customers.csv (40 rows)",
        "plan: text 'free'|'pro'",
        '"Unit Price": num in $ 0.5..39.5',
        '"order": int 0..39',
        "JOURNEYMAN_DATE_ORDER",
        "notes.md (250 words): We raised prices",
        "broken.xlsx cannot be read",
    ):
        assert part in text
    assert "c25" not in text


def test_every_budget_is_kept_and_column_names_go_last(tmp_path, inputs):
    for budget in range(0, 400, 5):
        text = describe(inputs, tmp_path / "cache", ReadingOptions(), budget_tokens=budget)
        assert len(text) // 3 <= budget
        if budget >= 45:
            assert all(name in text for name in ("customers", "id", "plan", '"Unit Price"', "day", '"order"'))


def test_inputs_that_do_not_fit_are_counted(tmp_path):
    inputs = [given(tmp_path, f"note-{number}.md", "words") for number in range(200)]
    lines = describe(inputs, tmp_path / "cache", ReadingOptions(), budget_tokens=100).splitlines()
    assert lines[-1] == f"… and {201 - len(lines)} more inputs"
