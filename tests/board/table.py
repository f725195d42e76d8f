"""Plays cards in this process, with the sandbox's shell script as the agent."""

import contextlib

from flowplan.board.jobs import Job
from flowplan.board.store import Store
from flowplan.board.terminal import Table
from flowplan.board.working import Worker
from flowplan.project.layout import find_project

# Each task "Make NAME" makes that file.
MAKER = r"""
printf '%s\n' "$PROMPT" | sed -n 's/^- \([0-9.]*\) Make \([a-z]*\).*/\1 \2/p' |
while read -r id name; do echo "$name" > "$name"; echo "$id: Wrote $name."; done
"""


class Quiet:
    person = None

    def __init__(self):
        self.said = ""

    def say(self, text):
        self.said += f"{text}\n"

    def progress(self, title, run):
        return contextlib.nullcontext(lambda phase, activity: None)


class Player:
    def __init__(self, box):
        self.box = box
        self.project = find_project(box.root)

    def card(self, slug, *items, above="", below=""):
        listed = "".join(f"- [ ] {item}\n" for item in items)
        return self.box.write(
            f".flowdeck/{slug}/TODO.md", f"{above}# {slug.title()}\n\n## BOT\n{listed}{below}"
        )

    def table(self, yes=False):
        self.screen = Quiet()
        return Table(self.project, self.screen, yes=yes)

    def __call__(self, verb, card="", *, yes=False, code=0, **wishes):
        (table := self.table(yes)).play(Job(verb, card, **wishes))
        assert table.code == code, self.screen.said
        return table.result

    def work(self, count=None, budget=None, *, yes=False, code=0):
        Worker(table := self.table(yes), Job("work")).work(count, budget)
        assert table.code == code, self.screen.said
        return table.result

    def find(self, which):
        return Store(self.project).read().board.find(which)

    def columns(self):
        board = Store(self.project).read().board
        return {card.title: board.column(card) for card in board.live()}
