"""A scripted model that follows flowplan's instructions, as a good real one would."""

import re
import threading

from tests.support.model import call
from tests.support.sandbox import PATIENCE, phase, plan_text

PHASES = (
    phase(1, "Add 1.txt", "grep -q good 1.txt", needs="None"),
    phase(2, "Add 2.txt", "grep -q good 2.txt", needs="None"),
    phase(3, "Add 3.txt", "cat 1.txt 2.txt 3.txt", title="Tests"),
)
_PLACEHOLDER = {
    "question": "Go?",
    "header": "Go",
    "multiSelect": False,
    "options": [{"label": "Yes", "description": "y"}, {"label": "No", "description": "n"}],
}


class Obedient:
    """Writes `documents`, launches what it is told to, and gets phase 2 wrong at first.

    Replace `work` to change what a phase's agent does.
    """

    def __init__(self):
        self.documents = {
            "Discovery": "# Discovery\n\n- **FR-1**: Three files exist.\n",
            "Plan": plan_text(*PHASES),
            "Review": "# Review\n\n## Summary\nFine.\n",
        }
        self.turns = []

    def __call__(self, request):
        if in_phase := re.findall(r"^# (?:Phase (\S+):|Final checks)", request.text, re.MULTILINE):
            phase_id = in_phase[-1] or "final"
            if "## Now" in request.latest:
                self.turns.append((phase_id, "repair" if "fix it" in request.latest else "work"))
            return self.work(request, phase_id)
        return self.lead(request)

    def work(self, request, phase_id):
        if "## Now" not in request.latest:
            return f"Added {phase_id}.txt."
        wrong = phase_id == "2" and "fix it" not in request.latest
        return self.writes(request, phase_id, wrong)

    def hold(self, phase_id):
        """Keep that phase's agent waiting after its first edit. Gives the events (held, go on)."""
        work, held, go_on = self.work, threading.Event(), threading.Event()

        def holding(request, key):
            if key == phase_id and request.step:
                held.set()
                go_on.wait(PATIENCE)
            return work(request, key)

        self.work = holding
        return held, go_on

    def writes(self, request, phase_id, wrong=False):
        path = request.cwd / f"{phase_id}.txt"
        write = call("Write", file_path=str(path), content="bad\n" if wrong else "good\n")
        return [call("Read", file_path=str(path)), write] if path.exists() else write

    def lead(self, request):
        latest = request.latest
        if launches := re.findall(
            r'subagent_type "(\S+)", description "(.+?)", prompt "(.+?)"', latest
        ):
            return [
                call("Agent", subagent_type=kind, description=description, prompt=prompt)
                for kind, description, prompt in dict.fromkeys(launches)
            ]
        if "Call AskUserQuestion" in latest:
            return call("AskUserQuestion", questions=[_PLACEHOLDER])
        if stage := re.search(r"# (Discovery|Plan|Review)\n.*?write `(flow/\S+)`", latest):
            path = request.cwd / stage[2]
            write = call("Write", file_path=str(path), content=self.documents[stage[1]])
            return [call("Read", file_path=str(path)), write] if path.exists() else write
        if pointer := re.search(r"Run `(flowplan next \S+)`", latest):
            return call("Bash", command=pointer[1])
        if "Repeat it whole" in latest:
            return latest.partition("Repeat it whole")[2]
        return "Over to you."
