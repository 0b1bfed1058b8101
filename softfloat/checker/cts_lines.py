"""Finds the failures that carry operands in a log of the OpenCL CTS."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from softfloat import literals
from softfloat.errors import SoftfloatError
from softfloat.formats import F16, F32, F64, FLOAT_OF_WIDTH, OPENCL_TYPES, Float, Format
from softfloat.operations import FUNCTIONS, Operation

_TYPE = rf"({'|'.join(OPENCL_TYPES)})\d*"
_HEX = r"0x[0-9a-f]{1,16}\b"
_FLOAT = r"[-+]?(?:0x[0-9a-f.]{1,40}p[-+]?\d{1,5}|inf|nan)"
_NUMBER = re.compile(f"{_FLOAT}|{_HEX}")
_VALUE = re.compile(rf"({_FLOAT})(?: \((?:half )?({_HEX})\))?")
_OPERAND_BITS = re.compile(r"\(\{.*?\}\)")
_MATH = "|".join(
    name for name, f in FUNCTIONS.items() if f.builtin and F32 in f.operands and not f.results
)

# The CTS also prints "fmaD4" and "fmod3". Lines are matched in lower case, after any prefix.
_ULP = re.compile(rf"error: ({_MATH})(d?)\d*: \S+ ulp error at \{{([^}}]*)\}}(.*)")
_EDGE = re.compile(rf"fail: ({_MATH})\(([^)]*)\) - expected (nan|{_HEX}), got ({_HEX})")
_SUM = re.compile(
    rf"failure for (add_sat|sub_sat)\( ?\({_TYPE}\) ({_HEX}), \(\w+\) ({_HEX}) ?\)"
    rf" = \*({_HEX}) vs\.? ({_HEX})"
)
_SAMPLE = re.compile(
    rf"does not validate! expected \(({_HEX})\), got \(({_HEX})\), "
    rf"sources \(({_HEX}), ({_HEX}), ({_HEX})\)"
)
_SAMPLE_TYPE = re.compile(rf"vector {_TYPE},\S* failed")
_CONVERTED = re.compile(rf"error for vector size \d+ found at {_HEX}: \*(\S+) vs\.? (\S+)")
_INPUT = re.compile(rf"input value: (\S+) \(convert_{_TYPE}(_sat)?(?:_(rt[ezpn]))?\( ?{_TYPE} ?\)")
_STARTS = re.compile(rf"error: ({_MATH})d?\d*: |fail: ({_MATH})\(|failure for (add|sub)_sat\(")


@dataclass(frozen=True)
class Failure:
    line: int
    operation: Operation
    operands: tuple[int, ...]
    expected: int
    got: int
    rounding: str | None = None
    guessed: bool = False  # the line names neither the function nor the signedness
    bitwise: bool = False  # the edge-case test tells the zeros apart


@dataclass(frozen=True)
class Skipped:
    line: int
    reason: str


def failures(lines: Iterable[str]) -> Iterator[Failure | Skipped]:
    parser = _Parser()
    for number, line in enumerate(lines, 1):
        try:
            yield from parser.feed(number, " ".join(line.lower().split()))
        except SoftfloatError as error:
            yield Skipped(number, str(error))
    yield from parser.finish()


class _Parser:
    """Half-precision, mad_sat and conversion failures need later lines, and wait here for them."""

    def __init__(self) -> None:
        self._half: tuple[int, re.Match[str], str] | None = None
        self._samples: list[Failure] = []
        self._converted: list[tuple[int, str, str]] = []

    def feed(self, number: int, line: str) -> Iterator[Failure | Skipped]:
        if self._half and line:
            first, opening, tail = self._half
            if "expected:" in line or "actual:" in line:
                self._half = None if "actual:" in line else (first, opening, line)
                if "actual:" in line:
                    yield _ulp_failure(first, opening, f"{tail} {line}")
                return
            yield from self._unfinished_half()
        if match := _ULP.search(line):
            if match[4].strip(": "):
                yield _ulp_failure(number, match, match[4])
            else:
                self._half = number, match, ""
        elif match := _EDGE.search(line):
            yield _edge_failure(number, match)
        elif match := _SUM.search(line):
            fmt = OPENCL_TYPES[match[2]]
            x, y, expected, got = (int(field, 16) & fmt.mask for field in match.groups()[2:])
            yield Failure(number, Operation.parse(f"{match[1]}.{fmt}"), (x, y), expected, got)
        elif match := _SAMPLE.search(line):
            expected, got, *operands = (int(field, 16) for field in match.groups())
            operation = Operation.parse(f"mad_sat.i{4 * (max(map(len, match.groups())) - 2)}")
            self._samples.append(
                Failure(number, operation, tuple(operands), expected, got, guessed=True)
            )
        elif match := _SAMPLE_TYPE.search(line):
            samples, self._samples = self._samples, []
            yield from (_typed(sample, OPENCL_TYPES[match[1]]) for sample in samples)
        elif match := _CONVERTED.search(line):
            self._converted.append((number, match[1], match[2]))
        elif match := _INPUT.search(line):
            results, self._converted = self._converted, []
            yield from _conversions(match, results)
        elif _STARTS.search(line):
            raise SoftfloatError(
                "the line is cut short, or has a shape that the CTS does not print"
            )
        elif "values do not match at location" in line:
            raise SoftfloatError("the line carries no operands")

    def finish(self) -> Iterator[Failure | Skipped]:
        yield from self._unfinished_half()
        yield from self._samples
        yield from (Skipped(n, "no 'Input value:' line follows") for n, _, _ in self._converted)

    def _unfinished_half(self) -> Iterator[Skipped]:
        if self._half:
            line, self._half = self._half[0], None
            yield Skipped(line, "the expected and actual values do not follow")


def _ulp_failure(number: int, match: re.Match[str], tail: str) -> Failure:
    function = FUNCTIONS[match[1]]
    listed = _OPERAND_BITS.search(tail)  # fma lists the operands' bits apart
    operands, results = _VALUE.findall(match[3]), _VALUE.findall(tail)
    if listed and len(bits := re.findall(_HEX, listed[0])) == len(operands):
        operands = [(value, pattern) for (value, _), pattern in zip(operands, bits, strict=True)]
    if len(operands) != function.arity or len(results) != 2 or tail.count("(") != tail.count(")"):
        raise SoftfloatError("the line is cut short: it needs the operands and both results")
    # Only the half test takes three lines, and only fma pads its bits.
    widths = {len(pattern) for _, pattern in operands}
    fmt = F16 if "actual:" in tail or (listed and widths == {6}) else F64 if widths == {0} else F32
    *inputs, expected, got = (_spelled_twice(fmt, *pair) for pair in (*operands, *results))
    return Failure(number, Operation(function, fmt, fmt), tuple(inputs), expected, got)


def _spelled_twice(fmt: Float, value: str, bits: str) -> int:
    """The bits keep a NaN's payload, and a subnormal that the host flushed as it printed."""
    printed = literals.parse_float(fmt, value)
    pattern = int(bits, 16) if bits else printed
    lost = (
        fmt.is_nan(pattern)
        if fmt.is_nan(printed)
        else fmt.is_zero(printed) and fmt.is_subnormal(pattern)
    )
    if pattern > fmt.mask or (pattern != printed and not lost):
        raise SoftfloatError(f"{value} and its bits {bits} disagree")
    return pattern


def _edge_failure(number: int, match: re.Match[str]) -> Failure:
    fields = re.findall(_HEX, match[2])
    digits = max(len(x) - 2 for x in [*fields, match[4]])
    fmt = FLOAT_OF_WIDTH[16 if digits <= 4 else 32 if digits <= 8 else 64]
    function = FUNCTIONS[match[1]]
    if len(fields) != function.arity:
        raise SoftfloatError(f"{function.name} takes {function.arity} operands, not {len(fields)}")
    *operands, expected, got = (_pattern(fmt, x) for x in [*fields, match[3], match[4]])
    return Failure(
        number, Operation(function, fmt, fmt), tuple(operands), expected, got, bitwise=True
    )


def _typed(sample: Failure, fmt: Format) -> Failure:
    *operands, expected, got = (
        x & fmt.mask for x in (*sample.operands, sample.expected, sample.got)
    )
    operation = Operation.parse(f"mad_sat.{fmt}")
    return replace(
        sample,
        operation=operation,
        operands=tuple(operands),
        expected=expected,
        got=got,
        guessed=False,
    )


def _conversions(
    match: re.Match[str], results: list[tuple[int, str, str]]
) -> Iterator[Failure | Skipped]:
    operand, target, saturates, rounding, source = match.groups()
    if not saturates:
        yield from (Skipped(number, "the conversion does not saturate") for number, _, _ in results)
        return
    operation = Operation.parse(f"convert_sat.{OPENCL_TYPES[target]}.{OPENCL_TYPES[source]}")
    x = _pattern(operation.operand, operand)
    for number, *both in results:
        expected, got = (_pattern(operation.result, word) for word in both)
        yield Failure(number, operation, (x,), expected, got, rounding)


def _pattern(fmt: Format, word: str) -> int:
    if re.fullmatch(_HEX, word):
        return int(word, 16) & fmt.mask  # char and short are printed sign-extended
    return (
        literals.parse_float(fmt, word)
        if isinstance(fmt, Float) and _NUMBER.fullmatch(word)
        else literals.parse(fmt, word)
    )
