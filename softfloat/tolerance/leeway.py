"""Says what OpenCL's bound permits for one result of a site, whatever a device gave there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from math import inf

import numpy as np

from softfloat.spec.formats import Array, Float
from softfloat.tolerance.bounds import (
    Bound,
    Limits,
    error_bound,
    is_approximated,
    numbers,
    rearranging_error,
)
from softfloat.tolerance.computations import GEOMETRIC, Computation, DeviceRules
from softfloat.tolerance.open_cases import prescribed_cases
from softfloat.tolerance.real_values import ESTIMATES


@dataclass(frozen=True, eq=False)
class Leeway:
    """A leeway is the room that one result of some executions has around the expected value.

    The arithmetic on values may overflow, so its users silence NumPy's warnings.
    """

    computation: Computation
    rules: DeviceRules
    operands: Sequence[Array]
    expected: Array
    position: int = field(default=0, kw_only=True)  # of the result among the site's results

    @property
    def format(self) -> Float:
        fmt = self.computation.results[self.position]
        assert isinstance(fmt, Float)
        return fmt

    @cached_property
    def bound(self) -> Bound:
        """Returns OpenCL's bound, with each part in the shape of the result."""
        bound = error_bound(self.computation, self.rules, self.inputs, self.expected_values)
        return Bound(*(np.broadcast_to(part, self.expected.shape) for part in bound))

    @cached_property
    def is_prescribed(self) -> Array:
        """Marks the special values, which must be exact."""
        prescribed = prescribed_cases(self.computation, self.operands, self.expected)
        if is_approximated(self.computation, self.rules) and self._name not in GEOMETRIC:
            # An approximation need not be exact at a zero or a one.
            is_finite = map(np.isfinite, (*self.inputs, self.expected_values))
            prescribed = prescribed & ~reduce(np.logical_and, is_finite)
        return prescribed

    @property
    def is_unbounded(self) -> Array:
        """Marks the cases for which any result will do."""
        unbounded: Array = np.isinf(self.bound.absolute)
        return unbounded

    @property
    def may_be_lost(self) -> Array:
        """Marks the cases that may give any infinity or NaN, however far that is from the value."""
        lost: Array = self.is_unbounded | self.bound.may_overflow
        return lost

    @cached_property
    def rearranging_error(self) -> Array | None:
        """Returns how far a compiler's rearranging may take each result, or None if it may not."""
        return rearranging_error(self.computation, self.rules, self.inputs, self.expected_values)

    def steps(self, margin: float) -> Array:
        """Returns how many floats from the expected one an error of `margin` bounds can reach.

        An infinity is the float after the greatest finite one. The count may be too high.
        """
        fmt, limits, bound = self.format, Limits.of(self.format), self.bound
        size = np.abs(self._clipped(self.expected_values))
        least_ulp = np.fmax(size * (limits.epsilon / 2), limits.least)
        steps = np.asarray(margin * np.fmax(bound.ulps + bound.absolute / least_ulp, 0), float)
        is_fixed = fmt.is_nan(self.expected)
        if (is_infinite := fmt.is_infinite(self.expected) & (steps > 0)).any():
            is_fixed |= is_infinite & self.is_prescribed
            if self._name in ESTIMATES:
                furthest = (size + steps * 2 * least_ulp)[is_infinite]
                is_fixed[is_infinite] |= np.abs(self._estimate(is_infinite)) > furthest
        return np.where(self.is_unbounded, inf, np.where(is_fixed, 0, steps))

    @cached_property
    def inputs(self) -> list[Array]:
        """Returns the values of the operands."""
        return list(map(numbers, self.computation.operands, self.operands))

    @cached_property
    def expected_values(self) -> Array:
        return numbers(self.format, self.expected)

    def _estimate(self, asked: Array) -> Array:
        """Returns the real values of the `asked` results closely, for one of the `ESTIMATES`."""
        inputs = (np.broadcast_to(x, asked.shape)[asked] for x in self.inputs)
        return ESTIMATES[self._name](*(x.astype(np.longdouble) for x in inputs))

    @property
    def _name(self) -> str:
        """Returns the function whose real value this result is."""
        name = self.computation.name
        return ("sin", "cos")[self.position] if name == "sincos" else name

    def _clipped(self, x: Array) -> Array:
        """Returns the values with each infinity as the power of two above the finite numbers."""
        top = np.ldexp(x.dtype.type(1), self.format.bias + 1)
        clipped: Array = np.clip(x, -top, top)
        return clipped
