"""Calls functions in a child process, so that a compiler or driver can crash or hang in safety."""

from __future__ import annotations

import os
import pickle
import select
import signal
import socket
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Any, TypeVar

from softfloat.devices import fork_server
from softfloat.errors import SoftfloatError

T = TypeVar("T")


def require_timeout(seconds: float) -> None:
    """Refuses a time limit that a child cannot be given."""
    if not 0 < seconds < 1e9:
        raise SoftfloatError("the timeout must be positive")


class Child(AbstractContextManager["Child"]):
    """A Python process that calls functions on request, and keeps its state between calls."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self.is_new = timeout, True  # it is new until its first call forks it
        self._server = fork_server.current_server(__name__)
        self._status: int | None = None
        self._ours, self._theirs = ExitStack(), ExitStack()
        ours, theirs = self._ours.enter_context, self._theirs.enter_context
        lifeline, their_lifeline = socket.socketpair()
        (their_input, requests), (replies, their_output) = os.pipe(), os.pipe()
        self._lifeline, self._log = ours(lifeline), ours(tempfile.TemporaryFile())  # noqa: SIM115
        self._requests = ours(os.fdopen(requests, "wb"))
        self._replies = ours(os.fdopen(replies, "rb"))
        self._their_lifeline = theirs(their_lifeline)
        self._their_streams = their_input, their_output, self._log.fileno()
        for descriptor in (their_input, their_output):
            self._theirs.callback(os.close, descriptor)

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, what: str, function: Callable[..., T], *arguments: Any) -> T:
        """Returns the function's result in the child. `what` is blamed for a crash or a hang."""
        try:
            if self.is_new:
                self._fork(getattr(function, "func", function).__module__ or "")
            pickle.dump((function, arguments), self._requests)
            self._requests.flush()
            if not select.select([self._replies], [], [], self._timeout)[0]:
                self.kill()
                raise SoftfloatError(
                    f"{what} hung: no answer in {self._timeout:g} s (see --timeout)"
                )
            result: T = pickle.load(self._replies)
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            raise SoftfloatError(f"{what} crashed {self._how_it_ended()}") from None
        if isinstance(result, SoftfloatError):
            raise result
        return result

    def _fork(self, module: str) -> None:
        self.is_new = False
        with self._theirs:
            self._server.fork(module, self._their_lifeline.fileno(), self._their_streams)

    def _ended(self) -> int | None:
        """Kills the child and returns its status, or None if the server has not told it."""
        self.kill()
        with suppress(OSError, ValueError):
            self._status = int(self._lifeline.recv(16))  # it is sent only once
        return self._status

    def _how_it_ended(self) -> str:
        """Returns the child's signal or exit status, with the last of what it printed."""
        status, log = self._ended(), self._log
        if status is None:  # the server itself has ended, as when it cannot import this package
            status, log = self._server.process.wait(), self._server.log
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        log.seek(max(log.seek(0, os.SEEK_END) - 1000, 0))
        said = log.read().decode(errors="replace").strip()
        return f"({how}): {said}" if said else f"({how})"

    def kill(self) -> None:
        """Kills the child, and any compiler that it has started."""
        with suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Kills the child, waits for it, and releases its pipes and its log."""
        self._theirs.close()
        with suppress(BrokenPipeError), self._ours:
            self._ended()


def _serve() -> None:
    """Answers the parent's requests until it closes the pipe."""
    # This pipe stays open until the process has its exit status, or a kill could replace that.
    replies = os.fdopen(os.dup(1), "wb", closefd=False)
    os.dup2(2, 1)  # drivers and kernels print
    requests = os.fdopen(0, "rb", closefd=False)
    while requests.peek(1):
        function, arguments = pickle.load(requests)
        try:
            result = function(*arguments)
        except SoftfloatError as error:
            result = error
        except Exception as error:  # each driver's library has exceptions of its own
            result = SoftfloatError(f"the device failed: {type(error).__name__}: {error}")
        pickle.dump(result, replies)
        replies.flush()


if __name__ == "__main__":
    fork_server.serve(_serve)
