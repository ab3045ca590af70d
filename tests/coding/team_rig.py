"""For whole coding runs: a scripted model, and real projects, tests, sandboxes and journals."""

from dataclasses import replace

from agent.coding.start import coding_assignment
from tests.support.coding_team import plan

DOUBLE = ("double.py", "def double(n):\n    return 2 * n\n")
WRONG = ("double.py", "def double(n):\n    return 2 + n\n")
TESTS = (
    "test_double.py",
    "from double import double\n\n\ndef test_two():\n    assert double(2) == 4\n\n\n"
    "def test_five():\n    assert double(5) == 10\n",
)
ONE_STEP = plan(("code", "Write double, with tests", ["double.py", "test_double.py"]))


async def begin(desk, team, project, task="Write a function that doubles a number", *, attended=False, **options):
    desk.server.respond = team
    assignment = coding_assignment(task, project, desk.cache.parent / "storage", **options)
    desk.run, _ = await desk.runner.start(replace(assignment, details=assignment.details | {"is_attended": attended}))
    return desk.run


async def start(desk, *given, **options):
    """The data of the first question."""
    await begin(desk, *given, **options)
    assert desk.run.status == "waiting", desk.run.summary()
    return desk.question.data


async def runs_of_tests(desk):
    """The request and the result of each."""
    calls = [call for step in (await desk.state()).steps.values() for call in step.effects("tool")]
    return [(call.intent.request, call.outcome.output) for call in calls if call.intent.name == "run_tests"]


def check(review, label):
    return next((row["verdict"], row["text"]) for row in review["checks"] if row["label"] == label)
