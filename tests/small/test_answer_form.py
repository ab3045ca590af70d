import json
import statistics

import pytest

from agent import WorkflowDefinition, WorkflowRunner
from agent.small.answer_form import fill_in, form_in
from tests.support.desk import CUSTOMERS
from tests.support.plans import conforming
from tests.support.providers import Say, provider_server


def use(server, monkeypatch, **more):
    for name, value in (server.env | more).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("asked", "labels", "filled"),
    [
        ("Use this format: Revenue: <amount>, churn: <rate>", ["Revenue", "churn"], "Revenue: 1, churn: 2"),
        ("Answer in the format: low[a] high[b], where a is a number.", ["low", "high"], "low[1] high[2]"),
    ],
)
def test_an_answer_form_is_filled_in(asked, labels, filled):
    form = form_in(asked)
    assert (form.labels, form.filled(["1", "2"])) == (labels, filled)
    assert form_in("Pick any format: prose is fine.") is None


async def test_a_form_with_more_blanks_than_results_is_not_filled_in():
    result = {"rows": [[7]], "statement": "Median age: 7"}
    answer = await fill_in(None, form_in("Use this format: low[a] high[b]"), [result])
    assert answer.startswith("Not all of the values")
    assert answer.endswith("Median age: 7")


async def test_a_model_with_no_tool_calls_is_steered_to_a_real_figure(tmp_path, monkeypatch):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    with provider_server("openai", lambda seen: Say(json.dumps(conforming(seen.schema))), window=8_192) as server:
        use(server, monkeypatch, JOURNEYMAN_TOOL_CALLS="prompted")
        asked = "What is the median tenure? Use this format: Months: <n>"
        step = {"id": "a", "type": "llm", "prompt": asked, "tools": ["measure"]}
        runner = WorkflowRunner(model=server.spec, outputs=tmp_path)
        run, _ = await runner.run(WorkflowDefinition(steps=[step]), inputs=[tmp_path / "customers.csv"])
    assert (run.answer, len(server.requests)) == (f"Months: {float(statistics.median(n % 29 for n in range(137)))}", 2)
