"""Runs a job's shards in child processes, on this machine or on a dask cluster."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.job import Findings, Job, Shard, Unreliable
from softfloat.jobs.run.shard import prepare, prepare_judge, run_shard

_Task = Callable[[Shard], Findings]


class Workers(NamedTuple):
    submit: Callable[[Shard], Callable[[], Findings]]  # gives a function that waits for the result
    width: int  # how many shards can run at once
    machines: int = 1

    def results(self, shards: Iterable[Shard], window: int) -> Iterator[Findings]:
        """In order, with at most `window` shards under way."""
        pending: deque[Callable[[], Findings]] = deque()
        for shard in shards:
            pending.append(self.submit(shard))
            if len(pending) >= window:
                yield pending.popleft()()
        yield from (wait() for wait in pending)


@dataclass(eq=False)
class _Worker:
    sweep: str
    child: Child
    is_busy: bool = True


# Here or in a dask worker. A child is started only when none of its sweep is idle.
_workers: list[_Worker] = []
_stopped: deque[str] = deque(maxlen=64)
_lock = threading.Lock()


def working(
    job: Job, count: int, scheduler: str | None, timeout: float
) -> AbstractContextManager[Workers]:
    if job.function and job.function.in_process:
        if scheduler:
            raise SoftfloatError("a Python function runs in this process, and not on a cluster")
        return nullcontext(Workers(lambda shard: partial(run_shard, job, shard), 1))
    sweep = os.urandom(8).hex()
    task = partial(_in_child, sweep, timeout, job)
    return _cluster(scheduler, sweep, task) if scheduler else _threads(count, sweep, task)


@contextmanager
def _threads(count: int, sweep: str, task: _Task) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(count)
    try:
        yield Workers(lambda shard: executor.submit(task, shard).result, count)
    finally:
        _stop(sweep, lambda: executor.shutdown(cancel_futures=True))


@contextmanager
def _cluster(address: str, sweep: str, task: _Task) -> Iterator[Workers]:
    try:
        import distributed
    except ModuleNotFoundError:
        raise SoftfloatError("dask is not installed: pip install 'dask[distributed]'") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SoftfloatError(f"cannot reach the dask scheduler {address}: {error}") from None

    def require_connection() -> None:
        if client.status != "running":
            raise ConnectionError("the scheduler has gone")

    def submit(shard: Shard) -> Callable[[], Findings]:
        require_connection()
        future = client.submit(task, shard, pure=False)

        def wait() -> Findings:
            while True:
                with suppress(TimeoutError):
                    found: Findings = future.result(timeout=1)
                    return found
                require_connection()

        return wait

    with client:
        try:
            client.wait_for_workers(1, timeout=60)
            threads = client.nthreads()
            yield Workers(submit, sum(threads.values()), len(threads))
        except (OSError, CancelledError, dask.KilledWorker, ModuleNotFoundError) as error:
            raise SoftfloatError(f"the dask cluster at {address} failed: {error}") from None
        finally:
            with suppress(OSError, CancelledError):
                require_connection()
                client.run(_stop, sweep, on_error="ignore")


def _in_child(sweep: str, timeout: float, job: Job, shard: Shard) -> Findings:
    """A child that fails stays busy, and so is given nothing more."""
    with _lock:
        if sweep in _stopped:
            raise SoftfloatError("the sweep has stopped")
        idle = next((w for w in _workers if w.sweep == sweep and not w.is_busy), None)
        worker = idle or _new_worker(sweep, timeout)
        worker.is_busy = True
    child, cases = worker.child, shard.cases
    if not idle:
        loading = f"the {job.device} device's compiler or driver"
        child.call(f"loading {job.function.name}" if job.function else loading, prepare, job)
    if shard.on_device:
        try:
            child.call("its compiler or driver", prepare_judge, job, shard)
        except SoftfloatError as error:
            raise Unreliable(f"the device cannot run the judge: {error}") from None
    what = job.function.name if job.function else "the kernel or its driver"
    doing = f"{what}, on the {len(cases):,} cases from number {cases.start},"
    found = child.call(doing, run_shard, job, shard)
    worker.is_busy = False
    return found


def _new_worker(sweep: str, timeout: float) -> _Worker:
    """It takes the place of an idle one, which a client that was killed may have left behind."""
    if left := next((worker for worker in _workers if not worker.is_busy), None):
        _workers.remove(left)
        left.child.close()
    _workers.append(_Worker(sweep, Child(timeout)))
    return _workers[-1]


def _stop(sweep: str, wait_for_threads: Callable[[], None] = lambda: None) -> None:
    with _lock:
        _stopped.append(sweep)
        children = [worker.child for worker in _workers if worker.sweep == sweep]
        _workers[:] = [worker for worker in _workers if worker.sweep != sweep]
    for child in children:
        child.kill()
    wait_for_threads()
    for child in children:
        child.close()
