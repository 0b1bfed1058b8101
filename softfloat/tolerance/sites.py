"""Grades each execution of a kernel's site by OpenCL's rules.

Arrays hold bit patterns, and have the shape (executions, lanes). A scalar beside vectors has one
lane.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, reduce
from itertools import product

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import F16, F32, Array, Float, Format
from softfloat.tolerance.bounds import allowance, is_unspecified
from softfloat.tolerance.closeness import Closeness, by_lane, in_any_lane, nearest_results
from softfloat.tolerance.computations import GEOMETRIC, Computation, DeviceRules
from softfloat.tolerance.images import ImageAccess, TexelAccesses
from softfloat.tolerance.numbers import flushed, is_tiny, model_of, same, same_number, through, ulps
from softfloat.tolerance.open_cases import is_open_result, open_bits, open_cases

__all__ = [
    "Computation",
    "DeviceRules",
    "Evaluate",
    "InexactEvaluation",
    "Reason",
    "SiteGrades",
    "allowance",
    "grade_site",
    "open_cases",
]

Evaluate = Callable[[Sequence[Array]], Sequence[Array]]  # gives the model's results for operands

_HANDING_ON = ("min", "max", "clamp", "minmag", "maxmag", "sign", "normalize")


@dataclass(frozen=True)
class InexactEvaluation:
    """An inexact evaluation flushes or has a profile's faults, and knows the exact results too."""

    inexact: Evaluate
    exact: Evaluate

    def __call__(self, operands: Sequence[Array]) -> Sequence[Array]:
        return self.inexact(operands)


class Reason(IntEnum):
    """A reason says why a result has its grade. Those of a worse grade come later."""

    EXACT = 0
    NAN_BITS = 1
    CHOICE = 2  # the language leaves the case open
    FUSING = 3
    PINNED_NAN_BITS = 4  # the language leaves these two open, but the user does not
    PINNED_FUSING = 5
    ACCURACY = 6
    FLUSHING = 7
    FAST_MATH = 8
    WRONG = 9


@dataclass(frozen=True, eq=False)
class SiteGrades:
    """Each lane is in exactly one of the masks, which have the shape of the first result."""

    computation: Computation
    expected: Sequence[Array]
    got: Sequence[Array]
    reasons: Array  # each lane's `Reason`

    @property
    def exact(self) -> Array:
        return self._between(Reason.EXACT, Reason.EXACT)

    @property
    def left_open(self) -> Array:
        return self._between(Reason.NAN_BITS, Reason.FUSING)

    @property
    def allowed(self) -> Array:
        return self._between(Reason.PINNED_NAN_BITS, Reason.FAST_MATH)

    @property
    def wrong(self) -> Array:
        return self._between(Reason.WRONG, Reason.WRONG)

    @cached_property
    def errors(self) -> Array:
        """Returns each lane's distance from the expected value in ULPs, in its worst result."""
        each = map(ulps, self.computation.results, self.expected, self.got)
        return reduce(np.maximum, each)

    def _between(self, first: Reason, last: Reason) -> Array:
        return (self.reasons >= first.value) & (self.reasons <= last.value)


def grade_site(
    computation: Computation,
    rules: DeviceRules,
    operands: Sequence[Array],
    got: Sequence[Array],
    evaluate: Evaluate,
) -> SiteGrades:
    """Grades the results that a device gave at one site."""
    expected = evaluate(operands)
    differs = reduce(np.logical_or, map(np.not_equal, expected, got))
    reasons = np.where(differs, np.uint8(Reason.WRONG), np.uint8(Reason.EXACT))
    executions = _Executions(computation, rules, evaluate, operands, expected, got)
    rows = np.arange(len(differs))
    with np.errstate(all="ignore"):
        for reason, test in _tests(computation, rules):
            # Each test sees only the executions that no earlier one has accounted for.
            is_left = in_any_lane(differs)[:, 0]
            if not is_left.any():
                break
            if not is_left.all():
                executions, rows, differs = executions[is_left], rows[is_left], differs[is_left]
            if (passed := differs & test(executions)).any():
                reasons[rows] = np.where(passed, np.uint8(reason), reasons[rows])
                differs = differs & ~passed
    return SiteGrades(computation, expected, got, reasons)


_Test = Callable[["_Executions"], Array | bool]


def _tests(computation: Computation, rules: DeviceRules) -> list[tuple[Reason, _Test]]:
    nans = Reason.PINNED_NAN_BITS if rules.nan_bits else Reason.NAN_BITS, _Executions.are_same
    if isinstance(computation, ImageAccess):
        return [nans, *_tests_of_images(computation, rules)]
    return [
        nans,
        (Reason.CHOICE, _Executions.are_open),
        (Reason.FUSING, lambda x: x.are_muladds(rules.fmuladd)),
        (Reason.PINNED_FUSING, lambda x: x.are_muladds(None)),
        (Reason.ACCURACY, _Executions.are_accurate),
        (Reason.FLUSHING, _Executions.are_flushed),
        (Reason.FAST_MATH, _Executions.are_fast_math),
    ]


def _tests_of_images(access: ImageAccess, rules: DeviceRules) -> list[tuple[Reason, _Test]]:
    def asking(ask: Callable[[TexelAccesses, Array], Array]) -> _Test:
        return lambda executions: access.each(executions.operands, ask, executions.got[0])

    return [
        (Reason.CHOICE, asking(lambda x, got: x.is_choice(got))),
        (Reason.ACCURACY, asking(lambda x, got: x.is_accurate(got, rules))),
        (Reason.FLUSHING, asking(lambda x, got: x.is_flushed(got, rules))),
        (Reason.FAST_MATH, lambda x: access.is_fast_math(rules, x.operands, x.got[0])),
    ]


@dataclass(frozen=True, eq=False)
class _Executions:
    """These are some executions of one site. Each test marks the lanes that it accounts for."""

    computation: Computation
    rules: DeviceRules
    evaluate: Evaluate
    operands: Sequence[Array]
    expected: Sequence[Array]
    got: Sequence[Array]

    def __getitem__(self, rows: Array) -> _Executions:
        parts = ([x[rows] for x in part] for part in (self.operands, self.expected, self.got))
        return _Executions(self.computation, self.rules, self.evaluate, *parts)

    def are_same(self) -> Array:
        return reduce(np.logical_and, map(same, self.computation.results, self.expected, self.got))

    def are_open(self) -> Array:
        computation, expected, got = self.computation, self.expected, self.got
        is_open = is_open_result(computation, self.operands, expected[0], got[0])
        if len(got) == 1:
            return is_open
        is_first_right = is_open | same(computation.results[0], expected[0], got[0])
        return is_first_right & self._is_second_right(self.operands, expected[1], got[1])

    def _is_second_right(self, operands: Sequence[Array], expected: Array, got: Array) -> Array:
        """Marks the second results that are the expected ones, or another open choice."""
        fixed_bits = ~open_bits(self.computation, operands, expected, 1)
        return same(self.computation.results[1], expected & fixed_bits, got & fixed_bits)

    def are_muladds(self, only: str | None) -> Array | bool:
        """Marks the results that the model gives if it fuses, or if it does not."""
        if self.computation.function != "fmuladd":
            return False
        fmt, fused = self.computation.results[0], self._fma
        multiply, add = (model_of(f"{x}.{fmt}", ftz=fused.rules.ftz) for x in ("mul", "add"))
        ways: dict[str, Callable[..., Array]] = {
            "fma": fused,
            "split": lambda x, y, z: add(multiply(x, y), z),
        }
        results = (by_lane(ways[name], *self.operands) for name in ([only] if only else ways))
        return reduce(np.logical_or, (same(fmt, x, self.got[0]) for x in results))

    def are_accurate(self) -> Array | bool:
        if is_unspecified(self.computation, self.rules) and len(self.got) == 1:
            return True
        return self._passes(self.operands, self.got)

    def are_flushed(self) -> Array | bool:
        computation = self.computation
        if not computation.flushable(self.rules) & {*computation.operands, *computation.results}:
            return False
        return self._passes_somehow(has_signed_zeros=True)

    def are_fast_math(self) -> Array | bool:
        computation = self.computation
        if not (flags := computation.permissions(self.rules)):
            return False
        passed = np.zeros(self.got[0].shape, bool)
        formats = (*computation.operands, *computation.results)
        for fmt, x in zip(formats, (*self.operands, *self.expected), strict=True):
            if isinstance(fmt, Float):
                is_excluded = fmt.is_nan(x) & ("nnan" in flags)
                passed |= self._spread(is_excluded | (fmt.is_infinite(x) & ("ninf" in flags)))
        fmt = computation.results[0]
        if isinstance(fmt, Float):
            closeness = Closeness(
                computation, self.rules, self.operands, self.expected[0], self.got[0]
            )
            passed |= closeness.is_rearranged()
        if "nsz" in flags:
            passed |= self._passes_somehow(has_signed_zeros=False)
        return passed

    def _passes_somehow(self, has_signed_zeros: bool) -> Array:
        """Marks the results that pass if some operands are read as zeros, of either sign."""
        fmt, flushable = self.computation.results[0], self.computation.flushable(self.rules)
        first = self._as_flushed(fmt, self.got[0]) if fmt in flushable else self.got[0]
        passed = np.zeros(self.got[0].shape, bool)
        for rows, operands, is_changed in self._readings(has_signed_zeros):
            got = [x[rows] for x in (first, *self.got[1:])]
            any_zero = is_changed | (not has_signed_zeros)
            passed[rows] |= self._passes(operands, got, flushable, any_zero)
        return passed

    def _as_flushed(self, fmt: Format, got: Array) -> Array:
        """Returns the results, with a zero for each subnormal operand that was merely handed on.

        A device that takes such an operand for zero may choose it without flushing it.
        """
        if self.computation.name not in _HANDING_ON or not isinstance(fmt, Float):
            return got
        is_operand = reduce(np.logical_or, (x == got for x in self.operands))
        return np.where(is_operand, flushed(fmt, got), got)

    def _readings(self, has_signed_zeros: bool) -> Iterator[tuple[Array, list[Array], Array]]:
        """Yields each way to read the operands: its rows, their operands and the changed lanes."""
        flushable = self.computation.flushable(self.rules)
        nowhere = np.zeros(self.got[0].shape, bool)
        options: list[list[tuple[Array, Array | None]]] = []
        for fmt, x in zip(self.computation.operands, self.operands, strict=True):
            options.append([(x, None)])
            if isinstance(fmt, Float):
                is_zeroed = fmt.is_subnormal(x) & (fmt in flushable)
                is_zeroed |= fmt.is_zero(x) & (not has_signed_zeros)
                for zero in (0, fmt.sign_bit) if is_zeroed.any() else ():
                    options[-1].append((np.where(is_zeroed, x.dtype.type(zero), x), is_zeroed))
        for reading in product(*options):
            masks = [self._spread(mask) for _, mask in reading if mask is not None]
            is_new = reduce(np.logical_and, map(in_any_lane, masks), ~nowhere[:, :1])
            if len(rows := np.flatnonzero(is_new)):
                is_changed = reduce(np.logical_or, masks, nowhere)
                yield rows, [x[rows] for x, _ in reading], is_changed[rows]

    def _passes(
        self,
        operands: Sequence[Array],
        got: Sequence[Array],
        flushable: frozenset[Format] = frozenset(),
        any_zero: Array | bool = False,
    ) -> Array:
        """Marks the lanes whose results are all right for these operands.

        Results in the `flushable` formats may be flushed. In the lanes `any_zero`, a zero may have
        either sign.
        """
        computation, expected = self.computation, self._exact_results(operands)
        passed = np.ones(got[0].shape, bool)
        for position, fmt in enumerate(computation.results):
            wanted, given = expected[position], got[position]
            if isinstance(fmt, Float):
                closeness = Closeness(
                    computation, self.rules, operands, wanted, given, position=position
                )
                is_right = closeness.is_within_bound()
                is_right |= any_zero & same_number(fmt, wanted, given)
                if fmt in flushable:
                    is_right |= closeness.is_flushed()
                if computation.function == "fmuladd":
                    for result in _unfused_results(fmt, operands, fmt in flushable):
                        is_right |= same(fmt, result, given)
                        is_right |= any_zero & same_number(fmt, result, given)
            elif position:
                is_right = self._is_second_right(operands, wanted, given)
            else:
                is_right = (wanted == given) | is_open_result(computation, operands, wanted, given)
            passed &= is_right
        return passed

    def _exact_results(self, operands: Sequence[Array]) -> Sequence[Array]:
        """Returns the results without the faults and the flushing that the user's model has."""
        computation = self.computation
        if computation.function == "fmuladd":
            computation = replace(computation, model=self._fma)
        if nearest := nearest_results(computation, operands):
            return nearest
        if isinstance(self.evaluate, InexactEvaluation):
            return self.evaluate.exact(operands)
        return self.expected if operands is self.operands else self.evaluate(operands)

    def _spread(self, mask: Array) -> Array:
        """Marks the lanes of the result that depend on the marked lanes of an operand."""
        if self.computation.name in GEOMETRIC:
            mask = in_any_lane(mask)
        return np.broadcast_to(mask, self.got[0].shape)

    @property
    def _fma(self) -> Model:
        model = self.computation.model
        return model.scalar if model else model_of(f"fma.{self.computation.results[0]}")


def _unfused_results(fmt: Float, operands: Sequence[Array], may_flush: bool) -> Iterator[Array]:
    """Yields what a product and then a sum can give, where each step may flush or not."""
    multiply, add = model_of(f"mul.{fmt}"), model_of(f"add.{fmt}")
    x, y, z = operands
    products = [by_lane(multiply, x, y)]
    zeros = [z.dtype.type(0), z.dtype.type(fmt.sign_bit)] if may_flush else []
    if may_flush:
        underflows = by_lane(lambda *factors: is_tiny(multiply, factors), x, y)
        underflows &= ~(fmt.is_zero(x) | fmt.is_zero(y))
        products += [np.where(underflows, zero, products[0]) for zero in zeros]
    for term in products:
        total = by_lane(add, term, z)
        yield total
        yield from (np.where(fmt.is_subnormal(total), zero, total) for zero in zeros)
    if fmt is F16:  # a device may compute with halves in binary32, where their product is exact
        yield by_lane(lambda *xs: through(F32, fmt, model_of("fma.f32"), *xs), *operands)
