"""All that Temporal is asked to do: queue a job, notice a lost worker, retry and cancel."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from flowplan.cluster.parcels import Job, Report

ACTIVITY = "work"
ATTEMPTS = 3


@workflow.defn(name="flowplan-phase")
class PhaseWorkflow:
    @workflow.run
    async def run(self, job: Job) -> Report:
        report: Report = await workflow.execute_activity(
            ACTIVITY,
            job,
            result_type=Report,
            start_to_close_timeout=timedelta(days=7),
            heartbeat_timeout=timedelta(seconds=job.timeout),
            retry_policy=RetryPolicy(maximum_attempts=ATTEMPTS),
            # A cancelled worker still reports, so that its work is kept.
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return report


@workflow.defn(name="flowplan-roll-call")
class RollCall:
    """Any live worker answers, busy or not. The server's own list keeps dead ones for minutes."""

    @workflow.run
    async def run(self) -> None:
        pass
