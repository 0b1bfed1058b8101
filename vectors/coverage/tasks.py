"""A coverage model: features, and the crosses of them whose combinations are its tasks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array
from softfloat.vectors.coverage.features import ABSENT, Features, operand_features
from softfloat.vectors.subject import Subject


class Model(NamedTuple):
    """Crosses name their features with " x " between them. {each} is each operand in turn."""

    features: Callable[..., Features]
    first: Sequence[str]  # the default set takes these next after the pairs
    later: Sequence[str] = ()


class Cross(NamedTuple):
    names: tuple[str, ...]
    rank: int  # 0 for a pair of coarse features, then 1 and 2 for a model's first and later
    tasks: range


class Tasks:
    """Numbers the tasks of one subject's model, feasible or not."""

    def __init__(self, subject: Subject, model: Model) -> None:
        self.subject, self._model = subject, model
        self._values = self.features([np.zeros(0, subject.operand.bits_dtype)] * subject.arity)
        coarse = [name for name, feature in self._values.items() if not feature.fine]
        ranks: list[Sequence[tuple[str, ...]]] = [
            list(combinations(coarse, 2)),
            *map(self._spelled, (model.first, model.later)),
        ]
        self.crosses: list[Cross] = []
        self.count = 0
        for rank, crosses in enumerate(ranks):
            for names in crosses:
                start, self.count = self.count, self.count + math.prod(self._shape(names))
                self.crosses.append(Cross(names, rank, range(start, self.count)))

    def _spelled(self, crosses: Sequence[str]) -> list[tuple[str, ...]]:
        texts = (cross.format(each=name) for cross in crosses for name in self.subject.names)
        return [tuple(text.split(" x ")) for text in dict.fromkeys(texts)]

    def _shape(self, names: Sequence[str]) -> list[int]:
        return [len(self._values[name].values) for name in names]

    def features(self, operands: Sequence[Array]) -> Features:
        found: Features = {}
        for name, patterns in zip(self.subject.names, operands, strict=True):
            found |= operand_features(name, self.subject.operand, patterns)
        return found | self._model.features(self.subject, *operands)

    def of(self, operands: Sequence[Array]) -> Array:
        """For each cross and each case, its task, or `count` if it has none."""
        # An absent feature makes any number that it is part of negative.
        codes = {
            name: np.where(feature.codes == ABSENT, -self.count, feature.codes)
            for name, feature in self.features(operands).items()
        }
        tasks = np.empty((len(self.crosses), len(operands[0])), np.int32)
        for row, cross in zip(tasks, self.crosses, strict=True):
            number = codes[cross.names[0]]
            for name, size in zip(cross.names[1:], self._shape(cross.names[1:]), strict=True):
                number = number * size + codes[name]
            row[:] = np.where(number < 0, self.count, number + cross.tasks.start)
        return tasks

    def describe(self, task: int) -> dict[str, object]:
        cross = next(cross for cross in self.crosses if task in cross.tasks)
        codes = map(int, np.unravel_index(task - cross.tasks.start, self._shape(cross.names)))
        return {n: self._values[n].values[code] for n, code in zip(cross.names, codes, strict=True)}
