"""Defines a coverage model, and numbers its tasks.

A feature is a property of a case, such as its guard bit. A cross is a list of features, and each
combination of their values is a task.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from softfloat.spec.formats import Array
from softfloat.vectors.coverage.features import ABSENT, Features, operand_features
from softfloat.vectors.stream_spec import StreamSpec


class CoverageModel(NamedTuple):
    """The function that computes a family's features, and the crosses of them to cover.

    A cross names its features with " x " between them. {each} stands for each operand in turn.
    """

    features: Callable[..., Features]
    first: Sequence[str]  # the default set takes these next after the pairs
    later: Sequence[str] = ()


class Cross(NamedTuple):
    """Some features that are covered in combination, and the numbers of their tasks."""

    names: tuple[str, ...]
    rank: int  # 0 for a pair of coarse features, then 1 and 2 for a model's first and later
    tasks: range


class Tasks:
    """Numbers all the tasks of one coverage model, whether they are feasible or not."""

    def __init__(self, spec: StreamSpec, model: CoverageModel) -> None:
        self.spec, self._model = spec, model
        self._values = self.features([np.zeros(0)] * spec.arity)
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
        texts = (cross.format(each=name) for cross in crosses for name in self.spec.names)
        return [tuple(text.split(" x ")) for text in dict.fromkeys(texts)]

    def _shape(self, names: Sequence[str]) -> list[int]:
        return [len(self._values[name].values) for name in names]

    def features(self, operands: Sequence[Array]) -> Features:
        found: Features = {}
        # The planner keeps operands of different widths in one array, of the widest type.
        formats = self.spec.formats
        operands = [x.astype(fmt.bits_dtype) for x, fmt in zip(operands, formats, strict=True)]
        for name, fmt, patterns in zip(self.spec.names, formats, operands, strict=True):
            found |= operand_features(name, fmt, patterns)
        return found | self._model.features(self.spec, *operands)

    def of(self, operands: Sequence[Array]) -> Array:
        """Returns each case's task in each cross, or `count` where it has none."""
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
        """Returns the value that a task gives to each feature of its cross."""
        cross = next(cross for cross in self.crosses if task in cross.tasks)
        codes = map(int, np.unravel_index(task - cross.tasks.start, self._shape(cross.names)))
        return {n: self._values[n].values[code] for n, code in zip(cross.names, codes, strict=True)}
