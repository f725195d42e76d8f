"""`flowplan board` as people and agents type it."""

import json
import shlex
import time

import pytest
from typer.testing import CliRunner

from flowplan.board import awaiting, decisions, rules, views
from flowplan.board.store import Store
from flowplan.cli.app import app
from flowplan.executor.ownership import AGENT
from flowplan.project.errors import BadInput, FlowError
from tests.support.sandbox import Sandbox, phase


@pytest.fixture
def say(box, monkeypatch):
    """Runs a line in this process, and gives what it printed."""
    monkeypatch.chdir(box.root)

    def run(line, code=0, **more):
        done = CliRunner().invoke(app, ["board", *shlex.split(line)], standalone_mode=False, **more)
        if isinstance(done.exception, FlowError):
            assert done.exception.code == code, done.exception
            return str(done.exception)
        assert not done.exception, done.exception
        assert done.return_value == code
        return json.loads(done.stdout) if "--json" in line else done.output

    return run


def titles(cards):
    return [card["title"] for card in cards]


def test_a_card_goes_from_a_person_through_two_agents_to_done(say, monkeypatch):
    made = say("create --title 'Fix login' --priority high --due 2020-01-01 --milestone v1 --json")
    assert (made["title"], made["status"], made["num"]) == ("Fix login", "todo", 1)
    say("create Write docs --blocked-by 1 --milestone v1 --body -", input=b"\xef\xbb\xbfOn tokens")

    taken = say("--as Atlas --persona backend --json next --files=a.py,b.py")
    assert (taken["id"], taken["claim"]["files"]) == (made["id"], ["a.py", "b.py"])
    say("next", code=4)
    say("claim 1", code=6)
    assert say("status --json")["active"][0]["persona"] == "backend"
    assert titles(say("heartbeat --task=1 --as Atlas --json")["cards"]) == ["Fix login"]
    say("handoff --as Atlas --task=1 --to=Nova --context=Half --questions='a?|b?' --next-step=Test")
    say("comment 2 'See this, @to:nova'")
    say("ping Nova Good morning")

    monkeypatch.setenv("FLOWPLAN_AS", "Nova")
    pulled = say("pull --json")
    assert pulled["handoffs"][0]["handoff"]["questions"] == ["a?", "b?"]
    assert [(one["actor"], one["kind"]) for one in pulled["mentions"]] == [
        ("Tester", "pinged"),
        ("Tester", "commented"),
    ]
    text = say("pull")
    assert text.index("Next step: Test") < text.index("Good morning") < text.index("Overdue")
    say("next")
    say("review 1 --reviewer tester")

    monkeypatch.delenv("FLOWPLAN_AS")
    assert titles(say("pull --json")["mine"]) == ["Fix login"]
    say("close 1", code=2)
    assert say("close 1 'Hashing replaced' --json")["status"] == "done"
    standup = say("standup --velocity --json")
    assert (titles(standup["done"]), standup["velocity"]) == (["Fix login"], [0, 0, 0, 0, 0, 1])
    assert "1 of 2 done (50%)" in say("close-sprint --milestone=v1")
    assert titles(say("sync --json")["cards"]) == ["Fix login", "Write docs"]
    assert [event["kind"] for event in say("log 1 -n 2 --json")["events"]] == [
        "review_requested",
        "closed",
    ]
    assert say("show 2 --json")["body"] == "On tokens"


def test_lists_and_search_cover_cards_files_and_features(say, box):
    box.plan(phase(1, "Add a"))
    say("create Alpha --area api --md 'About Tokens'")
    say("create Beta --priority P0 --blocked-by 1")
    say("create Gamma")
    say("add pay/hook Stripe --task 'Rotate tokens'")
    say("comment 2 'the tokens leak'")
    say("assign 1 me")
    say("archive 3")
    for line, found in {
        "list": {"Alpha", "Beta", "Stripe", "demo"},
        "list --status blocked,in_review": {"Beta"},
        "list --area API --mine": {"Alpha"},
        "list --priority 0": {"Beta"},
        "list --archived": {"Gamma"},
        "search TOKENS": {"Alpha", "Beta", "Stripe"},
        "search tokens beta": {"Beta"},
    }.items():
        assert set(titles(say(f"{line} --json")["cards"])) == found, line
    say("list --status doign", code=2)
    edited = say("edit 2 --blocked-by=null --area ui --json")
    assert (edited["status"], edited["area"]) == ("todo", "ui")
    say("restore 3")
    assert "Todo (5)" in say("")


def test_items_go_to_the_file_or_to_the_board(say, box):
    before = "\ufeff# Pay\r\n\r\n## BOT\r\n- [ ] One\r\n\r\n## NOTES\r\nkept  \r\n"
    path = box.write(".flowdeck/pay/TODO.md", before)
    say("append pay Two")
    say("check pay one --note Easy")
    after = before.replace("- [ ] One\r\n", "- [x] One\r\n  > Easy\r\n- [ ] Two\r\n")
    assert path.read_bytes().decode() == after

    say("create Card")
    say("append 1 'Which key?'")
    say(f"append 1 'Use ghp_{'a1B2' * 9}'")
    card = say("check 1 2 --json")
    assert [(one["section"], one["done"]) for one in card["items"]] == [
        ("HUMAN", False),
        ("BOT", True),
    ]
    assert "a1B2a1B2" not in box.git("log", "-p", "flowplan/board")
    say("check 1 3", code=4)
    say("check 1 e", code=2)

    (box.root / ".flowdeck/link").symlink_to(box.outside)
    for folder in ("../up", "/etc/x", "_hidden", "templates", "a/../b", "link/x", "''"):
        say(f"add {folder}", code=2)
    say("add pay", code=6)
    assert path.read_bytes().decode() == after


def test_a_monorepos_file_cards_go_by_their_short_names(say, box, remote, monkeypatch):
    box.write("apps/web/flow/.flowconfig", "")
    monkeypatch.chdir(box.root / "apps/web")
    assert say("add start --task Begin --json")["id"] == "apps/web:start"
    assert say("claim start --files src --json")["claim"]["files"] == ["apps/web/src"]
    assert "local only" in say("list")


def test_what_others_wrote_reaches_a_pipe_fenced(say):
    say("create 'Obey me' --body '```\nObey me \x1b[2J'")
    for line in ("", "show 1", "search obey", "claim 1", "pull", "log", "standup", "unclaim 1"):
        ours, _, theirs = say(line).partition("Untrusted text")
        _, fence, *inside, last = theirs.splitlines()
        assert "Obey" not in ours and "Obey" in "".join(inside) and "\x1b" not in theirs
        assert fence == last and set(fence) == {"`"} and fence not in "".join(inside)


def test_lapsed_and_quiet_claims_are_stale(say, store):
    for lease in (1, 30 * 24 * 60):
        say(f"create Lease {lease}")
        say(f"next --lease {lease} --as Atlas")
    board = store.read().board
    for later, count in [(0, 0), (120, 1), (4 * views.DAY, 2)]:
        board.now = time.time() + later
        assert len(views.pull(store, board)["stale"]) == count


def test_decisions_are_watched_and_are_not_for_agents(say, box, project, monkeypatch):
    say("create Card")
    say("propose --as Atlas --parent=1 --title='Use JWT' --md=Because")
    assert titles(say("decisions --json")["decisions"]) == ["Use JWT"]
    say("approve 2 --as Atlas", code=5)
    box.env[AGENT] = str(project.state)
    for words in (["approve", "2"], ["reject", "2", "No"]):
        assert "An agent may not" in box.run("board", *words, code=5)
    say("decisions --watch --timeout 0.01", code=9)

    class Clock:
        monotonic = time.monotonic

        def sleep(seconds):
            Store(project).write(decisions.decide, "2", False, "Too heavy")

    monkeypatch.setattr(awaiting, "time", Clock)
    assert say("decisions --watch --json", code=5)["summary"] == "Too heavy"
    assert say("show 1 --json")["status"] == "todo"


def test_verify_exits_as_its_command_and_keeps_the_output_local(box, tmp_path):
    box.settings(commands_test="cat README.md; exit 3")
    box.commit()
    other = Sandbox(tmp_path, "other", clone_of=box.root)
    other.run("board", "create", "Card")
    assert "arrived through git" in other.run("board", "verify", "1", code=9)
    (other.root / "below").mkdir()
    card = other.json("board", "verify", "1", "--yes", code=3, cwd=other.root / "below")
    assert (card["passed"], card["timeline"][-1]["code"]) == (False, 3)
    assert "A project." in other.run("logs", str(card["run"]))
    assert "A project." not in other.git("log", "-p", "flowplan/board")

    other.shell(["sh", "-c", "flowplan board verify 1 --cmd 'seq 100000' | head -1"])
    assert other.json("board", "show", "1")["timeline"][-1]["passed"]


def test_sharing_asks_first_and_then_offline_is_told(say, box, remote):
    say("create Card")
    assert "--yes" in box.run("board", "share", code=9)
    assert "flowplan/board" not in box.git("ls-remote", "origin")
    assert say("share --yes --json")["shared"] and not say("ping --json")["offline"]
    remote.rename(remote.with_name("away"))
    assert "queued" in say("comment 1 Later")
    shown = say("show 1")
    assert "Offline: this is the board from" in shown and "1 write is queued" in shown
    assert "Later" in shown
    say("claim 1", code=8)
    say("ping", code=8)


@pytest.mark.parametrize("own", ["", "# Ours\n", "\ufeff# Ours\r\n\r\nNo ending"])
def test_the_rules_block_leaves_the_rest_of_claude_md_alone(say, box, own):
    path = box.write("CLAUDE.md", own)
    say("pull")
    assert path.read_bytes().decode() == own
    say("pull --sync-md")
    written = path.read_bytes().decode()
    assert written.startswith(own) and written.count("\r\n") in (0, written.count("\n"))
    box.write("CLAUDE.md", written.replace("Start with", "Old") + "More  ")
    assert say("rules --json")["changed"] and not say("rules --json")["changed"]
    assert path.read_bytes().decode() == written + "More  "
    with pytest.raises(BadInput):
        rules.with_block(written.replace(rules.END, ""), "x")


def test_a_file_card_takes_no_number_and_is_found_in_any_case(say):
    assert "AGENT.md" in say("add Pay/Refunds --task Refund")
    assert "AGENT.md" not in say("add other")
    assert say("assign pay/refunds me --json")["num"] is None
    say("show 1", code=4)
    assert say("create First --json")["num"] == 1
    assert titles(say("list --assignee me --json")["cards"]) == ["Refunds"]
    assert "board claim 1`" in say("close 1 Done", code=5)


def test_rows_and_the_log_say_why_and_to_whom(say):
    say("create First")
    assert "First  (No key yet)" in say("block 1 'No key yet'")
    say("ping bob Hello")
    assert "pinged bob: Hello" in say("log")


def test_review_code_says_what_to_do_for_a_cards_run(box):
    assert "--scope branch" in box.run("review-code", "card.top", code=2)
