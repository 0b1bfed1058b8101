"""Runs many trials in one kernel, and grades each. This happens in a child process."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from softfloat import core
from softfloat.codegen.ir.builder import Builder
from softfloat.codegen.ir.options import DEFAULT_MODES
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import INT, Type, Value, holding, pointer
from softfloat.codegen.printers import wrapper
from softfloat.codegen.rewriter import Rewriter
from softfloat.devices.launcher import Column, Launcher, Memory, cached_device
from softfloat.jobs.vouching.expressions import TURNS, written
from softfloat.jobs.vouching.trials import ITEMS, Operands, Trial
from softfloat.spec.formats import Array, Format
from softfloat.spec.trust import Level, Trust

_NAME = "the kernel of trials"


def as_written(
    device: str, trials: Sequence[Trial], launches: int, known: Trust | None
) -> list[Level]:
    """Returns the level that each trial bears out in the device's own instructions."""
    kernel, levels = _Kernel(device, trials), [Level.EXACT] * len(trials)
    for results in kernel.results(kernel.text, DEFAULT_MODES, launches):
        found = (trial.level(given, got, known) for trial, given, got in results)
        levels = list(map(min, levels, found))
    return levels


def as_rewritten(
    device: str, trials: Sequence[Trial], trust: Trust, options: tuple[str, ...]
) -> list[Level]:
    """Returns EXACT for each trial to which a trusted rewrite gives the model's bits, else NONE."""
    kernel = _Kernel(device, trials)
    [results] = kernel.results(Rewriter(kernel.text, trust=trust, name=_NAME).text(), options, 1)
    return [
        Level.EXACT if x.has_models_bits(given, got) else Level.NONE for x, given, got in results
    ]


class _Kernel:
    """This kernel has a buffer for each type, which holds a column for each operand and result.

    No two trials share a load, since a compiler fuses or reorders only what has no other use.
    """

    def __init__(self, device: str, trials: Sequence[Trial]) -> None:
        core.set_threads(1)
        self._device, self._trials = cached_device(device), trials
        self._builder = builder = Builder()
        self._buffers: dict[Type, Value] = {}
        self._lengths = Counter[Type]()
        self._inputs, self._outputs = list[Column](), list[Column]()
        size = Type(f"i{self._device.size_bits}")
        self._item = builder.resized(wrapper.global_id(builder, size=size), INT)
        # A compiler cannot tell that the work-items are too few to add anything to this.
        turns = builder.binary("add", builder.binary("lshr", self._item, 20), TURNS)
        for trial in trials:
            given = {x: self._loaded(x.format, trial.lanes) for x in trial.loaded}
            result, fmt = written(builder, trial.expression, given, turns), trial.expression.format
            lanes = builder.lanes(builder.resized(result, holding(fmt, trial.lanes)))
            for lane, place in zip(
                lanes, self._places(self._outputs, fmt, len(lanes)), strict=True
            ):
                builder.store(lane, place)
        self.text = wrapper.spir_module(builder, size, self._records())

    def _records(self) -> str:
        """Returns clang's records of the parameters, without which PoCL sees no kernel."""
        formats = (kind.require_format(signed=True) for kind in self._buffers)
        types = [f'!"{fmt.opencl}*"' for fmt in formats]
        alike = {"addr_space": "i32 1", "access_qual": '!"none"', "type_qual": '!"restrict"'}
        records = {name: [x] * len(types) for name, x in alike.items()}
        records |= {"type": types, "base_type": types}
        return " ".join(f"!kernel_arg_{name} !{{{', '.join(x)}}}" for name, x in records.items())

    def _loaded(self, fmt: Format, lanes: int) -> Value:
        values = [
            self._builder.load(holding(fmt), x) for x in self._places(self._inputs, fmt, lanes)
        ]
        return self._builder.gathered(values, holding(fmt, lanes).lanes)

    def _places(self, columns: list[Column], fmt: Format, lanes: int) -> list[Value]:
        """Adds a column, and returns the address of each of a work-item's lanes in it."""
        builder, kind = self._builder, holding(fmt)
        if kind not in self._buffers:
            self._buffers[kind] = builder.parameter(pointer(1), "noalias")
        position, start = list(self._buffers).index(kind), self._lengths[kind]
        columns.append(Column(position, fmt.bits_dtype, ITEMS * lanes, start * fmt.bits // 8))
        self._lengths[kind] += ITEMS * lanes
        indices = (builder.binary("add", self._item, start + ITEMS * x) for x in range(lanes))
        return [builder.address(kind, self._buffers[kind], x, inbounds=True) for x in indices]

    def results(
        self, text: str, options: tuple[str, ...], launches: int
    ) -> Iterator[list[tuple[Trial, Operands, Array]]]:
        """Compiles this kernel or a rewrite of it. Yields each launch's operands and results."""
        kernel = self._device.load(
            Source("ll", text.encode(), _NAME, wrapper.ENTRY, options=options)
        )
        memory = [Memory(f"the buffer of {x}", n * x.bits // 8) for x, n in self._lengths.items()]
        launcher = Launcher(self._device, kernel, memory)
        for launch in range(launches):
            operands = [trial.operands(launch) for trial in self._trials]
            pairs = zip(self._trials, operands, strict=True)
            values = (given[x] for trial, given in pairs for x in trial.loaded)
            for column, cases in zip(self._inputs, values, strict=True):
                column.write(launcher.buffers[column.position], cases)
            launcher.run((ITEMS,))
            results = (column.read(launcher.buffers[column.position]) for column in self._outputs)
            yield list(zip(self._trials, operands, results, strict=True))
