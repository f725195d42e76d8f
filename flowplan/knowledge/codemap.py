"""The code map: definitions and imports, current as of the moment it is opened."""

from functools import cached_property
from typing import NamedTuple

from flowplan.knowledge.inventory import inventory
from flowplan.knowledge.modules import Module, module_of, modules
from flowplan.project.layout import Project


class Definition(NamedTuple):
    name: str  # A member's is `Owner.member`.
    kind: str
    line: int


class CodeMap:
    """Opening one takes the inventory. All else is worked out when it is first asked for."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.files = inventory(project)

    @cached_property
    def modules(self) -> dict[str, Module]:
        return modules(self.files)

    def module_of(self, path: str) -> Module | None:
        return module_of(self.modules, path)

    def definitions(self, path: str) -> list[Definition]:
        return []

    def imports(self, path: str) -> list[str]:
        return []

    def importers(self, path: str) -> list[str]:
        return []
