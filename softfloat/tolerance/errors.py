"""Measures how far results are from the real value, in ULPs as the CTS counts them.

Traced code estimates every case's error, on the host or on a device. The reference gives the exact
error of the few cases that may be the largest.

An estimate is the top 32 bits of the error as a binary64 number, so larger errors have larger
estimates. The least few values are the members of `Unmeasured` instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any

import numpy as np

from softfloat import core
from softfloat.graph import Bit, Word, inline, select
from softfloat.graph.program import Program
from softfloat.kernels.floats import Fields
from softfloat.kernels.offsets import OFFSET_BITS, OFFSETS, offset, starts_a_binade
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.reference.floats import value
from softfloat.spec.formats import F64, I32, U32, Array, Float
from softfloat.spec.profiles import Flag
from softfloat.spec.signature import UNSURE, Port, Signature
from softfloat.tolerance.allowances import ULPS
from softfloat.tolerance.cts.base import flushed_attempts
from softfloat.tolerance.numbers import as_floats, by_output, error_from, model_of


class Unmeasured(IntEnum):
    """Each member stands in place of an estimate, and says why the case has none."""

    NOTHING = 0  # there is no error to measure, as between two NaNs
    NOT_FINITE = 1
    FLUSHED = 2
    ABSENT = 3  # the result was never written, or has unknown bits
    # Traced code cannot tell which ULP a real value beside a power of two has, nor whether a
    # device has read a subnormal operand as zero. The host finds that out.
    IN_DOUBT = 4


NO_ERROR = len(Unmeasured)  # the estimate of a result that is the real value
_FRACTION_BITS = F64.fraction_bits - 32  # of an estimate
_GREATEST = F64.max_finite >> 32
_SURE_OFFSET = (1 << (OFFSET_BITS - 12)) + 1  # a smaller one from the library may have either sign


def as_ulps(estimates: Array | Sequence[int]) -> Array:
    """Returns the errors that the estimates stand for."""
    return (np.asarray(estimates, np.uint64) << 32).view(np.float64)


def uncertainty(ulps: Any) -> Any:
    """Returns how far apart two estimates of an error, or of each in an array, can be."""
    return 2.0**-11 + ulps * 2.0 ** (2 - _FRACTION_BITS)


@dataclass(frozen=True)
class ErrorMeter:
    """A meter measures the errors of one operation's results."""

    exact: Model  # it gives the correctly rounded results, and never flushes
    flushes: bool  # whether the user has said that the device may flush subnormals

    @classmethod
    def of(cls, model: Model, flushes: bool = False) -> ErrorMeter | None:
        """Returns the meter for a check, or None if the operation's errors are not measured."""
        function = model.operation.function
        if not function.is_of_library and function.name not in OFFSETS:
            return None
        return _meter(model_of(model.operation, model.rules.rounding), flushes)

    @property
    def operation(self) -> Operation:
        return self.exact.operation

    @property
    def is_of_library(self) -> bool:
        """Tells whether the operation is one of the maths library's inexact functions."""
        return self.operation.function.is_of_library

    @property
    def allowance(self) -> float:
        """Returns the error that the CTS allows, or 0 if it wants correct rounding."""
        return ULPS.get(self.operation.function.name, {}).get(self.operation.operand, 0)

    @property
    def _finite_allowance(self) -> float:
        """Returns the allowance. Where any error is allowed, it returns OpenCL's largest limit."""
        return min(self.allowance, 16)

    @property
    def rounding_error(self) -> float:
        """Returns the error that no correctly rounded result exceeds."""
        return 0.5 if self.exact.rules.rounding in ("rte", "rna") else 1

    @cached_property
    def float_outputs(self) -> list[int]:
        """Returns the positions of the outputs that have errors in ULPs."""
        formats = self.operation.signature.output_formats
        return [i for i, fmt in enumerate(formats) if isinstance(fmt, Float)]

    @cached_property
    def locating(self) -> Program:
        """Returns the program that gives the exact outputs, their offsets, and "unsure"."""
        if self.is_of_library:
            return self.exact.measuring
        inputs, outputs = self.operation.signature
        signature = Signature(inputs, (*outputs, Port("offset", I32), UNSURE))
        return Program(f"{self.exact} offsets", _located, signature, (self.exact,), is_lazy=True)

    @cached_property
    def estimating(self) -> Program:
        """Returns the program that estimates a case's error.

        It takes the operands, all that `locating` gives but "unsure", and the device's outputs.
        """
        inputs, outputs = self.operation.signature
        ports = (*inputs, *self.locating.signature.outputs[:-1], *outputs)
        named = tuple(Port(f"x{i}", port.format) for i, port in enumerate(ports))
        signature = Signature(named, (Port("estimate", U32),))
        return Program(
            f"{self.exact} errors", ErrorMeter._estimated, signature, (self,), is_lazy=True
        )

    def locate(self, operands: Sequence[Array]) -> tuple[Array, ...]:
        """Returns what `locating` gives for these cases."""
        return core.run(self.locating, operands)

    def estimates(
        self,
        operands: Sequence[Array],
        got: Sequence[Array],
        located: Sequence[Array] | None = None,
    ) -> Array:
        """Returns each case's estimate. A caller that has `locate`'s columns may pass them."""
        located = located or self.locate(operands)
        [estimates] = core.run(self.estimating, [*operands, *located[:-1], *got])
        if (is_in_doubt := estimates == Unmeasured.IN_DOUBT.value).any():
            rows = np.flatnonzero(is_in_doubt)
            operands, located, got = ([x[rows] for x in each] for each in (operands, located, got))
            estimates[rows] = self._without_doubt(operands, got, located)
        return estimates

    def _without_doubt(
        self, operands: list[Array], got: list[Array], located: list[Array]
    ) -> Array:
        """Returns the estimates of cases that `estimating` has left in doubt."""
        if not self.flushes:
            sure = self._with_sure_offsets(operands, located[:-1])
            return core.run(self.estimating, [*operands, *sure, *got])[0]
        estimates = np.full(len(got[0]), Unmeasured.FLUSHED, np.uint32)
        if len(rows := np.flatnonzero(~self._fits_zero_operands(operands, got))):
            operands, located, got = ([x[rows] for x in each] for each in (operands, located, got))
            estimates[rows] = _meter(self.exact, False).estimates(operands, got, located)
        return estimates

    def _fits_zero_operands(self, operands: list[Array], got: list[Array]) -> Array:
        """Marks the results that are within the allowance once subnormal operands are zeros."""
        fits, limit = np.zeros(len(got[0]), bool), max(self._finite_allowance, 1)
        for rows, zeroed, _ in flushed_attempts(self.exact, operands):
            estimates = self.estimates(zeroed, [x[rows] for x in got])
            fits[rows] |= (estimates != Unmeasured.NOT_FINITE.value) & (as_ulps(estimates) <= limit)
        return fits

    def _with_sure_offsets(self, operands: Sequence[Array], located: list[Array]) -> list[Array]:
        """Returns the exact outputs and offsets, with each tiny offset on its true side.

        Rounding up and down tells that side. A real value that is a float counts as below it.
        """
        fmt, count = self.format, len(self.operation.signature.outputs)
        up, down = (model_of(self.operation, mode).results(*operands) for mode in ("rtp", "rtn"))
        offsets = []
        for i, column in zip(self.float_outputs, located[count:], strict=True):
            outer = np.maximum(fmt.magnitude(up[i]), fmt.magnitude(down[i]))
            sided = np.where(outer > fmt.magnitude(located[i]), _SURE_OFFSET, -_SURE_OFFSET)
            given = column.view(np.int32)
            offsets.append(np.where(np.abs(given) < _SURE_OFFSET, sided, given).astype(np.uint32))
        return [*located[:count], *offsets]

    def error(self, operands: Sequence[int], got: Sequence[int]) -> float:
        """Returns the error of a case that has an estimate, by the reference."""
        fmt = self.format
        *results, flags = self.exact.reference_results(*operands, flags=True)
        reals = [value(fmt, results[i]) for i in self.float_outputs]
        if flags & Flag.INEXACT:
            floats = as_floats(self.operation, operands)
            # The library's formulas take floats, since the sign of a zero can matter to them.
            numbers = [x if self.is_of_library else Fraction(x) for x in floats]
            reals = [each.function.formula(*numbers) for each in by_output(self.operation)]
        pairs = zip(self.float_outputs, reals, strict=True)
        return max(error_from(real, fmt, got[i]) for i, real in pairs)

    def __reduce__(self) -> tuple[object, tuple[Model, bool]]:
        """Pickles the meter without its cached programs."""
        return _meter, (self.exact, self.flushes)

    @property
    def format(self) -> Float:
        """Returns the format of the first operand, and of each output that is measured."""
        fmt = self.operation.result
        assert isinstance(fmt, Float)
        return fmt

    def _estimated(self, *words: Word) -> Word:
        """Returns the estimate of a case, which is that of its worst output."""
        fmt, (inputs, outputs) = self.format, self.operation.signature
        located, got = words[len(inputs) : -len(outputs)], words[-len(outputs) :]

        def fields(word: Word) -> Fields:
            return Fields(fmt, word.resized(max(32, fmt.bits)))

        floats = [fields(x) for x, port in zip(words, inputs, strict=False) if port.format is fmt]
        has_subnormal = reduce(or_, (x.is_small & ~x.is_zero for x in floats))
        estimates = [
            self._of_output(fields(located[i]), offset, fields(got[i]), has_subnormal)
            for i, offset in zip(self.float_outputs, located[len(outputs) :], strict=True)
        ]
        return reduce(_worse, estimates)

    def _may_have_either_sign(self, offset: Word) -> Bit:
        """Tells whether an offset is too small to show on which side the real value lies."""
        size = offset.negated_if(offset.sign_mask())
        if self.is_of_library:
            return size < _SURE_OFFSET
        # Only in fma can two terms lose bits. Their sticky bits may then outweigh the difference.
        return (size - 1).below(4) & (self.operation.function.name == "fma")

    def _of_output(self, exact: Fields, offset: Word, got: Fields, has_subnormal: Bit) -> Word:
        """Returns the estimate of one output, or the reason why it has none."""
        fmt = exact.format
        differs = (got.pattern != exact.pattern) & ~(got.is_nan & exact.is_nan)
        has_no_error = exact.is_special | got.is_special
        if self.rounding_error == 1:  # in such a mode, an overflow may give a finite result
            has_no_error |= (exact.magnitude == fmt.max_finite) & (offset == 0)
        reason = select(differs, offset.constant(Unmeasured.NOT_FINITE), Unmeasured.NOTHING)
        estimate = _distance(exact, offset, got)
        is_in_doubt = differs & starts_a_binade(exact) & self._may_have_either_sign(offset)
        estimate = select(is_in_doubt, Unmeasured.IN_DOUBT, estimate)
        estimate = select(has_no_error, reason, estimate)
        if not self.flushes:
            return estimate
        # A result that the CTS allows to be subnormal may be flushed too.
        is_tiny = exact.magnitude <= fmt.min_normal + int(self._finite_allowance)
        estimate = select(differs & has_subnormal, Unmeasured.IN_DOUBT, estimate)
        return select(is_tiny & ~exact.is_zero & got.is_zero, Unmeasured.FLUSHED, estimate)


@cache
def _meter(exact: Model, flushes: bool) -> ErrorMeter:
    """Returns the one meter with these fields, so that its programs are made only once."""
    return ErrorMeter(exact, flushes)


def _located(exact: Model, *operands: Word) -> tuple[Word, ...]:
    """Returns for an IEEE 754 operation what `Model.measuring` gives for a function."""
    result, flags = inline(exact.with_flags().program.graph, *operands)
    name, fmt = exact.operation.function.name, exact.rules.result
    return result, offset(name, fmt, result, flags, *operands), flags.constant(0)


def _distance(exact: Fields, offset: Word, got: Fields) -> Word:
    """Returns the estimate of how far a finite result is from the real value."""
    bits = exact.pattern.bits
    headroom = bits - 2 - exact.format.precision
    (ours, our_field), (theirs, their_field) = (x.unnormalized(2) for x in (exact, got))
    top = our_field.at_least(their_field)
    ours >>= (top - our_field).at_most(bits - 1)
    theirs >>= (top - their_field).at_most(bits - 1)
    beyond = select(exact.sign == got.sign, theirs, -theirs) - ours
    sign = beyond.sign_mask()
    size = beyond.negated_if(sign)

    # A power of two has the ULP below it, and so has any real value under it.
    is_in_binade_below = starts_a_binade(exact) & (offset <= 0)
    ulp_field = our_field - is_in_binade_below.as_word(bits)
    # A unit of `size` is 2**scale units of the offset. Bring them as close as the word allows.
    scale = top - ulp_field + (OFFSET_BITS - headroom)
    shift = select(size == 0, scale, (size.leading_zeros() - 2).at_least(0).at_most(scale))
    scale -= shift
    rest = offset.resized(bits, signed=True).shift_right_signed(scale.at_most(bits - 1))
    total = (size << shift) - rest.negated_if(sign)
    total = total.negated_if(total.sign_mask())

    zeros = total.leading_zeros()
    field = scale - zeros + (bits - 1 - OFFSET_BITS + F64.bias)
    significand = (total << zeros) >> (bits - 1 - _FRACTION_BITS)
    estimate = (((field - 1) << _FRACTION_BITS) + significand).at_most(_GREATEST)
    return select(total == 0, NO_ERROR, estimate).resized(32)


def _worse(first: Word, second: Word) -> Word:
    """Returns the estimate for two outputs. If either is left out for a reason, the case is."""
    first_is_out, second_is_out = ((x - 1).below(NO_ERROR - 1) for x in (first, second))
    return select(first_is_out, first, select(second_is_out, second, first.at_least(second)))
