"""Discovery and planning, with a script as the author."""

from tests.support.sandbox import phase, plan_text

PLAN = plan_text(phase(1, "Add a", "test -f a"))
DISCOVERY = "flow/discovery/discovery_demo_v1.md"
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def author(box, script="", plan=PLAN):
    """Writes both documents, and then runs the script."""
    (box.outside / "create-plan").write_text(plan)
    (box.outside / "discovery").write_text("# Discovery\n- FR-1: a\n- FR-2: b\n- FR-3: c\n")
    box.agent(f'cp "$OUTSIDE/$FLOWPLAN_STAGE" "$FLOWPLAN_OUTPUT"\n{script}')


def test_a_request_arrives_intact_and_runs_nothing(box):
    author(box, 'echo "$PWD $FLOWPLAN_FEATURE" > "$OUTSIDE/where"')
    box.write("spec.md", "A spec.")
    request = (
        'Say "it\'s" `touch ran` $(touch ran) {{ 7*7 }} {% x %}\n```\n'
        f"@{'界' * 99} @spec.md like flow/plans/plan_old_v1.md"
    )

    result = box.json("discovery-plan", request, "--feature", "demo")

    assert (result["feature"], result["path"]) == ("demo", DISCOVERY)
    assert request in box.prompt("discovery") and "Read spec.md" in box.prompt("discovery")
    assert (box.outside / "where").read_text() == f"{box.root} demo\n"
    assert not box.exists("ran") and "create-plan demo" in box.read("flow/STATE.md")


def test_a_sentence_takes_the_quick_path_and_a_word_does_not(box):
    author(box, '[ "$who" = 1 ] && touch a; true')
    assert "discovery_typo_v<N>.md" in box.run("create-plan", "typo", code=5)

    said = box.run("create-plan", "fix the typo of flow/plans/plan_old_v1.md")

    assert "Keep it short" in box.prompt("discovery")
    assert said.count("Next:") == 1 and "Next: flowplan execute-plan fix_typo" in said
    box.run("execute-plan", "--yes")
    assert [who for who, _ in box.turns()] == ["discovery", "create-plan", "1"]


def test_a_plan_that_fails_its_check_goes_back_to_its_author(box):
    covering = plan_text(phase(1, "Add a", "test -f a", needs="None\n**Covers**: FR-1, FR-2, FR-9"))
    mend = '[ $FLOWPLAN_TURN = work ] || sed -i.bak s/FR-9/FR-3/ "$FLOWPLAN_OUTPUT"'
    author(box, mend, covering)

    result = box.json("create-plan", "add a file", "--feature", "demo")

    assert box.turns("create-plan") == ["work", "repair"] and result["plan"]["ok"]
    assert all(name in box.prompt("create-plan", "repair") for name in ("FR-3", "FR-9"))


def test_an_author_who_writes_elsewhere_is_asked_twice_more_and_reported(box):
    box.agent("echo mine > notes.md")
    result = box.json("discovery-plan", "add a file", "--feature", "demo", code=1)
    assert box.turns("discovery") == ["work", "repair", "repair"]
    assert DISCOVERY in result["error"] and result["checkout_changed"] == ["notes.md"]
    assert box.read("notes.md") == "mine\n"

    box.agent("exit 75")
    box.run("discovery-plan", "add a file", code=7)


def test_an_authors_questions_wait_for_a_person_and_the_answers_are_kept(box):
    author(
        box,
        'case "$who $PROMPT" in create-plan*|*Square*) ;; *Blue*) echo "BLOCKED: Shape?";;'
        ' *) rm "$FLOWPLAN_OUTPUT"; echo "BLOCKED: Colour?";; esac',
    )
    assert "Colour?" in box.run("create-plan", "add a button", "--feature", "demo", code=9)
    assert box.json("status")["command"] == "approve demo"
    assert "Shape?" in box.run("approve", "-m", "Blue", "--yes", code=9)

    box.run("approve", "-m", "Square", "--yes")

    assert "Blue" in box.prompt("discovery") and box.turns("discovery") == ["work"] * 3
    assert box.exists("flow/plans/plan_demo_v1.md")


def test_secrets_are_masked_even_in_a_document_that_is_not_accepted(box):
    box.write(".env", "DB_PASSWORD=correct-horse-battery\n")
    leak = f'(cat .env; echo {TOKEN}) >> "$FLOWPLAN_OUTPUT"; [ $who = discovery ]'
    author(box, leak)

    box.run("create-plan", "add a file", "--feature", "demo", code=1)

    for name in (DISCOVERY, "flow/plans/plan_demo_v1.md", "flow/STATE.md"):
        assert "correct-horse" not in box.read(name) and TOKEN not in box.read(name)


TASKS = """\
# Tasks

## 1. Store
- [x] 1.1 Add the table
- [ ] 1.2 Add `save()`

## 2. Screen
- [ ] 2.1 Show it
"""


def test_an_imported_list_runs_with_its_ticks_and_its_spec(box):
    source = box.write("openspec/changes/a/tasks.md", "\ufeff" + TASKS.replace("\n", "\r\n"))
    box.write("openspec/changes/a/proposal.md", "# Why\nTo save.\n")
    before = source.read_bytes()
    box.agent('echo "$FLOWPLAN_TASKS" >> done')

    result = box.json("import", source, "--feature", "demo")

    assert result["plan"]["waves"] == [["1"], ["2"]] and source.read_bytes() == before
    assert box.read(DISCOVERY) == "# Why\nTo save.\n"
    assert "unchecked" in box.run("execute-plan", "--yes")
    assert box.read("done") == "1.2\n2.1\n"
    assert "not a task list" in box.run("import", "README.md", "--feature", "other", code=2)


def test_adding_checks_may_change_nothing_else(box):
    box.write("tasks.md", "- [ ] Stray\n\n" + TASKS)
    edit = 'text=$(sed "{}" "$FLOWPLAN_OUTPUT"); echo "$text" > "$FLOWPLAN_OUTPUT"'
    box.agent(edit.format("s/Show it/Hide it/"))

    said = box.run("import", "tasks.md", "--feature", "bad", "--add-checks", code=1)

    assert "Task 2.1's text changed" in said and "outside the phases" in said
    assert "Show it" in box.read("flow/plans/plan_bad_v1.md")

    box.agent(edit.format("s|Show it|& <verify>test -f a</verify>|"))
    result = box.json("import", "tasks.md", "--feature", "good", "--add-checks")
    assert result["plan"]["phases"][1]["tasks"][0]["verify"] == "test -f a"
