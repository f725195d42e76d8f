"""`write-tests` from start to delivery."""

import pytest

from flowplan.project.errors import BadInput, NotFound
from tests.support.model import call
from tests.support.sandbox import wait_until
from tests.write_tests.conftest import COMMAND, COVER, FIRST_TEST

ONE_A_TURN = "case $turn in 1) cover b 1;; 2) cover c 2;; 3) cover d 3;; esac"


def test_it_loops_to_the_target_and_delivers_only_tests(calc, write_tests):
    calc.settings(commands_test="python3 -m unittest -q")
    result = write_tests(f"{ONE_A_TURN}; {COMMAND}; cp coverage.xml .coverage tests", "85%")
    assert "from 62.5% (5 of 8 lines) to 87.5% (7 of 8 lines), in 2 turns" in result["said"]
    assert f"check: {COMMAND}" in result["said"] and result["coverage"]["reached"]
    assert result["files"] == ["tests/test_b.py", "tests/test_c.py"]
    assert result["final_checks"]["test"] == "passed" and calc.worktrees() == []
    assert "pkg/calc.py, 2 of 8: 10, 14" in calc.prompt(1)
    assert not (calc.exists("coverage.xml") or calc.exists(".coverage"))

    calc.run("undo")
    assert not calc.exists("tests/test_b.py")


def test_a_miss_delivers_the_best_green_work_and_fails(calc, write_tests):
    calc.settings(commit=True, max_verify_retries=1)
    result = write_tests("if [ $turn = 1 ]; then cover b 1; else cover c 7; fi", "100", code=1)
    assert calc.turns(1) == ["work", "work", "repair"] and "2 != 7" in calc.prompt(1, "repair")
    assert "to 75.0% (6 of 8 lines)" in result["said"] and "100% is NOT reached" in result["said"]
    assert calc.git("show", "--name-only", "--format=%s").splitlines()[::2] == [
        "test: add tests for uncovered lines",
        "tests/test_b.py",
    ]


@pytest.mark.parametrize("sentences", [20, 80])
def test_the_agents_last_words_start_with_a_whole_sentence(write_tests, sentences):
    script = f"seq -s ' ' -f 'Point %g is that the rest needs a database.' {sentences}"
    said = write_tests(script, "100", code=1)["coverage"]["agent_said"]
    assert said.startswith("Point ") and f"Point {sentences} " in said
    assert ("Point 1 " in said) == (sentences == 20)


def test_at_the_target_no_agent_starts(calc, write_tests):
    calc.write("other.py", "def f():\n    pass\n")
    calc.write("tests/test_other.py", "import other\n")
    result = write_tests("", "62.5%", "pkg")
    assert "of pkg is 62.5% (5 of 8 lines), which meets" in result["said"]
    assert calc.turns() == [] and calc.worktrees() == []


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo 3 failed; exit 1", "The suite is red"),
        ("no-such-runner", "a tool that is not installed"),
        ("true", "wrote no Cobertura or lcov report"),
        ("touch lcov.info", "lcov.info is empty"),
        ("echo '<coverage' > coverage.xml", "coverage.xml cannot be read"),
        (r"printf 'SF:tests/test_a.py\nDA:1,1\nend_of_record\n' > lcov.info", "no source file"),
    ],
)
def test_a_base_that_cannot_be_measured(calc, write_tests, command, said):
    calc.write("coverage.lcov", "SF:pkg/calc.py\nDA:1,1\nend_of_record\n")  # Stale.
    calc.settings(commands_coverage=command)
    assert said in write_tests("", code=1)["said"]
    assert calc.turns() == [] and calc.worktrees() == []


def test_the_command_is_found_and_counts_files_that_no_test_loads(calc, write_tests):
    calc.settings(commands_coverage="", thread_worktrees=False)
    calc.write("pkg/unloaded.py", "a = 1\nb = 2\n")
    assert write_tests("", "50")["coverage"]["before"]["total"] == 10


def test_a_repair_of_the_final_checks_is_measured_again(calc, write_tests):
    calc.settings(commands_lint="! grep -q test_c tests/test_c.py")
    script = "if [ $turn = 1 ]; then cover b 1; cover c 2; else tee tests/test_c.py pkg/calc.py; fi"
    result = write_tests(script, "85", code=1)
    assert result["coverage"]["after"]["covered"] == 6 and result["delivered"]
    assert "85% is NOT reached" in result["said"] and "def d" in calc.read("pkg/calc.py")


def test_commits_made_meanwhile_move_the_lines_that_count(calc, write_tests):
    calc.settings(commit=True)
    calc.commit()
    meanwhile = 'cd "$CHECKOUT"; sed -i "1i X = 1" pkg/calc.py; git commit -qam More'
    figures = write_tests(f"cover b 1; ({meanwhile})", "75")["coverage"]
    assert (figures["before"]["covered"], figures["after"]["covered"]) == (6, 7)
    assert figures["after"]["total"] == 9


def test_a_killed_run_goes_on_and_a_question_is_answered(calc):
    calc.agent(
        COVER + 'case $turn in 1) cover b 1;; 2) cover c 2; touch "$OUTSIDE/held"; sleep 100;; '
        '3) echo "BLOCKED: Is d public?";; 4) cover d 3;; esac'
    )
    assert "Add --yes" in calc.run("write-tests", "100%", code=9)
    with calc.start("write-tests", "100%", "--yes") as process:
        wait_until((calc.outside / "held").exists)
        process.kill()
    assert "is unfinished" in calc.run("write-tests", "90%", code=6)
    assert "Is d public?" in calc.run("write-tests", code=9)
    figures = calc.json("approve", "-m", "It is.", "--yes")["coverage"]
    assert figures["after"]["percent"] == 100 and "It is." in calc.prompt(1)


@pytest.mark.parametrize("words", [["0.8"], ["101%"], ["80", "90"], ["nowhere"], [".."]])
def test_bad_arguments(write_tests, words):
    with pytest.raises(BadInput):
        write_tests("", *words)


def test_with_no_known_tool(calc, write_tests):
    calc.git("rm", "-rq", "tests")
    calc.settings(commands_coverage="")
    with pytest.raises(NotFound, match=r"commands\.coverage"):
        write_tests("")


def test_in_claude_code(calc, model, claude):
    wanted = [("b", 1), ("c", 2)]

    def work(request, key):
        if "## Now" not in request.latest:
            return "Coverage is now 100%."
        name, value = wanted.pop(0)
        test = FIRST_TEST.replace("a(), 0", f"{name}(), {value}")
        return call("Write", file_path=str(request.cwd / f"tests/test_{name}.py"), content=test)

    model.script.work = work
    claude.env["PATH"] = calc.env["PATH"]  # Whose Python has coverage.py.
    assert "No agent was started" in claude.run(calc.root, "/write-tests 50% --yes")["result"]
    assert model.requests == []

    terminal = claude.terminal(calc.root)
    terminal.type("/write-tests 85% @pkg")
    terminal.wait_for("check: python3 -m coverage")
    terminal.press("Enter")
    terminal.wait_for("to 87.5%")
    assert calc.exists("tests/test_b.py") and calc.exists("tests/test_c.py")
