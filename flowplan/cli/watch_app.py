"""The full-screen view of the agent tree."""

import asyncio

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from flowplan.activity import rows
from flowplan.activity.observer import Observer
from flowplan.activity.tree import Tree
from flowplan.cli.output import printable

_PAUSE = 0.5  # Seconds between looks.
_COUNTING = 0.05  # Seconds of a look that may go on a long transcript's totals.
_STYLES = {
    "running": "cyan",
    "waiting": "bold black on yellow",
    "slow": "bold magenta",
    "silent": "bold red",
    "done": "green",
    "failed": "red",
    "interrupted": "red",
    "idle": "dim",
    "stopped": "dim",
    "type": "bold",
    "label": "blue",
    "dim": "dim",
}


def watch_live(name: str, observer: Observer) -> None:
    if error := WatchApp(name, observer).run():
        raise error


class WatchApp(App[Exception]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Screen, Static { background: ansi_default; color: ansi_default; }
    Static { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }
    #summary { margin-bottom: 1; }
    OptionList, OptionList:focus {
        height: 1fr; max-height: 100%; border: none; padding: 0 0 0 1;
        background: ansi_default; background-tint: transparent; color: ansi_default;
        scrollbar-gutter: stable; scrollbar-size-vertical: 1;
        scrollbar-background: ansi_default; scrollbar-color: ansi_bright_black;
    }
    OptionList > .option-list--option-highlighted,
    OptionList:focus > .option-list--option-highlighted,
    OptionList > .option-list--option-hover {
        background: ansi_default; color: ansi_default; text-style: none;
    }
    """
    BINDINGS = [
        Binding("q,escape,ctrl+c", "quit", priority=True),
        Binding("space", "press('enter')"),
        Binding("j", "press('down')"),
        Binding("k", "press('up')"),
        Binding("a", "filter"),
    ]

    def __init__(self, name: str, observer: Observer) -> None:
        super().__init__(ansi_color=True)  # The terminal's own colours, light or dark.
        self._project_name = printable(name)
        self._observer = observer
        self._agents: Tree | None = None
        self._expanded: set[str] = set()
        self._only_pressing: bool | None = None  # None leaves it to the width.
        self._drawn: dict[str, Text] = {}
        self._list = OptionList()

    def compose(self) -> ComposeResult:
        yield from (Static(id="summary"), Static(id="heading"), self._list, Static(id="keys"))

    def on_mount(self) -> None:
        self.run_worker(self._keep_looking())

    async def _keep_looking(self) -> None:
        try:
            while True:
                self._agents = await asyncio.to_thread(self._observer.look, _COUNTING)
                self._draw()
                await asyncio.sleep(_PAUSE * all(node.counted for node in self._agents.walk()))
        except Exception as error:  # Textual would print a traceback, with its variables.
            self.exit(error)

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_option_list_option_highlighted(self) -> None:
        self._draw()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._expanded ^= {str(event.option_id)}
        self._draw()
        self._list.scroll_to_highlight()

    def action_press(self, key: str) -> None:
        self.simulate_key(key)

    def action_filter(self) -> None:
        self._only_pressing = not self._filtered
        self._draw()

    @property
    def _room(self) -> int:
        return self.size.width - 4  # Margins, and the pointer.

    @property
    def _filtered(self) -> bool:
        return self._room < rows.NARROW if self._only_pressing is None else self._only_pressing

    def _draw(self) -> None:
        if not (tree := self._agents):
            return
        shown = list(
            (rows.pressing_rows if self._filtered else rows.rows)(tree, self._room, self._expanded)
        )
        self._fill(shown)
        empty = "Nothing needs attention." if tree.agents else rows.NOBODY
        name = [] if self._room < rows.NARROW else [(f"{self._project_name}  ", "type")]
        other = "all" if self._filtered else "only what needs attention"
        lines: dict[str, rows.Line] = {
            "summary": [*name, *rows.summary(tree)],
            "heading": [("  ", ""), *rows.heading(self._room)] if shown else [(empty, "dim")],
            "keys": [(f"enter details · a {other} · q quit", "dim")],
        }
        for key, line in lines.items():
            self.query_one(f"#{key}", Static).update(_styled(line), layout=False)

    def _fill(self, shown: list[rows.Row]) -> None:
        """The pointer stays with its agent as others come and go."""
        keys, options = [row.node.id for row in shown], self._list
        current = options.highlighted_option and options.highlighted_option.id
        at = (
            keys.index(current) if current in keys else min(options.highlighted or 0, len(keys) - 1)
        )
        texts = {
            row.node.id: Text("\n", no_wrap=True).join(
                _styled([("❯ " if index == at and not number else "  ", "type"), *line])
                for number, line in enumerate(row.lines)
            )
            for index, row in enumerate(shown)
        }
        if keys != list(self._drawn):
            scrolled = options.scroll_y
            options.set_options(Option(text, key) for key, text in texts.items())
            options.highlighted, options.scroll_y = at if keys else None, scrolled
        else:
            for key, text in texts.items():
                if text != self._drawn[key]:
                    options.replace_option_prompt(key, text)
        self._drawn = texts


def _styled(line: rows.Line) -> Text:
    """Built from parts and never parsed, so no text can be taken for markup."""
    return Text.assemble(*((part, _STYLES.get(kind, "")) for part, kind in line))
