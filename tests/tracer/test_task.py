import json
import re

from agent import Memory, Orchestrator
from agent.tracer.page import report_page
from tests.support.providers import Say, in_turn, provider_server
from tests.tracer.conftest import CHURN


def plan(goal, query_id, sql):
    query = {"id": query_id, "title": "Compute churn", "explanation": "The note needs the rate.", "type": "tool"}
    note = {"id": "note", "title": "Write the note", "explanation": "It is what was asked for.", "type": "llm"}
    query |= {"tool": "query_data", "arguments": json.dumps({"sql": sql})}
    note |= {"prompt": "Write it.", "produces": ["note.md"], "depends_on": [query_id]}
    return Say(json.dumps({"goal": goal, "steps": [query, note]}))


async def test_a_figure_leads_back_through_the_replan_to_the_task(tmp_path, monkeypatch):
    (table := tmp_path / "customers.csv").write_text("id,churned\n" + "".join(f"{n},{int(n < 3)}\n" for n in range(8)))
    preference = Memory(tmp_path / "storage", scope="workspace:default").add("Report churn as a percentage")
    respond = in_turn(
        plan("Count who left.", "left", "select avg(has_left) from customers"),
        plan("Use the column that exists.", "rate", CHURN),
        Say("# Churn\n\nChurn is 37.5% of customers.\n"),
    )
    with provider_server("anthropic", respond) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        instance, tracer = await Orchestrator(model=server.spec, home=tmp_path).run("Write a note on churn", [table])
    assert instance.steps["note"].status == "completed"

    assert [d.why for d in tracer.decisions if d.kind in ("plan", "replan")] == [
        "Count who left.",
        "Use the column that exists.",
    ]
    chain = tracer.why("37.5%")
    first = {decision.kind: decision for decision in reversed(chain)}
    assert list(dict.fromkeys(decision.kind for decision in chain)) == [
        *("task", "fail", "step", "recall", "question", "answer", "replan", "tool", "figure")
    ]
    assert first["task"].what == "Write a note on churn" and "has_left" in first["fail"].why
    assert first["recall"].outputs[0]["id"] == preference.id
    assert first["tool"].inputs == {"sql": CHURN}
    assert tracer.report().steps["left"] == "superseded"
    boxes = re.findall(r'<title>([\w.]+): [^<]*</title>\s*<rect x="[^"]*" y="(\d+)"', report_page(tracer.events))
    assert [name for name, _ in boxes] == ["plan", "left", "plan.2", "rate", "note", "review", "learn"]
    assert len({top for _, top in boxes}) == len(boxes)
