"""What the writer of a new period is shown of the documents that the earlier run wrote."""

from dataclasses import dataclass, field

from agent.executor.prompts import joined, section
from agent.run.values import Value


@dataclass(frozen=True)
class LastTime:
    """Field names are stored keys."""

    period: str = ""  # the earlier one
    goals: dict[str, list[str]] = field(default_factory=dict)  # that each of its documents set, by the file's name
    texts: dict[str, str] = field(default_factory=dict)  # the prose of those that this step wrote

    def goals_section(self) -> str:
        lines = (f"- {goal} ({name})" for name, goals in self.goals.items() for goal in goals)
        return section(f"Goals that the documents of {self.period} set", "\n".join(lines))

    def in_full(self) -> str:
        """For a writer that starts from a blank page."""
        title = f"as written for {self.period}. Follow up what it promised; its news and figures are out of date"
        return joined(self.goals_section(), *(section(f"{name}, {title}", text) for name, text in self.texts.items()))


LAST_TIME: Value[LastTime] = Value("last time", LastTime)
