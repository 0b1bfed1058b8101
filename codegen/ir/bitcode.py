"""Reads the little of LLVM's bitcode that we need without an LLVM: its version and its target."""

from __future__ import annotations

import re
from typing import NamedTuple

_MAGIC, _WRAPPER_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
_OPENS_BLOCK, _PLAIN_RECORD = 1, 3
_MODULE_BLOCK = 8
_TRIPLE_RECORD, _LAYOUT_RECORD = 2, 3


class BitcodeTarget(NamedTuple):
    """This is what a module says of its target. It may leave either part empty."""

    triple: str = ""
    datalayout: str = ""


def is_bitcode(data: bytes) -> bool:
    return data.startswith((_MAGIC, _WRAPPER_MAGIC))


def bitcode_version(data: bytes) -> int | None:
    """Returns the LLVM that wrote bitcode, whose start names it in 6-bit characters."""
    alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
    bits = int.from_bytes(data[:64], "little")
    for offset in range(6):
        characters = "".join(alphabet[(bits >> at) & 63] for at in range(offset, 512, 6))
        if match := re.search(r"LLVM(\d+)\.", characters):
            return int(match[1])
    return None


def bitcode_target(data: bytes) -> BitcodeTarget:
    """Returns the target of bitcode. What it returns for damaged bitcode means nothing.

    LLVM writes the target in the module's own block, before the first record that is abbreviated.
    """
    bits, width, found = _Bits(data, 8 * (data.find(_MAGIC) + len(_MAGIC))), 2, {}
    while (kind := bits.fixed(width)) in (_OPENS_BLOCK, _PLAIN_RECORD):
        if kind == _OPENS_BLOCK:
            block, inner_width = bits.variable(8), bits.variable(4)
            bits.position += -bits.position % 32
            words = bits.fixed(32)
            if block == _MODULE_BLOCK:
                width = min(inner_width, 32)
            else:
                bits.position += 32 * words
        else:
            code, length = bits.variable(6), min(bits.variable(6), bits.remaining // 6)
            found[code] = bytes(bits.variable(6) & 0xFF for _ in range(length))
    records = (_TRIPLE_RECORD, _LAYOUT_RECORD)
    return BitcodeTarget(
        *(re.sub(rb"[^-\w.:]", b"?", found.get(code, b"")).decode() for code in records)
    )


class _Bits:
    """Reads numbers from a stream of bits, which has only zeros after its end."""

    def __init__(self, data: bytes, position: int) -> None:
        self._data, self.position = data, position

    @property
    def remaining(self) -> int:
        return 8 * len(self._data) - self.position

    def fixed(self, width: int) -> int:
        start, shift = divmod(self.position, 8)
        self.position += width
        return (int.from_bytes(self._data[start : start + 5], "little") >> shift) % (1 << width)

    def variable(self, width: int) -> int:
        """Reads a number of up to 64 bits, in pieces whose top bit says that another follows."""
        number = 0
        for shift in range(0, 64, width - 1):
            has_more, piece = divmod(self.fixed(width), 1 << (width - 1))
            number |= piece << shift
            if not has_more:
                break
        return number
