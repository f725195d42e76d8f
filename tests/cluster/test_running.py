"""Runs that go as planned, on a real Temporal server."""

import os

from flowplan.project.errors import Exit
from tests.board.table import MAKER
from tests.cluster.helpers import jobs_sent, tree
from tests.ladder.published import CRITICAL, REQUEST, script
from tests.support.sandbox import FLOWPLAN, Sandbox, phase
from tests.support.temporal import Farm

MINE, THEIRS = "coordinators-own-7f3a9c51", "workers-own-4be8d217"
TOKEN = "ghp_" + "Ab1" * 12

BUSY = rf"""
cat .env; echo {TOKEN}
case $FLOWPLAN_PHASE-$FLOWPLAN_TURN in
  [12]-work) # Both start from the same commit, so one of them meets a conflict.
    echo $FLOWPLAN_PHASE > $'caf\xe9'; touch "$OUTSIDE/began-$FLOWPLAN_PHASE"
    until [ -e "$OUTSIDE/began-1" -a -e "$OUTSIDE/began-2" ]; do sleep 0.1; done
    [ $FLOWPLAN_PHASE = 2 ] || cp draft.txt a;;
  2-repair) touch b;;
  *-conflict) echo 12 > $'caf\xe9';;
  3-work) cat a $'caf\xe9' > c; touch untidy;;
  final-repair) rm untidy;;
esac
"""


def busy_project(box):
    box.write(".git/info/exclude", ".env\n")
    box.write(".env", f"DB_PASSWORD={MINE}\nDB_HOST=shop-db.internal\n")
    box.write("draft.txt", "not committed yet\n")
    box.plan(
        phase(1, "Copy the draft for shop-db.internal", "test -s a # shop-db.internal"),
        phase(2, "Add b", "cat .env; test -f b", needs="None"),
        phase(3, "Join them", "grep -q 12 c", needs="Phase 1, Phase 2"),
    )
    box.agent(BUSY)
    box.settings(commands_lint="cat .env; test ! -e untidy")


def test_workers_give_the_local_runs_tree_and_no_secret_leaves(box, farm, server, tmp_path):
    busy_project(local := Sandbox(tmp_path, "local"))
    local.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = local.run("execute-plan", "--yes")
    assert "flowplan.executor.coordinator" in imports
    assert "temporalio" not in imports

    busy_project(box)
    for clone in map(farm.clone, "ab"):
        clone.write(".git/info/exclude", ".env\n")
        clone.write(".env", f"DB_PASSWORD={THEIRS}\n")
    farm.hire("a", "b")
    asked = box.run("execute-plan", code=Exit.PAUSED)
    assert "go there too: draft.txt" in asked
    assert "not committed yet" not in farm.ever_pushed()
    summary = box.json("approve", "--yes")

    assert tree(box) == tree(local)
    assert os.fsdecode(b"caf\xe9") in os.listdir(box.root)
    assert sorted(kind for _, kind in box.turns()) == sorted(kind for _, kind in local.turns())
    assert box.turns("final") == ["repair"]
    assert "shop-db.internal" in box.prompt(1)
    assert {row["worker"] for row in summary["phases"]} == {"a", "b"}
    assert not farm.refs()

    told = b"".join(map(server.history, jobs_sent(box))).decode(errors="replace")
    assert "DB_PASSWORD=[masked]" in told
    assert "not committed yet" in (pushed := farm.ever_pushed())
    assert not [secret for secret in (MINE, THEIRS, TOKEN) if secret in told + pushed]

    for name, clone in farm.clones.items():
        assert "Traceback" not in farm.dismiss(name)
        assert not clone.worktrees()
        kept = clone.git("for-each-ref", "--format=%(refname)", "refs/flowplan/")
        assert kept == "refs/flowplan/worker-1/latest"


def test_what_may_not_leave_a_clone_stays_in_it(box, farm):
    box.plan(
        phase(1, "Add a key", "test -f key"),
        phase(2, "Add a film", "test -f film", needs="None"),
    )
    box.agent(f"""case $FLOWPLAN_PHASE in
      1) echo {TOKEN} > key;;
      2) echo oid sha256:{"5" * 64} > film;;
    esac""")
    (farm.clone("a").root / ".git/lfs").mkdir()
    farm.hire("a", slots=2)

    box.write("notes.txt", f"{TOKEN}\n")
    refusal = box.run("execute-plan", "--yes", code=Exit.REFUSED)
    assert "GitHub token in notes.txt" in refusal
    assert "worker" not in box.run("status", "demo")
    box.run("abandon")

    box.write("notes.txt", "my own thoughts\n")
    box.run("config", "autopilot=true")
    asked = box.run("auto", "demo", code=Exit.PAUSED)
    assert "Workers would get your uncommitted notes.txt, through origin." in asked
    assert "Your files stay here" in box.run("reject", "--yes", code=Exit.FAILED)
    box.run("auto", "demo", code=Exit.PAUSED)
    assert "my own thoughts" not in farm.ever_pushed()

    (hook := box.write(farm.remote / "hooks/pre-receive", "#!/bin/sh\nexit 1\n")).chmod(0o755)
    assert "takes pushes to refs/flowplan/" in box.run("approve", "--yes", code=Exit.REFUSED)
    hook.unlink()
    key, film = box.json("execute-plan", code=Exit.FAILED)["phases"]
    assert "GitHub token in key" in key["reason"]
    assert "Git LFS (film)" in film["reason"]
    kept = key["reason"].partition("The work is in ")[2].partition(",")[0]
    assert farm.clones["a"].git("show", f"{kept}:key") == TOKEN
    assert TOKEN not in farm.ever_pushed()
    assert not farm.refs()


def test_commits_and_questions_in_a_monorepo(box, server):
    app = box.write("app/flow/.flowconfig", "").parents[1]
    box.commit()
    with Farm(box, server.address, inside="app") as farm:
        held = "git push --force nowhere main || test -f a"  # There is no such remote.
        box.plan(phase(1, "Add a", held, more="- [ ] (manual) Look at it"))
        box.agent("touch a")
        box.settings(commit=True)
        (app / "flow/.flowconfig").unlink()
        (box.root / "flow").replace(app / "flow")
        box.write("app/private.txt", "my own thoughts\n")
        farm.hire("a")

        (row,) = box.json("execute-plan", "--yes", code=Exit.PAUSED, cwd=app)["phases"]
        assert (row["asks"], row["question"]) == ("command", held)
        (row,) = box.json("approve", "--yes", code=Exit.PAUSED, cwd=app)["phases"]
        assert row["asks"] == "manual"
        box.write(f"{row['worktree']}/app/a", "by hand\n")
        box.run("approve", "--yes", cwd=app)

        assert box.git("show", "HEAD:app/a") == "by hand"
        assert box.turns() == [("1", "work")]
        assert "my own thoughts" not in farm.ever_pushed()
        assert not farm.refs()


def test_autopilot_and_the_board_use_workers(box, farm):
    fixed = 'if [ -f a.py ]; then echo Fine. > "$OUTSIDE/review-code.md"; fi'
    script(box, work=f'{fixed}; echo "by $WORKER" >> a.py', review=CRITICAL)
    farm.hire("a")
    box.run(*REQUEST)  # The round of fixes starts from uncommitted work, which is flowplan's own.
    assert box.read("a.py") == "by a\nby a\n"
    assert "ok    workers: One answers" in box.shell([FLOWPLAN, "doctor"]).stdout

    box.agent(f'{MAKER}\necho "by $WORKER" >> b')
    box.commit()
    box.write("private.txt", "my own thoughts\n")
    box.write(".flowdeck/b/TODO.md", "# B\n## BOT\n- [ ] Make b\n")
    assert "pushed to origin" in box.run("board", "work")
    assert box.git("show", "flowplan/card-b:b") == "b\nby a"
    assert "my own thoughts" not in farm.ever_pushed()
    assert not farm.refs()
