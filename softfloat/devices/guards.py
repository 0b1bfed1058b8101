"""Buffers with guard words on each side, which catch a kernel that writes outside them."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from softfloat.devices.base import Device
from softfloat.errors import SoftfloatError
from softfloat.formats import Array

MARGIN = 1 << 16


class Guarded:
    """Each `number` has other words, so that copying one buffer's guard to another's is caught."""

    def __init__(self, device: Device, nbytes: int, name: str, number: int) -> None:
        self.buffer, self._name = device.buffer(nbytes, MARGIN), name
        self.arm(number)

    def arm(self, number: int) -> None:
        self._words = _guard_words(number)
        for offset in (-MARGIN, self.buffer.nbytes):
            self.buffer.write(self._words, offset)

    def require_intact(self, kernel: str) -> None:
        size = self.buffer.nbytes
        for offset, where in ((size, "past the end"), (-MARGIN, "before the start")):
            changed = self.buffer.read(np.uint8, offset, MARGIN) != self._words
            if changed.any():
                raise SoftfloatError(
                    f"{kernel} wrote {where} of {self._name}, which has {size:,} bytes: "
                    f"first at byte {offset + int(changed.argmax()):,}"
                )


@lru_cache(maxsize=64)
def _guard_words(number: int) -> Array:
    """As floats they are tiny but normal, so that adding to one or scaling it changes it."""
    words = np.frombuffer(np.random.default_rng(number).bytes(MARGIN), np.uint8).copy()
    words[3::4] = words[3::4] & 0x8F | 0x10
    return words
