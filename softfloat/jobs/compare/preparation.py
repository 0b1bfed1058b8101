"""A kernel with its arguments: all that a comparison knows before anything runs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from softfloat.devices.grid import Grid
from softfloat.jobs.compare import words
from softfloat.jobs.compare.arguments import Contents, Value, label
from softfloat.jobs.compare.bench import Filled, Launch
from softfloat.jobs.compare.differences import Gauge
from softfloat.jobs.compare.oracle import Module
from softfloat.jobs.compare.store import Snapshot, Store
from softfloat.spec.formats import Array
from softfloat.tolerance.grading import Tolerance


class Prepared(NamedTuple):
    module: Module
    names: list[str]  # of the parameters
    values: list[Value]
    launch: Launch
    gauge: Gauge

    @classmethod
    def of(
        cls,
        module: Module,
        arguments: Sequence[Any],
        grid: Grid,
        seed: int,
        store: Store,
        ulp: float,
        nan_bits: bool,
    ) -> Prepared:
        parameters, items = module.entry.parameters, math.prod(grid.global_size)
        names = [label(*pair) for pair in enumerate(parameters)]
        values = words.bind(arguments, parameters, module.entry.name, items, seed)
        stored = [
            Filled(name, v.array.nbytes, store.put_array(v.array)) if isinstance(v, Contents) else v
            for name, v in zip(names, values, strict=True)
        ]
        buffers = {i: value for i, value in enumerate(values) if isinstance(value, Contents)}
        pixels = bool(ulp and module.unmodelled)
        gauge = Gauge(store, buffers, Tolerance(nan_bits=nan_bits, ulps=ulp, covers_pixels=pixels))
        return cls(module, names, values, Launch(store, stored, grid), gauge)

    def arrays(self, snapshot: Snapshot) -> dict[int, Array]:
        """Each with the type and shape that its argument has."""
        store, buffers = self.launch.store, self.gauge.buffers
        return {i: store.array(contents, buffers[i].array) for i, contents in snapshot.items()}
