"""Tells whether a site's results are close enough to the real values for one set of operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import inf
from typing import Any

import numpy as np

from softfloat.model.models import Model
from softfloat.spec.formats import F64, Array
from softfloat.spec.profiles import Flag
from softfloat.tolerance.bounds import Limits, listed_ulps, numbers
from softfloat.tolerance.composites import COMPOSITES
from softfloat.tolerance.computations import GEOMETRIC, Computation
from softfloat.tolerance.cts.selection import cts_test
from softfloat.tolerance.leeway import Leeway
from softfloat.tolerance.numbers import converted, is_tiny, model_of, same
from softfloat.tolerance.open_cases import is_open_result
from softfloat.tolerance.real_values import ESTIMATE_ERROR, ESTIMATES, distance, real_value, ulp_of

# An expected value is within this many ULPs of the real one, in any rounding mode.
_EXPECTED_ERROR = 1
# The wider type in which an expected value is computed loses less than this of an absolute bound.
_ABSOLUTE_MARGIN = 1 / 64


def by_lane(function: Callable[..., Any], *arrays: Array) -> Any:
    """Applies a function of flat columns to arrays with lanes, and gives its results that shape."""
    spread = np.broadcast_arrays(*arrays)
    made, shape = function(*(x.ravel() for x in spread)), spread[0].shape
    return made.reshape(shape) if isinstance(made, np.ndarray) else [x.reshape(shape) for x in made]


def in_any_lane(mask: Array) -> Array:
    """Marks the executions that have a marked lane, as an array with one lane."""
    marked: Array = reduce(np.logical_or, mask.T)  # NumPy reduces a short last axis slowly
    return marked[:, None]


def exact_model(model: Model) -> Model:
    """Returns the model without its profile's faults and without flushing."""
    return model_of(model.operation.scalar, model.rules.rounding)


def nearest_results(computation: Computation, operands: Sequence[Array]) -> Sequence[Array] | None:
    """Returns a site's real values, rounded once. It returns None if a recipe gives them."""
    fmt = computation.results[0]
    if computation.model:
        exact: Sequence[Array] = by_lane(exact_model(computation.model).results, *operands)
        return exact
    if computation.name not in COMPOSITES:
        return None
    with np.errstate(all="ignore"):
        wide = (numbers(fmt, x).astype(np.longdouble) for x in operands)
        doubles = COMPOSITES[computation.name](*wide).astype(np.float64)
    return [by_lane(partial(converted, fmt, F64), doubles.view(np.uint64))]


@dataclass(frozen=True, eq=False)
class Closeness(Leeway):
    """A closeness holds the results that a device gave against the leeway that they have."""

    got: Array

    def is_within_bound(self) -> Array:
        """Marks the results that OpenCL's accuracy allows, with nothing flushed."""
        fmt, bound = self.format, self.bound
        passed = same(fmt, self.expected, self.got) | self.is_unbounded
        if self.position == 0:
            passed |= is_open_result(self.computation, self.operands, self.expected, self.got)
        passed |= self.may_be_lost & ~fmt.is_finite(self.got)
        has_room = ~passed & (bound.ulps + bound.absolute > 0) & ~fmt.is_nan(self.got)
        if has_room.any():
            passed |= self._is_near(has_room & ~self.is_prescribed)
        return passed

    def is_flushed(self) -> Array:
        """Marks the zeros that stand for a result that may be subnormal before it is rounded."""
        fmt, computation = self.format, self.computation
        zeros: Array = fmt.is_zero(self.got)
        if computation.name == "nextafter":  # it may step over the subnormals
            skipped = (self.expected & fmt.sign_bit) | fmt.min_normal
            stepped: Array = fmt.is_subnormal(self.expected) & (zeros | (self.got == skipped))
            return stepped
        if not zeros.any():
            return zeros
        flushed: Array = fmt.is_subnormal(self.expected)
        if computation.model and computation.model.operation.has_flags:
            exact = exact_model(computation.model)
            underflows = (by_lane(exact.flags, *self.operands) & Flag.UNDERFLOW.value) != 0
            flushed |= underflows & by_lane(lambda *xs: is_tiny(exact, xs), *self.operands)
        if listed_ulps(computation, self.rules) or computation.name == "ldexp":
            # The allowance may reach below the normal range.
            steps = fmt.magnitude(self.expected).astype(np.float64) - fmt.min_normal
            is_possible = zeros & ~flushed & ~self.is_prescribed & (steps < self.bound.ulps + 1)
            flushed |= is_possible & (steps < self.bound.ulps - 1)
            flushed |= self._settled(is_possible & ~flushed, self._may_be_subnormal)
        return zeros & flushed

    def is_rearranged(self) -> Array:
        """Marks the results that a compiler's rearranging can account for."""
        error = self.rearranging_error
        if error is None:
            return np.zeros(self.got.shape, bool)
        is_fixed = self.is_prescribed
        if self.computation.name not in ("mul", "div", "recip"):  # a zero term may have underflowed
            is_fixed = is_fixed & ~self.format.is_finite(self.expected)
        moved = np.abs(self._clipped(self._got_values) - self._clipped(self.expected_values))
        near = (moved <= error) & ~is_fixed
        rearranged: Array = near | np.isinf(error)
        return rearranged

    def measured(self, row: int, lane: int) -> tuple[float | None, float]:
        """Returns one result's distance from the real value, and the distance allowed, in ULPs.

        The first is None where the grade does not depend on it.
        """
        if self.is_unbounded[row, lane]:
            return None, inf
        has_room = np.asarray(self.bound.ulps + self.bound.absolute > 0) & ~self.is_prescribed
        return self._real_error(row, lane) if has_room[row, lane] else (None, 0)

    def _real_error(self, row: int, lane: int) -> tuple[float, float]:
        real = self._real(row, lane)
        ulp = ulp_of(self.format, real)
        error = distance(self.format, real, float(self._got_values[row, lane]))
        return float(error / ulp), float(self._limit(ulp, row, lane) / ulp)

    def _is_near(self, asked: Array) -> Array:
        """Marks those of the `asked` results that are within the bound of the real value."""
        model = self.computation.model
        # The CTS's tests of the library know neither absolute bounds nor every real value.
        if model and not model.operation.function.is_of_library:
            test = cts_test(exact_model(model), ulps=listed_ulps(self.computation, self.rules))
            accepted: Array = by_lane(
                lambda got, *xs: test.accepts(xs, [got]), self.got, *self.operands
            )
            return asked & accepted

        expected = self._clipped(self.expected_values)
        ulp_above = self._ulp(np.nextafter(np.abs(expected), inf))
        doubt: Array = _EXPECTED_ERROR * ulp_above + _ABSOLUTE_MARGIN * self.bound.absolute
        near, far = self._near_and_far(expected, doubt)
        near &= self.format.is_finite(self.expected)  # an infinity may stand for any great value
        if self._name in ESTIMATES and (is_asked := asked & ~near & ~far).any():
            estimate = self._estimate(is_asked)
            doubt = ESTIMATE_ERROR * np.abs(estimate)
            near[is_asked], far[is_asked] = self._near_and_far(estimate, doubt, is_asked)
        near |= self._settled(asked & ~near & ~far, self._is_really_near)
        return asked & near

    def _near_and_far(
        self, estimate: Array, doubt: Array, where: Array | slice = slice(None)
    ) -> tuple[Array, Array]:
        """Returns the masks of the results that are surely within the bound, and surely not.

        The real values of the results at `where` are no further than `doubt` from the estimates.
        """
        ulps, absolute = (np.asarray(part)[where] for part in self.bound[:2])
        size, error = np.abs(estimate), np.abs(self._clipped(self._got_values[where]) - estimate)
        near = error + doubt <= ulps * self._ulp(size - doubt) + absolute
        far = error - doubt > ulps * self._ulp(size + doubt) + absolute
        return near, far

    def _ulp(self, size: Array) -> Array:
        """Returns the ULP of each magnitude, as `ulp_of` does for one."""
        limits = Limits.of(self.format)
        fraction, exponent = np.frexp(np.maximum(size, limits.least_normal * 2))
        ulp: Array = np.ldexp(limits.epsilon, exponent - 1 - (fraction == 0.5))
        return ulp

    def _settled(self, asked: Array, test: Callable[[int, int], bool]) -> Array:
        """Marks the `asked` results that pass a slow test. Equal cases are tested only once."""
        passed = np.zeros(asked.shape, bool)
        rows, lanes = np.nonzero(asked)
        if len(rows):
            if self.computation.name in GEOMETRIC:
                columns = [lanes, *(x[rows] for x in self.operands)]
            else:
                columns = [np.broadcast_to(x, asked.shape)[asked] for x in self.operands]
            cases = np.column_stack([x.astype(np.uint64) for x in (*columns, self.got[asked])])
            _, firsts, places = np.unique(cases, axis=0, return_index=True, return_inverse=True)
            answers = np.array([test(int(rows[i]), int(lanes[i])) for i in firsts])
            passed[asked] = answers[places.ravel()]
        return passed

    def _is_really_near(self, row: int, lane: int) -> bool:
        error, allowed = self._real_error(row, lane)
        return error <= allowed

    def _may_be_subnormal(self, row: int, lane: int) -> bool:
        real = self._real(row, lane)
        least_size = abs(real) - self._limit(ulp_of(self.format, real), row, lane)
        return bool(least_size < 2.0 ** (1 - self.format.bias))

    def _limit(self, ulp: Any, row: int, lane: int) -> Any:
        ulps, absolute = (np.asarray(part)[row, lane] for part in self.bound[:2])
        return float(ulps) * ulp + float(absolute)

    def _real(self, row: int, lane: int) -> Any:
        operands = [x[row].astype(np.float64).tolist() for x in self.inputs]
        return real_value(self._name, operands, lane)

    @cached_property
    def _got_values(self) -> Array:
        return numbers(self.format, self.got)
