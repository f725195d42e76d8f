"""The run rule's steps that need no agent, for every driver."""

from flowplan.executor import closing, delivery, rules, worktree
from flowplan.executor.run import Run
from flowplan.executor.users_checkout import notice_checkout
from flowplan.project.errors import Exit


def next_work(run: Run) -> rules.Start | rules.Wait | rules.Stop:
    """Deliver and close if it is time, and say what is left for the driver."""
    while True:
        match step := run.next():
            case rules.Deliver():
                delivery.deliver(run)
            case rules.Close():
                closing.close(run)
            case rules.Stop() if run.unfinished:
                if step.code != Exit.CONFLICT:
                    notice_checkout(run)
                worktree.sweep(run)
                return step
            case rules.Start() | rules.Wait() | rules.Stop():
                return step
