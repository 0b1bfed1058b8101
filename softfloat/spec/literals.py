"""Prints and parses numbers as people write them."""

from __future__ import annotations

import re
from fractions import Fraction

from softfloat.errors import SoftfloatError
from softfloat.reference.floats import TWO, encode, exponent, value, zero
from softfloat.spec.formats import Float, Format, Integer

MAX_LENGTH = 2000
_HEX_FLOAT = re.compile(r"0x(?=\.?[0-9a-f])([0-9a-f]*)(?:\.([0-9a-f]*))?(?:p([+-]?\d{1,5}))?")
_DECIMAL = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?", re.ASCII)


def show(fmt: Format, pattern: int) -> str:
    """Returns an integer in decimal, or a float as C's %a prints it."""
    if isinstance(fmt, Integer):
        return str(fmt.value(pattern))
    assert isinstance(fmt, Float)
    sign, size = "-" if fmt.is_negative(pattern) else "", fmt.magnitude(pattern)
    if fmt.is_finite(pattern):
        return sign + hex_float(value(fmt, size))
    return sign + ("nan" if fmt.is_nan(pattern) else "inf")


def show_with_bits(fmt: Format, pattern: int) -> str:
    """Returns the bit pattern in hexadecimal, followed by its value in parentheses."""
    return f"{fmt.hex(pattern)} ({show(fmt, pattern)})"


def hex_float(number: Fraction) -> str:
    """Returns a number whose denominator is a power of two as an exact hexadecimal float."""
    if number == 0:
        return "0x0p+0"
    power = exponent(number)
    fraction = abs(number) / TWO**power - 1
    places = (fraction.denominator.bit_length() + 2) // 4
    digits = f".{int(fraction * 16**places):0{places}x}" if places else ""
    return f"{'-' if number < 0 else ''}0x1{digits}p{power:+d}"


def parse(fmt: Format, text: str) -> int:
    """Returns the bit pattern for text that is 0x bits, a hex float or a decimal.

    A float is rounded to nearest.
    """
    word = text.strip().rstrip(",").lower()
    if len(word) > MAX_LENGTH:
        raise SoftfloatError(f"an operand is longer than the limit of {MAX_LENGTH} characters")
    bare_bits = re.fullmatch(f"[0-9a-f]{{{fmt.digits}}}", word) is not None
    could_be_either = isinstance(fmt, Float) or fmt.bits >= 32 or word.startswith("0")
    if bare_bits and could_be_either and _DECIMAL.fullmatch(word) and word.strip("0"):
        raise SoftfloatError(f"{word} may be bits or a decimal: write 0x{word} or +{word}")
    if re.fullmatch("0x[0-9a-f]+", word) or (bare_bits and not word.isdigit()):
        if int(word, 16) > fmt.mask:
            raise SoftfloatError(f"{word} is too wide for {fmt}, which has {fmt.digits} digits")
        return int(word, 16)
    return parse_float(fmt, word) if isinstance(fmt, Float) else _parse_integer(fmt, word)


def parse_float(fmt: Float, word: str) -> int:
    """Returns the pattern nearest to a lower-case decimal, hex float, `inf` or `nan`."""
    sign, size = zero(fmt, word.startswith("-")), re.sub("^[+-]", "", word)
    if size == "nan":
        return sign | fmt.quiet_nan
    if size in ("inf", "infinity"):
        if not fmt.has_infinity:
            raise SoftfloatError(f"{fmt} has no infinity")
        return sign | fmt.infinity
    if re.fullmatch("0x[0-9a-f]+", size):
        raise SoftfloatError(f"{word}: bits take no sign, and a hex float needs its p exponent")
    if match := _HEX_FLOAT.fullmatch(size):
        whole, fraction, power = match.groups("")
        number = int(whole + fraction, 16) * TWO ** (int(power or 0) - 4 * len(fraction))
    elif _DECIMAL.fullmatch(size):
        number = Fraction(size)
    else:
        raise SoftfloatError(f"{word!r} is not bits (0x3c00), a hex float (0x1.8p3) or a decimal")
    if not fmt.is_finite(magnitude := encode(fmt, number)):
        raise SoftfloatError(f"{word} is too large for {fmt}")
    return sign | magnitude


def _parse_integer(fmt: Format, word: str) -> int:
    assert isinstance(fmt, Integer)
    if not re.fullmatch(r"[+-]?([0-9]+|0x[0-9a-f]+)", word):
        raise SoftfloatError(f"{word!r} is not an integer, in decimal or as 0x bits")
    number = int(word, 16 if "x" in word else 10)
    if not fmt.min <= number <= fmt.max:
        raise SoftfloatError(f"{word} does not fit {fmt}, which holds {fmt.min} to {fmt.max}")
    return number & fmt.mask
