"""Defines what a rewrite may rely on a device for."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum

from softfloat.spec.formats import Format


class Level(IntEnum):
    """A level says for which operands a device's own instruction is right. Each implies the lower.

    Where the right result is a NaN, any NaN will do. Where a NORMAL sum or product is not right, it
    is taken to have read a subnormal as zero, or to have flushed its result, as Vulkan allows.
    """

    NONE = 0
    CLOSE = 1  # within a few ULPs, for operands and results far from the ends of the range
    NORMAL = 2  # right unless an operand is subnormal, or the unrounded result is below the normals
    EXACT = 3


@dataclass(frozen=True)
class Trust:
    """This is what holds of every device that a rewritten kernel must run on."""

    levels: frozenset[tuple[str, Level]] = frozenset()  # by operation, as in "add.f32"
    lacks: frozenset[Format] = frozenset()  # the types that a kernel must not use
    folds_constants: bool = False  # whether a compiler simplifies x + 0 or x * 0 wrongly
    origins: tuple[str, ...] = field(default=(), compare=False)  # as --trust names them

    def level(self, operation: object) -> Level:
        """Returns the level of LLVM's instruction for an operation, in its default rounding.

        "select.f32" is a choice between floats by a comparison of them, which must move their bits.
        "cancel.f32" is a difference of equal values, which is not zero for an infinity or a NaN.
        """
        return dict(self.levels).get(str(operation), Level.NONE)

    def without(self, formats: frozenset[Format]) -> Trust:
        """Returns what is left to rely on if a kernel must not use those types either."""
        lacks = self.lacks | formats
        names = {name for fmt in lacks for name in (fmt.name, fmt.name.replace("i", "u"))}
        levels = (pair for pair in self.levels if names.isdisjoint(pair[0].split(".")))
        return replace(self, levels=frozenset(levels), lacks=lacks)

    def __and__(self, other: Trust) -> Trust:
        """Returns what holds of both."""
        levels = frozenset((name, min(level, other.level(name))) for name, level in self.levels)
        folds = self.folds_constants or other.folds_constants
        return Trust(levels, self.lacks | other.lacks, folds, self.origins + other.origins)
