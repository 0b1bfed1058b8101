"""Lists libclc's departures from the exact result, and says which builds have which."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, IntFlag
from typing import Generic, Self, TypeVar

from softfloat.errors import require_choice
from softfloat.spec.formats import F16, F32, F64, FLOATS, I32, I64, Format
from softfloat.spec.fpus import NO_FPU, Fpu

ROUNDINGS = ("rte", "rtz", "rtp", "rtn", "rna", "rto")
ACCEPTANCE = ("exact", "cts", "cts-finite", "cts-relaxed")


class Flag(IntFlag):
    """IEEE 754 exception flags, numbered as Berkeley TestFloat numbers them."""

    INEXACT = 0x01
    UNDERFLOW = 0x02
    OVERFLOW = 0x04
    INFINITE = 0x08
    INVALID = 0x10


class Fault(Enum):
    """One way in which libclc departs from the exact result.

    Each gives its function, the operand types that it affects, and what it does.
    """

    FMA_FLUSHES_OPERANDS = "fma", (F32,), "a subnormal operand is read as zero"
    FMA_LIFTS_SUBNORMALS = "fma", (F32,), "a subnormal operand is read with a leading one"
    FMA_FLUSHES_RESULT = "fma", (F32,), "a sum below the normal range becomes zero"
    FMA_ZERO_SIGN_OF_PRODUCT = "fma", (F32,), "zero plus zero takes the sign of a*b"
    FMA_ZERO_SIGN_OF_ADDEND = "fma", (F32,), "zero plus zero takes the sign of c"
    FMA_NEAR_TIE = "fma", (F32,), "a difference just below a tie is rounded up"
    FMA_VIA_F32 = "fma", (F16,), "the sum is rounded to binary32, then again to binary16"
    FMOD_SUBNORMAL_DIVISOR = "fmod", (F32,), "a subnormal divisor gives zero"
    FMOD_UNFLUSHED_DIVIDEND = "fmod", (F32,), "a flushing device returns a subnormal x as it is"
    FMOD_NAN_DIVISOR = "fmod", (F64,), "a NaN divisor is returned as it is, even if signalling"
    FMOD_SCALE_OVERFLOW = "fmod", (F64,), "|x| >= 2^1023 with y in the binade of 2^-1043 gives NaN"
    FMOD_MAX_OVERFLOW = "fmod", (F64,), "the largest finite x gives NaN for some divisors"
    REMAINDER_FLUSHES_RESULT = "remainder", (F32,), "if |x| > |y|, a subnormal result becomes zero"
    REMAINDER_UNFLUSHED = "remainder", (F32,), "a flushing device returns a subnormal result"
    REMQUO_FLUSHES_OPERANDS = "remquo", (F32,), "a subnormal operand is read as zero"
    SUB_SAT_ZERO_MINUS_MIN = "sub_sat", (I32, I64), "0 - MIN gives MIN"
    MAD_SAT_ZERO_TIMES_NEGATIVE = "mad_sat", (I64,), "zero times a negative factor gives MIN"
    MAD_SAT_SUM_WRAPS = "mad_sat", (I64,), "if MIN < x*y < MAX, the sum wraps"
    MAD_SAT_PRODUCT_MIN = "mad_sat", (I64,), "x*y = MIN gives MIN, whatever is added"
    MAD_SAT_JUST_BELOW_MIN = "mad_sat", (I64,), "x*y < MIN with a sum of MIN - 1 gives MAX"
    MAD_SAT_MAX_PLUS_MIN = "mad_sat", (I64,), "x*y = MAX plus MIN gives MAX"
    CONVERT_NAN_UNDEFINED = "convert_sat", FLOATS, "a NaN reaches the device's plain cast"
    CONVERT_BOUND_UNDEFINED = "convert_sat", FLOATS, "MAX + 1 reaches the device's plain cast"

    def __init__(self, function: str, formats: tuple[Format, ...], summary: str) -> None:
        self.function = function
        self.formats = formats
        self.summary = summary

    @property
    def needs_ftz(self) -> bool:
        """Tells whether only a flushing device shows this fault."""
        return self in (Fault.FMOD_UNFLUSHED_DIVIDEND, Fault.REMAINDER_UNFLUSHED)

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


def faults_of(function: str) -> frozenset[Fault]:
    """Returns the faults that are listed under this function's name."""
    return frozenset(fault for fault in Fault if fault.function == function)


_SOFTWARE_FMA = frozenset({Fault.FMA_FLUSHES_RESULT, Fault.FMA_NEAR_TIE})
_EVERY_BUILD = faults_of("fmod") | {Fault.CONVERT_NAN_UNDEFINED}
_GENERIC = _EVERY_BUILD | faults_of("mad_sat")
_UP_TO_22 = frozenset({Fault.FMA_FLUSHES_OPERANDS, Fault.REMQUO_FLUSHES_OPERANDS})
_LIBCLC = _GENERIC | _SOFTWARE_FMA | _UP_TO_22 | {Fault.FMA_ZERO_SIGN_OF_PRODUCT}
_CLSPV = _EVERY_BUILD | _SOFTWARE_FMA | {Fault.FMA_ZERO_SIGN_OF_ADDEND, Fault.FMA_VIA_F32}

PROFILES: dict[str, frozenset[Fault]] = {
    "exact": frozenset(),
    "libclc": _LIBCLC,
    "libclc19": _LIBCLC | {Fault.SUB_SAT_ZERO_MINUS_MIN, Fault.CONVERT_BOUND_UNDEFINED},
    "clspv": _CLSPV | _UP_TO_22,
    "mesa": _LIBCLC - {Fault.FMOD_UNFLUSHED_DIVIDEND},
    "libclc23": _GENERIC | {Fault.REMAINDER_UNFLUSHED},
    "clspv23": _CLSPV | {Fault.FMA_LIFTS_SUBNORMALS, Fault.REMAINDER_FLUSHES_RESULT},
}
# Release 23 rewrote these functions, which until then shared fmod's faults.
_REWRITTEN = dict.fromkeys(("libclc23", "clspv23"), ("remainder", "remquo"))


def faults_in(profile: str, function: str = "") -> frozenset[Fault]:
    """Returns a profile's faults, less those that it has elsewhere but not in this function."""
    require_choice("profile", profile, PROFILES)
    rewritten = function in _REWRITTEN.get(profile, ())
    return PROFILES[profile] - faults_of("fmod") if rewritten else PROFILES[profile]


Operand = TypeVar("Operand", bound=Format, covariant=True)
Result = TypeVar("Result", bound=Format, covariant=True)


@dataclass(frozen=True)
class Rules(Generic[Operand, Result]):
    """All that a reference or a kernel needs to know, apart from the operands."""

    operand: Operand
    result: Result
    faults: frozenset[Fault] = frozenset()
    ftz: bool = False
    rounding: str = "rte"
    fpu: Fpu = NO_FPU
    flags: bool = False  # whether exception flags are wanted; a kernel may be quicker without

    def __contains__(self, fault: Fault) -> bool:
        return fault in self.faults

    def for_integral(self, rounding: str) -> Self:
        """Returns the rules under which rint acts as floor and its kin do: it is never inexact."""
        return replace(self, rounding=rounding, fpu=replace(self.fpu, inexact_integers=False))
