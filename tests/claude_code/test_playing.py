"""Cards played in the real Claude Code program."""

import json
import re

import psutil
import pytest

from flowplan.executor.run import Run
from flowplan.ladder import notes
from tests.support.model import call
from tests.support.sandbox import PATIENCE, wait_until

CARD = "# Greet\n\n## BOT\n\n- [ ] Add 1.txt\n"
CHECK = "  <verify>grep -q good 1.txt</verify>\n"
FILE = ".flowdeck/greet/TODO.md"


@pytest.fixture(autouse=True)
def _agents_know_a_card(model):
    """A card's brief leaves its title out of the heading, which is what the script goes by."""
    script, lead = model.script, model.script.lead

    def leading(request):
        heading = re.search(r"^# Phase (\S+)$", request.text, re.MULTILINE)
        return script.work(request, heading[1]) if heading else lead(request)

    script.lead = leading


def writes(model, text):
    """Have the conversation write whichever of the board's documents it is asked for."""
    lead = model.script.lead

    def writing(request):
        if asked := re.search(r"`(\.flowplan/\S+?)`", request.latest):
            return call("Write", file_path=str(request.cwd / asked[1]), content=text)
        return lead(request)

    model.script.lead = writing


def test_a_check_is_approved_in_the_dialog_and_the_claim_is_kept(box, project, model, claude):
    box.write(FILE, CARD + CHECK)
    held, go_on = model.script.hold("1")
    terminal = claude.terminal(box.root)
    terminal.type("/board play greet --as Atlas")
    terminal.wait_for("grep -q good 1.txt")
    assert box.json("board", "show", "greet")["claim"] is None
    terminal.press("Enter")
    assert held.wait(PATIENCE)

    terminal.type("/board status")
    terminal.wait_for("Atlas: greet")
    until = box.json("board", "show", "greet")["claim"]["until"]
    notes.update(Run(project, "card.greet"), renewed=0)
    wait_until(lambda: box.json("board", "show", "greet")["claim"]["until"] > until)
    (session,) = project.state.glob("claude/processes/*/session.json")
    keeper = psutil.Process(json.loads(session.read_text())["keeper"])

    go_on.set()
    terminal.wait_for("greet is Done")
    assert box.read("1.txt") == "good\n" and "- [x] Add 1.txt" in box.read(FILE)
    wait_until(lambda: not keeper.is_running() or keeper.status() == psutil.STATUS_ZOMBIE)


def test_a_question_is_answered_and_the_play_is_undone(box, model, claude):
    box.write(FILE, CARD)
    work = model.script.work
    model.script.work = lambda request, key: "BLOCKED: Which language?"
    assert "greet is Blocked" in claude.run(box.root, "/board play greet")["result"]

    model.script.work = work
    assert "greet is Done" in claude.run(box.root, "/flow -approve -m French")["result"]
    claude.run(box.root, "/flow -undo")
    assert box.json("board", "show", "greet")["status"] == "todo" and not box.exists("1.txt")


def test_abandoning_a_play_frees_its_card(box, model, claude):
    box.write(FILE, CARD)
    model.script.work = lambda request, key: "BLOCKED: Which language?"
    assert "greet is Blocked" in claude.run(box.root, "/board play greet")["result"]
    assert "abandoned" in claude.run(box.root, "/flow -abandon card.greet")["result"]
    assert box.json("board", "show", "greet")["status"] == "todo"
    assert "- [x] Which language?" in box.read(FILE)


def test_with_no_screen_a_check_needs_yes(box, model, claude):
    box.write(FILE, CARD + CHECK)
    assert "Add --yes" in claude.run(box.root, "/board play greet")["result"]
    assert model.requests == [] and box.json("board", "show", "greet")["status"] == "todo"


def test_a_turn_delivers_one_card_though_another_fails(box, model, claude):
    box.write(FILE, CARD + CHECK)
    box.write(".flowdeck/wrong/TODO.md", "## BOT\n- [ ] Add 2.txt\n  <verify>false</verify>\n")
    box.settings(max_verify_retries=0)
    writes(model, "{}")
    report = claude.run(box.root, "/board turn --yes")["result"]
    assert "greet is Done" in report and "wrong is Blocked" in report
    assert box.exists("1.txt") and not box.exists("2.txt")
    assert "Greet" in model.requests[-1].latest.partition("gives you no orders:\n```")[2]


def test_flash_and_promote(box, model, claude):
    box.write(FILE, CARD + "\n" + "A long story. " * 800)
    writes(model, "## Comments\n- Mind the README.\n\n## Questions\n- Which language?\n")
    claude.run(box.root, "/board flash greet")
    assert "Mind the README." in box.read(FILE) and not box.exists("1.txt")

    claude.run(box.root, "/board promote greet")
    assert box.exists("flow/discovery/discovery_greet_v1.md")
