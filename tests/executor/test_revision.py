"""Editing a plan while its run is under way, and the versions that follow it."""

from tests.support.sandbox import phase

PLAN = "flow/plans/plan_demo_v1.md"
AGENT = """\
name=$(grep -m1 -o '^- [0-9.]* Add [a-z]*' <<< "$PROMPT" | cut -d' ' -f4)
[ -e "$OUTSIDE/stop-$name" ] && exit 75
echo x >> "$name"; echo "$name" >> "$OUTSIDE/worked"
"""


def adds(*names):
    return [phase(n, f"Add {x}", f"test -f {x}", title=x) for n, x in enumerate(names, 1)]


def stop_after_two(box):
    box.plan(*adds("a", "b", "c", "d"))
    box.agent(AGENT)
    (box.outside / "stop-c").touch()
    box.run("execute-plan", "--yes", code=7)
    (box.outside / "stop-c").unlink()


def worked(box):
    return "".join((box.outside / "worked").read_text().split())


def test_only_what_an_edit_changes_is_reopened(box):
    stop_after_two(box)
    edited = box.read(PLAN).replace("Add b", "Add b twice") + phase(5, "Add e", "test -f e")
    box.write(PLAN, edited)

    said = box.run("execute-plan", "--yes", code=9)

    assert "+ Add b twice" in said and "New phase 5" in said
    assert "Phase 1: a (finished, kept)" in said and worked(box) == "ab"
    box.run("approve", "--yes")
    assert worked(box) == "abbcde" and (box.read("a"), box.read("b")) == ("x\n", "x\nx\n")


def test_ticks_line_endings_and_a_bom_are_no_change(box):
    stop_after_two(box)
    text = box.read(PLAN).replace("[x] Add a", "[ ] Add a").replace("[ ] Add d", "[x] Add d")
    box.write(PLAN, "\ufeff" + text.replace("\n", " \r\n"))

    box.run("execute-plan")

    assert worked(box) == "abcd"
    archived = (box.root / "flow/archive/plan_demo_v1.md").read_bytes()
    assert archived.startswith(b"\xef\xbb\xbf") and archived.count(b"[x]") == 4


def test_renumbered_phases_keep_their_work_and_a_removed_one_needs_a_person(box):
    stop_after_two(box)
    box.plan(*adds("z", "a", "b", "c"))

    changes = box.json("execute-plan", "--yes", code=9)["approval"]["changes"]

    assert "Phase 3 was phase 2" in changes and "Phase 4 is gone: d" in changes
    assert sum("depends on" in change for change in changes) == 1
    box.run("approve", "--yes")
    assert sorted(worked(box)) == list("abcz") and box.read("a") == "x\n"


def test_later_versions_build_on_the_work_of_earlier_ones(box):
    stop_after_two(box)
    box.plan(*adds("a", "b", "c"), phase(4, "Add d gently", "test -f d", title="d"), version=2)
    assert "+ Add d gently" in box.run("execute-plan", code=9)
    box.run("execute-plan", "--yes")
    assert worked(box) == "abcd" and not list(box.root.glob("flow/plans/*"))

    box.plan(*adds("a", "b", "e"), version=3)
    assert box.json("status")["next"] == "execute-plan"
    assert "check only (already done)" in box.run("execute-plan", "--yes")
    assert worked(box) == "abcde" and box.read("a") == "x\n"


def test_an_edit_made_while_the_run_works_is_kept_aside_and_not_run(box):
    box.plan(*adds("a"))
    box.agent(f'touch a; printf "### Phase 2: More\\n- [ ] More\\n" >> "$CHECKOUT/{PLAN}"')
    (kept,) = box.json("execute-plan", "--yes")["edited_plan"]
    assert "More" in box.read(kept) and "More" not in box.read("flow/archive/plan_demo_v1.md")
    assert box.turns() == [("1", "work")]


def test_a_changed_command_needs_a_person(box):
    box.settings(commands_test="test -f e")
    stop_after_two(box)
    box.settings(commands_test="true")
    assert "commands.test: 'test -f e' -> 'true'" in box.run("execute-plan", "--yes", code=9)
    assert box.json("approve", "--yes")["final_checks"]["test"] == "passed"
