"""Runs many native operations in one kernel, and judges each. This happens in a child process."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from softfloat import core
from softfloat.checker.gate.checks import Check
from softfloat.checker.judge import Judge
from softfloat.checker.report import Standard
from softfloat.codegen import wrapper
from softfloat.codegen.mangling import opencl_pragmas
from softfloat.codegen.script import LLVMScript, OpenCLScript
from softfloat.devices.base import Device, Unsupported, open_device
from softfloat.devices.kernel import Kernel
from softfloat.errors import SoftfloatError
from softfloat.formats import UNSIGNED_OF_WIDTH, Array, Float, Format
from softfloat.jobs.harness import GROUP
from softfloat.jobs.native import Native, native_function
from softfloat.literals import distance
from softfloat.model import Model
from softfloat.operations import Operation, all_operations
from softfloat.profiles import faults_of
from softfloat.signature import Port
from softfloat.vectors.cases import Cases
from softfloat.vectors.stream import Stream

_opened = lru_cache(maxsize=1)(open_device)


class Route(Enum):
    """The value follows the operation in a check's name."""

    NATIVE = ""
    BUILTIN = "builtin"  # where the native form is LLVM's instruction


@dataclass(frozen=True)
class Reading:
    order: int
    operation: Operation
    route: Route
    check: Check
    profiles: Sequence[str] = ()  # those that give every result
    cts_failures: int = 0
    cts_failures_flushing: int = 0  # if the device need not have subnormals
    subnormals: int = 0  # results that should be
    flushed: int = 0  # those of them that are zeros
    normals: int = 0  # cases whose operands and result are all normal
    inexact: int = 0  # those of them that mismatch
    ulps: int = 0  # their greatest distance from the correctly rounded result
    differs_among_others: bool = False  # in a kernel with other operations


class Probe(NamedTuple):
    order: int
    operation: Operation
    route: Route
    native: Native

    def reading(self, check: Check) -> Reading:
        name = " ".join(filter(None, [str(self.operation), self.route.value]))
        return Reading(self.order, self.operation, self.route, replace(check, name=name))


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
        _reading(probe, *(tuple(x[:count] for x in columns) for columns in both))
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

    program = device.load(Kernel(script.form, script.text().encode(), "its kernel", wrapper.ENTRY))
    memory = {bits: device.buffer(len(columns[bits]) * items * bits // 8) for bits in widths}
    for bits, buffer in memory.items():
        buffer.write(np.concatenate(columns[bits]))
    program.launch(list(memory.values()), items)
    filled = {
        bits: buffer.read(f"u{bits // 8}").reshape(-1, items) for bits, buffer in memory.items()
    }
    return [[filled[bits][number] for bits, number in places] for places in outputs]


def _reading(probe: Probe, operands: tuple[Array, ...], results: tuple[Array, ...]) -> Reading:
    operation, model = probe.operation, Model.of(probe.operation)
    judge = Judge(model, Standard(show=3))
    wrong = judge.add(Cases(operands, results))
    report = judge.report
    text = None if report.ok else str(report)
    check = replace(Check.of(report.to_dict()), text=text)

    def failures(may_flush: bool) -> int:
        if report.ok:
            return 0
        cts = Judge(model, Standard("cts", may_flush))
        return int(cts.verdicts(operands, results).wrong.sum())

    reading = replace(
        probe.reading(check),
        profiles=report.profiles,
        cts_failures=failures(False),
        cts_failures_flushing=failures(True),
    )
    fmt = operation.result
    if not isinstance(fmt, Float) or operation.operand is not fmt:
        return reading
    expected, got = model(*operands), results[0]
    subnormal = (fmt.magnitude(expected) < fmt.min_normal) & ~fmt.is_zero(expected)
    normal = np.all([_is_normal(fmt, x) for x in (*operands, expected)], axis=0)
    inexact = wrong[normal[wrong]]
    ulps = (distance(fmt, int(got[row]), int(expected[row])) for row in inexact)
    return replace(
        reading,
        subnormals=int(subnormal.sum()),
        flushed=int((subnormal & fmt.is_zero(got)).sum()),
        normals=int(normal.sum()),
        inexact=len(inexact),
        ulps=max((abs(x) for x in ulps if x is not None), default=0),
    )


def _is_normal(fmt: Float, patterns: Array) -> Array:
    magnitude = fmt.magnitude(patterns)
    normal: Array = (magnitude > fmt.min_normal) & (magnitude < fmt.infinity)
    return normal  # but for the least, which may be a tiny result rounded up
