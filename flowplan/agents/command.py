"""Any program as the agent: the prompt on its stdin, the reply on its stdout."""

from flowplan.agents.turn import Reply, Request
from flowplan.project.errors import FlowError, LimitReached
from flowplan.project.layout import Project
from flowplan.shell.recording import Caller
from flowplan.shell.runner import Result, run_recorded

OUT_OF_QUOTA = 75
_NOT_RUNNABLE = (126, 127)  # The shell's own codes.


class CommandProvider:
    remembers = False

    def __init__(self, project: Project, command: str, setting: str = "commands.agent") -> None:
        self.project = project
        self.command = command
        self.setting = setting

    def take_turn(self, request: Request) -> Reply:
        env = request.env
        phase = env.get("FLOWPLAN_PHASE") or env.get("FLOWPLAN_STAGE", "")
        caller = Caller(
            "agent",
            feature=env.get("FLOWPLAN_FEATURE", ""),
            phase=phase,
            echo=lambda output, errors: request.on_output(),
        )
        try:
            result = run_recorded(
                self.project,
                caller,
                self.command,
                request.folder,
                env,
                stdin=request.prompt,
                errors_apart=True,
            )
        except OSError as error:
            return Reply(error=FlowError(f"The agent could not start: {error}.\nRun this again."))
        return Reply(text=result.output.strip(), error=_error_of(result, self.setting))


def _error_of(result: Result, setting: str) -> FlowError | None:
    if result.passed:
        return None
    if result.code == OUT_OF_QUOTA:
        return LimitReached("The agent is out of quota. Run this again once it has reset.")
    said = " ".join((result.errors.strip() or result.output).split())[-400:]
    cause = f"{setting} exited with {result.code}" + (f": {said}" if said else ".")
    if result.code in _NOT_RUNNABLE:
        return FlowError(f"{cause}\nCorrect it with `flowplan config {setting}=...`.")
    return FlowError(f"{cause}\nFix that and run this again.")
