"""`brainstorm` and `learn` in a terminal, with a script as the agent."""

import json
from contextlib import nullcontext

import pytest

from flowplan.activity.transcripts import store_name
from flowplan.documents import curriculum
from flowplan.ladder import proofs
from flowplan.ladder.aside_terminal import Companion
from flowplan.ladder.driver import Driver
from flowplan.shell.guard import judge

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
BRAINSTORM = "flow/brainstorms/brainstorm_offline_mode_v{}.md"
COURSE = "# Learn\n## Step 1: A\n- [ ] Done\n```\n## Step 9\n```\n## Step 2: B\n- [ ] Done\n"


class Talker:
    """A screen, and the person at it."""

    def __init__(self, *answers):
        self.answers, self.said, self.person = list(answers), [], self if answers else None
        self.say = self.said.append

    def ask(self, question, options=()):
        return self.answers.pop(0)

    confirm = ask

    def progress(self, title, run):
        return nullcontext(lambda phase, activity: None)


@pytest.fixture
def talk(box, project, monkeypatch):
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return lambda *answers: Companion(Driver(project, Talker(*answers), yes=True))


def test_a_brainstorm_lasts_as_long_as_the_person_likes(box, project, talk):
    box.agent(
        'case "$PROMPT" in *"Write the document now"*) '
        f'echo "{TOKEN}" > "$FLOWPLAN_OUTPUT";; *) echo "Who is it for?";; esac'
    )
    (declined := talk("sailors", "", False)).brainstorm("offline mode")
    assert declined.result["path"] is None and declined.screen.said[-1] == "Nothing was written."

    for version in (1, 2):
        (kept := talk("sailors", "pilots", "miners", "divers", "", True)).brainstorm("offline mode")
        assert kept.screen.said.count("Who is it for?") == 5
        assert f"@{BRAINSTORM.format(version)} --feature offline_mode" in kept.screen.said[-1]
    assert all(word in box.prompt("brainstorm") for word in ("divers", BRAINSTORM.format(1)))
    assert TOKEN not in box.read(BRAINSTORM.format(2)) and proofs.everything(project) == []


def test_with_no_one_there_a_brainstorm_leaves_no_question_waiting(box, project, talk):
    box.agent(
        'echo "BLOCKED: For whom?"; [[ $PROMPT = *safest* ]] && echo x > "$FLOWPLAN_OUTPUT"; :'
    )
    talk().brainstorm("offline mode")
    assert "No one is here" in box.prompt("brainstorm") and box.exists(BRAINSTORM.format(1))
    assert proofs.everything(project) == []


def test_a_course_is_taught_step_by_step_and_resumed(box, talk):
    (box.outside / "course").write_text(COURSE)
    box.agent(
        'if [ $who = curriculum ]; then cp "$OUTSIDE/course" "$FLOWPLAN_OUTPUT"\n'
        'elif [[ $PROMPT = *"answer: right"* ]]; then text=$(cat "$FLOWPLAN_OUTPUT")\n'
        'echo "${text/\\[ \\]/[x]}" > "$FLOWPLAN_OUTPUT"; else echo "Why?"; fi'
    )
    (first := talk("wrong", "right", "")).teach("C++", anew=False, everywhere=False)
    assert (first.result["path"], first.result["done"]) == (
        "flow/brain/learning/learn_cpp_v1.md",
        1,
    )
    assert not (box.outside / "plan-flow").exists()

    (second := talk("right")).teach("c++", anew=False, everywhere=True)
    assert second.result["done"] == 2 and "Step 2: B (2 of 2)" in second.screen.said
    assert (box.outside / "plan-flow/brain/learns/learn_cpp_v1.md").exists()
    assert box.turns("curriculum") == ["work"]

    (alone := talk()).teach("c++", anew=True, everywhere=False)
    assert alone.result["path"].endswith("_v2.md") and box.turns()[-1] == ("curriculum", "work")


def test_a_curriculum_needs_steps_to_tick():
    assert not curriculum.complaints(COURSE.replace("\n", "\r\n"))
    assert "no step" in curriculum.complaints("# Learn\n")[0]
    assert "Step 1: A has no" in curriculum.complaints("## Step 1: A\n")[0]


def test_patterns_come_from_the_latest_conversation_or_else_from_commits(box, talk):
    box.agent("echo Nothing here is worth keeping.")
    (first := talk()).patterns(everywhere=False)
    assert "commits" in first.screen.said[0] and "+A project." in box.prompt("learn")
    assert first.result["path"] is None

    store = box.outside / ".claude/projects" / store_name(box.root)
    store.mkdir(parents=True)
    for name, entrypoint in (("mine", "cli"), ("agent's", "sdk-py")):
        row = {"cwd": str(box.root), "entrypoint": entrypoint}
        rows = [
            row | {"type": "user", "message": {"content": f"Use cents, {name}. {TOKEN}"}},
            row | {"type": "assistant", "message": {"content": [{"type": "text", "text": "OK"}]}},
        ]
        (store / f"{entrypoint}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
    box.agent('echo "## Use cents" > "$FLOWPLAN_OUTPUT"')
    (second := talk()).patterns(everywhere=False)
    assert "conversation" in second.result["source"] and TOKEN not in box.prompt("learn")
    assert "User: Use cents, mine." in box.prompt("learn")

    (third := talk()).patterns(everywhere=False)
    assert "repeat them:\n```\nUse cents" in box.prompt("learn")
    assert third.result["path"].startswith("flow/resources/") and "_v2" in third.result["path"]


@pytest.mark.parametrize(
    ("words", "action"),
    [("learn --sweep", "deny"), ("brainstorm x", "deny"), ("create-contract x", "deny")]
    + [("note x", "deny"), ("note --file x", "deny"), ("note", "pass"), ("note --show x", "pass")],
)
def test_agents_may_only_read_notes(tmp_path, words, action):
    place = str(tmp_path)
    verdict = judge(f"flowplan {words}", place, workplace=place, checkout=place, protected=[])
    assert verdict.action == action
