"""Plays the demo's recording as a `command` provider. Its first try at phase 2 has a bug."""

import os
import shutil
import time
from pathlib import Path

RECORDING = Path(__file__).parent / "recording"

time.sleep(0.6)  # Long enough to watch.
if "FLOWPLAN_OUTPUT" in os.environ:
    shutil.copyfile(RECORDING / f"{os.environ['FLOWPLAN_STAGE']}.md", os.environ["FLOWPLAN_OUTPUT"])
else:
    turn = RECORDING / f"{os.environ['FLOWPLAN_PHASE']}-{os.environ['FLOWPLAN_TURN']}"
    for source in turn.rglob("*.py"):
        shutil.copyfile(source, source.relative_to(turn))
print("Done.")
