"""The message of a phase's commit. Where a hook refuses it, the agent may supply the subject."""

import re
import textwrap

from flowplan.executor.run import Run
from flowplan.executor.state import FINAL
from flowplan.project.secrets import mask

_WIDTH = 72
_OFFERED = re.compile(r"^\W*SUBJECT:[*\s]*(\S.*?)[`*\s]*$", re.MULTILINE)


def commit_message(run: Run, phase_id: str) -> str:
    state = run.state
    phase, body = state.phase(phase_id), ""
    subject = f"fix: pass the final checks of {run.feature}"
    if state.progress[FINAL].chosen:
        subject = f"fix: settle the conflicts of {run.feature}"
    if phase_id != FINAL:
        title = phase.title or f"phase {phase.id}"
        title = title[0].lower() + title[1:] if title[1:2].islower() else title
        kind = "test" if state.climb else "fix" if state.kind == "fix" else "feat"
        subject = f"{kind}: {title}"
        # Masked first: a secret that is cut or wrapped would not be recognised.
        tasks = mask("\n".join(f"- {task.text}" for task in phase.tasks), run.project)
        body = "".join(f"{_wrap(line)}\n" for line in tasks.splitlines())
        body = f"\n{body}\nFlowplan: {run.feature}, phase {phase.id}\n"
    offered = _OFFERED.findall("\n".join(state.progress[phase_id].reports))
    subject = mask(offered[-1] if offered else subject, run.project)
    if len(subject) > _WIDTH and not offered:
        subject = subject[: _WIDTH - 1].rstrip() + "…"
    return f"{subject}\n{body}"


def about_message(message: str) -> str:
    subject = message.partition("\n")[0]
    return f" message `{subject}` (a line `SUBJECT: ...` in the agent's reply replaces it)"


def _wrap(line: str) -> str:
    return textwrap.fill(
        line, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
