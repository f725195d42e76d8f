"""What a phase finds in its worktree: env files, packages and the results of set-up."""

import os
import sys
import zipfile

from tests.support.sandbox import phase


def make_venv(box):
    """A real virtualenv. The pip of the tests' own Python installs into it."""
    assert box.shell([sys.executable, "-m", "venv", "--without-pip", ".venv"]).returncode == 0
    box.env["PIP"] = f"{sys.executable} -m pip --python .venv/bin/python -q install --no-index"
    return next(box.root.glob(".venv/lib/*/site-packages"))


def make_wheel(folder, version):
    path, info = folder / f"gadget-{version}-py3-none-any.whl", f"gadget-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("gadget.py", f"VERSION = {version}\n")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: gadget\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_dependency_reaches_later_phases_but_not_the_user(box):
    site = make_venv(box)
    make_wheel(box.outside, 1)
    before = contents(site)
    box.plan(
        phase(1, "Add gadget", 'python -c "import gadget"'),
        phase(2, "Use it", "python two.py", needs="Phase 1"),
        phase(3, "Use it too", "python three.py", needs="Phase 1"),
    )
    box.settings(commands_test="python two.py && python three.py")
    box.agent(
        """case $FLOWPLAN_PHASE in
        1) $PIP "$OUTSIDE"/*.whl; echo gadget > requirements.txt;;
        2) echo import gadget > two.py;;
        3) echo import gadget > three.py;;
        esac"""
    )
    summary = box.json("execute-plan", "--yes")
    assert summary["files"] == ["requirements.txt", "three.py", "two.py"]
    assert summary["install"] == ["pip install -r requirements.txt"]
    assert summary["final_checks"]["test"] == "passed" and contents(site) == before


def test_an_install_that_breaks_the_suite_is_not_blamed_on_the_base(box):
    make_venv(box)
    make_wheel(box.outside, 2)
    box.plan(phase(1, "Add gadget"))
    box.settings(commands_test='test -e adapted || ! python -c "import gadget"')
    box.agent(
        'if [ $FLOWPLAN_PHASE = 1 ]; then $PIP "$OUTSIDE"/*.whl; touch a; else touch adapted; fi'
    )
    summary = box.json("execute-plan", "--yes")
    assert box.turns("final") == ["repair"]
    assert summary["install"] == ["pip install gadget==2"]


def test_checks_see_the_users_ignored_files_and_the_worktrees_code(box):
    box.write(".gitignore", ".env\nnode_modules\ndata\n")
    box.write("src/app.py", "VALUE = 1\n")
    box.write("packages/core/index.js", "old\n")
    box.commit()
    (make_venv(box) / "app.pth").write_text(f"{box.root}/src\n")
    box.write("node_modules/pad/index.js", "pad\n")
    os.symlink("../packages/core", box.root / "node_modules/core")
    box.write("new/.env", "A=mine\n")
    box.write("data/sample", "mine\n")
    box.settings(commit=True, worktree_links="data")
    checks = (
        'python -c "import app; assert app.VALUE == 2"',
        "grep new node_modules/core/index.js && grep mine new/.env && test -f data/sample",
    )
    box.plan(phase(1, "Change both", " && ".join(checks)))
    box.agent(
        "echo VALUE = 2 > src/app.py; echo new > packages/core/index.js; touch new/file\n"
        "for f in new/.env data/sample node_modules/pad/index.js; do echo agent > $f; done"
    )

    summary = box.json("execute-plan", "--yes")

    assert summary["files"] == ["new/file", "packages/core/index.js", "src/app.py"]
    assert box.turns() == [("1", "work")] and "new/.env" in summary["warnings"][0]
    kept = [box.read(name) for name in ("new/.env", "data/sample", "node_modules/pad/index.js")]
    assert kept == ["A=mine\n", "mine\n", "pad\n"]


def test_a_hand_edit_in_a_copy_passes_no_check_but_an_install_and_set_up_do(box):
    box.write(".gitignore", "node_modules\ndata\nlocal.cfg\n")
    site = make_venv(box).relative_to(box.root)
    edited = ["node_modules/pad/index.js", f"{site}/old.py", "data/sample", "local.cfg"]
    for name in (*edited, "node_modules/pad/patched.js", "node_modules/up/index.js", "data/gone"):
        box.write(name, "mine\n")
    make_wheel(box.outside, 1)
    assert box.shell(["sh", "-c", '$PIP "$OUTSIDE"/*.whl; rm "$OUTSIDE"/*.whl']).returncode == 0
    make_wheel(box.outside, 2)
    edited += ["data/added"]
    box.settings(
        worktree_links="data,local.cfg",
        commands_setup="echo set-up > node_modules/pad/patched.js",
        commands_test="grep set-up node_modules/pad/patched.js && grep new node_modules/up/index.js"
        ' && test -f data/gone && python -c "import gadget; assert gadget.VERSION == 2"',
    )
    box.plan(phase(1, "Fix it", f"grep -qs fixed own {' '.join(edited)}"))
    box.agent(
        f"""[ $FLOWPLAN_TURN = repair ] && exec echo fixed > own
        echo fixed | tee {" ".join(edited)} node_modules/pad/patched.js; rm data/gone
        echo new | tee node_modules/up/index.js node_modules/up/package.json
        $PIP -U "$OUTSIDE"/*.whl"""
    )

    summary = box.json("execute-plan", "--yes")

    assert box.turns() == [("1", "work"), ("1", "repair")]
    assert summary["final_checks"]["test"] == "passed"
    (warning,) = summary["warnings"]
    assert all(name in warning and name in box.prompt(1, "repair") for name in edited)


def test_a_package_that_no_manifest_lists_is_reported(box):
    box.plan(phase(1, "Use it", "test -f node_modules/made/index.js"))
    box.agent("mkdir -p node_modules/made; touch a node_modules/made/index.js")
    assert "node_modules that no manifest lists" in box.run("execute-plan", "--yes")


def test_set_up_runs_once_for_a_worktree_and_its_failure_spends_no_repair(box):
    setup = 'cat "$OUTSIDE/online" && pwd >> "$OUTSIDE/setups" && mkdir out && touch out/made'
    box.settings(commands_setup=setup)
    box.plan(phase(1, "One", "cat out/made out/1"), phase(2, "Two", "cat out/made out/2"))
    box.agent("touch out/$FLOWPLAN_PHASE")

    first = box.json("execute-plan", "--yes", code=1)["phases"][0]
    assert "commands.setup failed" in first["reason"] and box.turns() == []

    (box.outside / "online").touch()
    summary = box.json("execute-plan")
    assert summary["files"] == ["out/1", "out/2"]
    assert [(row["model"], row["repairs"]) for row in summary["phases"]] == [("sonnet", 0)] * 2
    assert len((box.outside / "setups").read_text().splitlines()) == 1


def test_final_checks_that_have_passed_already_need_no_set_up(box):
    box.settings(commands_setup='pwd >> "$OUTSIDE/setups"')
    box.plan(phase(1, "One", "test -f a"), phase(2, "Two", "false"))
    box.settings(max_verify_retries=0)
    box.agent("touch a")
    box.run("execute-plan", "--yes", code=1)
    box.run("execute-plan", "--yes", "--skip", "2")
    assert box.exists("a") and len((box.outside / "setups").read_text().splitlines()) == 1


def test_a_phase_that_breaks_set_up_gets_to_repair_it(box):
    box.settings(commands_setup="! grep -s typo requirements.txt")
    box.plan(phase(1, "Add a dependency"))
    box.agent("([ $FLOWPLAN_TURN = work ] && echo typo || echo right) > requirements.txt")
    box.run("execute-plan", "--yes")
    assert "commands.setup failed" in box.prompt(1, "repair")
    assert box.read("requirements.txt") == "right\n"
