"""Number formats, as data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Format:
    """A scalar type. Each exists once, so identity is equality."""

    name: str
    opencl: str
    bits: int

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(f"{self.name[0]}{self.bits // 8}")

    @cached_property
    def bits_dtype(self) -> np.dtype[Any]:
        """The unsigned type that holds a bit pattern."""
        return np.dtype(f"u{self.bits // 8}")

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def sign_bit(self) -> int:
        return 1 << self.bits - 1

    @property
    def digits(self) -> int:
        return self.bits // 4

    def hex(self, pattern: int) -> str:
        return f"0x{pattern:0{self.digits}x}"

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name.upper()


@dataclass(frozen=True, eq=False, repr=False)
class Integer(Format):
    signed: bool

    @property
    def min(self) -> int:
        return -self.sign_bit if self.signed else 0

    @property
    def max(self) -> int:
        return self.min + self.mask

    def value(self, pattern: int) -> int:
        return pattern - (1 << self.bits) if pattern > self.max else pattern


@dataclass(frozen=True, eq=False, repr=False)
class Float(Format):
    """An IEEE 754 binary format. Its constants are bit patterns."""

    precision: int

    @property
    def fraction_bits(self) -> int:
        return self.precision - 1

    @property
    def max_field(self) -> int:
        """The exponent field of infinities and NaNs."""
        return (1 << self.bits - self.precision) - 1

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
        return self.max_field << self.fraction_bits

    @property
    def quiet_nan(self) -> int:
        return self.infinity | self.min_normal >> 1

    @property
    def rounding_addend(self) -> float:
        """A value, mid-way through the binade whose floats are the integers.

        Adding it rounds a smaller number to nearest, and leaves that integer in the low bits.
        """
        return 1.5 * self.min_normal

    def power_of_two(self, exponent: int) -> int:
        """2**exponent, from the least subnormal up; infinity past the range."""
        field = min(exponent + self.bias, self.max_field)
        return field << self.fraction_bits if field > 0 else self.min_normal >> 1 - field

    # These take one bit pattern or an array of them.

    def magnitude(self, pattern: Any) -> Any:
        return pattern & self.sign_bit - 1

    def is_negative(self, pattern: Any) -> Any:
        return pattern >= self.sign_bit

    def is_nan(self, pattern: Any) -> Any:
        return self.magnitude(pattern) > self.infinity

    def is_infinite(self, pattern: Any) -> Any:
        return self.magnitude(pattern) == self.infinity

    def is_finite(self, pattern: Any) -> Any:
        return self.magnitude(pattern) < self.infinity

    def is_zero(self, pattern: Any) -> Any:
        return self.magnitude(pattern) == 0

    def is_subnormal(self, pattern: Any) -> Any:
        return (self.magnitude(pattern) > 0) & (self.magnitude(pattern) < self.min_normal)


F16 = Float("f16", "half", 16, precision=11)
F32 = Float("f32", "float", 32, precision=24)
F64 = Float("f64", "double", 64, precision=53)
I8 = Integer("i8", "char", 8, signed=True)
U8 = Integer("u8", "uchar", 8, signed=False)
I16 = Integer("i16", "short", 16, signed=True)
U16 = Integer("u16", "ushort", 16, signed=False)
I32 = Integer("i32", "int", 32, signed=True)
U32 = Integer("u32", "uint", 32, signed=False)
I64 = Integer("i64", "long", 64, signed=True)
U64 = Integer("u64", "ulong", 64, signed=False)

FLOATS = (F16, F32, F64)
INTEGERS = (I8, U8, I16, U16, I32, U32, I64, U64)
FORMATS: dict[str, Format] = {fmt.name: fmt for fmt in (*FLOATS, *INTEGERS)}
OPENCL_TYPES = {fmt.opencl: fmt for fmt in FORMATS.values()}
FLOAT_OF_WIDTH = {fmt.bits: fmt for fmt in FLOATS}
