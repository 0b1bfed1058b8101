"""Reads the failures in a log of the OpenCL CTS."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from softfloat.checker.logs.failure import CUT_SHORT, Entry, Failure, Skipped, builtin, entry_at
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.model.operations import FUNCTIONS, Operation
from softfloat.spec import literals
from softfloat.spec.formats import OPENCL_TYPES, SIGNED_OF_WIDTH, UNSIGNED_OF_WIDTH, Float, Format

_TYPE = rf"({'|'.join(OPENCL_TYPES)})\d*"
_HEX = r"0x[0-9a-f]{1,16}\b"
_FLOAT = r"[-+]?(?:0x[0-9a-f.]{1,40}p[-+]?\d{1,5}|inf|nan)"
_VALUE = re.compile(rf"({_FLOAT})(?: \((?:half )?({_HEX})\))?")
_BITS = re.compile(r"\(\{[^{}]*\}\)")
_INTEGER = rf"{_HEX}|-?\d{{1,20}}\b"
_OPERATORS = {
    "add": "+",
    "subtract": "-",
    "multiply": "*",
    "divide": "/",
    "isequal": "==",
    "isless": "<",
    "islessequal": "<=",
}
_TYPE_OF_DIGITS = {4: "half", 8: "float", 16: "double"}

# Lines are matched after any prefix. A name may end in a vector size, after a D for doubles.
_ULP = re.compile(
    r"error: (\w+): (?:\{[^{}]*\}|\S+) ulp error at (\{[^{}]*\}|\S+(?: \([^()]*\))?)(.*)"
)
_EDGE = re.compile(rf"fail: (\w+)\(([^()]*)\) - expected (nan|{_HEX}), got ({_HEX})")
_SUM = re.compile(
    rf"failure for (\w+)\( ?\({_TYPE}\) ({_HEX}), \(\w+\) ({_HEX}) ?\) = \*({_HEX}) vs\.? ({_HEX})"
)
_SAMPLE = re.compile(
    rf"does not validate! expected \(({_HEX})\), got \(({_HEX})\), "
    rf"sources \(({_HEX}), ({_HEX}), ({_HEX})\)"
)
_SAMPLE_TYPE = re.compile(rf"vector {_TYPE},\S* failed")
_CONVERTED = re.compile(rf"error for vector size \d+ found at {_HEX}: \*(\S+) vs\.? (\S+)")
_INPUT = re.compile(rf"input value: (\S+) \((convert_[a-z]+)\d*(\w*)\( ?{_TYPE} ?\)")
_CONVERSION_FAILED = re.compile(r"\*\*\* (convert_[a-z]+)n(\w*)\( ?([a-z]+)n ?\) failed")
_SECOND_LINE = re.compile(rf"\*\{{?{_FLOAT}.* vs\. ")  # of a failure that was wrapped
_STARTS = re.compile(r"error: \w+: \S+ ulp|failure for \w+\(|error for vector size|fail: \w+\(0x")


class CtsReader:
    """This reader holds half-precision, mad_sat and conversion failures until their last line."""

    def __init__(self) -> None:
        self._half: tuple[int, re.Match[str], str] | None = None
        self._samples: list[tuple[int, Sequence[str]]] = []
        self._converted: list[tuple[int, str, str]] = []
        self._failed_conversions: set[tuple[str, ...]] = set()  # the name, suffixes and source

    def read(self, number: int, line: str) -> list[Entry] | None:
        if self._half and ("expected:" in line or "actual:" in line):
            first, opening, tail = self._half
            if "actual:" not in line:
                self._half = first, opening, line[line.index("expected:") :]
                return []
            self._half = None
            tail = f"{tail} {line[line.index('actual:') :]}"
            return [entry_at(first, partial(_math, first, opening, tail))]
        if self._half and _SECOND_LINE.match(line):
            (first, opening, _), self._half = self._half, None
            return [entry_at(first, partial(_math, first, opening, line))]
        if match := _ULP.search(line):
            if match[3].strip(": "):
                return [_math(number, match, match[3])]
            entries = list(self._unfinished_half())
            self._half = number, match, ""
            return entries
        if match := _EDGE.search(line):
            return [_edge(number, match)]
        if match := _SUM.search(line):
            operation, _ = builtin(match[1], match[2])
            x, y, expected, got = (_pattern(operation.operand, word) for word in match.groups()[2:])
            if operation.arity != 2:
                raise SoftfloatError(CUT_SHORT)
            return [Failure(number, operation, (x, y), (expected,), (got,))]
        if match := _SAMPLE.search(line):
            self._samples.append((number, match.groups()))
            return []
        if match := _SAMPLE_TYPE.search(line):
            samples, self._samples = self._samples, []
            return [_mad_sat(*sample, OPENCL_TYPES[match[1]]) for sample in samples] or None
        if match := _CONVERTED.search(line):
            self._converted.append((number, match[1], match[2]))
            return []
        if match := _INPUT.search(line):
            self._failed_conversions.add(match.groups()[1:])
            results, self._converted = self._converted, []
            alone = [Skipped(number, "no line with the results comes before")]
            return [entry_at(x[0], partial(_conversion, match, *x)) for x in results] or [*alone]
        if (
            match := _CONVERSION_FAILED.search(line)
        ) and match.groups() in self._failed_conversions:
            return []
        if _STARTS.search(line):
            raise SoftfloatError(CUT_SHORT)
        return None

    def unfinished(self) -> Iterator[Entry]:
        yield from self._unfinished_half()
        yield from (_mad_sat(*sample) for sample in self._samples)
        yield from (Skipped(n, "no 'Input value:' line follows") for n, _, _ in self._converted)

    def _unfinished_half(self) -> Iterator[Entry]:
        if self._half:
            line, self._half = self._half[0], None
            yield Skipped(line, "the expected and actual values do not follow")


def _math(number: int, match: re.Match[str], tail: str) -> Failure:
    """Reads a failure of math_brute_force. For halves, `tail` comes from the next two lines."""
    operands = _VALUE.findall(match[2])
    listed = _BITS.match(tail.strip())  # some tests list the operands' bits apart
    if listed and len(bits := re.findall(_HEX, listed[0])) == len(operands):
        operands = [(value, pattern) for (value, _), pattern in zip(operands, bits, strict=True)]
    operation = _tested(match[1], _float_type(operands, tail, listed is not None))
    expected, got = _results(operation, tail)
    if len(operands) != operation.arity:
        raise SoftfloatError(CUT_SHORT)
    inputs = tuple(_spelled_twice(operation.operand, *pair) for pair in operands)
    return Failure(number, operation, inputs, expected, got, strict="_cr" in match[1])


def _float_type(operands: Sequence[tuple[str, str]], tail: str, is_padded: bool) -> str:
    """Infers from the shape of a line whether it is about halves, floats or doubles."""
    digits = {len(bits) - 2 for _, bits in operands if bits}
    if "actual:" in tail or (is_padded and digits == {4}):
        return "half"
    # A float's line has the bits of its operands, or else of its result.
    return (
        "float"
        if max(digits, default=16) <= 8 or re.search(r"0x[0-9a-f]{8}(\)| vs)", tail)
        else "double"
    )


def _tested(test: str, operand: str) -> Operation:
    """Returns the operation that a test of this name checks."""
    name = test.rstrip("0123456789").removesuffix("_cr")
    if name.endswith("d") and (stem := name[:-1]) in {*_OPERATORS, *FUNCTIONS}:
        name, operand = stem, "double"
    return builtin(_OPERATORS.get(name, name), operand)[0]


def _results(operation: Operation, tail: str) -> Sequence[tuple[int, ...]]:
    """Returns the expected outputs and the device's."""
    sides = re.split(r"\*|vs\.|expected:|actual:", tail)[1:]
    fmt, more = operation.result, operation.signature.outputs[1:]
    results: list[tuple[int, ...]]
    if not isinstance(fmt, Float):  # a vector's truth is -1
        truths = [re.match(_INTEGER, side.strip()) for side in sides]
        results = [(int(truth[0].strip("0x") != ""),) for truth in truths if truth]
    elif more:
        listed = [bits[0] for side in sides if (bits := _BITS.search(side))]
        results = [tuple(int(x, 16) for x in re.findall(_HEX, bits)) for bits in listed]
    else:
        results = [(_spelled_twice(fmt, *pair),) for side in sides for pair in _VALUE.findall(side)]
    is_whole = all(len(x) == 1 + len(more) and x[0] <= fmt.mask for x in results)
    if len(results) != 2 or not is_whole or tail.count("(") != tail.count(")"):
        raise SoftfloatError("the line is cut short: it needs the operands and both results")
    return results


def _spelled_twice(fmt: Format, value: str, bits: str) -> int:
    """Returns the pattern of a number that is printed as a value, and perhaps as bits too.

    The bits keep a NaN's payload, and a subnormal that the host flushed as it printed.
    """
    assert isinstance(fmt, Float)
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


def _edge(number: int, match: re.Match[str]) -> Failure:
    """Reads a failure of the test of edge cases, which prints only bits."""
    fields = re.findall(_HEX, match[2])
    digits = max(len(x) - 2 for x in [*fields, match[4]])
    operation, _ = builtin(match[1], next(t for n, t in _TYPE_OF_DIGITS.items() if digits <= n))
    if len(fields) != operation.arity or len(operation.signature.outputs) > 1:
        raise SoftfloatError(CUT_SHORT)
    *operands, expected, got = (
        _pattern(operation.operand, x) for x in [*fields, match[3], match[4]]
    )
    return Failure(number, operation, tuple(operands), (expected,), (got,), strict=True)


def _mad_sat(number: int, words: Sequence[str], fmt: Format | None = None) -> Entry:
    """Reads a failure of mad_sat.

    Other tests print the same line, so one of its results must be mad_sat's.
    """
    bits = 4 * (max(map(len, words)) - 2)
    formats = [fmt] if fmt else [SIGNED_OF_WIDTH.get(bits), UNSIGNED_OF_WIDTH.get(bits)]
    for candidate in formats:
        if candidate is None or isinstance(candidate, Float):
            continue
        operation, _ = builtin("mad_sat", candidate.opencl)
        expected, got, *operands = (_pattern(candidate, word) for word in words)
        if Model.of(operation).reference(*operands) in ((expected, got) if fmt else (expected,)):
            caveat = "Taken for mad_sat: other tests print the same line."
            return Failure(number, operation, tuple(operands), (expected,), (got,), caveat=caveat)
    return Skipped(number, "the expected value is not mad_sat's, so this is some other test")


def _conversion(match: re.Match[str], number: int, expected: str, got: str) -> Failure:
    """Reads a failure of a conversion, from its line of results and its line of input."""
    operand, name, suffixes, source = match.groups()
    operation, rounding = builtin(name + suffixes, source)
    x = _pattern(operation.operand, operand)
    wanted, given = (_pattern(operation.result, word) for word in (expected, got))
    return Failure(number, operation, (x,), (wanted,), (given,), rounding)


def _pattern(fmt: Format, word: str) -> int:
    if re.fullmatch(_HEX, word):
        return int(word, 16) & fmt.mask  # char and short are printed sign-extended
    return (
        literals.parse_float(fmt, word)
        if isinstance(fmt, Float) and re.fullmatch(_FLOAT, word)
        else literals.parse(fmt, word)
    )
