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
from contextlib import suppress
from typing import Any, TypeVar

from softfloat.errors import SoftfloatError

T = TypeVar("T")
_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",  # starting its threads takes time
    # Or glibc hands each shard's arrays back to the system, and faults them in again.
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}


class Child:
    """The process keeps its state from one call to the next."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _SETTINGS,
            start_new_session=True,  # Ctrl-C is the parent's business
        )

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, what: str, function: Callable[..., T], *arguments: Any) -> T:
        """`what` is blamed for a crash or a hang."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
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
            raise SoftfloatError(f"{what} crashed {self._obituary()}") from None
        if isinstance(result, SoftfloatError):
            raise result
        return result

    def _obituary(self) -> str:
        status = self._process.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 1000, 0))
        said = self._log.read().decode(errors="replace").strip()
        return f"({how}): {said}" if said else f"({how})"

    def kill(self) -> None:
        """And any compiler that it has started."""
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._log, self._process:
            pass


def _die_with(parent: int) -> None:
    """A hung kernel must not outlive a parent that was killed."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _serve() -> None:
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
