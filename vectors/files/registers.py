"""Reads a value from the wider RISC-V register that holds it."""

from __future__ import annotations

import re

from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Float, Format

_REGISTER = re.compile(r"(?:0x)?([0-9a-f]{8}|[0-9a-f]{16}|[0-9a-f]{32})", re.IGNORECASE)


def unboxed(field: str, column: str, fmt: Format, is_operand: bool) -> int | None:
    """Returns the bit pattern in a register, or None if the field is no wider register.

    A float has all ones above it, and an instruction reads any other operand as the canonical NaN.
    An integer result is extended, and an instruction ignores what is above an integer operand.
    """
    match = _REGISTER.fullmatch(field)
    if not match or len(match[1]) <= fmt.digits:
        return None
    register = int(match[1], 16)
    pattern, above = register & fmt.mask, register >> fmt.bits
    ones = (1 << (4 * len(match[1]) - fmt.bits)) - 1
    if isinstance(fmt, Float):
        if above == ones:
            return pattern
        if is_operand:
            return fmt.quiet_nan
        raise SoftfloatError(f"column {column}: {field} is not a NaN-boxed {fmt}")
    has_top_bit = pattern >> (fmt.bits - 1)
    if is_operand or above == 0 or (has_top_bit and above == ones):
        return pattern
    raise SoftfloatError(f"column {column}: {field} is not an extended {fmt}")
