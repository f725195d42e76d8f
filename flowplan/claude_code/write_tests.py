"""`/write-tests`."""

from flowplan.claude_code.answers import Say
from flowplan.claude_code.steps import Steps
from flowplan.claude_code.typed import Flags
from flowplan.documents.features import COVERAGE


def run(steps: Steps, text: str) -> Say:
    flags = Flags("write-tests", switches="yes", values="hint").read(text)
    wanted = {"feature": COVERAGE, "tests": flags.words, "hint": " ".join(flags.hint)}
    return steps.execute(wanted, yes=flags.yes)
