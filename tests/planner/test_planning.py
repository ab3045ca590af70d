import json

import pytest
import yaml

from agent.engine import runs
from agent.engine.driver import Hooks
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.policy import AUTO_PLAN, YES, Policy
from tests.support.desk import CUSTOMERS, calls, open_desk
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "storage")) as desk:

        async def task(text="Look into the customers.", answers=YES):
            desk.runner.hooks = Hooks(policy=Policy(answers, "a flag"))
            desk.run, desk.tracer = await desk.runner.start(Assignment(text, [tmp_path / "customers.csv"]))
            return desk.run

        def plans(*drafts, step=lambda seen: Say("Nothing to add.")):
            waiting = list(drafts)
            desk.server.respond = lambda seen: (
                (waiting.pop(0) if len(waiting) > 1 else waiting[0]) if is_planning(seen) else step(seen)
            )

        desk.task, desk.plans = task, plans
        desk.asked = lambda: [seen.text for seen in desk.server.requests if is_planning(seen)]
        yield desk


async def test_a_fenced_plan_with_a_trailing_comma_is_mended(desk):
    desk.plans(Say(f"```json\n{plan(llm('a')).text[:-1]},}}\n```"))
    run = await desk.task()
    assert (run.status, list(run.steps), len(desk.asked())) == ("completed", ["a"], 1)


async def test_a_model_that_never_gives_a_plan_fails_clearly_and_can_try_again(desk):
    desk.plans(Say("I would rather chat."))
    run = await desk.task()
    assert (run.status, len(desk.asked())) == ("failed", 3)
    assert "no valid plan in 3 tries" in run.steps["plan"].error
    desk.plans(plan(llm("a")))
    assert (await desk.resume()).status == "completed"


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ([llm("a", depends_on=["b"]), llm("b", depends_on=["a"])], "cycle: a -> b -> a"),
        ([llm("a", depends_on=["ghost"])], "'ghost', which does not exist"),
        ([call("a", "query_dta", {"sql": "select 1"})], "no tool 'query_dta'. Did you mean 'query_data'?"),
        ([call("a", "query_data", {"query": "select 1"})], "bad arguments for query_data"),
        ([call("a", "measure", {"statistic": "sum", "column": "montly"})], "Did you mean 'monthly'?"),
        ([llm("a", produces=["customers.csv"])], "customers.csv is an input"),
    ],
)
async def test_a_bad_plan_goes_back_by_name_before_anything_runs(desk, bad, named):
    desk.plans(plan(*bad), plan(llm("good")))
    run = await desk.task()
    assert (run.status, list(run.steps)) == ("completed", ["good"])
    assert named in desk.asked()[1]


async def test_a_file_that_the_task_names_must_be_in_the_plan(desk):
    desk.plans(plan(llm("a")), plan(llm("a", produces=["out.md"])))
    run = await desk.task("Describe the customers and write it to out.md")
    assert "No step produces out.md" in desk.asked()[1]
    assert run.outputs == [str(run.folder / "out.md")]


async def test_a_file_that_the_task_rules_out_is_not_asked_for(desk):
    desk.plans(plan(llm("a")))
    run = await desk.task("Describe the customers. Do not write notes.md")
    assert (run.status, run.outputs, len(desk.asked())) == ("completed", [], 1)
    assert desk.asked()[0].count("notes.md") == 1


async def test_the_model_can_overrule_a_guess_at_a_file_and_the_plan_says_so(desk):
    desk.plans(plan(llm("a")))
    await desk.task("Describe the customers. We used to write notes.md, which nobody wants any more.", answers=())
    assert "The task mentions notes.md, and no step produces it." in desk.question.text
    run = await desk.answer("approve")
    assert (run.status, run.outputs, len(desk.asked())) == ("completed", [], 2)


async def test_an_earlier_plan_is_not_used_for_a_task_that_rules_out_its_file(desk):
    task = "Describe how loyal our pro customers are, by plan, tenure and monthly charge. Do {}write notes.md"
    desk.plans(plan(llm("a", produces=["notes.md"])), plan(llm("b")))
    assert (await desk.task(task.format(""))).outputs
    assert (await desk.task(task.format("not "))).outputs == []


async def test_steps_are_matched_by_id_whatever_their_order(desk):
    steps = [llm("3", depends_on=["2"]), llm("1"), llm("2", depends_on=["1"])]
    desk.plans(plan(*steps), step=lambda seen: Say(f"result of {seen.text[-5:]}"))
    run = await desk.task()
    prompts = [seen.text for seen in desk.server.requests if not is_planning(seen)]
    assert [prompt[-5:] for prompt in prompts] == ["Do 1.", "Do 2.", "Do 3."]
    assert "result of Do 2." in prompts[2]
    assert run.answer == "result of Do 3."


NO_ROWS = {"sql": "select * from customers where tenure > 999"}


@pytest.mark.parametrize("first", [call("rows", "query_data", NO_ROWS), llm("rows", tools=["query_data"])])
async def test_no_rows_means_no_analysis(desk, first):
    desk.plans(
        plan(first, llm("report", depends_on=["rows"], produces=["report.md"])),
        plan(goal="There are no such customers."),
        step=lambda seen: Say("They are doing well.") if seen.results else calls("query_data", **NO_ROWS),
    )
    run = await desk.task()
    assert (run.status, run.steps["report"].status, run.outputs) == ("failed", "blocked", [])
    assert "no rows" in desk.asked()[1]
    assert any(decision.why == "There are no such customers." for decision in desk.tracer.decisions)


async def test_a_new_plan_keeps_finished_work(desk):
    count = call("count", "query_data", {"sql": "select count(*) from customers"})
    broken = call("broken", "query_data", {"sql": "select nothing from customers"}, depends_on=["count"])
    desk.plans(plan(count, broken, llm("tell", depends_on=["broken"])), plan(llm("retell", depends_on=["count"])))
    run = await desk.task()
    statuses = {name: step.status for name, step in run.steps.items()}
    assert statuses == {"count": "completed", "broken": "superseded", "tell": "superseded", "retell": "completed"}
    assert run.status == "completed"
    assert "137" in desk.server.requests[-1].text


async def test_approving_a_new_plan_does_not_try_the_step_that_it_replaces_again(desk):
    desk.plans(plan(call("broken", "query_data", {"sql": "select nothing from customers"})), plan(llm("tell")))
    await desk.task(answers={})
    await desk.answer("approve")
    assert desk.question.id == "plan.2"
    await desk.resume()
    assert (await desk.answer("approve")).status == "completed"
    events = await desk.runner.store.read(desk.run.instance_id)
    assert [event["step"] for event in events if event["type"] == "step_started"].count("broken") == 1


async def test_replanning_is_bounded(desk):
    desk.plans(plan(call("broken", "query_data", {"sql": "select nothing from customers"})))
    assert ((await desk.task()).status, len(desk.asked())) == ("failed", 3)


async def test_a_step_can_say_that_the_plan_cannot_work(desk):
    desk.plans(
        plan(llm("growth")),
        plan(llm("snapshot")),
        step=lambda seen: calls("cannot_continue", reason="no dates") if "Do growth" in seen.text else Say("Fine."),
    )
    assert (await desk.task()).status == "completed"
    assert "growth: The plan cannot work here: no dates" in desk.asked()[1]


async def test_the_planner_asks_once_and_the_answer_reaches_every_step(desk):
    desk.plans(plan(llm("a"), question="Who reads it?"))
    await desk.task(answers=AUTO_PLAN)
    assert (desk.question.kind, desk.question.text) == ("input", "Who reads it?")
    assert (await desk.answer("approve", "The board")).status == "completed"
    assert "The board" in desk.server.requests[-1].text


async def test_yes_turns_the_question_into_a_stated_assumption(desk):
    desk.plans(plan(llm("a"), question="Who reads it?", assumptions=["It is for the board."]))
    assert (await desk.task()).status == "completed"
    assert len(desk.asked()) == 1
    assert "Assumptions: It is for the board." in desk.server.requests[-1].text


async def test_a_plan_is_revised_edited_and_approved_across_restarts(desk):
    metric = call("mrr", "measure", {"statistic": "sum", "column": "monthly"})
    desk.plans(plan(llm("a")), plan(metric, llm("b")))
    await desk.task(answers=())
    await desk.answer("revise", "Add revenue")
    assert "Left out: rows where churned is yes" in desk.question.text
    workflow = desk.question.data["workflow"]
    await desk.answer("edit", "steps: [{id: x, type: lmm}]")
    assert "Did you mean 'llm'?" in desk.question.data["problem"]
    assert desk.question.data["draft"] == "steps: [{id: x, type: lmm}]"
    await desk.answer("edit", yaml.safe_dump(workflow | {"steps": workflow["steps"][:1]}))
    run = await desk.answer("approve")
    assert (run.status, list(run.steps), len(desk.server.requests)) == ("completed", ["mrr"], 2)


async def test_a_rejected_plan_runs_nothing_even_after_a_resume(desk):
    desk.plans(plan(llm("a")))
    await desk.task(answers=())
    await desk.answer("reject")
    run = await desk.resume()
    assert (run.status, run.steps["plan"].status, len(desk.server.requests)) == ("failed", "rejected", 1)


async def test_a_finished_task_shapes_the_next_plan_and_the_same_task_skips_the_planner(desk):
    desk.plans(plan(llm("a")))
    first = await desk.task("Describe how loyal our pro customers are.")
    await desk.task("Compare pro customers and basic customers: who is more loyal?")
    assert "Describe how loyal our pro customers are." in desk.asked()[1]
    await desk.task("Please describe how loyal our pro customers are", answers=())
    assert len(desk.asked()) == 2
    assert f"plan of run {first.instance_id}" in desk.question.text


async def test_whole_number_payments_raise_a_question_about_cents(desk, tmp_path):
    (tmp_path / "customers.csv").write_text("id,amount,currency,status\nch_1,4900,usd,paid\nch_2,900,usd,failed\n")
    desk.plans(plan(call("revenue", "measure", {"statistic": "sum", "column": "amount"})))
    await desk.task("What was our revenue?", answers=AUTO_PLAN)
    assert desk.question.choices[:2] == ["cents", "units"]
    run = await desk.answer("units")
    assert run.answer == "Revenue collected: $4,900"


def looking(*looks):
    wanted = [{"why": f"To see {name}.", "tool": name, "arguments": json.dumps(arguments)} for name, arguments in looks]
    return plan(looks=wanted)


async def test_the_planner_looks_within_its_budget_and_can_only_read(desk):
    count = ("query_data", {"sql": "SELECT count(*) AS basic_customers FROM customers WHERE plan = 'basic'"})
    chart = ("measure", {"statistic": "count", "by": "plan", "chart": "plans.png"})
    write = ("write_file", {"path": "early.md", "content": "Too early."})
    drafts = looking(count, chart, write), looking(*[count] * 5), looking(count), plan(llm("a"))
    desk.plans(*drafts, step=lambda seen: Say("There are 46 basic customers."))
    run = await desk.task(answers=())
    assert ("[[46]]" in desk.asked()[1], "Only these can look" in desk.asked()[1]) == (True, True)
    assert sum(decision.kind == "tool" for decision in desk.tracer.decisions) == 5
    assert not run.folder.exists()

    await desk.answer("approve")
    assert len(desk.asked()) == 4
    assert desk.flagged == ["46"]  # no step worked it out, so no repeat would


@pytest.mark.parametrize("when", ["before the plan's approval", "between two calls"])
async def test_a_remark_reaches_the_next_call_and_a_resume_repeats_none(desk, when):
    def step(seen):
        if not seen.results:
            return calls("ask_user", question="Which?")
        return Say("Done, in euros." if "Use euros" in seen.text else "Done.")

    desk.plans(plan(llm("a", tools=["ask_user"])), step=step)
    run = await desk.task(answers=())
    if when == "between two calls":
        await desk.answer("approve")
    await runs.remark(desk.runner.store, run.instance_id, "Use euros")
    while desk.run.questions:
        await desk.answer("approve", "That one" if desk.question.kind == "input" else None)
    assert (desk.run.answer, len(desk.server.requests)) == ("Done, in euros.", 3)
    assert desk.server.requests[-1].text.count("Use euros") == 1
