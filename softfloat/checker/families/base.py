"""What the checker asks of a family, with the answers for one that has nothing particular."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from softfloat.checker.numbers import Dyadic, last_place
from softfloat.checker.suspects import Reach, Suspect, Trial, Way, computed
from softfloat.model.models import Model
from softfloat.model.operations import Operation
from softfloat.spec.formats import Array, Float
from softfloat.spec.profiles import Fault
from softfloat.tolerance.numbers import model_of

DOUBLE_ROUNDING = "double rounding"
X87_BITS = 64


def rounding_mistakes(model: Model, formula: Way | None = None) -> Iterator[Suspect]:
    """Those of any arithmetic. `formula` is for one that NumPy's operators cannot express."""
    fmt, rounding = model.rules.result, model.rules.rounding
    if rounding in ("rte", "rtp", "rtn"):
        yield computed("sticky bit lost", partial(_without_sticky_bit, model), Reach.NEAR)
    # Rounding twice does no harm if the first keeps more than twice the bits.
    if rounding == "rte" and np.finfo(np.longdouble).nmant + 1 == X87_BITS <= 2 * fmt.precision:
        way = partial(_on_x87, formula or model.operation.function.formula)
        yield computed(DOUBLE_ROUNDING, way, Reach.NEAR if model.operation.arity < 3 else Reach.ALL)


def _without_sticky_bit(model: Model, *operands: Array) -> Array:
    """Rounded as if all that lies below the guard bit were zero."""
    word, right = str(model.operation), model(*operands)
    truncated = model_of(word, "rtz", model.rules.ftz)(*operands)
    if model.rules.rounding == "rte":
        stays = truncated & 1 == 0
    else:
        stays = model_of(word, "rna", model.rules.ftz)(*operands) == truncated
    results: Array = right - (stays & (right - truncated == 1))
    return results


def _on_x87(formula: Way, *operands: Array) -> Array:
    extended = (x.view(np.float64).astype(np.longdouble) for x in operands)
    return formula(*extended).astype(np.float64).view(np.uint64)


class Family:
    def reach(self, model: Model) -> Reach:
        """That of a wrong rounding."""
        return Reach.NEAR

    def suspects(self, model: Model) -> Iterator[Suspect]:
        """Its usual mistakes."""
        return iter(())

    def ties(self, model: Model) -> Callable[[Trial], Array] | None:
        """A test for the cases that are exact ties and went the other way, if there can be any."""
        return None

    def shows(self, fault: Fault, trial: Trial) -> Array | None:
        """Which of these cases, each due to some libclc fault, are due to this one.

        A shortcut: without it, a model that lacks the fault is interpreted.
        """
        return None

    def output_causes(
        self, model: Model, expected: Sequence[Array], got: Array
    ) -> dict[str, Array]:
        """For a further output that is wrong while the first is right."""
        return {}

    def is_up_to_fpu(self, model: Model, operands: Sequence[Array], expected: Array) -> Array:
        """The cases whose result can differ between FPUs."""
        fmt = model.operation.result
        return fmt.is_nan(expected) if isinstance(fmt, Float) else np.zeros(len(expected), bool)

    def estimate(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        """The value, or a number very near it if it is irrational."""
        return self.value(operation, *operands)

    def value(self, operation: Operation, *operands: Fraction) -> Fraction | None:
        """Before any rounding or clamping. None unless it is a rational number."""
        try:
            return Fraction(operation.function.formula(*operands))
        except ZeroDivisionError:
            return None


class RoundingFamily(Family, ABC):
    """One whose operations round an exact value once."""

    @abstractmethod
    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        """Only its lowest bit matters."""

    def last_place(self, trial: Trial) -> Array | int:
        """The exponent of the step between the expected result and the device's."""
        fmt = trial.format
        if not isinstance(fmt, Float):
            return 0
        return np.minimum(last_place(fmt, trial.expected), last_place(fmt, trial.got))

    def ties(self, model: Model) -> Callable[[Trial], Array] | None:
        directed = [
            other for other in model.other_roundings() if other.rules.rounding in ("rtp", "rtn")
        ]
        is_nearest = model.rules.rounding in ("rte", "rna")
        return partial(self._is_other_side_of_tie, directed) if directed and is_nearest else None

    def _is_other_side_of_tie(self, directed: list[Model], trial: Trial) -> Array:
        up, down = (trial.results_of(other) == trial.got for other in directed)
        return trial.among(trial.wrong & (up | down), self._is_tie)

    def _is_tie(self, trial: Trial) -> Array:
        fmt = trial.model.operation.operand
        value = self.exact_value(trial.model, *(Dyadic.of(fmt, x) for x in trial.operands))
        ties: Array = value.lowest_bit == self.last_place(trial) - 1
        return ties
