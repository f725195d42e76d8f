"""Time `watch` beside a 100 MB transcript and hundreds of old ones: python -m benchmarks.watch"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from flowplan.ladder import watching
from flowplan.project.layout import find_project
from tests.activity.written import Home
from tests.support.claude import Terminal
from tests.support.sandbox import FLOWPLAN, Sandbox, wait_until

RUNS = 7
CASES = {"small": (0, 0), "100 MB transcript": (100, 0), "500 old conversations": (0, 500)}


def prepare(box, megabytes, old):
    """One conversation with five agents at work."""
    home = Home(box.outside / ".claude", box.root)
    for number in range(old):
        home.conversation(f"old{number}").prompt("Go", ago=86_400).reply(ago=86_400)
        for agent in range(3):
            home.agent(f"{number}-{agent}", f"old{number}", finished=True).prompt("Go", ago=86_400)
    home.make_old()
    home.running()
    chat = home.conversation().prompt("Add billing")
    while chat.path.stat().st_size < megabytes * 10**6:
        chat.call("Read", file_path="app.py").result("a line of the file\n" * 200)
    for agent in range(5):
        home.agent(f"a{agent}").prompt("Go").call("Bash", command="make")
    os.environ["CLAUDE_CONFIG_DIR"] = str(home.config)
    return chat


def median_ms(measure, runs=RUNS):
    return f"{statistics.median(measure() for _ in range(runs)) * 1000:.1f}"


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def figures(box, chat):
    project = find_project(box.root)
    observer = watching.observer(project)
    observer.look(float("inf"))

    def forget():
        shutil.rmtree(project.state / "activity" / "counts", ignore_errors=True)

    def refresh():
        chat.call("Bash", command="ls").result("app.py")
        began = time.process_time()
        observer.look(0.05)
        return time.process_time() - began

    def command(*words, stdin=b"", cold=False):
        if cold:
            forget()
        began = children_cpu()
        subprocess.run(
            words, input=stdin, cwd=box.root, env=box.env, check=True, capture_output=True
        )
        return children_cpu() - began

    def first_paint():
        forget()
        began = time.monotonic()
        terminal = Terminal([FLOWPLAN, "watch"], box.root, SimpleNamespace(env=box.env))
        try:
            wait_until(lambda: "Add billing" in terminal.screen())
            return time.monotonic() - began
        finally:
            terminal.close()

    asked = json.dumps({"session_id": "chat", "workspace": {"project_dir": str(box.root)}}).encode()
    hook = f"{FLOWPLAN}-hook"
    return {
        "refresh (CPU)": median_ms(refresh, 50),
        "first paint (wall)": median_ms(first_paint),
        "status line (CPU)": median_ms(lambda: command(hook, "status-line", stdin=asked)),
        "--text, first time (CPU)": median_ms(lambda: command(FLOWPLAN, "watch", cold=True)),
        "--json, first time (CPU)": median_ms(
            lambda: command(FLOWPLAN, "watch", "--json", cold=True)
        ),
        "--text, later (CPU)": median_ms(lambda: command(FLOWPLAN, "watch")),
    }


def main():
    results = []
    for megabytes, old in CASES.values():
        with tempfile.TemporaryDirectory() as folder:
            box = Sandbox(Path(folder).resolve())
            results.append(figures(box, prepare(box, megabytes, old)))
    print(f"{'median ms':26}", *(f"{name:>22}" for name in CASES))
    for name in results[0]:
        print(f"{name:26}", *(f"{result[name]:>22}" for result in results))


if __name__ == "__main__":
    main()
