"""A group that imports and builds only the command that was typed."""

from collections.abc import Iterator
from importlib import import_module
from typing import Any, ClassVar

import typer
from typer.core import TyperGroup
from typer.main import get_command, get_command_name


class LazyGroup(TyperGroup):
    modules: ClassVar[tuple[str, ...]]  # Each has a Typer called `app`. Searched in this order.

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for name, _ in self._declared()]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if app := next((app for name, app in self._declared() if name == cmd_name), None):
            return get_command(app)
        # The parser takes its suggestions from here.
        self.commands = {name: get_command(app) for name, app in self._declared()}
        return None

    def _declared(self) -> Iterator[tuple[str, typer.Typer]]:
        for module in self.modules:
            app = import_module(module).app
            if app.registered_callback:  # A group of its own.
                yield app.info.name, app
            for info in app.registered_commands:
                alone = typer.Typer(add_completion=False, rich_markup_mode=None)
                alone.registered_commands = [info]
                yield info.name or get_command_name(info.callback.__name__), alone
