"""Spreads a job's shards over this machine's cores or a dask cluster, and gives them in order."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError
from softfloat.jobs.shard import Findings, Job, prepare, run_shard
from softfloat.vectors.cases import Cases

# Starts a call somewhere, and gives a function that waits for its result.
_Submit = Callable[..., Callable[[], Findings]]

# Each thread, here or in a dask worker, has one child process, for the sweep that it last served.
_children: dict[int, tuple[str, Child]] = {}
_stopped: deque[str] = deque(maxlen=64)
_lock = threading.Lock()


@contextmanager
def sweeping(
    job: Job, shards: Iterable[range | Cases], workers: int, scheduler: str | None, timeout: float
) -> Iterator[Iterator[Findings]]:
    if job.function and job.function.in_process:
        if scheduler:
            raise SoftfloatError("a Python function runs in this process, and not on a cluster")
        yield (run_shard(job, shard) for shard in shards)
        return
    sweep = os.urandom(8).hex()
    with _cluster(scheduler, sweep) if scheduler else _threads(workers, sweep) as (submit, width):

        def findings() -> Iterator[Findings]:
            pending: deque[Callable[[], Findings]] = deque()
            for shard in shards:
                pending.append(submit(_in_child, sweep, timeout, job, shard))
                if len(pending) > 2 * width:
                    yield pending.popleft()()
            yield from (wait() for wait in pending)

        yield findings()


@contextmanager
def _threads(workers: int, sweep: str) -> Iterator[tuple[_Submit, int]]:
    executor = ThreadPoolExecutor(workers)
    try:
        yield lambda *call: executor.submit(*call).result, workers
    finally:
        _stop(sweep, lambda: executor.shutdown(cancel_futures=True))


@contextmanager
def _cluster(address: str, sweep: str) -> Iterator[tuple[_Submit, int]]:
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

    def submit(*call: Any) -> Callable[[], Findings]:
        require_connection()
        future = client.submit(*call, pure=False)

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
            yield submit, sum(client.nthreads().values())
        except (OSError, CancelledError, dask.KilledWorker, ModuleNotFoundError) as error:
            raise SoftfloatError(f"the dask cluster at {address} failed: {error}") from None
        finally:
            with suppress(OSError, CancelledError):
                require_connection()
                client.run(_stop, sweep, on_error="ignore")


def _in_child(sweep: str, timeout: float, job: Job, shard: range | Cases) -> Findings:
    with _lock:
        if sweep in _stopped:
            raise SoftfloatError("the sweep has stopped")
        served, child = _children.get(threading.get_ident(), ("", None))
        if child is None or served != sweep:
            if child:
                child.close()
            child = Child(timeout)
            _children[threading.get_ident()] = sweep, child
    if served != sweep:
        loading = f"the {job.device} device's compiler or driver"
        child.call(f"loading {job.function.name}" if job.function else loading, prepare, job)
    what = job.function.name if job.function else "the kernel or its driver"
    doing = f"{what}, on the {len(shard):,} cases from number {shard.start},"
    return child.call(doing, run_shard, job, shard)


def _stop(sweep: str, wait_for_threads: Callable[[], None] = lambda: None) -> None:
    with _lock:
        _stopped.append(sweep)
        threads = [thread for thread, (served, _) in _children.items() if served == sweep]
        children = [_children.pop(thread)[1] for thread in threads]
    for child in children:
        child.kill()
    wait_for_threads()
    for child in children:
        child.close()
