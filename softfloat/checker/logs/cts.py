"""Reads the failures in a log of the OpenCL CTS."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial

from softfloat.checker.logs.brute_force import FLOAT, HEX, ErrorLine, Heading, read_failure
from softfloat.checker.logs.failure import CUT_SHORT, Entry, Failure, Skipped, builtin, entry_at
from softfloat.errors import SoftfloatError
from softfloat.model.models import Model
from softfloat.spec import literals
from softfloat.spec.formats import OPENCL_TYPES, SIGNED_OF_WIDTH, UNSIGNED_OF_WIDTH, Float, Format

_TYPE = rf"({'|'.join(OPENCL_TYPES)})\d*"
_TYPE_OF_DIGITS = {4: "half", 8: "float", 16: "double"}

# Lines are matched after any prefix. A name may end in a vector size, after a D for doubles.
_ULP = re.compile(
    r"error: (\w+): (\{[^{}]*\}|\S+) ulp error at (\{[^{}]*\}|\S+(?: \([^()]*\))?)(.*)"
)
_EDGE = re.compile(rf"fail: (\w+)\(([^()]*)\) - expected (nan|{HEX}), got ({HEX})")
_SUM = re.compile(
    rf"failure for (\w+)\( ?\({_TYPE}\) ({HEX}), \(\w+\) ({HEX}) ?\) = \*({HEX}) vs\.? ({HEX})"
)
_SAMPLE = re.compile(
    rf"does not validate! expected \(({HEX})\), got \(({HEX})\), "
    rf"sources \(({HEX}), ({HEX}), ({HEX})\)"
)
_SAMPLE_TYPE = re.compile(rf"vector {_TYPE},\S* failed")
_CONVERTED = re.compile(rf"error for vector size \d+ found at {HEX}: \*(\S+) vs\.? (\S+)")
_INPUT = re.compile(rf"input value: (\S+) \((convert_[a-z]+)\d*(\w*)\( ?{_TYPE} ?\)")
_CONVERSION_FAILED = re.compile(r"\*\*\* (convert_[a-z]+)n(\w*)\( ?([a-z]+)n ?\) failed")
_SECOND_LINE = re.compile(rf"\*\{{?{FLOAT}.* vs\. ")  # of a failure that was wrapped
_STARTS = re.compile(
    r"error: \w+: (\{[^{}]*\}|\S+) ulp|failure for \w+\(|error for vector size|fail: \w+\(0x"
)


class CtsReader:
    """This reader holds half-precision, mad_sat and conversion failures until their last line."""

    def __init__(self) -> None:
        self._heading: Heading | None = None
        self._waiting: ErrorLine | None = None
        self._samples: list[tuple[int, Sequence[str]]] = []
        self._converted: list[tuple[int, str, str]] = []
        self._failed_conversions: set[tuple[str, ...]] = set()  # the name, suffixes and source

    def read(self, number: int, line: str) -> list[Entry] | None:
        self._heading = Heading.after(line, self._heading)
        if waiting := self._waiting:
            if "expected:" in line and "actual:" not in line:
                self._waiting = waiting._replace(results=line[line.index("expected:") :])
                return []
            if "actual:" in line or _SECOND_LINE.match(line):
                rest = line[line.index("actual:") :] if "actual:" in line else line
                whole, self._waiting = waiting._replace(results=f"{waiting.results} {rest}"), None
                return [entry_at(whole.number, partial(read_failure, whole))]
        if match := _ULP.search(line):
            found = ErrorLine(number, self._heading, match[1], match[2], match[3], match[4])
            if found.results.strip(": "):
                return [read_failure(found)]
            entries = list(self._unfinished_line())
            self._waiting = found._replace(results="")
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
        yield from self._unfinished_line()
        yield from (_mad_sat(*sample) for sample in self._samples)
        yield from (Skipped(n, "no 'Input value:' line follows") for n, _, _ in self._converted)

    def _unfinished_line(self) -> Iterator[Entry]:
        if self._waiting:
            line, self._waiting = self._waiting.number, None
            yield Skipped(line, "the expected and actual values do not follow")


def _edge(number: int, match: re.Match[str]) -> Failure:
    """Reads a failure of the test of edge cases, which prints only bits."""
    fields = re.findall(HEX, match[2])
    digits = max(len(x) - 2 for x in [*fields[:1], match[4]])  # pown's second is an int
    operation, _ = builtin(match[1], next(t for n, t in _TYPE_OF_DIGITS.items() if digits <= n))
    if len(fields) != operation.arity or len(operation.signature.outputs) > 1:
        raise SoftfloatError(CUT_SHORT)
    operands = tuple(map(_pattern, operation.signature.input_formats, fields))
    expected, got = (_pattern(operation.result, x) for x in (match[3], match[4]))
    return Failure(number, operation, operands, (expected,), (got,), strict=True)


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
    if re.fullmatch(HEX, word):
        return int(word, 16) & fmt.mask  # char and short are printed sign-extended
    return (
        literals.parse_float(fmt, word)
        if isinstance(fmt, Float) and re.fullmatch(FLOAT, word)
        else literals.parse(fmt, word)
    )
