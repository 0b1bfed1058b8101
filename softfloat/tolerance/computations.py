"""Describes what a site computes, and the device and build options whose rules apply to it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from softfloat.model.models import Model
from softfloat.spec.formats import F32, F64, Format

NATIVE_MATH = "-cl-native-math"
ROUNDED_DIVIDE_SQRT = "-cl-fp32-correctly-rounded-divide-sqrt"
_FINITE = frozenset({"nnan", "ninf"})
_UNSAFE = frozenset({"nsz", "arcp", "afn", "contract", "reassoc"})
# What each build option permits, as LLVM's fast-math flags.
_FLAGS_OF_OPTION = {
    "-cl-mad-enable": frozenset({"contract"}),
    "-cl-no-signed-zeros": frozenset({"nsz"}),
    "-cl-finite-math-only": _FINITE,
    "-cl-unsafe-math-optimizations": _UNSAFE,
    "-cl-fast-relaxed-math": _FINITE | _UNSAFE,
    NATIVE_MATH: _FINITE | _UNSAFE,
}
REARRANGING = frozenset({"contract", "reassoc"})
GEOMETRIC = frozenset({"dot", "cross", "length", "distance", "normalize"})


@dataclass(frozen=True)
class DeviceRules:
    """These rules say what a device may do when it builds a kernel with certain options."""

    flushes: frozenset[Format]  # the formats whose subnormals the device may flush
    options: frozenset[str] = frozenset()
    is_embedded: bool = False  # whether the device has OpenCL's embedded profile
    nan_bits: bool = False  # whether a NaN with other bits counts as a difference
    fmuladd: str | None = None  # "fma" or "split", if the other counts as a difference

    @cached_property
    def flags(self) -> frozenset[str]:
        """Returns the fast-math flags that the options give to every site."""
        return frozenset(flag for x in self.options for flag in _FLAGS_OF_OPTION.get(x, ()))

    @property
    def is_relaxed(self) -> bool:
        """Tells whether the options let a compiler rearrange arithmetic."""
        return bool(self.flags & REARRANGING)


@dataclass(frozen=True)
class Computation:
    """A computation is what one site does, with the formats of its operands and results."""

    function: str  # a row of the table of builtins, such as div or "fcmp olt"
    builtin: str  # its name in OpenCL C, such as half_divide, or else empty
    operands: tuple[Format, ...]
    results: tuple[Format, ...]
    flags: frozenset[str]  # the site's fast-math flags
    model: Model | None  # the operation that does just this; for fmuladd, fma

    @property
    def name(self) -> str:
        """Returns the function whose real value is meant, such as length for fast_length."""
        return self.function.removeprefix("fast_")

    @property
    def variant(self) -> str | None:
        """Returns "native", "half" or "fast" for a builtin of lower accuracy, and else None."""
        prefix = (self.builtin or self.function).split("_")[0]
        return prefix if prefix in ("native", "half", "fast") else None

    def permissions(self, rules: DeviceRules) -> frozenset[str]:
        """Returns the fast-math flags that hold here, from the site and from the build options."""
        return _FINITE | _UNSAFE if "fast" in self.flags else self.flags | rules.flags

    def flushable(self, rules: DeviceRules) -> frozenset[Format]:
        """Returns the formats whose subnormals may be flushed here."""
        by_option = {F32, F64} if "-cl-denorms-are-zero" in rules.options else set()
        return rules.flushes | by_option | ({F32} if self.variant else set())
