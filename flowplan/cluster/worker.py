"""A worker: it takes jobs from Temporal's queue, and does each in its own clone."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from flowplan.cluster import connection, dispatch
from flowplan.cluster.attempt import Attempt
from flowplan.cluster.parcels import Job, Report
from flowplan.cluster.shipping import Shipping
from flowplan.cluster.slots import Slot, clear_all
from flowplan.cluster.workflows import ACTIVITY, PhaseWorkflow, RollCall
from flowplan.executor.state import Cluster
from flowplan.project.errors import BadInput, ServiceDown
from flowplan.project.layout import Project
from flowplan.project.locks import locked_or_refused
from flowplan.project.secrets import mask
from flowplan.project.settings import load_settings
from flowplan.project.surprises import explained

_BEAT = 1  # Seconds. A cancellation arrives with the answer to a heartbeat.
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def serve(project: Project, name: str | None, slots: int, say: Callable[[str], None]) -> None:
    """Until it is interrupted. Its phases then go to other workers, with their work so far."""
    settings = load_settings(project)
    if not settings.temporal_address:
        raise BadInput("A worker needs a server. Run `flowplan config temporal_address=HOST:PORT`.")
    shipping, cluster = Shipping(project, settings.remote), dispatch.cluster_for(project, settings)
    hands = _Hands(shipping, name or f"{socket.gethostname()}-{os.getpid()}", slots, say)
    logging.getLogger("temporalio").setLevel(logging.CRITICAL)  # It would print tracebacks.
    taken = "This clone has a worker already. Use another clone, or give that one more --slots."
    with locked_or_refused(project.state / "worker" / "lock", taken):
        clear_all(project)
        asyncio.run(hands.serve(cluster))
        clear_all(project)


class _Hands:
    def __init__(self, shipping: Shipping, name: str, slots: int, say: Callable[[str], None]):
        self.shipping, self.name, self.say = shipping, name, say
        self.free = [Slot(shipping.project, number) for number in range(slots, 0, -1)]
        self.threads = ThreadPoolExecutor(slots)
        self.busy: set[Attempt] = set()
        self.ended = asyncio.Event()

    async def serve(self, cluster: Cluster) -> None:
        address, queue = cluster.address, cluster.queue
        client = await connection.connect(cluster, self.name)
        with connection.explained(client):
            question = DescribeNamespaceRequest(namespace=client.namespace)
            await client.workflow_service.describe_namespace(question)
        worker = Worker(
            client,
            task_queue=queue,
            workflows=[PhaseWorkflow, RollCall],
            activities=[self.work],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,  # Or a job's next step would first wait for a dead worker.
            max_concurrent_activities=len(self.free),
            max_heartbeat_throttle_interval=timedelta(seconds=_BEAT),
        )
        for number in _ENDINGS:
            asyncio.get_running_loop().add_signal_handler(number, self._end)
        try:
            async with worker:
                self.say(f"Worker {self.name} is taking phases from {queue} at {address}.")
                await self.ended.wait()
        except RuntimeError as error:  # An outage is borne. This is such as a revoked key.
            raise ServiceDown(
                f"Temporal at {address} no longer serves this worker: {error.__cause__ or error}\n"
                "Check TEMPORAL_API_KEY and the namespace, and start it again."
            ) from None

    def _end(self) -> None:
        for attempt in self.busy:  # At once: Ctrl-C has reached their agents too.
            attempt.stopping.set()
        self.ended.set()
        for number in _ENDINGS:
            signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the server.

    @activity.defn(name=ACTIVITY)
    async def work(self, job: Job) -> Report:
        info, slot = activity.info(), self.free.pop()
        so_far = Report(**info.heartbeat_details[0]) if info.heartbeat_details else Report()
        attempt = Attempt(self.shipping, job, info.attempt, replace(so_far, worker=self.name))
        self.busy.add(attempt)
        try:
            self._tell(job, f"attempt {info.attempt}")
            report = await self._beating(attempt, slot)
        except Exception as error:
            reason = mask(str(explained(error)), self.shipping.project)
            self._tell(job, reason)
            raise ApplicationError(f"On worker {self.name}: {reason}", attempt.report) from None
        finally:
            activity.heartbeat(attempt.report)
            self.busy.remove(attempt)
            self.free.append(slot)
        why = activity.cancellation_details()
        if attempt.stopping.is_set() and not (why and why.cancel_requested):
            self._tell(job, "stopped")
            raise ApplicationError(f"Worker {self.name} was stopped. Run this again.", report)
        self._tell(job, "handed back")
        return replace(report, cancelled=attempt.stopping.is_set())

    def _tell(self, job: Job, news: str) -> None:
        with contextlib.suppress(OSError):  # After SIGHUP the terminal has gone.
            self.say(f"{job.feature}, phase {job.phase}: {news}")

    async def _beating(self, attempt: Attempt, slot: Slot) -> Report:
        work = asyncio.wrap_future(self.threads.submit(attempt.carry_out, slot))
        while not work.done():
            activity.heartbeat(attempt.report)
            if stopping := activity.is_cancelled() or self.ended.is_set():
                why = activity.cancellation_details()
                attempt.is_wanted = not (why and (why.not_found or why.timed_out))
                await asyncio.to_thread(attempt.stop)
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([work], timeout=0.1 if stopping else _BEAT)
        return work.result()
