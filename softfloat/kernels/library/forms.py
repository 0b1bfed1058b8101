"""Describes the quick forms, which compute a function in a processor's own floats."""

from __future__ import annotations

from typing import NamedTuple

from softfloat.spec.formats import F32, F64, Float

TABLE_BITS = 4  # a table has sixteen entries


class QuickForm(NamedTuple):
    """A way to compute a value quickly, and how far that value may be trusted."""

    carrier: Float  # the floats that it computes with, singly or in pairs
    sure_bits: int  # the value's error is below 2**-sure_bits of a ULP
    mid_range: int  # it takes operands from 2**-mid_range up to 2**mid_range
    # A device would read a table by thirty choices. A longer polynomial costs it less.
    has_tables: bool = False
    narrowest: int = 32  # the width of its integers, for a result that is no wider

    def is_paired(self, fmt: Float) -> bool:
        """Tells whether a result of that format needs a pair of the carrier's floats."""
        return fmt is self.carrier

    def word_bits(self, fmt: Float) -> int:
        return max(self.narrowest, fmt.bits)

    def spare_bits(self, fmt: Float) -> int:
        """Returns how many bits of each step are right, beyond those of the result."""
        precision = self.carrier.precision
        return (2 * precision - 2 if self.is_paired(fmt) else precision) - fmt.precision


# Between these powers of two, neither half of a pair underflows or overflows.
MID_RANGE = {F64: 900, F32: 62}
ON_HOST = QuickForm(F64, 12, MID_RANGE[F64], has_tables=True, narrowest=64)


def on_devices(fmt: Float) -> list[QuickForm]:
    """Returns the forms for results of that format on a device, with the best first.

    One doubtful lane delays a whole warp, so these are surer than the host's. They take no operand
    that is subnormal as a binary32.
    """
    in_doubles = QuickForm(F64, 16, MID_RANGE[F64] if fmt is F64 else F32.bias - 1)
    return [in_doubles, QuickForm(F32, 14, MID_RANGE[F32])] if fmt is F32 else [in_doubles]
