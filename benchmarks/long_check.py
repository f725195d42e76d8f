"""A check and a final test of twenty minutes each, under every driver at once.

    python -m benchmarks.long_check [SECONDS]

Claude Code has two ten-minute limits of its own, so nothing shorter shows that they are lifted.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support import claude as claude_support
from tests.support import sandbox
from tests.support.model import Model
from tests.support.scripted_claude import Obedient

SECONDS = int(sys.argv[1]) if sys.argv[1:] else 1200
DRIVERS = ("interactive", "-p", "claude provider", "command provider")
sandbox.PATIENCE = claude_support.PATIENCE = SECONDS + 300


def trial(driver, slow, folder):
    box = sandbox.Sandbox(folder)
    box.run("init")
    long = f"test -f 1.txt && sleep {SECONDS}"
    box.plan(sandbox.phase(1, "Add 1.txt", long if slow == "check" else "test -f 1.txt"))
    box.settings(verify_timeout=SECONDS + 100, commands_test=long if slow == "final" else "true")
    started = time.monotonic()
    with Model(Obedient()) as model, claude_support.Claude(model, box.outside) as claude:
        box.env |= claude.env
        if driver == "interactive":
            terminal = claude.terminal(box.root)
            terminal.type("/execute-plan --yes")
            terminal.wait_until(lambda: time.sleep(5) or "demo: " in terminal.screen())
        elif driver == "-p":
            claude.run(box.root, "/execute-plan --yes")
        else:
            if driver == "command provider":
                box.agent("touch 1.txt")
            box.run("execute-plan", "--yes")
    delivered = box.json("status")["next"] == "review-code"
    seconds = time.monotonic() - started
    print(f"{driver:17} {slow:6} delivered={delivered} after {seconds:.0f} s", flush=True)
    return delivered and seconds < 2 * SECONDS  # A check that was cut and run again takes longer.


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as top, ThreadPoolExecutor(8) as pool:
        cases = [(driver, slow) for driver in DRIVERS for slow in ("check", "final")]
        trials = [pool.submit(trial, *case, Path(top, str(n))) for n, case in enumerate(cases)]
        sys.exit(not all(one.result() for one in trials))
