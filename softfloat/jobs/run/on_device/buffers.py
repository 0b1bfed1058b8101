"""The buffers and kernels of a device that judges itself. Cases and results stay there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.script import LLVMScript, OpenCLScript
from softfloat.devices.base import Buffer, Device, LoadedKernel
from softfloat.devices.grid import MAX_SIZE, PORTABLE_GROUP
from softfloat.devices.guards import MARGIN
from softfloat.jobs.run.harness import GROUP, Harness, poison
from softfloat.jobs.run.job import Job
from softfloat.jobs.run.on_device import kernels
from softfloat.jobs.run.on_device.kernels import BITS, NO_BIT
from softfloat.model.models import Model
from softfloat.spec.formats import U32, U64, UNSIGNED_OF_WIDTH, Array, Format
from softfloat.vectors.stream import BATCH

# On a GPU, launches grow until they hide the host's share of the work.
LONG_ENOUGH = 8e-3  # seconds
LARGEST_BUFFER = 1 << 31  # a kernel may reckon its offsets in signed 32 bits


class Bench:
    wrong: Buffer  # a mask
    _rivals: dict[Model, list[Buffer]]  # their results

    def __init__(self, job: Job, device: Device, harness: Harness, model: Model) -> None:
        self._device, self._harness, self._stream = device, harness, job.stream
        self._model, self._nan_bits = model, job.tolerance.nan_bits
        # Words of another width than a body of ours, so that one miscompilation cannot hit both.
        body_is_wide = device.is_64_bit and job.kernel is None and not job.native
        self._int64 = device.supports(U64) and not body_is_wide
        self._formats = [port.format for port in model.signature.outputs]
        self._exact = Model.of(
            model.operation, rounding=model.rules.rounding, fpu=model.rules.fpu.name
        )
        self._programs: dict[tuple[Any, ...], LoadedKernel] = {}
        self._settings = device.buffer(4 * len(kernels.Setting))
        self._noise = [self._filled(poison(fmt, BATCH)) for fmt in self._formats]
        self._chosen, self._taken = device.buffer(8 * BATCH), device.buffer(8 * BATCH)
        self._make_room(BATCH)
        while self._fill(range(self.size)) < LONG_ENOUGH and self._can_grow():
            self._make_room(2 * self.size)
        self.compare()
        self.count(self.wrong)
        self.touch(np.zeros(1, np.int64))
        self.is_marked(np.zeros(1, np.int64))

    def prepare(self, rivals: Sequence[Model]) -> None:
        for rival in set(rivals) - self._rivals.keys():
            self._program(kernels.expecting, rival, self._strides)
            self._rivals[rival] = self._results()
        self._rivals = {rival: self._rivals[rival] for rival in rivals}

    def launch(self, numbers: range, complement: bool = False) -> None:
        """Makes the cases, and runs the kernel under test on them."""
        self._fill(numbers, complement)
        self._harness.launch(self._buffers, self._items(len(numbers)))

    def compare(self) -> None:
        """Marks in `wrong` the cases that differ, and the undefined ones that hold poison."""
        self._compare(self._nothing, self.undefined, self._expected)

    def compare_with(self, rival: Model) -> None:
        self._compare(self._excused, self._nothing, self._rivals[rival])

    def count(self, mask: Buffer) -> int:
        if mask is self._nothing:
            return 0
        items = self._count // BITS**2
        self._run((kernels.counting,), [self._settings, mask, self._sums], items)
        return int(self._sums.read(np.uint32, 0, items).sum())

    def marked(self) -> Iterator[Array]:
        """The positions in `wrong`, in order."""
        words = self.wrong.read(np.uint32, 0, self._count // BITS)
        places = np.flatnonzero(words)
        marks = words[places]
        return (places[marks >> bit & 1 != 0] + bit * len(words) for bit in range(BITS))

    def is_marked(self, positions: Array) -> Array:
        bits, places = np.divmod(positions, self._count // BITS)
        marked: Array = self._touch(self.wrong, U32, places) >> bits & 1 != 0
        return marked

    def touch(self, positions: Array, bits: Sequence[Array] | None = None) -> list[Array]:
        """The results at up to a batch of positions, whose `bits` are then inverted."""
        lanes = self._model.operation.lanes
        places = (kernels.address(positions, lanes, stride) for stride in self._strides)
        each: Sequence[Array | int] = bits or [NO_BIT] * len(self._formats)
        return list(map(self._touch, self._outputs, self._formats, places, each))

    def require_intact(self) -> None:
        for guarded in self._guarded:
            guarded.require_intact(self._harness.program.name)

    @property
    def _strides(self) -> tuple[int, ...]:
        return tuple(self._harness.strides)

    def _items(self, count: int) -> int:
        return -(-count // (self._model.operation.lanes * GROUP)) * GROUP

    def _can_grow(self) -> bool:
        size, room = 2 * self.size, min(LARGEST_BUFFER, self._device.largest_buffer - 2 * MARGIN)
        return (
            self._device.unit.is_gpu
            and size < MAX_SIZE
            and 2 * max(buffer.nbytes for buffer in self._buffers) <= room
            and self._items(size) <= self._harness.most_items
            and all(size <= p.most_groups[0] * PORTABLE_GROUP for p in self._programs.values())
        )

    def _make_room(self, size: int) -> None:
        self.size = size  # cases in a launch
        self._guarded = self._harness.buffers(self._items(size))
        self._buffers = [guarded.buffer for guarded in self._guarded]
        outputs = len(self._formats)
        self._outputs = self._buffers[:outputs]
        self._operands = self._buffers[outputs:][: self._model.operation.arity]
        self._expected = self._results()
        self._rivals = {}
        self._nothing = self._filled(np.zeros(size // BITS, np.uint32))
        self.wrong, self._sums = map(self._device.buffer, (size // 8, size // 8 // BITS))
        self._masks = {
            model: self._device.buffer(size // 8)
            for model in (self._model, self._exact)
            if model.undefined_ranges
        }
        self.undefined = self._masks.get(self._model, self._nothing)
        self._excused = self._masks.get(self._exact, self._nothing)

    def _results(self) -> list[Buffer]:
        return [self._device.buffer(self.size * fmt.bits // 8) for fmt in self._formats]

    def _filled(self, array: Array) -> Buffer:
        buffer = self._device.buffer(array.nbytes)
        buffer.write(array)
        return buffer

    def _fill(self, numbers: range, complement: bool = False) -> float:
        """Everything that depends on the operands alone. Gives the device's seconds."""
        self._count = count = len(numbers)
        high, low = divmod(numbers.start, 1 << 32)
        self._settings.write(np.array([low, high, count, complement], np.uint32))
        settings, strides = self._settings, self._strides
        triples = zip(self._noise, self._expected, self._outputs, strict=True)
        buffers = [settings, *self._operands, *(buffer for triple in triples for buffer in triple)]
        generating = kernels.generating, self._stream, self._model, strides, self._nan_bits
        seconds = self._run(generating, buffers, count)
        for model, mask in self._masks.items():
            marking = kernels.marking_undefined, model, strides
            self._run(marking, [settings, self._operands[0], mask], count // BITS)
        for rival, results in self._rivals.items():
            self._run((kernels.expecting, rival, strides), [*self._operands, *results], count)
        return seconds

    def _compare(self, spared: Buffer, inverted: Buffer, expected: Sequence[Buffer]) -> None:
        comparing = kernels.comparing, self._model, self._strides, self._nan_bits
        buffers = [self._settings, spared, inverted, self.wrong, *expected, *self._outputs]
        self._run(comparing, buffers, self._count // BITS)

    def _touch(
        self, buffer: Buffer, fmt: Format, places: Array, bits: Array | int = NO_BIT
    ) -> Array:
        items = len(places) + -len(places) % PORTABLE_GROUP
        chosen = np.full((items, 2), (places[0], NO_BIT), np.uint32)
        chosen[: len(places), 0], chosen[: len(places), 1] = places, bits
        self._chosen.write(chosen)
        touching = kernels.touching, UNSIGNED_OF_WIDTH[fmt.bits]
        self._run(touching, [self._chosen, buffer, self._taken], items)
        return self._taken.read(fmt.bits_dtype, 0, len(places))

    def _run(self, kernel: tuple[Any, ...], buffers: Sequence[Buffer], items: int) -> float:
        return self._program(*kernel).launch(buffers, items)

    def _program(self, write: Callable[..., None], *arguments: Any) -> LoadedKernel:
        if (key := (write, *arguments)) not in self._programs:
            script = (LLVMScript if self._device.takes_ir else OpenCLScript)(self._int64)
            write(script, *arguments)
            kernel = Source(script.form, script.text().encode(), "the judge", wrapper.ENTRY)
            self._programs[key] = self._device.load(kernel)
        return self._programs[key]
