"""Runs many native operations in one kernel, and judges each. This happens in a child process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from softfloat import core
from softfloat.codegen.ir.mangling import opencl_pragmas
from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.script import LLVMScript, OpenCLScript
from softfloat.devices.base import Device, Unsupported, open_device
from softfloat.errors import SoftfloatError
from softfloat.jobs.native import native_function
from softfloat.jobs.run.harness import GROUP
from softfloat.jobs.survey.readings import Probe, Reading, Route, measured
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.reports.checks import Check
from softfloat.spec.formats import UNSIGNED_OF_WIDTH, Array, Format
from softfloat.spec.profiles import faults_of
from softfloat.spec.signature import Port
from softfloat.vectors.stream import Stream

_opened = lru_cache(maxsize=1)(open_device)


def plan(name: str) -> tuple[str, list[Probe], list[Reading]]:
    """The device's name, what can run there, and what needs a type that it lacks."""
    device, probes, skips = _opened(name), [], []
    for number, operation in enumerate(all_operations()):
        found = list(_probes(device, 2 * number, operation))
        if lacking := [fmt for fmt in operation.signature.formats if not device.supports(fmt)]:
            check = Check("", skipped=f"this device does not support {lacking[0]}")
            skips += [probe.reading(check) for probe in found]
        else:
            probes += found
    return device.unit.name, probes, skips


def _probes(device: Device, order: int, operation: Operation) -> Iterator[Probe]:
    """Beside LLVM's instruction, the builtin shows which libclc the compiler has."""
    model = Model.of(operation)
    with suppress(Unsupported):  # there is no native form to run
        native = native_function(model, f"native{order}", device.takes_ir, device.has_builtins)
        yield Probe(order, operation, Route.NATIVE, native)
        if native.form == "ll" and faults_of(operation.function.name):
            builtin = native_function(model, f"native{order + 1}", False, device.has_builtins)
            yield Probe(order + 1, operation, Route.BUILTIN, builtin)


def by_halves(
    read: Callable[[Sequence[Probe]], list[Reading]], probes: Sequence[Probe], error: SoftfloatError
) -> list[Reading]:
    """For a group that failed, until each operation at fault stands alone."""
    if half := len(probes) // 2:
        return read(probes[:half]) + read(probes[half:])
    if isinstance(error, Unsupported):
        return [probes[0].reading(Check("", skipped=str(error)))]
    return [probes[0].reading(Check("", error=str(error)))]


def read(name: str, count: int, probes: Sequence[Probe]) -> list[Reading]:
    core.set_threads(1)
    numbers = range(count + -count % GROUP)
    operands = [Stream(probe.operation).operands(numbers) for probe in probes]
    try:
        results = _launched(_opened(name), probes, operands)
    except SoftfloatError as error:
        return by_halves(partial(read, name, count), probes, error)
    readings = [
        measured(probe, *(tuple(x[:count] for x in columns) for columns in both))
        for probe, *both in zip(probes, operands, results, strict=True)
    ]
    if len(probes) == 1:
        return readings
    pairs = zip(probes, readings, strict=True)
    return [_confirmed(name, count, probe, reading) for probe, reading in pairs]


def _confirmed(name: str, count: int, probe: Probe, reading: Reading) -> Reading:
    """A driver may garble an operation only in a large kernel, so one that fails runs alone.

    There is no need if a profile gives every one of its results.
    """
    if reading.check.ok or reading.profiles:
        return reading
    [alone] = read(name, count, [probe])
    return replace(alone, differs_among_others=alone.check != reading.check)


def _launched(
    device: Device, probes: Sequence[Probe], operands: Sequence[Sequence[Array]]
) -> list[list[Array]]:
    """All the columns of one width share a buffer, since a kernel can have few."""
    script, items = (
        (LLVMScript if probes[0].native.form == "ll" else OpenCLScript)(False),
        len(operands[0][0]),
    )
    widths = sorted({fmt.bits for probe in probes for fmt in probe.operation.signature.formats})
    buffers = {bits: script.buffer(UNSIGNED_OF_WIDTH[bits]) for bits in widths}
    columns: dict[int, list[Array]] = defaultdict(list)

    def placed(fmt: Format, column: Array) -> tuple[Port, Port]:
        start = len(columns[fmt.bits]) * items
        columns[fmt.bits].append(column)
        return buffers[fmt.bits], script.word(lambda item: item + start, script.item)

    outputs: list[list[tuple[int, int]]] = []  # the width and the number of each column
    for probe, given in zip(probes, operands, strict=True):
        signature, (form, text, declarations) = probe.operation.signature.portable(), probe.native
        pairs = zip(signature.inputs, given, strict=True)
        inputs = [script.load(*placed(port.format, column)) for port, column in pairs]
        prelude = opencl_pragmas(signature.formats) if form == "cl" else declarations
        outputs.append([])
        for value in script.call_defined(f"native{probe.order}", signature, inputs, *prelude, text):
            fmt = value.format
            outputs[-1].append((fmt.bits, len(columns[fmt.bits])))
            script.store(*placed(fmt, np.zeros(items, fmt.bits_dtype)), value)

    program = device.load(Source(script.form, script.text().encode(), "its kernel", wrapper.ENTRY))
    memory = {bits: device.buffer(len(columns[bits]) * items * bits // 8) for bits in widths}
    for bits, buffer in memory.items():
        buffer.write(np.concatenate(columns[bits]))
    program.launch(list(memory.values()), items)
    filled = {
        bits: buffer.read(f"u{bits // 8}").reshape(-1, items) for bits, buffer in memory.items()
    }
    return [[filled[bits][number] for bits, number in places] for places in outputs]
