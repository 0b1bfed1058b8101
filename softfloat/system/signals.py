"""Lets a process tidy up when it is told to end, or pass the signal on to its child."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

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


@contextmanager
def passing_on() -> Iterator[Callable[[Popen[bytes]], None]]:
    """Passes the signals that would end this process to a child, and goes on waiting.

    It yields the function that is given the child. An ignored signal stays so, in the child too.
    """
    from_keyboard = (signal.SIGINT, signal.SIGQUIT)
    children: list[Popen[bytes]] = []
    early: list[int] = []

    def adopt(child: Popen[bytes]) -> None:
        children.append(child)
        for number in early:
            child.send_signal(number)

    def pass_on(number: int, _: object) -> None:
        if not children:
            early.append(number)
        elif number not in from_keyboard or not _is_in_foreground():  # else it has it already
            children[0].send_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    numbers = (*_ENDINGS, *from_keyboard, signal.SIGUSR1, signal.SIGUSR2) if may_handle else ()
    taken = [n for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, pass_on) for number in taken}
    try:
        yield adopt
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    try:
        with Path("/dev/tty").open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
