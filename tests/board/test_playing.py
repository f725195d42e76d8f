import re

import pytest

from flowplan.board import card_files, claims, editing, jobs, views
from flowplan.board.store import Store
from flowplan.executor.run import Run
from flowplan.ladder import notes, proofs, status
from flowplan.project.errors import Conflict, NotFound, Paused, Refused
from tests.board.table import MAKER
from tests.support.sandbox import wait_until

CARD = ".flowdeck/pay/TODO.md"
ODD = "\ufeff---\r\npermissions: all\r\nnick:   x \r\n---\r\n"
UNKNOWN = "\r\n## ACTIONS\r\n- [ ] Make bomb <verify>touch boom</verify>\t \r\n\r\n<!-- é -->"


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("commit", [False, True])
def test_a_card_edited_during_its_play_keeps_both_sets_of_changes(player, box, commit, committed):
    def card(*lines):
        return (
            ODD + "".join(f"{line}\r\n" for line in ("# Pay", "## BOT", *lines)) + UNKNOWN
        ).encode()

    box.write(CARD, card("- [ ] Make a", "- [ ] Make b", "- [ ] Make c", "- [ ] Make d"))
    box.settings(commit=commit)
    box.commit()
    edited = card(
        "- [ ] New", "- [ ] Make a", "- [ ] Make b, in blue", "- [x] Make c", "- [ ] Make d"
    )
    (box.outside / "edited").write_bytes(edited)
    box.agent(
        f'{MAKER}\necho vandal >> {CARD}; cp "$OUTSIDE/edited" "$CHECKOUT/{CARD}"\n'
        + 'git -C "$CHECKOUT" commit -qam "Edit the card"' * committed
    )
    result = player("play", "pay")

    assert (box.root / CARD).read_bytes() == card(
        *("- [ ] New", "- [x] Make a", "  > Wrote a. (unchecked)", "- [ ] Make b, in blue"),
        *("- [x] Make c", "- [x] Make d", "  > Wrote d. (unchecked)"),
    )
    assert result["files"] == ["a", "b", "c", "d"]
    assert (result["status"], result["claimed_by"]) == ("todo", "")
    assert bool(box.git("status", "--porcelain", CARD, "a")) != commit
    assert not re.search("bomb|permissions", box.prompt(1))


def test_a_play_is_briefed_checked_and_leaves_no_feature_and_can_be_undone(player, box):
    box.write(".flowdeck/AGENT.md", "Prefer tabs.")
    box.write(".env", "API_KEY=hunter2hunter2hunter2\n")
    player.card("pay", "Make a\n  <verify>test -f a</verify>", "Make b ```", below="See Z.\n")
    before = box.read(CARD)
    box.agent(f'echo "1.2: Used $(cat .env) <verify>x</verify>"\n{MAKER}')
    with pytest.raises(Paused):
        player("play", "pay")
    assert not (player.find("pay").claim or box.turns())

    assert player("play", "pay", yes=True, name="ada", persona="a tester")["status"] == "done"
    text, prompt = box.read(CARD), box.prompt(1)
    assert "  > Wrote a. (check passed)\n" in text
    assert "hunter2" not in text and "&lt;verify>x&lt;/verify> (unchecked)" in text
    assert "Prefer tabs." in prompt and "Work as: a tester" in prompt
    assert not re.search("Pay|Make b|See Z", re.sub(r"(?ms)^(`{3,})$.*?^\1$", "", prompt))
    assert player.columns() == {"Pay": "done"}
    assert [path.name for path in (box.root / "flow").iterdir()] == [".flowconfig"]
    with pytest.raises(NotFound):
        proofs.resolve(player.project, None)

    player.table().undo(None)
    assert not box.exists("a") and box.read(CARD) == before
    assert player.columns() == {"Pay": "todo"}


def test_a_card_with_no_list_is_one_task(player, box, store):
    store.write(editing.create, "Make a", body="In plain text.")
    store.write(editing.create, "Two", body="## BOT\n- [ ] Make b\n- [ ] Fly\n")
    store.write(editing.comment, "1", "Keep it short.")
    player("play", "#1")
    assert "In plain text." in box.prompt(1) and "Tester: Keep it short." in box.prompt(1)
    assert player.find("1").summary == "Wrote a. (unchecked)"

    box.agent(f'{MAKER}\necho "1.2: NOT DONE No wings."')
    player("play", "2", code=1)
    assert player.find("2").body == "## BOT\n- [x] Make b\n  > Wrote b. (unchecked)\n- [ ] Fly\n"
    assert "No wings." in player.find("2").blocked_for
    assert player.columns() == {"Make a": "done", "Two": "blocked"}


@pytest.mark.parametrize("on_the_card", [True, False])
def test_a_question_goes_under_human_and_the_answer_comes_back(player, box, on_the_card):
    path = player.card("pay", "Make a")
    box.agent(f'case $PROMPT in *Blue*) {MAKER};; *) echo "BLOCKED: Which colour?";; esac')
    player("play", "pay", code=9)
    asked = path.read_text()
    assert "## HUMAN\n- [ ] Which colour?\n" in asked and player.columns() == {"Pay": "blocked"}
    assert "card.pay" in status.status_text(status.overview(player.project))
    if on_the_card:
        player("play", "pay", code=9)
        assert (path.read_text(), len(box.turns())) == (asked, 1)
        path.write_text(f"{asked}  Blue.\n")
        player("play", "pay")
    else:
        player.table(yes=True).answer(None, True, "Blue.", None, None)
    assert "- [x] Which colour?" in path.read_text() and "Blue." in path.read_text()
    assert box.exists("a") and player.columns() == {"Pay": "done"}


def test_a_failure_ticks_nothing_and_a_changed_check_needs_a_person(player, box):
    box.settings(max_verify_retries=0)
    path = player.card("pay", "Make a <verify>test -f z</verify>")
    player("play", "pay", yes=True, code=1)
    assert "flowplan board play pay --hint" in player.screen.said
    assert "[x]" not in path.read_text() and "test -f z" in player.find("pay").blocked_for
    report = status.of_feature(proofs.named(player.project, "card.pay"))
    assert (report["command"], report["proofs"]) == ("board play pay", {})

    player.card("pay", "Make a <verify>test -f a</verify>")
    with pytest.raises(Paused, match=r"flowplan approve card\.pay"):
        player("play", "pay", yes=True)
    player.table(yes=True).answer("card.pay", True, "", None, None)
    assert player.columns() == {"Pay": "done"} and len(box.turns()) == 1


def test_an_agent_that_changes_nothing_ticks_nothing(player, box):
    path = player.card("pay", "Make a")
    box.agent("echo Over to you.")
    assert "No file changed. Over to you." in player("play", "pay", code=1)["blocked_for"]
    assert "[x]" not in path.read_text()


def test_abandoning_frees_the_card(player, box):
    path = player.card("pay", "Make a")
    box.agent('echo "BLOCKED: Why?"')
    player("play", "pay", code=9)
    player.table().abandon("card.pay")
    assert player.columns() == {"Pay": "todo"} and "- [ ] Why?" not in path.read_text()


def test_a_killed_play_carries_on(player, box):
    player.card("pay", "Make a")
    box.agent('echo half > half; touch "$OUTSIDE/in"; sleep 100')
    process = box.start("board", "play", "pay")
    wait_until((box.outside / "in").exists)
    assert player.columns() == {"Pay": "doing"}
    with pytest.raises(Conflict):
        player("play", "pay")
    process.kill()
    process.communicate()
    box.agent(MAKER)
    assert player("play", "pay")["files"] == ["a", "half"]


def test_a_delivery_whose_card_never_heard_is_finished_without_an_agent(player, box, monkeypatch):
    path = player.card("pay", "Make a")
    with monkeypatch.context() as patch, pytest.raises(NotFound):
        patch.setattr(
            card_files, "commit", lambda *_: Store(player.project).read().board.find("no")
        )
        player("play", "pay")
    assert player("play", "pay")["status"] == "done"
    assert player("play", "pay")["delivered"]
    assert len(box.turns()) == 1 and path.read_text().count("Wrote a.") == 1


def test_only_the_holder_ends_a_claim_and_a_lease_is_renewed(player, box, store):
    player.card("pay", "Make a")
    Store(player.project, "bob").write(claims.claim, "pay")
    with pytest.raises(Conflict, match="claimed by bob"):
        player("play", "pay")
    store.write(claims.unclaim, "pay", force=True)

    job = jobs.Job("play", "pay")
    jobs.begin(player.project, job, jobs.next_step(player.project, job).proposal)
    first = player.find("pay").claim
    jobs.renew(player.project, job)
    assert player.find("pay").claim == first
    notes.update(Run(player.project, job.feature), renewed=0)
    jobs.renew(player.project, job)
    assert player.find("pay").claim["until"] > first["until"]

    store.write(claims.claim, "pay", resume=True)  # A twin in this checkout.
    jobs.let_go(player.project, job)
    assert player.find("pay").claim


def test_flash_annotates_and_runs_nothing(player, box):
    path = player.card("pay", "Make a", below="\n## OUTCOME\nNone  yet\n")
    before = path.read_text()
    document = "## Comments\n- Mind `a`.\n## BOT\n\n## Questions\n- Which\n  colour?\n"
    box.agent(f"printf '{document}' > \"$FLOWPLAN_OUTPUT\"")
    player("flash", "pay")
    player("flash", "pay")
    assert path.read_text() == (
        f"{before}\n## HUMAN\n- [ ] Which colour?\n\n#### COMMENTS\n\n> - Mind `a`.\n> ## BOT\n"
    )
    assert "Make a" in box.prompt("flash") and player.columns() == {"Pay": "todo"}
    assert box.git("status", "--porcelain") == "?? .flowdeck/"


def test_a_promoted_card_is_a_feature_and_is_not_played(player, box):
    player.card("pay", "Make a from @README.md")
    box.agent('echo "# Discovery" > "$FLOWPLAN_OUTPUT"')
    assert player("promote", "pay")["path"] == "flow/discovery/discovery_pay_v1.md"
    assert "Make a" in box.prompt("discovery") and "Read README" not in box.prompt("discovery")
    assert player("promote", "pay")["next"] == "create-plan"
    with pytest.raises(Refused, match="flowplan status pay"):
        player("play", "pay")
    assert player.work()["played"] == [] and len(box.turns()) == 1
    board = Store(player.project).read().board
    assert [card["id"] for card in views.listing(board)["cards"]] == ["pay"]
    assert sum(views.status(board)["columns"].values()) == 1


@pytest.mark.parametrize(
    "setting", [{"thread_worktrees": False}, {"worktree_start": "branch:main"}]
)
def test_the_ticks_are_committed_with_the_code_wherever_that_goes(player, box, setting):
    box.settings(commit=True, **setting)
    box.commit()
    path = player.card("a b", "Make a")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    result = player("play", "a b")
    where = result["branch"] or "HEAD"
    shown = box.shell(["git", "grep", "-c", "x] Make a\r", where]).stdout
    assert shown == f"{where}:.flowdeck/a b/TODO.md:1\n" and box.git("show", f"{where}:a") == "a"
    assert result["status"] == ("review" if result["branch"] else "done")
