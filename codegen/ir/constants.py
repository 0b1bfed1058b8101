"""Reads a float constant in any LLVM's spelling, and writes it in one that every LLVM reads.

Up to LLVM 22, a constant is an exact decimal, the bits of the double with its value (0x...), or its
own bits after a letter for its type (0xH3C00). LLVM 23 adds its own bits (f0x3F800000), +inf,
+qnan, +nan(0x1), +snan(0x1), C's hex floats, and decimals that must be rounded to the type.
"""

from __future__ import annotations

import re
import struct
from functools import lru_cache

from softfloat.codegen.ir import syntax
from softfloat.codegen.ir.types import Value
from softfloat.errors import SoftfloatError
from softfloat.reference import floats
from softfloat.spec import literals
from softfloat.spec.formats import BF16, F16, F64, FLOATS, Float

FORMATS = {fmt.spelling.llvm: fmt for fmt in FLOATS}
_OWN_BITS = re.compile(r"(?:f0x|0x[HR])([0-9A-Fa-f]+)")
_DOUBLES_BITS = re.compile(r"0x([0-9A-Fa-f]{1,16})")
_NAN = re.compile(r"([-+])(?:qnan|(s?)nan\(0x([0-9A-Fa-f]+)\))")
_DECIMAL = r"[-+]?\d+\.\d*(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"{_DECIMAL}|[-+]inf|[-+]?0x[0-9A-Fa-f.]+[pP][-+]?\d+")
_LETTERS = {F16: "H", BF16: "R"}


def is_float_constant(item: str) -> bool:
    """Tells whether an item is one float, in any spelling."""
    return any(form.fullmatch(item) for form in (_NUMBER, _DOUBLES_BITS, _OWN_BITS, _NAN))


@lru_cache(maxsize=4096)
def pattern_of(item: str, fmt: Float) -> int:
    """Returns the bits of a float constant of that format."""
    if (match := _OWN_BITS.fullmatch(item)) and len(match[1]) <= fmt.digits:
        return int(match[1], 16)
    if match := _DOUBLES_BITS.fullmatch(item):
        pattern = _converted(int(match[1], 16), F64, fmt)
        if _converted(pattern, fmt, F64) == int(match[1], 16):
            return pattern
    elif match := _NAN.fullmatch(item):
        sign, is_signalling, digits = match.groups()
        quiet_bit = fmt.min_normal >> 1
        payload = int(digits or "0", 16) % quiet_bit
        # A signalling NaN needs some bit set, and LLVM chooses the highest.
        fraction = (payload or quiet_bit >> 1) if is_signalling else quiet_bit | payload
        return floats.zero(fmt, sign == "-") | fmt.infinity | fraction
    elif _NUMBER.fullmatch(item):
        return literals.parse_float(fmt, item.lower())
    raise SoftfloatError(f"{item} is not a constant of the type {fmt.spelling.llvm}")


def is_read_by_every_llvm(item: str, fmt: Float) -> bool:
    """Tells whether a float constant needs none of LLVM 23's spellings."""
    if _DOUBLES_BITS.fullmatch(item) or item.startswith(("0xH", "0xR")):
        return True
    return re.fullmatch(_DECIMAL, item) is not None and float(item) == number_of(item, fmt)


def spelled(pattern: int, fmt: Float) -> str:
    """Returns the constant with those bits, as every LLVM reads it."""
    if fmt in _LETTERS:
        return f"0x{_LETTERS[fmt]}{pattern:04X}"
    return f"0x{_converted(pattern, fmt, F64):016X}"


def lanes_of(value: Value) -> list[str]:
    """Returns what is written for each lane of a vector, or once for a splat or a scalar."""
    is_vector = value.name.startswith(("<", "splat"))
    return [lane[-1] for lane in syntax.fields(value.name)] if is_vector else [value.name]


def number_of(item: str, fmt: Float) -> float:
    """Returns the value of a float constant of that format."""
    wide = _converted(pattern_of(item, fmt), fmt, F64)
    return float(struct.unpack(">d", wide.to_bytes(8))[0])


def _converted(pattern: int, old: Float, new: Float) -> int:
    """Converts a float as LLVM's text does: a NaN keeps its leading bits, and is not made quiet."""
    if old is new:
        return pattern
    sign, size = floats.zero(new, old.is_negative(pattern)), old.magnitude(pattern)
    if old.is_finite(pattern):
        return sign | floats.encode(new, floats.value(old, size))
    fraction = ((size - old.infinity) << new.fraction_bits) >> old.fraction_bits
    return int(sign | new.infinity | fraction)
