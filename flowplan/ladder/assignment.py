"""One document for an agent to write."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowplan.agents.bounds import Bounds
from flowplan.project.layout import Project


@dataclass
class Assignment:
    """Plain values, so that it can be kept between hooks and across a kill."""

    stage: str
    feature: str
    output: str  # Below the project's root.
    prompt: str
    facts: dict[str, Any] = field(default_factory=dict)  # For judging and filing the result.
    stamp: int = 0  # When the file was last written before the agent had its turn.

    def path(self, project: Project) -> Path:
        return project.root / self.output

    def current_stamp(self, project: Project) -> int:
        path = self.path(project)
        return path.stat().st_mtime_ns if path.is_file() else 0

    def written(self, project: Project) -> bool:
        return self.current_stamp(project) not in (0, self.stamp)

    def bounds(self, project: Project) -> Bounds:
        top = str(project.checkout)
        protected = [str(project.git_common), str(project.scratch)]
        return Bounds(
            top, top, protected, str(self.path(project)), [f"flowplan next {self.feature}"]
        )
