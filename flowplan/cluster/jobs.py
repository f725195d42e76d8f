"""A coordinator's side of Temporal, as blocking calls that any thread may make."""

import asyncio
import contextlib
import os
import socket
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from datetime import timedelta
from typing import Any, TypeVar

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    WorkflowAlreadyStartedError,
)
from temporalio.exceptions import TimeoutError as WorkerLost
from temporalio.service import RPCError, RPCStatusCode

from flowplan.cluster import connection
from flowplan.cluster.parcels import Job, Report
from flowplan.cluster.workflows import ATTEMPTS, PhaseWorkflow, RollCall
from flowplan.executor.state import Cluster
from flowplan.project.errors import FlowError, ServiceDown

T = TypeVar("T")
Handle = WorkflowHandle[Any, Report]
PATIENCE = 60  # Seconds that a run under way bears with no server, or no worker.
_ROLL_CALL = 12  # After an outage, a worker may wait ten seconds before it asks again.
_TO_STOP = 15  # For a cancelled worker to save and report.
_LOOK = 1


class Jobs:
    def __init__(self, cluster: Cluster) -> None:
        self.address, self.queue = cluster.address, cluster.queue
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        identity = f"flowplan@{socket.gethostname()}"
        self._client = self._wait(connection.connect(cluster, identity))
        self._heard = float("-inf")  # When a worker was last known to be alive.
        self._missed = float("-inf")  # When a roll call last went unanswered.
        self._calling = asyncio.Lock()

    def _wait(self, call: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

    def require_worker(self) -> None:
        with connection.explained(self._client):
            self._wait(self._call_roll(0))

    async def _call_roll(self, patience: float) -> None:
        asked = time.monotonic()
        async with self._calling:  # One call serves every job that waits.
            if asked - self._heard < max(_ROLL_CALL, patience - _ROLL_CALL):
                return
            if asked - self._missed > 2 * _LOOK:
                with contextlib.suppress(WorkflowFailureError):
                    await self._client.execute_workflow(
                        RollCall.run,
                        id=f"roll-call-{os.urandom(8).hex()}",
                        task_queue=self.queue,
                        execution_timeout=timedelta(seconds=_ROLL_CALL),
                    )
                    self._heard = time.monotonic()
                    return
                self._missed = time.monotonic()
        raise ServiceDown(
            f"No worker answers on the queue {self.queue} at {self.address}.\n"
            "Start `flowplan worker` in a clone of this repository, with this version of flowplan."
        )

    def start(self, job: Job) -> None:
        async def start() -> None:
            with contextlib.suppress(WorkflowAlreadyStartedError):
                await self._client.start_workflow(
                    PhaseWorkflow.run,
                    job,
                    id=job.id,
                    task_queue=self.queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                )

        self._bearing_outages(start)

    def follow(
        self, job_id: str, show: Callable[[Report], None]
    ) -> tuple[Report, FlowError | None]:
        """How far the job came, and why no further. A report with no worker means it is queued."""
        return self._bearing_outages(lambda: self._follow(self._handle(job_id), Report(), show))

    async def _follow(
        self, handle: Handle, last: Report, show: Callable[[Report], None]
    ) -> tuple[Report, FlowError | None]:
        result, pause = asyncio.ensure_future(handle.result()), _LOOK / 5
        try:
            with _unless_gone():
                while not (await asyncio.wait([result], timeout=pause))[0]:
                    pause = _LOOK
                    last, worker = await self._look(handle, last)
                    show(Report(worker, activity=last.activity if worker else ""))
                    if worker:
                        self._heard = time.monotonic()
                    else:
                        await self._call_roll(PATIENCE)
                return result.result(), None
        except WorkflowFailureError as failure:
            return _ending(failure, last)
        finally:
            result.cancel()
        return last, None

    async def _look(self, handle: Handle, last: Report) -> tuple[Report, str]:
        for pending in (await handle.describe()).raw_description.pending_activities:
            if beats := pending.heartbeat_details.payloads:
                (last,) = await self._client.data_converter.decode(beats, [Report])
            queued = pending.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
            return last, "" if queued else pending.last_worker_identity
        return last, ""

    def cancel(self, job_ids: list[str]) -> list[Report]:
        """End the jobs, and return how far each had come."""

        async def cancel_all() -> list[Report]:
            return await asyncio.gather(*(self._cancel(self._handle(job)) for job in job_ids))

        with connection.explained(self._client):
            return self._wait(cancel_all())

    async def _cancel(self, handle: Handle) -> Report:
        last, worker = Report(), ""
        with _unless_gone():
            last, worker = await self._look(handle, last)
            await handle.cancel()
        with contextlib.suppress(TimeoutError, ServiceDown):
            following = self._follow(handle, last, lambda report: None)
            return (await asyncio.wait_for(following, _TO_STOP if worker else _TO_STOP / 5))[0]
        # Cancelling takes a worker. If one comes back, its next heartbeat stops it.
        with _unless_gone():
            last, _ = await self._look(handle, last)
            await handle.terminate()
        return last

    def _handle(self, job_id: str) -> Handle:
        return self._client.get_workflow_handle(job_id, result_type=Report)

    def _bearing_outages(self, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        down_since = last_failure = float("-inf")
        while True:
            try:
                with connection.explained(self._client):
                    return self._wait(call())
            except ServiceDown as error:
                now = time.monotonic()
                down_since = now if now - last_failure > PATIENCE / 2 else down_since
                last_failure = now
                if not isinstance(error.__context__, RPCError) or now - down_since > PATIENCE:
                    raise
                time.sleep(_LOOK)


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    """A job may have ended, never have started, or be so old that the server has dropped it."""
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


def _ending(failure: WorkflowFailureError, last: Report) -> tuple[Report, FlowError | None]:
    cause = failure.cause.cause if isinstance(failure.cause, ActivityError) else None
    if isinstance(cause, WorkerLost):
        last = Report(**cause.last_heartbeat_details[0]) if cause.last_heartbeat_details else last
        return last, ServiceDown(
            f"The phase lost its worker {ATTEMPTS} times. Look at the workers, and run this again."
        )
    if isinstance(cause, ApplicationError):
        return Report(**cause.details[0]) if cause.details else last, FlowError(cause.message)
    last.cancelled = True
    return last, None
