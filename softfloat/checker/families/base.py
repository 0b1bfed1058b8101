"""Defines the base classes of the families, and the mistakes in rounding that several share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from softfloat.checker.hypotheses import Algorithm, Hypothesis, Region, Sample, computed
from softfloat.checker.numbers import Dyadic, last_place
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.reference.floats import value
from softfloat.spec.formats import Array, Float, Integer
from softfloat.spec.profiles import Fault
from softfloat.tolerance.numbers import model_of

DOUBLE_ROUNDING = "double rounding"
X87_BITS = 64


def rounding_mistakes(model: Model, formula: Algorithm | None = None) -> Iterator[Hypothesis]:
    """Yields the hypotheses that any arithmetic has: a lost sticky bit, and double rounding.

    `formula` is for an operation that NumPy's operators cannot express.
    """
    fmt, rounding = model.rules.result, model.rules.rounding
    if rounding in ("rte", "rtp", "rtn"):
        yield computed("sticky bit lost", partial(_without_sticky_bit, model), Region.NEAR)
    # Rounding twice does no harm if the first keeps more than twice the bits.
    if rounding == "rte" and np.finfo(np.longdouble).nmant + 1 == X87_BITS <= 2 * fmt.precision:
        algorithm = partial(_on_x87, formula or model.operation.function.formula)
        yield computed(
            DOUBLE_ROUNDING, algorithm, Region.NEAR if model.operation.arity < 3 else Region.ALL
        )


def _without_sticky_bit(model: Model, *operands: Array) -> Array:
    """Returns the results rounded as if all the bits below the guard bit were zero."""
    word, right = str(model.operation), model(*operands)
    truncated = model_of(word, "rtz", model.rules.ftz)(*operands)
    if model.rules.rounding == "rte":
        stays = (truncated & 1) == 0
    else:
        stays = model_of(word, "rna", model.rules.ftz)(*operands) == truncated
    results: Array = right - (stays & (right - truncated == 1))
    return results


def _on_x87(formula: Algorithm, *operands: Array) -> Array:
    """Returns the results rounded first to the x87's 64 bits, and then to binary64."""
    extended = (x.view(np.float64).astype(np.longdouble) for x in operands)
    return formula(*extended).astype(np.float64).view(np.uint64)


class Family:
    """A family answers the checker's questions. These defaults suit one with nothing special."""

    region = Region.NEAR  # the cases that a wrong rounding can affect

    def hypotheses(self, model: Model) -> Iterator[Hypothesis]:
        """Yields the mistakes that devices make in this family alone."""
        return iter(())

    def siblings(self, operation: Operation) -> list[Operation]:
        """Returns the other operations that a device might compute in place of a scalar one."""
        return [
            other
            for other in all_operations()
            if other.function.family == operation.function.family
            and other.signature == operation.signature
            and other != operation
        ]

    def ties(self, model: Model) -> Callable[[Sample], Array] | None:
        """Returns a test for exact ties that went the wrong way, or None if there can be none."""
        return None

    def shows(self, fault: Fault, sample: Sample) -> Array | None:
        """Marks which of the cases, each due to some libclc fault, are due to this fault.

        This is a shortcut. If it returns None, the checker interprets a model without the fault.
        """
        return None

    def output_causes(
        self, model: Model, expected: Sequence[Array], got: Array
    ) -> dict[str, Array]:
        """Returns, by cause, the cases that fit a wrong second output beside a right first."""
        return {}

    def numbers(self, operation: Operation, patterns: Sequence[int]) -> Sequence[Any] | None:
        """Returns the operands as `estimate` and `value` take them, or None if they cannot."""
        numbers = []
        for fmt, x in zip(operation.signature.input_formats, patterns, strict=True):
            if isinstance(fmt, Integer):
                numbers.append(Fraction(fmt.value(x)))
            elif isinstance(fmt, Float) and fmt.is_finite(x):
                numbers.append(value(fmt, x))
            else:
                return None
        return numbers

    def estimate(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        """Returns the exact value, or a number very near it if it is irrational."""
        return self.value(operation, *operands)

    def value(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        """Returns the value before any rounding or clamping, or None if it is not rational."""
        try:
            return Fraction(operation.function.formula(*operands))
        except (ZeroDivisionError, ValueError):  # at a pole, and outside the domain
            return None


class RoundingFamily(Family):
    """The operations of such a family round an exact value once, so they can have ties."""

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        """Returns the value before rounding. Only its lowest set bit needs to be right."""
        return operands[0]  # as for an operation that only rounds

    def last_place(self, sample: Sample) -> Array | int:
        """Returns the exponent of the step between the expected result and the device's."""
        fmt = sample.format
        if not isinstance(fmt, Float):
            return 0
        return np.minimum(last_place(fmt, sample.expected), last_place(fmt, sample.got))

    def ties(self, model: Model) -> Callable[[Sample], Array] | None:
        directed = [
            other for other in model.other_roundings() if other.rules.rounding in ("rtp", "rtn")
        ]
        is_nearest = model.rules.rounding in ("rte", "rna")
        return partial(self._is_other_side_of_tie, directed) if directed and is_nearest else None

    def _is_other_side_of_tie(self, directed: list[Model], sample: Sample) -> Array:
        up, down = (sample.results_of(other) == sample.got for other in directed)
        return sample.among(sample.wrong & (up | down), self._is_tie)

    def _is_tie(self, sample: Sample) -> Array:
        operands = map(Dyadic.of, sample.operand_formats, sample.operands)
        ties: Array = (
            self.exact_value(sample.model, *operands).lowest_bit == self.last_place(sample) - 1
        )
        return ties
