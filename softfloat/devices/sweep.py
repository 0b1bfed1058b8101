"""Spreads a job's shards over this machine's cores or a dask cluster, and gives them in order."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from softfloat.devices.isolation import Child
from softfloat.devices.job import Job, Outcome, run_shard
from softfloat.errors import SoftfloatError
from softfloat.vectors.cases import Cases

# Each thread, here or in a dask worker, has one child process for each sweep that it serves.
_children: dict[tuple[str, int], Child] = {}
_finished: set[str] = set()
_lock = threading.Lock()


@contextmanager
def sweeping(
    job: Job, shards: Iterable[range | Cases], workers: int, scheduler: str | None, timeout: float
) -> Iterator[Iterator[Outcome]]:
    sweep = os.urandom(8).hex()
    with _cluster(scheduler, sweep) if scheduler else _threads(workers, sweep) as (executor, width):

        def outcomes() -> Iterator[Outcome]:
            pending: deque[Future[Outcome]] = deque()
            for shard in shards:
                pending.append(executor.submit(_in_child, sweep, timeout, job, shard))
                if len(pending) > 2 * width:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

        yield outcomes()


@contextmanager
def _threads(workers: int, sweep: str) -> Iterator[tuple[Executor, int]]:
    executor = ThreadPoolExecutor(workers)
    try:
        yield executor, workers
    finally:
        children = _stop(sweep)
        executor.shutdown(cancel_futures=True)
        for child in children:
            child.close()


@contextmanager
def _cluster(address: str, sweep: str) -> Iterator[tuple[Executor, int]]:
    try:
        import distributed
    except ModuleNotFoundError:
        raise SoftfloatError(
            "dask is not installed: in the clone, run pip install '.[dask]'"
        ) from None
    try:
        client: Any = distributed.Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SoftfloatError(f"cannot reach the dask scheduler {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except (TimeoutError, distributed.KilledWorker, ModuleNotFoundError) as error:
            raise SoftfloatError(f"the dask cluster at {address} failed: {error}") from None
        finally:
            with suppress(Exception):
                client.run(_stop_quietly, sweep, on_error="ignore")


def _in_child(sweep: str, timeout: float, job: Job, shard: range | Cases) -> Outcome:
    key = sweep, threading.get_ident()
    with _lock:
        if sweep in _finished:
            raise SoftfloatError("the sweep has stopped")
        if key not in _children:
            _children[key] = Child(f"the {job.device} device's compiler or driver", timeout)
        child = _children[key]
    return child.call(run_shard, job, shard)


def _stop(sweep: str) -> list[Child]:
    with _lock:
        _finished.add(sweep)
        children = [_children.pop(key) for key in list(_children) if key[0] == sweep]
    for child in children:
        child.kill()
    return children


def _stop_quietly(sweep: str) -> None:
    for child in _stop(sweep):
        child.close()
