"""Reads one failure of math_brute_force, the CTS's test of the mathematical functions.

A line does not say which type it is about, and the name of its test may end in a vector size. The
heading of the test settles both. Without one, the line's shape and its numbers do.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from softfloat.checker.logs.failure import CUT_SHORT, Failure, builtin
from softfloat.errors import SoftfloatError
from softfloat.model.operations import VECTOR_LANES, Operation
from softfloat.reference.floats import value
from softfloat.spec import literals
from softfloat.spec.formats import F16, F32, F64, Boolean, Float, Format
from softfloat.tolerance.numbers import converted, error_from, model_of, ulps

HEX = r"0x[0-9a-f]{1,16}\b"
FLOAT = r"[-+]?(?:0x[0-9a-f.]{1,40}p[-+]?\d{1,5}|inf|nan)"
_DECIMAL = r"(?<![\w.+-])-?\d{1,20}(?![\w.])"
_VALUE = re.compile(rf"({FLOAT}|{_DECIMAL})(?: \((?:half )?({HEX})\))?")
_BITS = re.compile(r"\(\{[^{}]*\}\)")
_HEADING = re.compile(r"\b(\w+) fp(16|32|64)( rlx)?\b")
_OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "reciprocal": "/",
    "recip": "/",
    "isequal": "==",
    "isless": "<",
    "islessequal": "<=",
}
_OF_WIDTH = {"16": F16, "32": F32, "64": F64}
_CUT_SHORT = "the line is cut short: it needs the operands and both results"
_NO_HEADING = "Taken for floats, but the line fits halves too: give the heading of its test."


class Heading(NamedTuple):
    """A heading is the line that opens the test of one function on one type."""

    name: str
    format: Float
    is_relaxed: bool

    @classmethod
    def after(cls, line: str, last: Heading | None) -> Heading | None:
        """Returns the heading that holds after a lower-case line. It ends when its test passes."""
        if match := _HEADING.search(line):
            last = cls(match[1], _OF_WIDTH[match[2]], bool(match[3]))
        return None if re.search(r"(passed|wimp pass)\b", line) else last


class ErrorLine(NamedTuple):
    """An error line holds the parts of a failure as text."""

    number: int
    heading: Heading | None
    test: str
    errors: str
    operands: str
    results: str  # for halves, these come from the next two lines


def read_failure(line: ErrorLine) -> Failure:
    """Returns the failure that a line reports."""
    names = list(_names(line.test))
    heading = line.heading if line.heading and line.heading.name in dict(names) else None
    fmt = _format_by_shape(line)
    found, errors = [], []
    for name, is_double in names:
        if not heading or name == heading.name:
            try:
                found.append(_failure(line, name, F64 if is_double else fmt, heading))
            except SoftfloatError as error:
                errors.append(error)
    if not found:  # the shortest name of a known function comes first, or else the shortest
        raise min(errors, key=lambda error: "no model of" in str(error))
    # "exp2" is exp2, or exp on two lanes. If both fit, it is taken for the former.
    return found[0] if len(found) == 1 else min(reversed(found), key=_error_of_reference)


def _names(test: str) -> Iterator[tuple[str, bool]]:
    """Yields each function that a test's name may start with, and whether a D for doubles follows.

    The shortest comes first.
    """
    for size in (*map(str, reversed(VECTOR_LANES)), ""):
        if test.endswith(size):
            name = test.removesuffix(size)
            if name.endswith("d") and _is_known(name[:-1]):
                yield name[:-1], True
            else:
                yield name, False


def _is_known(name: str) -> bool:
    with suppress(SoftfloatError):
        return bool(_operation(name, F64))
    return False


def _operation(test: str, fmt: Float) -> Operation:
    """Returns the operation that the test of this name checks."""
    name = test.removesuffix("_cr").removeprefix("half_")
    return builtin(_OPERATORS.get(name, name), fmt.opencl)[0]


def _format_by_shape(line: ErrorLine) -> Float | None:
    """Returns the format that the line's shape shows, or None if it is float or half."""
    results, listed = line.results, _BITS.match(line.results.strip())
    digits = {len(bits) - 2 for bits in re.findall(HEX + r"(?=[,)}])", line.operands)}
    digits |= {len(bits) - 2 for bits in re.findall(HEX, listed[0])} if listed else set()
    if "actual:" in results or (digits == {4} and (listed or "{" not in line.operands)):
        return F16
    if "{" in line.errors and not listed:
        return None
    # A float's line has the bits of its operands, or else of its result.
    has_short_bits = max(digits, default=16) <= 8 or re.search(r"0x[0-9a-f]{8}(\)| vs)", results)
    return F32 if has_short_bits else F64


def _failure(line: ErrorLine, name: str, fmt: Float | None, heading: Heading | None) -> Failure:
    """Returns the failure, on the assumption that it is of the named test."""
    if fmt is None:
        if heading and heading.format is not F64:
            return _failure(line, name, heading.format, heading)
        return _as_float_or_half(line, name)
    operation = _operation(name, fmt)
    is_reciprocal = name.endswith(("reciprocal", "recip"))
    words = [("0x1p+0", "")] * is_reciprocal + _operand_words(line)
    expected, got = _results(operation, line.results)
    if len(words) != operation.arity:
        raise SoftfloatError(CUT_SHORT)
    operands = tuple(map(_pattern, operation.signature.input_formats, words))
    is_relaxed = bool(heading and heading.is_relaxed and fmt is F32 and not is_reciprocal)
    return Failure(
        line.number,
        operation,
        operands,
        expected,
        got,
        strict="_cr" in name or (is_reciprocal and fmt is F16),
        variant="half" if name.startswith("half_") else "relaxed" if is_relaxed else None,
        reported_ulps=max(_reported_errors(line, operation), default=None),
    )


def _as_float_or_half(line: ErrorLine, name: str) -> Failure:
    """Returns the failure of a function with two outputs, whose lines are alike for both types."""
    as_float = _failure(line, name, F32, None)
    ports = as_float.operation.signature
    formats = (*ports.input_formats, *ports.output_formats * 2)
    patterns = (*as_float.operands, *as_float.expected_results, *as_float.got_results)
    floats = np.array([x for x, fmt in zip(patterns, formats, strict=True) if fmt is F32], "u4")
    through_half = converted(F32, F16, converted(F16, F32, floats))
    if np.any((through_half != floats) & ~F32.is_nan(floats)):
        return as_float
    as_half = _failure(line, name, F16, None)
    fits_float, fits_half = _fits_reported_error(as_float), _fits_reported_error(as_half)
    if fits_float == fits_half:
        return replace(as_float, caveat=_NO_HEADING)
    return as_float if fits_float else as_half


def _fits_reported_error(failure: Failure) -> bool:
    """Tells whether the line's error is about the distance between its two results."""
    formats = failure.operation.signature.output_formats
    outputs = zip(formats, failure.expected_results, failure.got_results, strict=True)
    error = max(
        error_from(value(fmt, expected), fmt, got)
        for fmt, expected, got in outputs
        if isinstance(fmt, Float)
    )
    return (error - 1) / 4 <= (failure.reported_ulps or 0) <= (error + 1) * 4


def _error_of_reference(failure: Failure) -> float:
    """Returns how many ULPs the log's expected result is from the exact one."""
    fmt, exact = failure.operation.result, model_of(failure.operation).reference(*failure.operands)
    columns = (np.array([x], fmt.bits_dtype) for x in (exact, failure.expected_results[0]))
    return float(ulps(fmt, *columns)[0])


def _reported_errors(line: ErrorLine, operation: Operation) -> Iterator[float]:
    """Yields the size of the error that the line gives for each float output."""
    words = line.errors.strip("{}").split(",")
    for word, fmt in zip(words, operation.signature.output_formats, strict=False):
        if isinstance(fmt, Float):
            with suppress(ValueError):
                yield abs(float(word))


def _operand_words(line: ErrorLine) -> list[tuple[str, str]]:
    """Returns each operand's value and its bits, which are empty if the line lacks them."""
    words: list[tuple[str, str]] = _VALUE.findall(line.operands)
    listed = _BITS.match(line.results.strip())  # some tests list the operands' bits apart
    if listed and len(bits := re.findall(HEX, listed[0])) == len(words):
        return [(text, pattern) for (text, _), pattern in zip(words, bits, strict=True)]
    return words


def _results(operation: Operation, text: str) -> Sequence[tuple[int, ...]]:
    """Returns the expected outputs and the device's."""
    sides = re.split(r"\*|vs\.|expected:|actual:", re.sub(r"at index:.*", "", text))[1:]
    formats = operation.signature.output_formats
    results = [found for side in sides if (found := _outputs(formats, side))]
    is_whole = all(len(x) == len(formats) and x[0] <= formats[0].mask for x in results)
    is_closed = all(text.count(left) == text.count(right) for left, right in ("()", "{}"))
    if len(results) != 2 or not is_whole or not is_closed:
        raise SoftfloatError(_CUT_SHORT)
    return results


def _outputs(formats: Sequence[Format], side: str) -> tuple[int, ...]:
    """Returns the outputs in the text on one side of "vs."."""
    if isinstance(formats[0], Boolean):  # a vector's truth is -1
        truth = re.match(rf"{HEX}|{_DECIMAL}", side.strip())
        return (int(truth[0].strip("0x") != ""),) if truth else ()
    if listed := _BITS.search(side):
        return tuple(int(x, 16) for x in re.findall(HEX, listed[0]))
    words = _VALUE.findall(side)
    return tuple(map(_pattern, formats, words)) if len(words) == len(formats) else ()


def _pattern(fmt: Format, word: tuple[str, str]) -> int:
    """Returns the pattern of a number that is printed as a value, and perhaps as bits too.

    The bits keep a NaN's payload, and a subnormal that the host flushed as it printed.
    """
    text, bits = word
    if isinstance(fmt, Float) != bool(re.fullmatch(FLOAT, text)):
        raise SoftfloatError(CUT_SHORT)
    if not isinstance(fmt, Float):
        return literals.parse(fmt, f"{int(text):+}")
    printed = literals.parse_float(fmt, text)
    pattern = int(bits, 16) if bits else printed
    lost = (
        fmt.is_nan(pattern)
        if fmt.is_nan(printed)
        else fmt.is_zero(printed) and fmt.is_subnormal(pattern)
    )
    if pattern > fmt.mask or (pattern != printed and not lost):
        raise SoftfloatError(f"{text} and its bits {bits} disagree")
    return pattern
