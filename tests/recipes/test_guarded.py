from tests.support.sandbox import phase

RECIPES = """
executables:
  - {verb: test, exec: {cmd: test -f a && touch built}}
  - verb: setup
    serial:
      execs:
        - cmd: touch "$OUTSIDE/began"
        - cmd: alembic upgrade head
"""


def test_a_recipe_is_no_way_round_the_guard_for_a_phase(box):
    box.write("tasks.flow", RECIPES)
    box.plan(phase(1, "Add a", "flowplan run test"))
    box.agent('touch a; flowplan run setup 2> "$OUTSIDE/said"; echo $? >> "$OUTSIDE/said"')
    box.run("execute-plan", "--yes")
    said = (box.outside / "said").read_text()
    assert "The guard does not pass `setup`" in said and said.endswith("\n5\n")
    assert not (box.outside / "began").exists()
