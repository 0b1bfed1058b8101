"""Keeps the buffers and kernels with which a device checks itself. Cases stay on the device."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.script import LLVMScript, OpenCLScript
from softfloat.devices.base import Buffer, LoadedKernel
from softfloat.devices.grid import MAX_SIZE, PORTABLE_GROUP
from softfloat.devices.guards import MARGIN
from softfloat.devices.launcher import poison
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.harness import Harness
from softfloat.jobs.run.job import Job, Unreliable
from softfloat.jobs.run.on_device import kernels
from softfloat.jobs.run.on_device.kernels import BITS, NO_BIT
from softfloat.model.models import Model
from softfloat.spec.formats import U32, U64, UNSIGNED_OF_WIDTH, Array, Float, Format
from softfloat.tolerance.errors import ErrorMeter
from softfloat.vectors.stream import BATCH

# On a GPU, launches grow until they hide the host's share of the work.
LONG_ENOUGH = 8e-3  # seconds
LARGEST_BUFFER = 1 << 31  # a kernel may reckon its offsets in signed 32 bits


class DeviceBuffers:
    """This holds the operands, results and masks of one launch, and the kernels that use them."""

    wrong: Buffer  # the mask of the cases that the last comparison marked
    _candidates: dict[Model, list[Buffer]]  # the results of each

    def __init__(self, job: Job, harness: Harness, model: Model) -> None:
        device = harness.device
        self.device, self._harness, self._stream = device, harness, job.stream
        self._model, self._nan_bits = model, job.tolerance.nan_bits
        # The model's words have another width than those of softfloat's own body, so that one
        # miscompilation cannot hit both.
        body_is_wide = device.is_64_bit and job.kernel is None and not job.native
        self._int64 = device.supports(U64) and not body_is_wide
        self._formats = model.signature.output_formats
        self._exact = Model.of(
            model.operation, rounding=model.rules.rounding, fpu=model.rules.fpu.name
        )
        self._kernels: dict[tuple[Any, ...], LoadedKernel] = {}
        self._has_offsets = model.operation.function.is_of_library
        self.settings = device.buffer(4 * len(kernels.Setting))
        self.noise = [self._filled(poison(fmt.bits_dtype, BATCH)) for fmt in self._formats]
        self._chosen, self._taken = device.buffer(8 * BATCH), device.buffer(8 * BATCH)
        self._make_room(BATCH)
        while self._fill(range(self.size)) < LONG_ENOUGH and self._can_grow():
            self._make_room(2 * self.size)
        # Each of these compiles a kernel, which should not use up a shard's time limit.
        self.compare()
        self.count(self.wrong)
        self.touch(np.zeros(1, np.int64))
        self.is_marked(np.zeros(1, np.int64))

    def prepare(self, candidates: Sequence[Model]) -> None:
        """Compiles the kernels for these candidates, and keeps buffers for their results alone."""
        for candidate in set(candidates) - self._candidates.keys():
            self._loaded(kernels.expecting, candidate, self.strides)
            self._candidates[candidate] = self._results()
        self._candidates = {candidate: self._candidates[candidate] for candidate in candidates}

    def launch(self, numbers: range, complement: bool = False) -> None:
        """Makes the cases, and runs the kernel under test on them.

        The guard words are left for the caller to check, once for many launches.
        """
        self._fill(numbers, complement)
        if self._has_offsets and self.mark(self.offsets[0], 1, bits=1):
            self._settle(numbers, np.concatenate(list(self.marked())))
        self.launcher.run_unchecked(*self._harness.sizes(self._harness.items_for(len(numbers))))

    def compare(self, steps: int = 0) -> None:
        """Marks in `wrong` the cases that differ, and the undefined ones that hold poison.

        It passes over those that are within so many `steps`, as `is_within_steps` counts them.
        """
        self._compare(self._nothing, self.undefined, self.expected, steps)

    def mark(self, words: Buffer, wanted: int, bits: int = U32.mask) -> int:
        """Marks in `wrong`, and counts, the cases whose word has that value in those bits."""
        buffers = [self.settings, words, self.wrong]
        self.run((kernels.marking, bits, wanted), buffers, self._count // BITS)
        return self.count(self.wrong)

    def compare_with(self, candidate: Model) -> None:
        """Marks in `wrong` the cases whose results differ from the candidate's."""
        self._compare(self._excused, self._nothing, self._candidates[candidate])

    def count(self, mask: Buffer) -> int:
        """Returns how many cases the mask marks."""
        if mask is self._nothing:
            return 0
        items = self._count // BITS**2
        self.run((kernels.counting,), [self.settings, mask, self._sums], items)
        return int(self._sums.read(np.uint32, 0, items).sum())

    def marked(self) -> Iterator[Array]:
        """Yields arrays of the positions that `wrong` marks when the first is wanted, in order."""
        words = self.wrong.read(np.uint32, 0, self._count // BITS)
        places = np.flatnonzero(words != 0)
        marks = words[places]
        for bit in range(BITS):
            yield places[((marks >> bit) & 1) != 0] + bit * len(words)

    def is_marked(self, positions: Array) -> Array:
        """Tells for each of the positions whether `wrong` marks it."""
        bits, places = np.divmod(positions, self._count // BITS)
        marked: Array = (self.fetch(self.wrong, U32, places) >> bits) & 1 != 0
        return marked

    def touch(self, positions: Array, bits: Sequence[Array] | None = None) -> list[Array]:
        """Returns the results at up to a batch of positions, and then inverts any `bits` of
        them."""
        lanes = self._model.operation.lanes
        places = (kernels.address(positions, lanes, stride) for stride in self.strides)
        each: Sequence[Array | int] = bits or [NO_BIT] * len(self._formats)
        return list(map(self.fetch, self.outputs, self._formats, places, each))

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(self._harness.strides)

    def _can_grow(self) -> bool:
        """Tells whether the device is a GPU that could take twice as many cases in a launch."""
        size, room = 2 * self.size, min(LARGEST_BUFFER, self.device.largest_buffer - 2 * MARGIN)
        estimates = 4 * self.size if ErrorMeter.of(self._model) else 0  # their bytes
        return (
            self.device.unit.is_gpu
            and size < MAX_SIZE
            and 2 * max(estimates, *(buffer.nbytes for buffer in self._buffers)) <= room
            and self._harness.items_for(size) <= self._harness.most_items
            and all(size <= p.most_groups[0] * PORTABLE_GROUP for p in self._kernels.values())
        )

    def _make_room(self, size: int) -> None:
        """Replaces the buffers with ones for `size` cases."""
        self.size = size  # cases in a launch
        self.launcher = self._harness.launcher(self._harness.items_for(size))
        self._buffers = list(self.launcher.buffers.values())
        outputs = len(self._formats)
        self.outputs = self._buffers[:outputs]
        self._operands = self._buffers[outputs:][: self._model.operation.arity]
        self.expected = self._results()
        floats = [fmt for fmt in self._formats if isinstance(fmt, Float) and self._has_offsets]
        self.offsets = [self.device.buffer(4 * size) for _ in floats]
        self._candidates = {}
        self._nothing = self._filled(np.zeros(size // BITS, np.uint32))
        self.wrong, self._sums = map(self.device.buffer, (size // 8, size // 8 // BITS))
        self._masks = {
            model: self.device.buffer(size // 8)
            for model in (self._model, self._exact)
            if model.undefined_ranges
        }
        self.undefined = self._masks.get(self._model, self._nothing)
        self._excused = self._masks.get(self._exact, self._nothing)

    def _results(self) -> list[Buffer]:
        return [self.device.buffer(self.size * fmt.bits // 8) for fmt in self._formats]

    def _filled(self, array: Array) -> Buffer:
        buffer = self.device.buffer(array.nbytes)
        buffer.write(array)
        return buffer

    def _fill(self, numbers: range, complement: bool = False) -> float:
        """Computes all that depends on the operands alone, and returns the seconds to make them."""
        self._count = count = len(numbers)
        high, low = divmod(numbers.start, 1 << 32)
        self.settings.write(np.array([low, high, count, complement], np.uint32))
        settings, strides = self.settings, self.strides
        triples = zip(self.noise, self.expected, self.outputs, strict=True)
        buffers = [settings, *self._operands, *(buffer for triple in triples for buffer in triple)]
        generating = kernels.generating, self._stream, self._model, strides, self._nan_bits
        seconds = self.run(generating, buffers + self.offsets, count)
        for model, mask in self._masks.items():
            marking = kernels.marking_undefined, model, strides
            self.run(marking, [settings, self._operands[0], mask], count // BITS)
        for candidate, results in self._candidates.items():
            self.run((kernels.expecting, candidate, strides), [*self._operands, *results], count)
        return seconds

    def _settle(self, numbers: range, positions: Array) -> None:
        """Replaces the device's guesses at those positions with the results of the host's model."""
        results = self._model.results(*self._stream.at(numbers.start + positions))
        for buffer, column in zip(self.expected, results, strict=True):
            for row, position in enumerate(positions.tolist()):
                buffer.write(column[row : row + 1], position * column.itemsize)

    def _compare(
        self, spared: Buffer, inverted: Buffer, expected: Sequence[Buffer], steps: int = 0
    ) -> None:
        comparing = kernels.comparing, self._model, self.strides, self._nan_bits, steps
        buffers = [self.settings, spared, inverted, self.wrong, *expected, *self.outputs]
        self.run(comparing, buffers, self._count // BITS)

    def fetch(
        self, buffer: Buffer, fmt: Format, places: Array, bits: Array | int = NO_BIT
    ) -> Array:
        """Returns the buffer's elements at those places, and then inverts any `bits` of them."""
        items = len(places) + -len(places) % PORTABLE_GROUP
        chosen = np.full((items, 2), (places[0], NO_BIT), np.uint32)
        chosen[: len(places), 0], chosen[: len(places), 1] = places, bits
        self._chosen.write(chosen)
        touching = kernels.touching, UNSIGNED_OF_WIDTH[fmt.bits]
        self.run(touching, [self._chosen, buffer, self._taken], items)
        return self._taken.read(fmt.bits_dtype, 0, len(places))

    def run(self, kernel: tuple[Any, ...], buffers: Sequence[Buffer], items: int) -> float:
        """Launches a kernel, given as a function of `kernels` and that function's arguments."""
        return self._loaded(*kernel).launch(buffers, items)

    def _loaded(self, write: Callable[..., None], *arguments: Any) -> LoadedKernel:
        """Returns the kernel that `write` makes of the arguments, and compiles it only once."""
        if (key := (write, *arguments)) not in self._kernels:
            script = (LLVMScript if self.device.takes_ir else OpenCLScript)(self._int64)
            write(script, *arguments)
            kernel = Source(script.form, script.text().encode(), "the checks", wrapper.ENTRY)
            try:
                self._kernels[key] = self.device.load(kernel)
            except SoftfloatError as error:  # some are first needed in the middle of a run
                raise Unreliable(f"the device cannot run the checks: {error}") from None
        return self._kernels[key]
