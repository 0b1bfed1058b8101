"""For a device that softfloat cannot reach: what to take there, and what comes back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from softfloat.devices.base import Local
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import exchange
from softfloat.jobs.compare.arguments import Contents, fitted, typed
from softfloat.jobs.compare.preparation import Prepared
from softfloat.jobs.compare.store import Snapshot
from softfloat.spec.formats import Array
from softfloat.system.files import PathLike


def save(prepared: Prepared, expected: Sequence[Snapshot], path: PathLike) -> None:
    """`expected` holds the fused results, and then any unfused ones."""
    module, names, values, launch, _ = prepared
    arrays: dict[str, Array] = {}
    for name, value, parameter in zip(names, values, module.entry.parameters, strict=True):
        if isinstance(value, Contents):
            array = value.array
        elif isinstance(value, Local):
            array = np.array(value.nbytes, np.uint32)
        else:
            array = typed(np.frombuffer(value, np.uint8), parameter.dtype)
        arrays[exchange.INPUT + name] = array
    prefixes = (exchange.EXPECTED, exchange.UNFUSED)
    for prefix, before, after in zip(prefixes, [launch.inputs, *expected], expected, strict=False):
        changed = prepared.arrays({i: after[i] for i in after if after[i] != before[i]})
        arrays |= {prefix + names[i]: array for i, array in changed.items()}
    global_size, local_size = launch.grid.sizes
    description = {
        "entry": module.entry.name,
        "options": module.kernel.options,
        "parameters": [str(parameter) for parameter in module.entry.parameters],
        "global_size": global_size,
        "local_size": local_size,
        "profile": module.label,
    }
    exchange.save(path, arrays, description)


def read(prepared: Prepared, expected: Snapshot, results: exchange.Results) -> Snapshot:
    """It lacks only buffers that the model leaves alone."""
    inputs, names, got = prepared.launch.inputs, prepared.names, {}
    changed = [i for i in inputs if expected[i] != inputs[i]]
    for position, value in exchange.dumped(results, names, changed):
        try:
            got[position] = prepared.launch.store.put_array(_fitting(prepared, position, value))
        except SoftfloatError as error:
            raise SoftfloatError(f"in the results, {names[position]} {error}") from None
    return got


def _fitting(prepared: Prepared, position: int, value: Any) -> Array:
    wanted = prepared.values[position]
    if not isinstance(wanted, Contents):
        raise SoftfloatError("is no buffer")
    if isinstance(value, exchange.Raw):
        array = value.data
    else:
        contents = fitted(value, prepared.module.entry.parameters[position])
        assert isinstance(contents, Contents)
        array = contents.array
    if array.nbytes != wanted.array.nbytes:
        raise SoftfloatError(f"has {array.nbytes:,} bytes, and its buffer {wanted.array.nbytes:,}")
    return array
