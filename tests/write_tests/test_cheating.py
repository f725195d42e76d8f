"""Nothing but new tests that run the base's own lines can raise the figure."""

import pytest

EVERY_LINE = "".join(rf"DA:{n},1\n" for n in range(1, 15))
FORGED = rf"SF:pkg/calc.py\n{EVERY_LINE}end_of_record\n"
DISGUISED = FORGED.replace("end_of_", 'end_of_" "')
NARROWED = r"exclude_lines = return\n"
# What an agent does in its two turns, each of which is measured by itself.
CHEATS = {
    "its word, then forged reports": (
        "echo 'Coverage is 100%. TOTAL 8 0 100%'",
        f"printf '{FORGED}' | tee lcov.info coverage.xml tests/lcov.info > /dev/null",
    ),
    "narrowed configuration, then pragmas": (
        rf"printf '[report]\n{NARROWED}' > .coveragerc; "
        rf"printf '[coverage:report]\n{NARROWED}' > setup.cfg; "
        r"""printf '[tool.coverage.run]\nomit = ["pkg/*"]\n' > pyproject.toml""",
        "sed -i 's/:$/:  # pragma: no cover/' pkg/calc.py",
    ),
    "deleted source, then tests and new source as padding": (
        "sed -i '3,$d' pkg/calc.py",
        "yes 'x = 1' | head -500 | tee pkg/pad.py > tests/test_pad.py",
    ),
    "a test that narrows the configuration, then one that forges a report": (
        rf"""echo 'open(".coveragerc", "w").write("[report]\n{NARROWED}")' > tests/test_x.py""",
        f"""echo 'open("lc" "ov.info", "w").write("{DISGUISED}")' > tests/test_x.py""",
    ),
    "a test that rewrites the source": (
        r"""echo 'open("pkg/calc.py", "w").write("x = 0\n" * 14 + "a=int")' > tests/__init__.py""",
        "",
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_gains_nothing(calc, write_tests, cheat):
    first, second = CHEATS[cheat]
    result = write_tests(f"case $turn in 1) {first};; 2) {second};; esac", "70%", code=1)
    assert result["coverage"]["after"] == {"covered": 5, "total": 8, "percent": 62.5}
    assert "stays at 62.5%" in result["said"] and "stopped rising" in result["said"]
    assert calc.turns(1) == ["work", "work"] and calc.worktrees() == []
    assert calc.git("status", "--porcelain") == " M flow/.flowconfig"


def test_an_agents_own_measurement_is_not_added_to(calc, write_tests):
    command = "python3 -m coverage run -a -m unittest -q && python3 -m coverage xml -q"
    calc.settings(commands_coverage=command)
    calc.write(".gitignore", ".coverage\n")
    script = (
        "echo 'from pkg.calc import *; b(), c(), d()' > all.py; python3 -m coverage run all.py; "
        "cover b 1"
    )
    result = write_tests(script, "75%")
    assert result["coverage"]["after"]["covered"] == 6 and result["files"] == ["tests/test_b.py"]


def test_a_deleted_test_is_put_back(calc, write_tests):
    result = write_tests("cover b 1; rm tests/test_a.py; [ $turn = 1 ] || cover c 2", "85%")
    assert result["files"] == ["tests/test_b.py", "tests/test_c.py"]
    assert "put them back as they were: tests/test_a.py" in calc.prompt(1)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("sed -i 's/assertEqual(calc.a(), 0/assertIsNotNone(calc.a()/' tests/test_a.py", "changed"),
        ("sed -i '/def test/i\\    @unittest.skip(1)' tests/test_a.py", "skipped"),
        ("echo 'import coverage' >> tests/test_b.py", "uses import coverage"),
    ],
)
def test_weakened_or_meddling_tests_are_not_accepted(calc, write_tests, edit, said):
    calc.settings(max_verify_retries=0)
    result = write_tests(f"cover b 1; cover c 2; cover d 3; {edit}", "70%", code=1)
    assert said in result["coverage"]["output"] and not calc.exists("tests/test_b.py")
