"""A large deck that is kept up to date by reading only the files that were saved."""

import pytest

from flowplan.board import deck, deck_changes, overview
from flowplan.board.store import Store
from flowplan.project.layout import find_project

PAY = ".flowdeck/pay/TODO.md"
OPEN = "## BOT\n- [ ] Do it\n"


@pytest.mark.parametrize(
    ("path", "text", "scans"),
    [
        (PAY, "# Paid\n## BOT\n- [x] Do it\n", 0),
        (PAY, f"---\ndepends: hook\n---\n{OPEN}", 0),
        (PAY, "- [ ] Under no heading\n", 1),
        (PAY, None, 1),
        (".flowdeck/odd/TODO.md", OPEN, 1),
        (".flowdeck/new/TODO.md", OPEN, 1),
        (".flowdeck/.flowdeckignore", "pay\n", 1),
    ],
)
def test_it_reads_as_a_whole_search_would(box, monkeypatch, path, text, scans):
    monkeypatch.setattr(overview, "LARGE_DECK", 1)
    for name, first in {"pay": OPEN, "ship/hook": OPEN, "odd": "- [ ] Lost\n"}.items():
        box.write(f".flowdeck/{name}/TODO.md", first)
    store, made, scan = Store(project := find_project(box.root)), [], deck.cards
    overview.look(store)
    box.write(path, text) if text else (box.root / path).unlink()
    deck_changes.tell(project, box.root / path, (box.root / path).with_name(".flowplan.tmp"))
    monkeypatch.setattr(deck, "cards", lambda project: made.append(1) or scan(project))
    _, view = overview.look(store)
    assert len(made) == scans
    whole = store.read(fetch=False)
    assert (view.board.cards, view.notices) == (whole.board.cards, whole.notices)
