"""Calls functions in a child process, so that a compiler or driver can crash or hang in safety."""

from __future__ import annotations

import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from softfloat.errors import SoftfloatError

T = TypeVar("T")
_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",  # starting its threads takes time
    # Without these, glibc hands each shard's arrays back to the system, and faults them in again.
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


def require_timeout(seconds: float) -> None:
    """Refuses a time limit that a child cannot be given."""
    if not 0 < seconds < 1e9:
        raise SoftfloatError("the timeout must be positive")


class Child(AbstractContextManager["Child"]):
    """A Python process that calls functions on request, and keeps its state between calls."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self.is_new = timeout, True  # it is new until its first call
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _SETTINGS,
            start_new_session=True,  # so that only the parent gets Ctrl-C
        )

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, what: str, function: Callable[..., T], *arguments: Any) -> T:
        """Returns the function's result in the child. `what` is blamed for a crash or a hang."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        self.is_new = False
        try:
            pickle.dump((function, arguments), requests)
            requests.flush()
            if not select.select([replies], [], [], self._timeout)[0]:
                self.kill()
                raise SoftfloatError(
                    f"{what} hung: no answer in {self._timeout:g} s (see --timeout)"
                )
            result: T = pickle.load(replies)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise SoftfloatError(f"{what} crashed {self._how_it_ended()}") from None
        if isinstance(result, SoftfloatError):
            raise result
        return result

    def _how_it_ended(self) -> str:
        """Returns the child's signal or exit status, with the last of what it printed."""
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 1000, 0))
        said = self._log.read().decode(errors="replace").strip()
        return f"({how}): {said}" if said else f"({how})"

    def kill(self) -> None:
        """Kills the child, and any compiler that it has started."""
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        """Kills the child, waits for it, and releases its pipes and its log."""
        self.kill()
        with suppress(BrokenPipeError), self._process:
            self._log.close()


def _die_with(parent: int) -> None:
    """Kills this process when its parent has gone, so that no hung kernel is left running."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _serve() -> None:
    """Answers the parent's requests until it closes the pipe."""
    threading.Thread(target=_die_with, args=[int(sys.argv[1])], daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers and kernels print
    requests = os.fdopen(0, "rb")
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
    os._exit(0)  # some drivers crash as they are unloaded


if __name__ == "__main__":
    _serve()
