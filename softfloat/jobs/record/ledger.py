"""Chooses the launches to record, holds them to the caps, and counts them, for all processes."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from softfloat.errors import SoftfloatError
from softfloat.jobs.record.entries import Digest, Launch, Program, Skipped
from softfloat.jobs.record.link import Unrecordable
from softfloat.jobs.record.recording import UNKNOWN_KERNEL
from softfloat.jobs.record.writer import Writer

MAX_LAUNCHES, MAX_PER_KERNEL, MAX_BYTES = 2000, 32, 2 << 30


class LeftOut(Unrecordable):
    """A launch is not wanted, or would run nothing."""


@dataclass(frozen=True)
class Choice:
    """Which launches the user wants."""

    kernels: Sequence[str]
    max_launches: int
    max_per_kernel: int
    max_bytes: int

    def __post_init__(self) -> None:
        for name in ("max_launches", "max_per_kernel", "max_bytes"):
            if not isinstance(cap := getattr(self, name), int) or cap < 1:
                option = "--" + name.replace("_", "-")
                raise SoftfloatError(f"{option} is a whole number from 1, not {cap!r}")


class Ledger:
    """Adds entries to a recording. Any thread may call it."""

    def __init__(self, writer: Writer, choice: Choice) -> None:
        self.writer, self._choice, self._lock = writer, choice, threading.RLock()
        self.seen = 0
        # This counts by a kernel's name and its build, with the launches that are under way.
        self.launches: Counter[tuple[str, str]] = Counter()
        self.skipped: dict[tuple[str, str], Skipped] = {}  # by kernel and reason, with all counted
        self._repeats: dict[tuple[str, str], Skipped] = {}  # the second of each of those
        self._promised_bytes = self._total = 0

    def require_wanted(self, kernel: str, build: str) -> None:
        """Refuses a launch that is not chosen, or is over a cap on launches."""
        choice = self._choice
        if choice.kernels and not any(fnmatchcase(kernel, name) for name in choice.kernels):
            raise LeftOut("--kernel does not choose it")
        if self.launches[kernel, build] >= choice.max_per_kernel:
            raise LeftOut(f"it is over --max-per-kernel {choice.max_per_kernel}")
        if self._total >= choice.max_launches:
            raise LeftOut(f"it is over --max-launches {choice.max_launches}")

    @contextmanager
    def room_for(self, kernel: str, build: str, size: int) -> Iterator[None]:
        """Keeps room within the caps for a launch of up to `size` bytes, which the block adds."""
        with self._lock:
            self.require_wanted(kernel, build)
            if self.writer.stored_bytes + self._promised_bytes + size > self._choice.max_bytes:
                raise Unrecordable(
                    f"its buffers could go over --max-bytes {self._choice.max_bytes:,}"
                )
            self._count(kernel, build, 1)
            self._promised_bytes += size
        try:
            yield
        except BaseException:
            self._count(kernel, build, -1)
            raise
        finally:
            with self._lock:
                self._promised_bytes -= size

    def _count(self, kernel: str, build: str, step: int) -> None:
        with self._lock:
            self.launches[kernel, build] += step
            self._total += step

    def put(self, data: bytes) -> Digest:
        with self._lock:
            return self.writer.put(data)

    def put_program(self, program: Program, files: Mapping[str, bytes]) -> Program:
        with self._lock:
            return self.writer.put_program(program, files)

    def add(self, launch: Launch) -> None:
        """Gives a launch its number, and writes it."""
        with self._lock:
            self.writer.append(replace(launch, number=self.seen + 1))
            self.seen += 1

    def skip(self, process: int, kernel: str, reason: str, by_choice: bool) -> None:
        """Lists a launch that is not recorded. Repeats are only counted, until `finish`."""
        with self._lock:
            self.seen += 1
            entry, key = Skipped(self.seen, process, kernel, reason, by_choice), (kernel, reason)
            if first := self.skipped.get(key):
                self._repeats.setdefault(key, entry)
                self.skipped[key] = replace(first, count=first.count + 1)
            else:
                self.skipped[key] = entry
                self._list(entry)

    def note_gap(self, process: int, reason: str) -> None:
        """Lists that a process may have had launches which were not seen."""
        with self._lock:
            self.seen += 1
            self._list(Skipped(self.seen, process, UNKNOWN_KERNEL, reason, by_choice=False))

    def finish(self) -> None:
        for key, entry in self._repeats.items():
            self._list(replace(entry, count=self.skipped[key].count - 1))

    def _list(self, entry: Skipped) -> None:
        with suppress(OSError, SoftfloatError):  # The disk is full, and the summary will say so.
            self.writer.append(entry)
