"""Chooses clspv's options for rounding and subnormals on a Vulkan device, by clvk's rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.codegen.ir.options import DENORM_FLUSH, DENORM_PRESERVE, ROUNDING_MODE, values_of
from softfloat.spec.formats import F16, F32, F64, Format

FLOATS = frozenset({F16, F32, F64})
_ASK_TO_FLUSH = {"-cl-denorms-are-zero", "-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"}


class FloatControls(NamedTuple):
    """These are the formats for which a shader may ask for each mode."""

    rounds_to_even: frozenset[Format] = frozenset()
    preserves: frozenset[Format] = frozenset()
    flushes: frozenset[Format] = frozenset()

    @classmethod
    def of(cls, properties: Any) -> FloatControls:
        """Reads a VkPhysicalDeviceFloatControlsProperties."""
        modes = ("RoundingModeRTE", "DenormPreserve", "DenormFlushToZero")
        return cls(
            *(
                frozenset(x for x in FLOATS if getattr(properties, f"shader{mode}Float{x.bits}"))
                for mode in modes
            )
        )

    def added_to(self, options: Sequence[str]) -> tuple[str, ...]:
        """Returns a kernel's options, after one for each mode that they do not choose."""
        enabled = {x for x in FLOATS if values_of(options, f"fp{x.bits}") not in (["0"], ["false"])}
        wanted = {}
        if values_of(options, ROUNDING_MODE) is None:
            wanted[ROUNDING_MODE] = self.rounds_to_even & enabled
        if values_of(options, DENORM_PRESERVE) is None and values_of(options, DENORM_FLUSH) is None:
            asks_to_flush = not _ASK_TO_FLUSH.isdisjoint(options)
            formats = (self.flushes if asks_to_flush else self.preserves) & enabled
            if {F16, F64} <= enabled and not {F16, F64} <= formats:
                formats &= {F32}  # clspv has one mode for both of the others
            wanted[DENORM_FLUSH if asks_to_flush else DENORM_PRESERVE] = formats
        lists = {name: sorted(str(x.bits) for x in formats) for name, formats in wanted.items()}
        return (*(f"-{name}={','.join(bits)}" for name, bits in lists.items() if bits), *options)


def unpreserved(options: Sequence[str]) -> frozenset[Format]:
    """Returns the formats whose subnormals a shader may lose, if clspv was given those options."""
    preserved = values_of(options, DENORM_PRESERVE) or []
    return frozenset(x for x in FLOATS if str(x.bits) not in preserved)
