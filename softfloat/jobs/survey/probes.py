"""Runs many native operations in one kernel, and checks each. This happens in a child process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, pairwise

import numpy as np

from softfloat import core
from softfloat.codegen.ir.source import Source
from softfloat.codegen.printers import wrapper
from softfloat.codegen.printers.script import LLVMScript, OpenCLScript
from softfloat.devices.base import Device, Unsupported
from softfloat.devices.launcher import Column, Launcher, Memory, cached_device
from softfloat.errors import SoftfloatError
from softfloat.jobs.native import native_function
from softfloat.jobs.run.harness import GROUP
from softfloat.jobs.survey.measurements import Measurement, Probe, Route, measured
from softfloat.model.models import Model
from softfloat.model.operations import Operation, all_operations
from softfloat.reports.baseline import changes
from softfloat.reports.checks import Check
from softfloat.spec.formats import UNSIGNED_OF_WIDTH, Array, Format
from softfloat.spec.profiles import faults_of
from softfloat.spec.signature import Port
from softfloat.vectors.stream import Stream


def plan(name: str, options: tuple[str, ...] = ()) -> tuple[str, list[Probe], list[Measurement]]:
    """Returns the device's name, the probes that can run there, and those that must be skipped."""
    device, probes, skips = cached_device(name), [], []
    for number, operation in enumerate(all_operations()):
        found = [x._replace(options=options) for x in _probes(device, 2 * number, operation)]
        if lacking := [fmt for fmt in operation.signature.formats if not device.supports(fmt)]:
            check = Check("", skipped=f"this device does not support {lacking[0]}")
            skips += [probe.measurement(check) for probe in found]
        else:
            probes += found
    return device.unit.name, probes, skips


def _probes(device: Device, order: int, operation: Operation) -> Iterator[Probe]:
    """Yields the operation's native form, and its builtin if that can show a libclc's faults."""
    model = Model.of(operation)
    with suppress(Unsupported):  # there is no native form to run
        native = native_function(model, f"native{order}", device.takes_ir, device.has_builtins)
        yield Probe(order, operation, Route.NATIVE, native)
        if native.form == "ll" and faults_of(operation.function.name):
            builtin = native_function(model, f"native{order + 1}", False, device.has_builtins)
            yield Probe(order + 1, operation, Route.BUILTIN, builtin)


def by_halves(
    measure: Callable[[Sequence[Probe]], list[Measurement]],
    probes: Sequence[Probe],
    error: SoftfloatError,
) -> list[Measurement]:
    """Measures each half of a group that failed, or reports the error of a single operation.

    If both halves run, the operations fail only together, and each is reported for that.
    """
    if half := len(probes) // 2:
        found = measure(probes[:half]) + measure(probes[half:])
        is_explained = any(
            not m.check.cases or (m.among_others and m.among_others.error) for m in found
        )
        if is_explained or isinstance(error, Unsupported):
            return found
        return [m.worse_among_others(Check("", error=str(error))) for m in found]
    if isinstance(error, Unsupported):
        return [probes[0].measurement(Check("", skipped=str(error)))]
    return [probes[0].measurement(Check("", error=str(error)))]


def measure(name: str, count: int, probes: Sequence[Probe]) -> list[Measurement]:
    """Runs a group of probes on their first `count` cases, and returns what each one showed."""
    core.set_threads(1)
    numbers = range(count + -count % GROUP)
    operands = [Stream(probe.operation).operands(numbers) for probe in probes]
    try:
        device = cached_device(name)
        results = _launched(device, probes, operands)
    except SoftfloatError as error:
        return by_halves(partial(measure, name, count), probes, error)
    traits = device.traits(probes[0].options)
    measurements = [
        measured(probe, traits, _first(count, given), _first(count, own), missing[:count])
        for probe, given, (own, missing) in zip(probes, operands, results, strict=True)
    ]
    if len(probes) == 1:
        return measurements
    pairs = zip(probes, measurements, strict=True)
    return [_confirmed(name, count, probe, measurement) for probe, measurement in pairs]


def _first(count: int, columns: Sequence[Array]) -> tuple[Array, ...]:
    return tuple(column[:count] for column in columns)


def _confirmed(name: str, count: int, probe: Probe, measurement: Measurement) -> Measurement:
    """Runs a failing operation alone, since a driver may garble it only in a large kernel.

    What is worse in the large kernel is kept as a second check. There is no need to run it
    again if a profile gives every one of its results. Nor does a function of the library run again:
    dozens may fail on one device, and each is slow to compile.
    """
    if measurement.check.ok or measurement.profiles or measurement.is_of_library:
        return measurement
    [alone] = measure(name, count, [probe])
    if alone.check == measurement.check:
        return alone
    if alone.check.cases and changes([alone.check], [measurement.check]).worse:
        alone = alone.worse_among_others(measurement.check)
    return replace(alone, differs_among_others=True)


def _launched(
    device: Device, probes: Sequence[Probe], operands: Sequence[Sequence[Array]]
) -> list[tuple[list[Array], Array]]:
    """Runs the probes in one kernel. Returns each one's results, and its cases never written.

    A kernel can have few buffers, so all the columns of one width share one.
    """
    script = (LLVMScript if probes[0].native.form == "ll" else OpenCLScript)(False)
    widths = sorted({fmt.bits for probe in probes for fmt in probe.operation.signature.formats})
    buffers = {bits: script.buffer(UNSIGNED_OF_WIDTH[bits]) for bits in widths}
    items, nbytes = len(operands[0][0]), dict.fromkeys(widths, 0)
    inputs, outputs = list[Column](), list[Column]()

    def add_column(columns: list[Column], fmt: Format) -> tuple[Port, Port]:
        """Makes room for a column, and returns the buffer and the index of a work-item's value."""
        size, offset = fmt.bits // 8, nbytes[fmt.bits]
        columns.append(Column(widths.index(fmt.bits), fmt.bits_dtype, items, offset))
        nbytes[fmt.bits] += items * size
        return buffers[fmt.bits], script.word(lambda item: item + offset // size, script.item)

    for probe in probes:
        signature = probe.operation.signature.portable()
        given = [script.load(*add_column(inputs, port.format)) for port in signature.inputs]
        for value in script.call_defined(probe.native.callee, signature, given):
            script.store(*add_column(outputs, value.format), value)

    source = Source(script.form, script.text().encode(), "its kernel", wrapper.ENTRY)
    kernel = device.load(replace(source, options=probes[0].options))
    memory = [Memory(f"the buffer of {bits}-bit values", nbytes[bits]) for bits in widths]
    filled = dict(zip(inputs, chain.from_iterable(operands), strict=True))
    results, masks, _ = Launcher(device, kernel, memory).run_poisoned(outputs, filled, (items,))
    ends = accumulate((len(probe.operation.signature.outputs) for probe in probes), initial=0)
    return [(results[i:j], np.any(masks[i:j], axis=0)) for i, j in pairwise(ends)]
