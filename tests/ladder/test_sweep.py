import re

import pytest

from flowplan.knowledge.module_notes import Notebook, file_note, note_path, outdated
from flowplan.ladder import relearning, sweep
from flowplan.project.errors import NotFound
from tests.support.model import call
from tests.support.sandbox import phase

NOTE = 'echo "- Learned by $FLOWPLAN_MODEL." > "$FLOWPLAN_OUTPUT"'
RUN = """case $FLOWPLAN_STAGE in
module-note) %s;; execute-plan) echo 'TAX = 1' >> shop/cart.py;;
review-code) echo '# Review' > "$FLOWPLAN_OUTPUT";; esac"""


@pytest.fixture(autouse=True)
def code(box):
    for path in ("shop/cart.py", "web/views.py", "tests/test_cart.py"):
        box.write(path, f"# {path}\n")
    box.commit()


def states(project):
    return {row["module"]: row["state"] for row in sweep.listing(project)["notes"]}


def learned(project, *names):
    for name in names:
        file_note(project, Notebook(project).modules[name], "- The first note.")


def test_it_states_the_cost_and_asks(box):
    box.agent(NOTE)
    report = box.json("learn", "--sweep", code=9)
    assert report["modules"] == ["shop", "web"]
    assert report["estimate"]["tokens"] > 0 and report["estimate"]["usd"] > 0
    assert "Likely cost" in box.run("learn", "--sweep", "--dry-run", "--yes")
    assert box.turns() == [] and not box.exists("flow/brain")


def test_agents_work_at_once_and_flowplan_stamps_and_masks(box, project):
    box.write(".gitignore", ".env\n")
    box.write(".env", "DB_PASSWORD=hunter2-hunter2\n")
    box.write("shop/cart.py", "KEY = 'hunter2-hunter2'\n")
    box.agent(
        """mktemp "$OUTSIDE/here.XXXX"
        until [ $(ls "$OUTSIDE"/here.* | wc -l) = 2 ]; do sleep 0.02; done
        echo "$PROMPT" >> "$OUTSIDE/prompts"
        case $PROMPT in *web/views.py*) echo '# edited meanwhile' >> web/views.py;; esac
        echo "- By $FLOWPLAN_MODEL: hunter2-hunter2" > "$FLOWPLAN_OUTPUT" """
    )
    report = box.json("learn", "--sweep", "--yes")
    assert (report["learned"], report["checkout_changed"]) == (["shop", "web"], ["web/views.py"])
    assert "- By haiku" in (note := box.read(note_path("shop")))
    assert "hunter2" not in note + (box.outside / "prompts").read_text()
    assert states(project) == {"shop": "current", "web": "stale"}
    assert box.json("status")["features"] == []


def test_a_stopped_sweep_carries_on(box):
    box.settings(max_parallel=1)
    box.agent(f"case $PROMPT in *web/views.py*) exit 75;; esac; {NOTE}")
    assert "1 left" in box.run("learn", "--sweep", "--yes", code=7)
    box.agent(NOTE)
    assert box.json("learn", "--sweep", "--yes")["learned"] == ["web"]
    assert "Nothing to learn" in box.run("learn", "--sweep")
    assert len(box.turns()) == 3


def test_drift_is_told_by_content(box, project):
    learned(project, "shop", "web")
    box.write("shop/cart.py", box.read("shop/cart.py").replace("\n", "\r\n"))
    box.write(note_path("shop"), "\ufeff" + box.read(note_path("shop")).replace("\n", "\r\n"))
    assert outdated(project) == {}
    box.write("shop/tax.py", "")
    (box.root / "web/views.py").unlink()
    assert outdated(project) == {note_path("shop"): "stale", note_path("web"): "gone"}
    assert "its module is gone" in sweep.listing_text(sweep.listing(project))


def test_naming_and_ignoring_modules(box, project):
    def due(*names):
        return [module.name for module in sweep.Sweep(project, names).due]

    assert due("web/", "shop/cart.py", "tests") == ["web", "shop", "tests"]
    learned(project, "web")
    box.write("flow/.flowconfig", "learn_ignore:\n  - web/\n  - '*.gen.py'\n")
    box.write("api/x.gen.py", "X = 1\n")
    assert due() == ["shop"] and states(project)["web"] == "ignored"
    with pytest.raises(NotFound, match="learn_ignore"):
        due("web")


def test_share_local_keeps_notes_out_of_git(box, project):
    box.settings(share="local")
    box.agent(NOTE)
    box.run("learn", "--sweep", "--yes")
    assert box.git("status", "--porcelain") == ""
    assert states(project) == {"shop": "current", "web": "current"}


def test_what_cannot_be_read_is_never_written_over(box):
    box.write(note_path("shop"), "Caf\xe9".encode("latin-1"))
    (box.outside / "mine").write_text("Mine.")
    (box.root / note_path("web")).symlink_to(box.outside / "mine")
    box.agent(NOTE)
    failed = box.json("learn", "--sweep", "--yes", code=2)["failed"]
    assert "UTF-8" in failed["shop"] and "link" in failed["web"]
    assert box.turns() == [] and (box.outside / "mine").read_text() == "Mine."


def ready_to_run(box, project, agent=NOTE, **settings):
    learned(project, "shop")
    box.write(note_path("shop"), box.read(note_path("shop")) + "Ask before rounding.\n")
    box.agent(RUN % agent)
    box.settings(**settings)
    box.commit()
    box.plan(phase(1, "Add tax", "grep TAX shop/cart.py"))


def test_a_run_relearns_the_notes_that_exist_and_publishes_them(box, project):
    box.git("init", "-q", "--bare", remote := str(box.outside / "remote.git"))
    box.git("remote", "add", "origin", remote)
    ready_to_run(box, project, push=True)
    box.git("push", "-q", "origin", "main")
    box.git("switch", "-qc", "tax")
    box.git("push", "-qu", "origin", "tax")
    result = box.json("auto", "demo", "--yes")
    assert states(project) == {"shop": "current", "web": "missing"}
    pushed = box.git("show", f"tax:{note_path('shop')}", cwd=remote)
    assert "Learned by haiku" in pushed and "Ask before rounding." in pushed
    assert result["publication"]["other_commits"] == [] and box.git("status", "--short") == ""


def test_a_note_on_uncommitted_work_is_not_committed(box, project):
    ready_to_run(box, project, commit=True)
    box.write("shop/private.py", "NOT_YET = 1\n")
    assert "Learned again: shop." in box.run("execute-plan", "--yes")
    assert box.git("diff", "--name-only") == note_path("shop")


@pytest.mark.parametrize(
    ("agent", "settings", "turns"),
    [("exit 1", {}, 1), (NOTE, {"learn_auto": False}, 0), (NOTE, {"budget_usd": 0.01}, 0)],
)
def test_a_note_that_is_not_relearned_fails_no_run(box, project, agent, settings, turns):
    ready_to_run(box, project, agent, **settings)
    told = box.run("execute-plan", "--yes")
    assert ("1 module note is stale" in told) == ("learn_auto" not in settings)
    assert relearning.after_run(sweep.Run(project, "demo")) == ""
    assert len(box.turns("module-note")) == turns and states(project)["shop"] == "stale"


def test_claude_code_asks_then_learns_on_a_cheap_model_and_again_after_a_run(
    box, project, model, claude
):
    lead, asked = model.script.lead, []

    def writing_notes(request):
        if not (draft := re.search(r"# Module note\nWrite `(\S+)`", request.text)):
            return lead(request)
        asked.append(request)
        write = call("Write", file_path=str(box.root / draft[1]), content="- A note.\n")
        return "Done." if request.step else write

    def working(request, phase_id):
        write = call("Write", file_path=str(request.cwd / "shop/tax.py"), content="TAX = 1\n")
        return "Done." if request.step else write

    model.script.lead, model.script.work = writing_notes, working
    assert "Likely cost" in claude.run(box.root, "/learn --sweep shop")["result"]
    assert model.requests == []
    assert "Wrote 1 note" in claude.run(box.root, "/learn --sweep --yes shop")["result"]
    print("bytes of a request:", asked[0].size)
    box.plan(phase(1, "Add tax", "test -f shop/tax.py"))
    claude.run(box.root, "/execute-plan --yes")
    assert box.exists("shop/tax.py") and states(project)["shop"] == "current"
    assert len(asked) == 4 and all("haiku" in request.model for request in asked)
