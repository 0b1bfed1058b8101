"""Keeps the child processes in which every job runs its compilers, drivers and kernels.

A task is a function whose first argument is a pool. It runs in a thread, and makes its calls in
that pool's children. `cluster` runs the same tasks on dask workers.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from softfloat.devices.isolation import Child
from softfloat.errors import SoftfloatError

T = TypeVar("T")


class Pool(AbstractContextManager["Pool"]):
    """A pool starts child processes on demand, and keeps them for later calls.

    `width` tasks can run at once, and each call in a child has `timeout` seconds.
    """

    machines = 1

    def __init__(self, width: int, timeout: float) -> None:
        self.width, self.timeout = width, timeout
        self._threads, self._lock = ThreadPoolExecutor(width), threading.Lock()
        self._children: list[Child] = []
        self._idle: list[Child] = []
        self.is_closed = False

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, task: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        """Starts `task(pool, *arguments)`, and returns a function that waits for its result."""
        return self._threads.submit(task, self, *arguments).result

    def map(self, task: Callable[..., T], items: Iterable[Any], window: int) -> Iterator[T]:
        """Yields the task's result for each item in order, with at most `window` under way."""
        pending: deque[Callable[[], T]] = deque()
        for item in items:
            pending.append(self.submit(task, item))
            if len(pending) >= window:
                yield pending.popleft()()
        yield from (wait() for wait in pending)

    def call(self, what: str, function: Callable[..., T], *arguments: Any) -> T:
        """Calls a function in any child that is idle. `what` is blamed for a crash or a hang."""
        with self.child() as child:
            return child.call(what, function, *arguments)

    @contextmanager
    def child(self) -> Iterator[Child]:
        """Lends a child for several calls. An error ends it, since its device may be lost."""
        with self._lock:
            if self.is_closed:
                raise SoftfloatError("the job has stopped")
            if not self._idle:
                self._children.append(Child(self.timeout))
            child = self._idle.pop() if self._idle else self._children[-1]
        try:
            yield child
        except BaseException:
            child.close()
            raise
        with self._lock:
            self._idle.append(child)

    def end_idle_children(self) -> None:
        """Ends the children that are not in a call."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        """Ends every child, and drops the tasks that have not started."""
        with self._lock:
            self.is_closed = True
        for child in self._children:
            child.kill()
        self._threads.shutdown(cancel_futures=True)
        while self._children:
            self._children.pop().close()


class InProcess(Pool):
    """This pool makes its calls in this thread, for a function that cannot leave the process."""

    is_new = False  # it stands in for its own child, which needs no setting up

    def submit(self, task: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        return lambda: task(self, *arguments)

    def call(self, what: str, function: Callable[..., T], *arguments: Any) -> T:
        return function(*arguments)

    def child(self) -> Any:
        return nullcontext(self)
