"""Runs a pool's tasks on a dask.distributed cluster, where each worker has children of its own."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from softfloat.devices.pool import Pool
from softfloat.errors import SoftfloatError

T = TypeVar("T")
_LONGEST_WAIT = 60  # seconds for a worker to join, or to be restarted

# In a dask worker, these are the pools of the jobs that it has served. One that is closed stays
# here, so that a task which comes late starts no child.
_pools: dict[str, Pool] = {}
_lock = threading.Lock()


@contextmanager
def cluster_pool(address: str, timeout: float) -> Iterator[Pool]:
    """Connects to a dask scheduler, and yields a pool whose tasks run on its workers."""
    try:
        import distributed
    except ModuleNotFoundError:
        raise SoftfloatError("dask is not installed: pip install 'dask[distributed]'") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SoftfloatError(f"cannot reach the dask scheduler {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=min(timeout, _LONGEST_WAIT))
            with _ClusterPool(client, timeout) as pool:
                yield pool
        except (OSError, CancelledError, dask.KilledWorker, ModuleNotFoundError) as error:
            raise SoftfloatError(f"the dask cluster at {address} failed: {error}") from None


class _ClusterPool(Pool):
    """This pool submits its tasks to a dask cluster, and gives up if no worker is left."""

    def __init__(self, client: Any, timeout: float) -> None:
        threads = client.nthreads()
        super().__init__(sum(threads.values()), timeout)
        self._client, self._job, self.machines = client, os.urandom(8).hex(), len(threads)
        self._heartbeat, self._heartbeat_noticed = 0.0, time.monotonic()
        self._has_workers = True

    def submit(self, task: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        self._require_connection()
        future = self._client.submit(
            _on_worker, self._job, self.timeout, task, *arguments, pure=False
        )

        def wait() -> T:
            while True:
                with suppress(TimeoutError):
                    result: T = future.result(timeout=1)
                    return result
                self._require_connection()
                self._require_workers()

        return wait

    def close(self) -> None:
        with suppress(OSError, CancelledError):
            self._require_connection()
            if self._has_workers:  # one that has stopped answering would block this call
                self._client.run(_on_worker, self._job, self.timeout, Pool.close, on_error="ignore")

    def _require_connection(self) -> None:
        if self._client.status != "running":
            raise ConnectionError("the scheduler has gone")

    def _require_workers(self) -> None:
        """Raises an error if no worker has sent the scheduler a heartbeat for too long.

        The scheduler would wait for ever, and it lists a silent worker for minutes. Half of the
        timeout leaves time to restart a worker, and time to report the error.
        """
        workers = self._client.sync(self._client.scheduler.identity)["workers"].values()
        latest = max((worker["last_seen"] for worker in workers), default=0.0)
        if latest > self._heartbeat:
            self._heartbeat, self._heartbeat_noticed = latest, time.monotonic()
        patience = min(self.timeout / 2, _LONGEST_WAIT)
        if time.monotonic() - self._heartbeat_noticed > patience:
            self._has_workers = False
            raise ConnectionError(f"no worker has been alive for {patience:g} seconds")


def _on_worker(job: str, timeout: float, task: Callable[..., T], *arguments: Any) -> T:
    """Runs a task with the pool that this worker keeps for the job."""
    with _lock:
        if job not in _pools:
            for other in _pools.values():  # a client that was killed leaves its children behind
                other.end_idle_children()
            _pools[job] = Pool(1, timeout)
    return task(_pools[job], *arguments)
