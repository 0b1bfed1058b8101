"""Describes what IEEE 754 leaves open, and how each architecture settles it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from softfloat.errors import require_choice
from softfloat.spec.formats import Float, Integer

Bound = Literal["zero", "min", "max", "top"]  # "top" is MIN if the type is signed, or else MAX


@dataclass(frozen=True)
class Fpu:
    """One architecture's choices.

    The defaults are the model's own, with the flags that `testfloat_gen` gives by default.
    """

    name: str | None = None
    negative_nan: bool = False  # whether the default NaN has its sign bit set
    propagates: bool = False  # whether the result is the first NaN operand, made quiet
    signalling_first: bool = False  # whether a signalling NaN goes before a quiet one
    addend_first: bool = False  # in fma, whether the order is c, a, b
    invalid_with_nan_addend: bool = True  # whether infinity * 0 + a quiet NaN is invalid
    minimum_signals: bool = False  # whether fmin and fmax of a signalling NaN give a NaN
    tiny_before_rounding: bool = False
    inexact_integers: bool = False  # whether rint and conversions to an integer raise inexact
    invalid_integers: tuple[Bound, Bound, Bound] = ("zero", "min", "max")  # for NaN, low, high

    def default_nan(self, fmt: Float) -> int:
        return fmt.sign_bit | fmt.quiet_nan if self.negative_nan else fmt.quiet_nan

    def invalid_patterns(self, fmt: Integer) -> tuple[int, ...]:
        """Returns what a conversion gives for a NaN, for a number too low, and for one too high."""
        top = fmt.min if fmt.signed else fmt.max
        bounds = {"zero": 0, "min": fmt.min, "max": fmt.max, "top": top}
        return tuple(bounds[bound] & fmt.mask for bound in self.invalid_integers)


NO_FPU = Fpu()
_ROWS = (
    Fpu(
        "x86",
        negative_nan=True,
        propagates=True,
        invalid_with_nan_addend=False,
        minimum_signals=True,
        inexact_integers=True,
        invalid_integers=("top", "top", "top"),
    ),
    Fpu(
        "arm",
        propagates=True,
        signalling_first=True,
        addend_first=True,
        minimum_signals=True,
        tiny_before_rounding=True,
        inexact_integers=True,
    ),
    Fpu("riscv", inexact_integers=True, invalid_integers=("max", "min", "max")),
)
FPUS = {str(fpu.name): fpu for fpu in _ROWS}


def fpu_named(name: str | None) -> Fpu:
    if name is None:
        return NO_FPU
    require_choice("fpu", name, FPUS)
    return FPUS[name]
