"""A plan for a change: as a model writes it, as a person is asked about it, and as steps of the run."""

from dataclasses import dataclass, field
from pathlib import Path

from agent.coding.checks import is_test_file
from agent.executor.schemas import closed
from agent.run.questions import Ask, ChangePlan
from agent.run.steps import RoleStep
from agent.run.stored import Json, Stored

MOST_STEPS = 8
HOW_TO_WRITE = (
    f"End with the plan as JSON alone, in at most {MOST_STEPS} steps: "
    '{"steps": [{"role": "code", "do": "what to do, briefly", "files": ["each file to change or create"], '
    '"show": ["path:first-last"]}], "assumptions": ["only a guess at what the user wants, which they may not share"]}'
)


@dataclass(frozen=True)
class PlanItem(Stored):
    """A step as the plan words it. The flags are those of a `RoleStep`."""

    role: str
    do: str
    files: list[str]
    show: list[str] = field(default_factory=list)
    optional: bool = False
    reproduces: bool = False
    verifies: bool = False

    def as_step(self, name: str, depends_on: list[str]) -> Json:
        step = RoleStep(
            id=name,
            role=self.role,
            description=self.do,
            depends_on=depends_on,
            excerpts=self.show,
            optional=self.optional,
            reproduces=self.reproduces,
            verifies=self.verifies,
        )
        return step.stored() | {"files": self.files}  # a plan's step has this key even if it names no file


@dataclass(frozen=True)
class Plan(Stored):
    steps: list[PlanItem]
    assumptions: list[str] = field(default_factory=list)

    @property
    def is_worth_showing(self) -> bool:
        """One file with its tests is a small plan."""
        code = {path for step in self.steps for path in step.files if not is_test_file(path)}
        return len(code) > 1 or bool(self.assumptions)

    def question(self, project: Path) -> Ask:
        edits = [f"{step.do} ({', '.join(step.files)})" if step.files else step.do for step in self.steps]
        lines = [f"In {project}", *(f"  {number}. {edit}" for number, edit in enumerate(edits, start=1))]
        lines += [f"Assumes: {assumption}" for assumption in self.assumptions]
        return ChangePlan(edits=edits, assumptions=self.assumptions).ask("\n".join(lines))


def plan_schema(roles: list[str]) -> Json:
    text = {"type": "string", "minLength": 1}
    texts = {"type": "array", "items": text}
    step = closed({"role": {"enum": roles}, "do": text, "files": texts, "show": texts}, "show")
    steps = {"type": "array", "items": step, "minItems": 1, "maxItems": MOST_STEPS}
    return closed({"steps": steps, "assumptions": texts}, "assumptions")
