"""Puts a kernel together with its arguments, before anything runs."""

from __future__ import annotations

import math
from typing import Any

from softfloat.codegen.ir.source import Source
from softfloat.devices.grid import Grid
from softfloat.jobs.compare.arguments import Contents, label
from softfloat.jobs.compare.binding import bind
from softfloat.jobs.compare.differences import Comparer
from softfloat.jobs.compare.options import KernelInputs, Matching, RewriteRequest
from softfloat.jobs.compare.oracle import ModelledKernel
from softfloat.jobs.compare.runner import Launch, StoredBuffer
from softfloat.jobs.compare.store import Snapshot, Store
from softfloat.spec.formats import Array
from softfloat.tolerance.grading import Tolerance

_LARGEST_GROUP = 4096


class Workload:
    """A kernel, its arguments and its range, with the rules by which its results are compared."""

    def __init__(
        self,
        source: Source,
        inputs: KernelInputs,
        matching: Matching,
        rewrite: RewriteRequest,
        store: Store,
    ) -> None:
        self.inputs, self.matching, self.rewrite = inputs, matching, rewrite
        self.module = module = ModelledKernel(source, matching.profile, matching.ftz)
        entry = module.entry
        grid = Grid.of(inputs.global_size, inputs.local_size, entry.required_group, _LARGEST_GROUP)

        items = math.prod(grid.global_size)
        self.names = [label(*pair) for pair in enumerate(entry.parameters)]
        self.values = bind(inputs.arguments, entry.parameters, entry.name, items, inputs.seed)
        buffers = {i: value for i, value in enumerate(self.values) if isinstance(value, Contents)}
        stored: list[Any] = list(self.values)
        for i, (array, _) in buffers.items():
            stored[i] = StoredBuffer(self.names[i], array.nbytes, store.put_array(array))
        self.launch = Launch(store, stored, grid)

        tolerance = Tolerance(nan_bits=matching.nan_bits, ulps=matching.ulp)
        self.comparer = Comparer(store, buffers, tolerance)

        # The device runs `as_run`, in which the model's bodies stand at the `replaced` sites.
        # It may treat the fmuladd sites that are left in any of the ways in `fusings`.
        self.replaced = module.chosen(rewrite.all_ops, rewrite.only) if rewrite.is_wanted else []
        self.fusings = module.choices(self.replaced, matching.fmuladd)
        self.as_run = module.kernel
        if rewrite.is_wanted:
            self.as_run = module.replacing(self.replaced, self.fusings[0].usual)

    def arrays(self, snapshot: Snapshot) -> dict[int, Array]:
        """Returns the snapshot's buffers, each with the type and shape that its argument has."""
        store, buffers = self.launch.store, self.comparer.buffers
        return {i: store.array(digest, buffers[i].array) for i, digest in snapshot.items()}
