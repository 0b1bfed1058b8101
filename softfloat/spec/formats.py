"""Describes the number formats, as data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Spelling(NamedTuple):
    """The names that other languages and tools have for a format.

    Where a language lacks the format, its name is that of the type that holds the bits.
    """

    opencl: str
    llvm: str
    mangled: str  # in the Itanium ABI, as OpenCL's builtins use it
    c: str
    testfloat: str | None = None
    ml_dtypes: str | None = None
    extension: str | None = None  # the extension that OpenCL C needs for it
    in_opencl: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Format:
    """A scalar type. Each exists once, so identity is equality."""

    name: str
    storage: np.dtype[Any]  # NumPy's own type for it, or else the one that holds its bits
    spelling: Spelling

    @property
    def opencl(self) -> str:
        return self.spelling.opencl

    @cached_property
    def bits(self) -> int:
        return 8 * self.storage.itemsize

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Returns the type of an array of this format's values.

        If ml_dtypes is not installed, a format that NumPy lacks gets the type of its bits.
        """
        if self.spelling.ml_dtypes and find_spec("ml_dtypes"):
            scalar: type[np.generic] = getattr(import_module("ml_dtypes"), self.spelling.ml_dtypes)
            return np.dtype(scalar)
        return self.storage

    @property
    def is_signed_integer(self) -> bool:
        return self.storage.kind == "i"

    @cached_property
    def bits_dtype(self) -> np.dtype[Any]:
        """Returns the unsigned type that holds a bit pattern."""
        return np.dtype(f"u{self.bits // 8}")

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def sign_bit(self) -> int:
        return 1 << (self.bits - 1)

    @property
    def digits(self) -> int:
        """Returns how many hexadecimal digits a bit pattern is written with."""
        return self.bits // 4

    def hex(self, pattern: int) -> str:
        return f"0x{pattern:0{self.digits}x}"

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


@dataclass(frozen=True, eq=False, repr=False)
class Integer(Format):
    @property
    def signed(self) -> bool:
        return self.is_signed_integer

    @property
    def min(self) -> int:
        return -self.sign_bit if self.signed else 0

    @property
    def max(self) -> int:
        return self.min + self.mask

    def value(self, pattern: int) -> int:
        """Returns the integer that a bit pattern stands for."""
        return pattern - (1 << self.bits) if pattern > self.max else pattern


@dataclass(frozen=True, eq=False, repr=False)
class Boolean(Integer):
    """A byte that is 0 or 1."""

    @property
    def max(self) -> int:
        return 1

    @property
    def digits(self) -> int:
        return 1

    def value(self, pattern: int) -> int:
        return pattern


@dataclass(frozen=True, eq=False, repr=False)
class Float(Format):
    """A binary floating-point format. Its constants are bit patterns."""

    precision: int
    has_infinity: bool = True  # if not, the top binade is finite but for one NaN
    may_flush: bool = False  # whether a flushing device flushes its subnormals

    @property
    def is_interchange(self) -> bool:
        """Tells whether this is IEEE 754's format of its width, as NumPy and processors have."""
        return self.storage.kind == "f"

    @property
    def fraction_bits(self) -> int:
        return self.precision - 1

    @property
    def max_field(self) -> int:
        """Returns the exponent field of infinities and NaNs."""
        return (1 << (self.bits - self.precision)) - 1

    @property
    def bias(self) -> int:
        return self.max_field >> 1

    @property
    def min_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def one(self) -> int:
        return self.power_of_two(0)

    @property
    def max_finite(self) -> int:
        return self.infinity - 1

    @property
    def infinity(self) -> int:
        """Returns the pattern that an overflow gives: the NaN, in a format with no infinity."""
        return self.max_field << self.fraction_bits if self.has_infinity else self.sign_bit - 1

    @property
    def least_nan(self) -> int:
        return self.infinity + self.has_infinity

    @property
    def quiet_nan(self) -> int:
        return self.infinity | (self.min_normal >> 1)

    @property
    def rounding_addend(self) -> float:
        """Returns the value in the middle of the binade whose floats are the integers.

        Adding it rounds a smaller number to nearest, and leaves that integer in the low bits.
        """
        return 1.5 * self.min_normal

    def holds(self, other: Format) -> bool:
        """Tells whether this format has every finite value of the other."""
        if isinstance(other, Float):
            return other.precision <= self.precision and other.bias <= self.bias
        return other.bits - other.is_signed_integer <= self.precision

    def power_of_two(self, exponent: int) -> int:
        """Returns the pattern of 2**exponent: zero below the range, and infinity above it."""
        field = exponent + self.bias
        pattern = field << self.fraction_bits if field > 0 else self.min_normal >> (1 - field)
        return min(pattern, self.infinity)

    # These take one bit pattern or an array of them.

    def magnitude(self, pattern: Any) -> Any:
        return pattern & (self.sign_bit - 1)

    def is_negative(self, pattern: Any) -> Any:
        return pattern >= self.sign_bit

    def is_nan(self, pattern: Any) -> Any:
        if self.bits >= 32 and isinstance(pattern, np.ndarray) and pattern.dtype == self.bits_dtype:
            return np.isnan(pattern.view(self.storage))  # in one pass, where the masks take two
        return self.magnitude(pattern) >= self.least_nan

    def is_signalling(self, pattern: Any) -> Any:
        return self.is_nan(pattern) & (self.magnitude(pattern) < self.quiet_nan)

    def is_infinite(self, pattern: Any) -> Any:
        return (self.magnitude(pattern) == self.infinity) & self.has_infinity

    def is_finite(self, pattern: Any) -> Any:
        return self.magnitude(pattern) < self.infinity

    def is_zero(self, pattern: Any) -> Any:
        return self.magnitude(pattern) == 0

    def is_subnormal(self, pattern: Any) -> Any:
        return (self.magnitude(pattern) > 0) & (self.magnitude(pattern) < self.min_normal)


def _integer(name: str, storage: str, opencl: str, mangled: str, testfloat: str = "") -> Integer:
    dtype = np.dtype(storage)
    llvm = f"i{8 * dtype.itemsize}"
    return Integer(name, dtype, Spelling(opencl, llvm, mangled, f"{dtype}_t", testfloat or None))


def _byte_float(name: str, ml_dtypes: str, precision: int, has_infinity: bool) -> Float:
    spelling = Spelling("uchar", "i8", "h", "uint8_t", ml_dtypes=ml_dtypes, in_opencl=False)
    return Float(name, np.dtype("u1"), spelling, precision, has_infinity)


F16 = Float(
    "f16",
    np.dtype("f2"),
    Spelling("half", "half", "Dh", "uint16_t", "f16", extension="cl_khr_fp16"),
    precision=11,
)
BF16 = Float(
    "bf16",
    np.dtype("u2"),
    Spelling("ushort", "bfloat", "DF16b", "uint16_t", ml_dtypes="bfloat16", in_opencl=False),
    precision=8,
)
F32 = Float(
    "f32",
    np.dtype("f4"),
    Spelling("float", "float", "f", "float", "f32"),
    precision=24,
    may_flush=True,
)
F64 = Float(
    "f64",
    np.dtype("f8"),
    Spelling("double", "double", "d", "double", "f64", extension="cl_khr_fp64"),
    precision=53,
)
E4M3 = _byte_float("e4m3", "float8_e4m3fn", precision=4, has_infinity=False)
E5M2 = _byte_float("e5m2", "float8_e5m2", precision=3, has_infinity=True)
I8 = _integer("i8", "int8", "char", "c")
U8 = _integer("u8", "uint8", "uchar", "h")
I16 = _integer("i16", "int16", "short", "s")
U16 = _integer("u16", "uint16", "ushort", "t")
I32 = _integer("i32", "int32", "int", "i", "i32")
U32 = _integer("u32", "uint32", "uint", "j", "ui32")
I64 = _integer("i64", "int64", "long", "l", "i64")
U64 = _integer("u64", "uint64", "ulong", "m", "ui64")
BOOL = Boolean("bool", np.dtype("bool"), U8.spelling._replace(in_opencl=False))

FLOATS = (F16, F32, F64, BF16)
BYTE_FLOATS = (E4M3, E5M2)  # only conversions take these
INTEGERS = (I8, U8, I16, U16, I32, U32, I64, U64)
FORMATS: dict[str, Format] = {fmt.name: fmt for fmt in (*FLOATS, *BYTE_FLOATS, *INTEGERS)}
OPENCL_TYPES = {fmt.opencl: fmt for fmt in FORMATS.values() if fmt.spelling.in_opencl}
FLOAT_OF_WIDTH = {fmt.bits: fmt for fmt in FLOATS if fmt.is_interchange}
UNSIGNED_OF_WIDTH = {fmt.bits: fmt for fmt in INTEGERS if not fmt.signed}
SIGNED_OF_WIDTH = {fmt.bits: fmt for fmt in INTEGERS if fmt.signed}
