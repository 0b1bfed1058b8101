"""Puts guard words on each side of a buffer, to catch a kernel that writes outside it."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from softfloat.devices.base import Device
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array

MARGIN = 1 << 16
# The top bits of the guard words, as floats. Adding to a tiny one or scaling it changes it, and a
# huge one shows in any sum, minimum or maximum that reads it.
TINY, HUGE, HUGE_NEGATIVE = 0x10, 0x60, 0xE0


class StrayWrite(SoftfloatError):
    """The error for a kernel that wrote outside one of its buffers."""

    offset: int  # from the start of the buffer


class GuardedBuffer:
    """A buffer on a device, with guard words in both of its margins.

    The words depend on `number`, so a kernel that copies one buffer's guard to another's is caught.
    """

    def __init__(self, device: Device, nbytes: int, name: str, number: int, magnitude: int) -> None:
        self.buffer, self._name = device.buffer(nbytes, MARGIN), name
        self._words = _guard_words(number, magnitude)
        for offset in (-MARGIN, nbytes):
            self.buffer.write(self._words, offset)

    def require_intact(self, kernel: str) -> None:
        """Raises `StrayWrite`, which names the kernel, if a guard word has changed."""
        size = self.buffer.nbytes
        for start, where in ((-MARGIN, "before the start"), (size, "past the end")):
            changed = self.buffer.read(np.uint8, start, MARGIN) != self._words
            if changed.any():
                offset = start + int(changed.argmax())
                error = StrayWrite(
                    f"{kernel} wrote {where} of {self._name}, which has {size:,} bytes: "
                    f"first at byte {offset:,}"
                )
                error.offset = offset
                raise error


@lru_cache(maxsize=64)
def _guard_words(number: int, magnitude: int) -> Array:
    words = np.frombuffer(np.random.default_rng([number, magnitude]).bytes(MARGIN), np.uint8).copy()
    words[3::4] = (words[3::4] & 0x0F) | magnitude
    return words
