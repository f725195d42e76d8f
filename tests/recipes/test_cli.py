import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import psutil

from flowplan.executor.ownership import AGENT
from flowplan.project.layout import find_project
from tests.support.sandbox import FLOWPLAN, PATIENCE, wait_until

RECIPES = """
    executables:
      - verb: greet
        description: Say hello.
        exec:
          args: [{pos: 1, envKey: WHO}]
          cmd: echo "hello $WHO$END"; exit 3
      - verb: greet
        name: own
        exec:
          args: [{flag: json, envKey: J, type: bool}, {flag: help, envKey: H, type: bool}]
          cmd: echo $J $H
"""


def test_listing_running_and_whose_option_it_is(kitchen, box):
    kitchen.flow(RECIPES)
    assert box.run("run") == "greet      Say hello.\ngreet own\n"
    done = box.json("run", "greet", "you", "--param", "END=!", code=3)
    assert (done["output"], done["status"], done["label"]) == ("hello you!\n", "failed", "greet")
    assert box.run("run", "greet", "own", "--json", "--help") == "true true\n"
    assert "Usage: flowplan run greet [WHO]" in box.run("run", "greet", "--help")
    assert "hello" in box.json("run", "greet", "--dry-run")["commands"][0]["command"]
    assert box.json("run", "greet", "a", "b", code=2)["code"] == 2
    assert len(kitchen.history.find()) == 2


def test_a_one_off(kitchen, box):
    box.write(".env", "PORT=81\nLANG=other")
    assert box.run("run", "--", "printf", "%s|", "a b", "$PORT", "--json") == "a b|$PORT|--json|"
    done = box.shell([FLOWPLAN, "run", "--json", "--", "echo $PORT $LANG | cat; exit 130"])
    assert done.returncode == 130 and json.loads(done.stdout)["output"] == "81 C.UTF-8\n"


def test_a_signal_ends_the_run_and_a_normal_end_spares_daemons(kitchen, box):
    with box.start("run", "--", "touch started; sleep 600") as process:
        wait_until(lambda: box.exists("started"))
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 143
    assert kitchen.history.find()[0].status == "interrupted"
    daemon = psutil.Process(int(box.run("run", "--", "sleep 600 >/dev/null 2>&1 & echo $!")))
    box.run("run", "--", "true")
    assert daemon.status() != psutil.STATUS_ZOMBIE
    daemon.kill()


def test_a_signal_to_flowplan_alone_reaches_a_command_at_the_terminal(box):
    ours, theirs = pty.openpty()
    script = "trap 'touch tidied; exit' TERM; touch started; while :; do sleep 0.1; done"
    command = [FLOWPLAN, "run", "--", script]
    with subprocess.Popen(command, cwd=box.root, env=box.env, stdin=theirs) as process:
        wait_until(lambda: box.exists("started"))
        process.terminate()
        assert process.wait(PATIENCE) == 143
    os.close(ours)
    os.close(theirs)
    assert box.exists("tidied")


def test_a_reader_that_leaves_ends_the_run_quietly(kitchen, box):
    done = box.shell(["bash", "-c", '"$0" run -- yes | head -1; echo ${PIPESTATUS[0]}', FLOWPLAN])
    assert (done.stdout, done.stderr) == ("y\n141\n", "")
    assert kitchen.history.find()[0].status == "interrupted"


def test_a_person_at_a_terminal_answers(kitchen, box):
    kitchen.flow("""
        executables:
          - verb: ship
            serial:
              params: [{prompt: Where?, envKey: TO}]
              execs: [{cmd: "true", reviewRequired: true}, {cmd: read -r X; echo $TO $X > got}]
    """)
    ours, theirs = pty.openpty()
    os.write(ours, b"mars\ny\nnow\n")
    command = [FLOWPLAN, "run", "ship"]
    subprocess.run(
        command, cwd=box.root, env=box.env, stdin=theirs, stderr=theirs, timeout=PATIENCE
    )
    os.close(ours)
    os.close(theirs)
    assert box.read("got") == "mars now\n"


def test_only_a_person_passes_a_review(kitchen, box):
    kitchen.flow("executables: [{verb: ship, serial: {execs: [{cmd: ls, reviewRequired: true}]}}]")
    assert "nobody is at a keyboard" in box.run("run", "ship", code=9)
    box.run("run", "ship", "--yes")
    box.env[AGENT] = str(find_project(box.root).state)
    assert "An agent may not" in box.run("run", "ship", "--yes", code=5)


def test_storing_a_secret(kitchen, box):
    assert "no keyring" in box.run("secret", "set", "key", code=8)
    box.env["PYTHONPATH"] = str(Path(__file__).parent)
    box.env["PYTHON_KEYRING_BACKEND"] = "file_keyring.FileKeyring"
    box.shell(["sh", "-c", 'echo swordfish | "$0" secret set key', FLOWPLAN], check=True)
    kitchen.spec(exec={"cmd": "echo $K. > got", "params": [{"secretRef": "key", "envKey": "K"}]})
    assert box.read("got") == "swordfish.\n"
    assert box.json("secret", "remove", "key") == {"secret": "key", "stored": False}
