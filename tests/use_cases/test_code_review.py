import pytest

from agent import WorkflowRunner
from agent.engine.driver import Hooks
from agent.errors import InputError
from agent.orchestrator.policy import YES, Policy
from agent.writing.exporting import export_run
from tests.support.desk import open_desk
from tests.support.providers import BadKey
from use_cases.code_review import build, graph, measures
from use_cases.code_review.nodes import NODES

CLEAN = "def total(prices):\n    return sum(prices)\n"
BAD = "import os\n\n\ndef total(prices, extra=[]):\n    return eval(prices)\n"
BETTER = BAD.replace("import os\n\n\n", "")


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, hooks=Hooks(policy=Policy(YES, "--yes"))) as desk:
        for node in NODES.values():
            desk.runner.services_for.registry.register_node(node)
        desk.file = tmp_path / "shop.py"

        async def review(code, **parameters):
            desk.file.write_text(code)
            desk.run, _ = await desk.runner.start(build([desk.file], parameters, False))
            return desk.run

        desk.review = review
        yield desk


async def test_clean_source_text_passes_unattended(tmp_path):
    run, _ = await WorkflowRunner(outputs=tmp_path).run(graph(), {"input": CLEAN})
    assert (run.status, run.usage.model_calls) == ("completed", 0)
    assert [visit["node"] for visit in run.logs] == list(NODES)
    expected = {
        "threshold": 80,
        "functions_extracted": [{"name": "total", "line": 1, "end_line": 2}],
        "complexity_score": 1,
        "issues_found": [],
        "quality_score": 100,
        "suggestions": [],
    }
    assert {key: run.state[key] for key in expected} == expected


async def test_source_text_alone_goes_round_on_new_code_and_names_no_file_of_the_callers(tmp_path):
    (tmp_path / "other.py").write_text(CLEAN)
    runner = WorkflowRunner(outputs=tmp_path)
    run, _ = await runner.run(graph(), {"input": BAD, "path": str(tmp_path / "other.py")})
    for choice, text, status in [("recheck", None, "waiting"), ("replace", f"```py\n{CLEAN}```", "completed")]:
        await runner.answer(run.instance_id, run.questions[0].id, choice, text)
        run, _ = await runner.resume(run.instance_id, graph())
        assert run.status == status
    assert run.state["input"] == CLEAN == (run.folder / "input.py").read_text()


async def test_the_score_moves_only_when_the_file_does(desk):
    run = await desk.review(BAD)
    assert (desk.question.kind, run.state["quality_score"]) == ("review", 67.6)
    assert "shop.py:5  error" in desk.question.text
    report = desk.text("code-review.md")
    assert all(
        row in report for row in ("| shop.py:1 | style | F401", "shop.py:4 | warning | B006", "shop.py:5 | error")
    )

    run = await desk.answer("recheck")
    assert "has not changed" in desk.question.text and run.state["quality_score"] == 67.6
    desk.file.unlink()
    await desk.answer("recheck")
    assert "cannot be read" in desk.question.text
    desk.file.write_text(BETTER)
    assert (await desk.answer("recheck")).state["quality_score"] == 69
    desk.file.write_text(CLEAN)
    run = await desk.answer("recheck")
    assert (run.status, run.state["scores"], run.notices) == ("completed", [67.6, 69, 100], [])
    assert desk.server.requests == [] and run.figures == []


async def test_a_review_that_starts_from_older_text_catches_up_with_the_file(desk):
    desk.file.write_text(CLEAN)
    assignment = build([desk.file], {}, False)
    desk.file.write_text(BAD)
    run, _ = await desk.runner.start(assignment)
    assert (run.status, run.state["quality_score"]) == ("waiting", 67.6)


async def test_stopping_leaves_a_report_that_exports_without_marks(desk):
    await desk.review(BAD)
    run = await desk.answer("stop")
    assert (run.status, run.state["passed"]) == ("completed", False) and "is below" in run.answer
    exported = export_run(await desk.state(), desk.cache, formats=["md"])
    (copy,) = exported.files
    assert exported.warnings == [] and copy.read_text() == desk.text("code-review.md")


async def test_a_proposed_fix_is_shown_measured_and_kept_apart(desk):
    await desk.review(BAD)
    desk.script(f"Here you are:\n```python\n{CLEAN}```\nDone.")
    await desk.answer("fix")
    assert "-    return eval(prices)\n+" in desk.question.text and "67.6 before, 100 after" in desk.question.text
    assert (await desk.answer("reject")).state["quality_score"] == 67.6
    await desk.answer("fix", "Keep it short")
    assert desk.server.requests[-1].text.endswith("Keep it short")
    run = await desk.answer("accept")
    assert (run.status, desk.text("shop.py"), desk.file.read_text()) == ("completed", CLEAN, BAD)
    assert len(desk.server.requests) == 2


async def test_a_poor_fix_or_a_failing_model_leaves_the_other_choices_open(desk):
    await desk.review(BAD)
    for reply, said in [("I cannot help with that.", "does not parse"), (BAD, "changed nothing"), (BadKey(), "key")]:
        desk.script(reply)
        await desk.answer("fix")
        assert said in desk.question.text.partition("\n")[0] and "stop" in desk.question.choices
    for reply, said in [(f"<think>Perhaps:\n```python\n{CLEAN}```", "reasoning"), ("# Fixed", "empty")]:
        desk.script(reply)
        await desk.answer("fix")
        assert said in desk.question.text.partition("\n")[0] and "stop" in desk.question.choices
    desk.script("import os  # noqa\n")
    await desk.answer("fix")
    assert "removes or renames total" in desk.question.text and "silences findings" in desk.question.text


async def test_of_a_long_file_only_the_worst_function_goes_to_the_model(desk):
    others = "".join(f"def other_{n}(value):\n    return value + {n}\n\n\n" for n in range(200))
    await desk.review(others + BETTER + "\n\nLAST = 1\n")
    desk.script(CLEAN)
    await desk.answer("fix")
    await desk.answer("accept")
    assert "other_" not in desk.server.requests[0].text
    assert desk.text("shop.py") == others + CLEAN + "\n\nLAST = 1\n"


async def test_after_new_code_either_file_may_be_edited(desk):
    await desk.review(BAD)
    await desk.answer("replace", BETTER)
    assert (await desk.answer("recheck")).state["input"] == BETTER
    desk.edit(", extra=[]", "", "shop.py")
    assert (await desk.answer("recheck")).state["quality_score"] == 75
    desk.file.write_text(CLEAN)
    assert (await desk.answer("recheck")).status == "completed"


@pytest.mark.parametrize(
    ("code", "line"),
    [("x = 1\ndef broken(:\n", 2), ("function f() { return 1; }", 1), ("x = '\0'", 1), ("x = " + "(" * 999, 1)],
)
def test_code_that_does_not_parse_is_one_finding_and_scores_nothing(code, line):
    (finding,) = measures.issues(code)
    assert (finding["line"], finding["rule"], measures.score(code, [finding])) == (line, "syntax", 0)


def test_methods_and_nested_functions_are_measured():
    chain = "".join(f"        {'el' * bool(n)}if x == {n}:\n            return {n}\n" for n in range(11))
    deep = "".join(f"{'    ' * n}if x:\n" for n in range(2, 7)) + " " * 28 + "return x\n"
    code = f"class Shop:\n    async def price(self, x):\n{chain}\n"
    code += f"def outer():\n    def inner(x):\n{deep}    return inner\n"
    measured = [(f["name"], f["complexity"], f["depth"]) for f in measures.complexities(code)]
    assert measured == [("Shop.price", 12, 1), ("outer", 1, 0), ("outer.inner", 6, 5)]
    assert [(f["line"], f["rule"]) for f in measures.issues(code)] == [(2, "complexity"), (27, "nesting")]


def test_what_cannot_be_reviewed_is_refused_by_name(tmp_path):
    for name, text in {"two/a.py": CLEAN, "two/b.py": CLEAN, "app.js": "let a", "empty.py": "\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for given, parameters, said in [
        (["two"], {}, r"one Python file at a time, and these are 2 \(a.py, b.py\)"),
        (["app.js"], {}, "app.js is not a Python file"),
        (["empty.py"], {}, "empty.py is empty"),
        (["absent.py"], {}, "does not exist"),
        ([], {}, "--input FILE.py or --sample"),
        (["two/a.py"], {"threshold": "high"}, "a score from 0 to 100"),
        (["two/a.py"], {"treshold": 1}, "no setting 'treshold'"),
    ]:
        with pytest.raises(InputError, match=said):
            build([tmp_path / name for name in given], parameters, False)
    assert build([], {"threshold": 0.9}, True).parameters["threshold"] == 90


async def test_the_sample_is_reviewed_in_a_copy(desk):
    desk.run, _ = await desk.runner.start(build([], {}, True))
    assert str(desk.run.folder / "orders.py") in desk.question.text
    desk.edit("eval(coupon)", "float(coupon)", "orders.py")
    assert (await desk.answer("recheck")).status == "completed"
