"""Serves a device that softfloat cannot reach: saves a kernel's inputs, and reads its results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.devices.base import Alias, Local
from softfloat.errors import SoftfloatError
from softfloat.jobs.compare import buffer_files
from softfloat.jobs.compare.arguments import Contents, fitted, has_floats, typed
from softfloat.jobs.compare.image_words import format_word
from softfloat.jobs.compare.layouts import described, holds
from softfloat.jobs.compare.pointers import word_of
from softfloat.jobs.compare.runner import DeviceView
from softfloat.jobs.compare.workload import Workload
from softfloat.jobs.store import Snapshot
from softfloat.spec.formats import Array
from softfloat.spec.images import Image, Sampler
from softfloat.system.files import PathLike


def save(workload: Workload, expected: Sequence[Snapshot], path: PathLike) -> None:
    """Writes the arguments and the expected buffers, first the fused and then any unfused ones."""
    module, names, launch = workload.module, workload.names, workload.launch
    arrays: dict[str, Array] = {}
    keys = buffer_files.saved_names(buffer_files.INPUT, names)
    for key, value, parameter in zip(keys, workload.values, module.entry.parameters, strict=True):
        if isinstance(value, Contents):
            array = value.array
        elif value is None or isinstance(value, Alias):
            array = np.array(word_of(value, names))
        elif isinstance(value, Sampler):
            array = np.array(str(value))
        elif isinstance(value, Local):
            array = np.array(value.nbytes, np.uint32)
        else:
            array = typed(np.frombuffer(value, np.uint8), parameter.dtype)
        arrays[key] = array
    formats = buffer_files.saved_names(buffer_files.FORMAT, names)
    for i, (_, _, image, _) in workload.comparer.buffers.items():
        arrays |= {formats[i]: np.array(format_word(image))} if image else {}
    prefixes = (buffer_files.EXPECTED, buffer_files.UNFUSED)
    for prefix, before, after in zip(prefixes, [launch.inputs, *expected], expected, strict=False):
        changed = workload.arrays({i: after[i] for i in after if after[i] != before[i]})
        keys = buffer_files.saved_names(prefix, names)
        arrays |= {keys[i]: array for i, array in changed.items()}
    global_size, local_size = launch.grid.sizes
    description = {
        "entry": module.entry.name,
        "options": module.kernel.options,
        "parameters": [str(parameter) for parameter in module.entry.parameters],
        "global_size": global_size,
        "local_size": local_size,
        "profile": module.label,
    } | ({"offset": launch.grid.start} if launch.grid.start else {})
    buffer_files.save(path, arrays, description)


@dataclass(frozen=True)
class DumpReader:
    """Reads a program for a device that is not at hand, and of which nothing is known."""

    def read(self, program: Source) -> DeviceView:
        return DeviceView(program, None)


class Dump(ABC):
    """The results that a device gave at another time."""

    device = "none; the results were dumped elsewhere"  # as the report names it
    reader = DumpReader()
    twin: str | None = None  # a device of this machine that has the same name and driver

    @abstractmethod
    def read(self, workload: Workload, expected: Snapshot) -> Snapshot:
        """Puts the device's buffers in the workload's store, given those of the model."""


@dataclass
class DumpedFiles(Dump):
    """The files or arrays that a user gave. All that the model changes must be among them."""

    results: buffer_files.Results

    def read(self, workload: Workload, expected: Snapshot) -> Snapshot:
        inputs, names, got = workload.launch.inputs, workload.names, {}
        changed = [i for i in inputs if expected[i] != inputs[i]]
        for position, value in buffer_files.dumped(self.results, names, changed):
            try:
                got[position] = workload.launch.store.put_array(_fitting(workload, position, value))
            except SoftfloatError as error:
                raise SoftfloatError(f"in the results, {names[position]} {error}") from None
        return got


def _fitting(workload: Workload, position: int, value: Any) -> Array:
    """Returns a dumped result as an array, or refuses one that does not fit its buffer."""
    wanted = workload.values[position]
    if not isinstance(wanted, Contents):
        raise SoftfloatError("has no buffer of its own")
    if isinstance(value, buffer_files.RawBytes):
        array = value.data
    elif wanted.image:
        array = _texels(value, wanted.array)
    else:
        contents = fitted(value, workload.module.entry.parameters[position])
        assert isinstance(contents, Contents)
        array = contents.array
        are_floats = has_floats(contents.element) and has_floats(wanted.element)
        is_bytes = workload.module.entry.parameters[position].points_to_bytes
        if is_bytes and are_floats and not holds(contents.element, wanted.element):
            raise SoftfloatError(f"needs {described(wanted.element)}, not {described(array.dtype)}")
    if array.nbytes != wanted.array.nbytes:
        raise SoftfloatError(f"has {array.nbytes:,} bytes, and its buffer {wanted.array.nbytes:,}")
    return array


def _texels(value: Any, like: Array) -> Array:
    """Returns the dumped texels of an image, which are bytes or have the type of its channels."""
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, np.uint8)
    array = np.asarray(value.array if isinstance(value, Image) else value)
    if array.dtype not in (like.dtype, np.uint8):
        raise SoftfloatError(f"needs {like.dtype} or bytes, not {array.dtype}")
    return array
