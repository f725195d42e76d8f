"""One document for an agent to write."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowplan.agents.bounds import Bounds
from flowplan.documents import features
from flowplan.project.layout import Project


@dataclass
class Assignment:
    """Plain values, so that it can be kept between hooks and across a kill."""

    stage: str
    feature: str
    output: str  # Below the project's root.
    prompt: str
    facts: dict[str, Any] = field(default_factory=dict)  # For judging and filing the result.
    stamp: int | None = None  # When the file was last written before the agent had its turn.

    def path(self, project: Project) -> Path:
        return project.root / self.output

    def current_stamp(self, project: Project) -> int:
        path = self.path(project)
        return path.stat().st_mtime_ns if path.is_file() else 0

    def written(self, project: Project) -> bool:
        return self.current_stamp(project) not in (0, self.stamp)

    def expects(self, project: Project, changed: str) -> bool:
        """Whether a change is its own, or the paperwork of another feature that is at work."""
        path = project.checkout / changed
        if path in (self.path(project), project.record_file):
            return True
        document = path.is_relative_to(project.flow) and features.document_at(path)
        other = document and document.feature != self.feature and document.feature
        return bool(other and (project.state / "features" / other).exists())

    def add_answer(self, question: str, answer: str) -> str:
        """Kept in the prompt, for an agent that remembers nothing. Returns the words added."""
        words = f"You asked: {question}\nThe answer: {answer}\n"
        self.prompt += f"\n{words}"
        return words

    def bounds(self, project: Project) -> Bounds:
        top = str(project.checkout)
        return Bounds(
            top, top, project.protected, str(self.path(project)), [f"flowplan next {self.feature}"]
        )
