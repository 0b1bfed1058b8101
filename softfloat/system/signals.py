"""Lets a process tidy up when it is told to end."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def unwinding_first() -> Iterator[None]:
    """Lets SIGTERM or SIGHUP interrupt the block as Ctrl-C would, and only then end the process.

    A signal that the program ignores or handles itself, as under nohup, is left to it.
    """
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second must not cut the tidying short
            raise KeyboardInterrupt

    may_handle = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDINGS if may_handle and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, interrupt)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
