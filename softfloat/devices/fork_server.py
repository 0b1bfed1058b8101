"""Starts child processes by forking a server, so that they share the work of importing.

Importing NumPy, LLVM and this package takes longer than most children's calls. The server does
nothing else: it opens no driver and starts no thread, so each child is as good as a new process.

Each child has a lifeline, which is a socket from the caller to the server. When the caller shuts
it or dies, the server kills the child and any compiler that it has started, and sends its status.
"""

from __future__ import annotations

import gc
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import IO, NoReturn

_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",  # starting its threads takes time, and a fork would lose them
    # Without these, glibc hands each shard's arrays back to the system, and faults them in again.
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}
_REQUEST_BYTES = 256  # a module's name, padded with spaces
_lock = threading.Lock()


class ForkServer:
    """A process that runs the module `main`, which must call `serve`."""

    def __init__(self, main: str, environment: dict[str, str]) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._requests, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", main],
                stdin=theirs.fileno(),
                stdout=self.log,
                stderr=self.log,
                env=environment | _SETTINGS,
                start_new_session=True,  # so that only the caller gets Ctrl-C
            )
        weakref.finalize(self, _stop, self.process, self._requests, self.log)

    def fork(self, module: str, lifeline: int, streams: Sequence[int]) -> None:
        """Asks for a child in the current folder, with these three as its standard streams.

        The server first imports the module, for this child and for all later ones.
        """
        folder = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
        try:
            request = module.encode().ljust(_REQUEST_BYTES)
            socket.send_fds(self._requests, [request], [lifeline, folder, *streams])
        finally:
            os.close(folder)


def _stop(process: subprocess.Popen[bytes], requests: socket.socket, log: IO[bytes]) -> None:
    with requests, log:
        if process.poll() is None:  # a fork of the caller finds no such child, and leaves it
            requests.shutdown(socket.SHUT_WR)
            process.wait()


def current_server(main: str) -> ForkServer:
    """Returns a live server that was started with this process's present environment.

    Loaders and libraries read their variables as a process starts, so a fork cannot change them.
    """
    # pytest changes this variable for each test, and nothing of ours reads it.
    variables = frozenset(x for x in os.environ.items() if x[0] != "PYTEST_CURRENT_TEST")
    with _lock:
        if _server(main, variables).process.poll() is not None:
            _server.cache_clear()
        return _server(main, variables)


@lru_cache(maxsize=2)
def _server(main: str, variables: frozenset[tuple[str, str]]) -> ForkServer:
    return ForkServer(main, dict(variables))


# The functions below run in the server.


def serve(work: Callable[[], None]) -> None:
    """Forks a child that does the work for each request, until the caller has gone."""
    requests, children = socket.socket(fileno=os.dup(0)), dict[int, int]()
    gc.set_threshold(50_000)  # or a child's collector spends its time on the graphs it has traced
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if the caller ignores it, no status is kept
    while True:
        ready = select.select([requests.fileno(), *children], [], [])[0]
        _end({lifeline: children.pop(lifeline) for lifeline in ready if lifeline in children})
        if requests.fileno() not in ready:
            continue
        request, descriptors, _, _ = socket.recv_fds(requests, _REQUEST_BYTES, 5)
        if not request:
            _end(children)
            os._exit(0)  # the caller waits, and unloading the modules takes time
        lifeline, folder, *streams = descriptors
        _preload(request.decode().strip())
        if (pid := os.fork()) == 0:
            _be_child(work, folder, streams, [requests.detach(), *children, *descriptors])
        os.setpgid(pid, pid)
        children[lifeline] = pid
        for descriptor in (folder, *streams):
            os.close(descriptor)


def _preload(module: str) -> None:
    """Imports a module of this package. If that fails, so will the child, which reports it."""
    # On macOS, the system's frameworks may not work in a fork of a process that has loaded them.
    if sys.platform == "linux" and module.startswith("softfloat."):
        with suppress(Exception):
            import_module(module)
    gc.freeze()  # or each child's collector would walk, and so copy, all that has been imported


def _be_child(
    work: Callable[[], None], folder: int, streams: Sequence[int], unwanted: Sequence[int]
) -> NoReturn:
    """Does the work in the new child, and exits at once: some drivers crash as they unload."""
    try:
        os.setpgid(0, 0)  # the server does so too, since either of them may run first
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.fchdir(folder)
        for descriptor in unwanted:
            os.close(descriptor)
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end(children: dict[int, int]) -> None:
    """Kills each child with all that it has started, and sends its status down its lifeline."""
    for pid in children.values():
        with suppress(ProcessLookupError, PermissionError):  # macOS gives these for a zombie
            os.killpg(pid, signal.SIGKILL)
    for lifeline, pid in children.items():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        with suppress(OSError):  # the caller may have gone
            os.write(lifeline, b"%d" % status)
        os.close(lifeline)
