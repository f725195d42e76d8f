import pytest

from flowplan.agents.command import CommandProvider
from flowplan.board import claims, editing
from tests.board.table import MAKER, Player
from tests.support.forge import LoopbackForge
from tests.support.sandbox import wait_until


def statuses(result):
    return {card["title"]: card["status"] for card in result["played"]}


def test_work_leaves_each_result_on_a_branch_and_the_checkout_alone(player, box, store):
    player.card("a", "Make a")
    player.card("bad", "Break")
    player.card("ask", "Make asked")
    player.card("check", "Make c <verify>test -f c</verify>")
    box.agent(
        "case $PROMPT in *Break*) exit 1;; *Blue*) ;; *asked*) echo BLOCKED: Colour?; exit;; esac"
        + MAKER
    )
    box.commit()
    player.card("local", "Make l")
    box.write("README.md", "Half typed")
    store.write(editing.create, "Make b")
    before = box.git("status", "--porcelain", "-uall"), box.git("diff"), box.git("log")

    result = player.work(code=1)
    assert statuses(result) == {
        **dict.fromkeys(["A", "Local", "Make b"], "review"),
        **dict.fromkeys(["Bad", "Ask"], "blocked"),
    }
    assert [card["id"] for card in result["skipped"]] == ["check"]
    assert player.find("a").links == {"branch": "flowplan/card-a"}
    changed = box.git("diff", "--name-only", "main", "flowplan/card-a")
    assert changed.split() == [".flowdeck/a/TODO.md", "a"]
    assert "- [x] Make l" in box.git("show", "flowplan/card-local:.flowdeck/local/TODO.md")
    assert player.work()["played"] == []

    store.write(editing.comment, "ask", "Blue.")
    assert statuses(player.work(yes=True)) == {"Ask": "review", "Check": "review"}
    assert before == (box.git("status", "--porcelain", "-uall"), box.git("diff"), box.git("log"))
    player.table().undo("card.a")
    assert player.columns()["A"] == "todo" and not box.git("branch", "--list", "flowplan/card-a")


def test_work_stops_at_its_count_its_budget_and_a_quota(player, box, store, monkeypatch):
    for name in "abc":
        store.write(editing.create, f"Make {name}")
    take_turn = CommandProvider.take_turn

    def at_a_price(self, request):
        reply = take_turn(self, request)
        reply.cost_usd = 1
        return reply

    monkeypatch.setattr(CommandProvider, "take_turn", at_a_price)
    assert statuses(player.work(count=1)) == {"Make a": "review"}
    assert statuses(player.work(budget=1, code=7)) == {"Make b": "review"}
    box.agent("exit 75")
    assert statuses(player.work(code=7)) == {"Make c": "todo"}


def test_a_killed_work_carries_on_and_two_at_once_share_the_cards(player, box, store):
    for name in "abc":
        store.write(editing.create, f"Make {name}")
    box.agent(f'mkdir "$OUTSIDE/first" && touch half "$OUTSIDE/in" && sleep 100\n{MAKER}')
    process = box.start("board", "work")
    wait_until((box.outside / "in").exists)
    assert statuses(player.work()) == {"Make b": "review", "Make c": "review"}
    process.kill()
    process.communicate()
    branch = player.work()["played"][0]["links"]["branch"]
    assert box.git("diff", "--name-only", "main", branch).split() == ["a", "half"]


@pytest.mark.parametrize("unpushed", [False, True])
def test_work_pushes_under_push_true_unless_a_person_should_look(player, box, remote, unpushed):
    player.card("a", "Make a")
    box.settings(push=True)
    box.commit()
    if not unpushed:
        box.git("push", "-q", "origin", "main")
    player.work(code=9 if unpushed else 0)
    if unpushed:
        assert not box.git("ls-remote", "origin", "flowplan/card-a")
        player.table(yes=True).answer("card.a", True, "", None, None)
    assert "[x]" in box.git("show", "flowplan/card-a:.flowdeck/a/TODO.md", cwd=remote)


def test_a_card_that_was_sent_back_goes_on_from_its_branch_in_any_clone(player, box, pair, remote):
    store, other = pair
    box.settings(push=True)
    box.commit()
    box.git("push", "-q", "origin", "main")
    store.write(editing.create, "Letters", body="## BOT\n- [ ] Make a\n")
    branch = player.work()["played"][0]["links"]["branch"]

    box.git("pull", "-q", cwd=other.project.root)
    second = Player(box)
    second.project = other.project
    for worker, reason in ((second, "Make b"), (player, "Make c")):
        store.write(claims.reopen, "1", reason)
        assert statuses(worker.work(yes=True)) == {"Letters": "review"}
    assert box.git("diff", "--name-only", "main", branch, cwd=remote).split() == ["a", "b", "c"]

    assert "no open BOT item" in store.write(claims.reopen, "1").board.warnings[0]
    assert "no open BOT item" in player.work()["skipped"][0]["reason"]


def test_work_says_so_when_a_branch_cannot_be_pushed(player, box, remote):
    player.card("a", "Make a")
    box.settings(push=True)
    box.commit()
    theirs = box.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Theirs")
    box.git("push", "-q", "origin", "main", f"{theirs}:refs/heads/flowplan/card-a")
    player.work(code=6)
    assert "Pushing to origin/flowplan/card-a failed" in player.screen.said


def test_work_links_its_pull_request_and_forgets_an_older_one(
    player, box, store, remote, monkeypatch
):
    store.write(editing.create, "Make a", links={"pr": "https://old", "pr_state": "merged"})
    box.settings(pr=True)
    box.commit()
    box.git("push", "-q", "origin", "main")
    with LoopbackForge("github", remote=remote) as forge:
        for name, value in forge.env.items():
            monkeypatch.setenv(name, value)
        player.work()
        [pull] = forge.pulls
    assert player.find("1").links == {"branch": pull.head, "pr": pull.url}
