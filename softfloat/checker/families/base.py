"""What the checker asks of a family, with the answers for one that has nothing particular."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from softfloat.checker import cts
from softfloat.checker.numbers import Dyadic, last_place
from softfloat.checker.suspects import Suspect, Trial
from softfloat.formats import Array, Float
from softfloat.model import Model


class Family:
    def suspects(self, model: Model) -> Iterator[Suspect]:
        """Its usual mistakes."""
        return iter(())

    def ties(self, model: Model) -> Callable[[Trial], Array] | None:
        """A test for the cases that are exact ties and went the other way, if there can be any."""
        return None

    def cts_test(self, exact: Model) -> cts.Test:
        return (cts.MathTest if isinstance(exact.operation.operand, Float) else cts.Test)(exact)

    def open_flags(self, model: Model, operands: Sequence[Array]) -> Array:
        """The flags that IEEE 754 lets an implementation raise or not, tininess aside."""
        return np.zeros(len(operands[0]), np.uint8)


class RoundingFamily(Family):
    """One whose operations round an exact value once."""

    def exact_value(self, model: Model, *operands: Dyadic) -> Dyadic:
        """Only its lowest bit matters."""
        raise NotImplementedError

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
