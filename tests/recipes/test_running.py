import sys

import keyring
import pytest
from keyring.backends import fail

from flowplan.project.errors import BadInput, LimitReached, NotSignedIn, Paused, Refused
from flowplan.recipes import jobs, running, vault
from flowplan.shell.recording import Caller

NASTY = "$HOME `touch x`; $(touch x) 'q\" *"


def steps(*execs, **more):
    return {"execs": [{"cmd": one} if isinstance(one, str) else one for one in execs], **more}


class Someone:
    def __init__(self, agrees):
        self.agrees, self.asked = agrees, []

    def ask(self, question, *, secret):
        self.asked.append((question, secret))
        return "correct-horse-9" if secret else ""

    def confirm(self, question):
        return self.agrees


def test_arguments_stay_text_and_are_checked(kitchen, box):
    box.write(".env", "WHO=from-file\n")
    kitchen.flow("""
        executables:
          - verb: greet
            exec:
              args:
                - {pos: 1, envKey: WHAT, required: true}
                - {flag: who, envKey: WHO}
                - {flag: n, envKey: N, type: int, default: 1}
                - {flag: loud, envKey: LOUD, type: bool}
              cmd: echo "$WHAT|$WHO|$N|$LOUD"
          - verb: pass
            serial:
              args: [{pos: 1, envKey: OUTER}, {flag: n, envKey: N}]
              execs: [{ref: greet, args: [$OUTER, --who=x]}]
    """)
    assert kitchen.run("greet", "--loud", NASTY, "--who", "me").out == f"{NASTY}|me|1|true\n"
    assert kitchen.run("pass", "--n=3", "--", "--loud $N").out == "--loud $N|x|3|\n"
    assert not box.exists("x")
    for words, cause in [
        ([], "WHAT is required"),
        (["a", "--n=x"], "--n must be a whole number"),
        (["a", "--luod"], r"--luod is not expected. It takes WHAT \[--who=STRING\]"),
        (["a", "--who"], "needs a value"),
    ]:
        with pytest.raises(BadInput, match=cause):
            kitchen.run("greet", *words)


def test_folders(kitchen, box):
    box.write("here/below/file", "")
    box.write("defs/v1.2/file", "")
    kitchen.flow(
        """
        executables:
          - {name: own, exec: {cmd: pwd}}
          - {name: near, exec: {cmd: pwd, dir: v1.2}}
          - {name: cwd, exec: {cmd: pwd, dir: ./below}}
          - {name: root, serial: {dir: //, execs: [{ref: exec own}, {ref: exec near}]}}
          - {name: tmp, serial: {dir: "f:tmp", execs: [{cmd: touch a}, {cmd: ls a && pwd}]}}
          - {name: unset, exec: {cmd: pwd, dir: $NOT_SET/tmp}}
        """,
        "defs/a.flow",
    )
    for name, folders in {
        "own": ["defs"],
        "cwd": ["here/below"],
        "root": ["", "defs/v1.2"],
    }.items():
        assert kitchen.run(name, below="here").out.split() == [str(box.root / f) for f in folders]
    made, temporary = kitchen.run("tmp").out.split()
    assert made == "a" and not box.exists(temporary)
    assert "$NOT_SET/tmp does not exist" in kitchen.run("unset").error


@pytest.mark.parametrize(
    ("step", "named"),
    [
        ("{ref: exec boxed}", "container is not supported"),
        ("{ref: exec batch}", r"\.bat scripts"),
        ("{ref: exec loop}", "cycle: exec all → exec loop → exec all"),
        ("{ref: exec gone}", "No recipe is called `exec gone`"),
        ("{ref: exec needy}", "--x is required"),
        ("{ref: exec shaped}", r"now\(\) is not supported"),
        ("{cmd: x, if: 'store.a'}", "`store` is not supported"),
        ("{cmd: x, if: '$(env.A)'}", "one quoted command"),
    ],
)
def test_nothing_runs_if_a_later_step_cannot(kitchen, box, step, named):
    kitchen.flow(f"""
        executables:
          - {{name: all, serial: {{execs: [{{cmd: touch ran}}, {step}]}}}}
          - {{name: boxed, exec: {{cmd: x, container: {{image: a}}}}}}
          - {{name: batch, exec: {{file: a.bat}}}}
          - {{name: loop, parallel: {{execs: [{{ref: exec all}}]}}}}
          - {{name: needy, exec: {{cmd: x, args: [{{flag: x, envKey: X, required: true}}]}}}}
          - {{name: shaped, request: {{url: x, transformResponse: now()}}}}
    """)
    with pytest.raises(Exception, match=named):
        kitchen.run("all")
    assert not box.exists("ran")


def test_a_tree_that_explodes_is_refused(kitchen):
    twice = "  - {{name: n{}, serial: {{execs: [{{ref: exec n{n}}}, {{ref: exec n{n}}}]}}}}\n"
    levels = "".join(twice.format(n - 1, n=n) for n in range(1, 31))
    kitchen.flow(f"executables:\n{levels}  - {{name: n30, exec: {{cmd: x}}}}")
    with pytest.raises(LimitReached):
        kitchen.run("n0")


def test_serial_steps_retry_and_stop_at_a_failure(kitchen):
    flaky = {"cmd": "echo try >> tries; [ $(wc -l < tries) -eq 3 ]", "retries": 2}
    ran = kitchen.spec(serial=steps(flaky, "echo a; exit 7", "echo b"))
    assert (ran.code, ran.out) == (7, "a\n") and "status='failed'" in ran.log
    ran = kitchen.spec(serial=steps("exit 7", "echo b; exit 3", failFast=False))
    assert (ran.code, ran.out) == (7, "b\n") and len(kitchen.history.find()) == 2


def test_conditions_see_what_earlier_steps_did(kitchen):
    kitchen.flow("executables: [{name: batch, exec: {file: a.bat}}]")
    ran = kitchen.spec(
        serial=steps(
            {"ref": "exec batch", "if": 'os == "windows"'},
            "echo yes > made",
            {"cmd": "echo a", "if": '$("cat made") == "yes" and env["P"] == "1"'},
            {"cmd": "echo b", "if": 'not fileExists("made") or ctx.workspace != "project"'},
            params=[{"envKey": "P", "text": 1}],
        )
    )
    assert (ran.code, ran.out) == (0, "a\n")


def test_parallel_steps_overlap_and_a_failure_ends_the_rest(kitchen, box):
    meet = "touch {}; until [ -e {} ]; do sleep 0.01; done; echo met"
    ran = kitchen.spec(parallel=steps(meet.format("a", "b"), meet.format("b", "a")))
    assert sorted(ran.out.splitlines()) == ["[step 1] met", "[step 2] met"]
    ran = kitchen.spec(parallel=steps("sleep 600", "exit 4", "touch late", maxThreads=2))
    assert ran.code == 4 and "status='failed'" in ran.log and not box.exists("late")


def test_a_timeout_covers_the_steps_below_it(kitchen):
    ran = kitchen.spec(timeout="200ms", serial=steps({"cmd": "sleep 600", "retries": 9}, "echo b"))
    assert (ran.code, ran.out) == (124, "") and "after 200ms" in ran.error
    job = jobs.for_commands(kitchen.workspace(), ["sleep 600"] * 2, parallel=True)
    assert kitchen.start(job, timeout=0.2).code == 124


def test_secrets_reach_the_command_and_nothing_else(kitchen, box):
    vault.store("team/word", "swordfish")
    box.write("flow.yaml", "envFiles: [conf/vars, conf/gone]")
    box.write("conf/vars", "\ufeffexport FIRST='alpha-4711'\r\n")
    box.write("conf/more", "SECOND=beta-4711\n")
    ran = kitchen.spec(
        "--token=it's-4711",
        exec={
            "params": [
                {"secretRef": "team/word", "envKey": "W"},
                {"secretRef": "team/word", "outputFile": "key.txt"},
                {"envFile": "conf/more"},
            ],
            "args": [{"flag": "token", "envKey": "API_TOKEN"}],
            "cmd": "echo $W $FIRST $SECOND $API_TOKEN $(cat key.txt) | tee got; ls -l key.txt",
        },
    )
    assert box.read("got") == "swordfish alpha-4711 beta-4711 it's-4711 swordfish\n"
    assert ran.out.startswith("[masked] " * 4 + "[masked]\n-rw-------")
    assert "4711" not in ran.log and "swordfish" not in ran.log and not box.exists("key.txt")


def test_an_output_file_never_replaces_the_users_own(kitchen, box):
    ran = kitchen.spec(exec={"cmd": "true", "params": [{"text": "x", "outputFile": "README.md"}]})
    assert ran.code == 6 and box.read("README.md") == "A project.\n"


def test_a_missing_secret_is_found_before_anything_runs(kitchen, box):
    kitchen.flow("""
        executables:
          - {name: needy, exec: {cmd: echo $K > got, params: [{secretRef: key, envKey: K}]}}
    """)
    assert kitchen.spec(serial=steps({"ref": "exec needy", "if": 'env.NO != ""'})).code == 0
    with pytest.raises(NotSignedIn, match="flowplan secret set key"):
        kitchen.spec(serial=steps("touch ran", {"ref": "exec needy"}))
    keyring.set_keyring(fail.Keyring())
    with pytest.raises(NotSignedIn, match="no keyring. Set K in"):
        kitchen.run("needy")
    box.write(".env", "K=abc")
    assert kitchen.run("needy").code == 0 and box.read("got") == "abc\n" and not box.exists("ran")


def test_prompts_and_reviews_need_a_person(kitchen, box):
    kitchen.flow("""
        executables:
          - verb: ship
            serial:
              params:
                - {prompt: Password?, envKey: DB_PASSWORD}
                - {prompt: Port?, envKey: PORT, text: 80}
              execs: [{cmd: echo $DB_PASSWORD $PORT, reviewRequired: true}, {cmd: touch shipped}]
    """)
    with pytest.raises(Paused, match="must review"):
        kitchen.run("ship", params={"DB_PASSWORD": "x"})
    with pytest.raises(Paused, match="--param DB_PASSWORD=VALUE"):
        kitchen.run("ship", yes=True)
    assert kitchen.history.find() == []
    with pytest.raises(Refused):
        kitchen.run("ship", person=Someone(agrees=False))
    assert not box.exists("shipped")
    assert kitchen.run("ship", person=(person := Someone(agrees=True))).out == "[masked] 80\n"
    assert person.asked == [("Password?", True), ("Port? [80]", False)] and box.exists("shipped")


def test_a_stop_during_a_review_is_an_interruption(kitchen, box):
    caller, person = Caller("cli"), Someone(agrees=False)
    person.confirm = lambda _: caller.stop.set()
    spec = {"serial": steps({"cmd": "true", "reviewRequired": True}, "touch late")}
    outcome = running.run(jobs.for_spec(kitchen.workspace(), spec), caller, person=person)
    assert outcome.code == 130 and not box.exists("late")


def test_launch_render_python_and_hidden_output(kitchen, box):
    opener = box.write("open it", '#!/bin/sh\nprintf %s "$1" > opened')
    opener.chmod(0o755)
    launch = {"app": str(opener), "uri": "notes/$A", "args": [{"pos": 1, "envKey": "A"}]}
    assert kitchen.spec(NASTY, launch=launch).code == 0
    assert box.read("opened") == f"{box.root}/notes/{NASTY}"
    box.write("t.md", "{{ data.n + 1 }} {{ env.FLOW_RUNNER }}")
    box.write("d.json", '{"n": 1}')
    assert kitchen.spec(render={"templateFile": "t.md", "templateDataFile": "d.json"}).out == (
        "2 true\n"
    )
    assert kitchen.spec(exec={"cmd": "echo a; exit 2", "logMode": "hidden"})[:2] == (2, "")
    python = box.write(".venv/bin/python", f'#!/bin/sh\nMINE=yes exec "{sys.executable}" "$@"')
    python.chmod(0o755)
    code = "import os\nprint(os.environ['MINE'])\n1/0"
    ran = kitchen.start(jobs.for_python(kitchen.workspace(), code, "Divide"))
    assert (ran.code, ran.out) == (1, "yes\n") and "line 3" in ran.log and "'Divide'" in ran.log


def test_a_job_lists_all_that_it_could_run(kitchen, box):
    kitchen.flow("""
        executables:
          - name: script
            exec: {file: a.sh, dir: //$SUB, params: [{text: x, outputFile: out}]}
    """)
    spec = {"serial": steps("one", {"ref": "exec script", "if": '$("two") == ""'})}
    job = jobs.for_spec(kitchen.workspace(), spec, params={"SUB": "sub"})
    sub = box.root / "sub"
    assert job.commands == [("one", box.root), ("two", box.root), (f"bash {sub}/a.sh", sub)]
    assert job.writes == [box.root / "out"]
