"""A plan as data. `plan_parser` reads it from markdown."""

from dataclasses import dataclass, field
from typing import Any, Literal

DEFAULT_COMPLEXITY = 5


@dataclass(frozen=True)
class Problem:
    line: int
    severity: Literal["error", "warning"]
    message: str


@dataclass(frozen=True)
class Task:
    id: str  # "2.1"
    text: str  # The checkbox's own line, without its <verify>.
    done: bool = False
    verify: str | None = None  # Several checks are joined so that each must pass.
    details: str = ""  # Sub-bullets and following lines, without <verify>s.
    line: int = field(default=0, compare=False)  # Of the checkbox; 0 in a phase of prose only.

    @property
    def manual(self) -> bool:
        return self.text.lstrip("*_").lower().startswith("(manual)")


@dataclass(frozen=True)
class Phase:
    id: str
    title: str
    tasks: tuple[Task, ...] = ()  # A parsed phase has at least one.
    depends_on: tuple[str, ...] = ()  # Without the tests phase's implied edges.
    complexity: int = DEFAULT_COMPLEXITY
    files: tuple[str, ...] = ()
    covers: tuple[str, ...] = ()
    notes: str = ""  # The phase's text outside its fields and tasks.
    line: int = field(default=0, compare=False)

    @property
    def heading(self) -> str:
        return f"Phase {self.id}: {self.title}" if self.title else f"Phase {self.id}"


@dataclass(frozen=True)
class Plan:
    title: str
    phases: tuple[Phase, ...]
    intent: str = ""  # The text of the Intent section.
    change: str = ""  # The text of Today vs After.
    problems: tuple[Problem, ...] = field(default=(), compare=False)

    def phase(self, phase_id: str) -> Phase:
        return next(phase for phase in self.phases if phase.id == phase_id)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def plan_from_dict(data: dict[str, Any]) -> Plan:
    """The inverse of `dataclasses.asdict`, less the problems."""
    phases = tuple(
        Phase(
            **phase
            | {key: tuple(phase[key]) for key in ("depends_on", "files", "covers")}
            | {"tasks": tuple(Task(**task) for task in phase["tasks"])}
        )
        for phase in data["phases"]
    )
    return Plan(data["title"], phases, data["intent"], data["change"])
