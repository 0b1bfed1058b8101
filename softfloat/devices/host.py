"""This processor, through llvmlite's JIT. Work-items run one after another, so with no barriers."""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.builtins.stand_ins import DIMENSIONS, Platform
from softfloat.codegen.builtins.table import QUERIES
from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import INT, Value, pointer
from softfloat.codegen.printers.llvm_bodies import NO_FLOAT
from softfloat.devices.base import Argument, Buffer, Device, LoadedKernel, Local, Unit, Unsupported
from softfloat.devices.entry import Entry
from softfloat.devices.grid import Grid
from softfloat.devices.retarget import DRIVER, KernelCall, optimise, retargeted
from softfloat.spec.formats import Array

_FENCE = 64 << 20  # of address space on each side of a buffer, where any access is a crash
_SMALL = 16  # instructions: a function this short is always worth inlining
# The driver keeps the answer of each work-item function in a variable.
_ANSWERS = {
    (query, axis): Value(pointer(), f"@softfloat.{query}.{axis}")
    for query in QUERIES
    for axis in "xyz"
}
_PLATFORM = Platform(lambda builder, query, axis: builder.load(INT, _ANSWERS[query, axis]))


def _driver(parameters: int, call: KernelCall) -> Callee:
    """Writes the loops over a range. The first argument holds the fields of a `Grid`, in order."""
    builder, positive = Builder(), ", !range !{i32 1, i32 -2147483648}"
    grid = builder.parameter(pointer())
    places = [builder.parameter(pointer(), "noalias") for _ in range(parameters)]
    fields = [builder.load(INT, builder.address(INT, grid, i), positive) for i in range(7)]
    builder.store(fields[6], DIMENSIONS)
    answers: dict[tuple[str, str], Value] = {}
    with ExitStack() as loops:
        for axis, size, group in reversed([*zip("xyz", fields[:3], fields[3:6], strict=True)]):
            item = loops.enter_context(builder.loop(size))
            answers |= {
                ("global_id", axis): item,
                ("local_id", axis): builder.binary("urem", item, group),
                ("group_id", axis): builder.binary("udiv", item, group),
                ("global_size", axis): size,
                ("local_size", axis): group,
                ("num_groups", axis): builder.binary("udiv", size, group),
            }
        for question, answer in answers.items():
            builder.store(answer, _ANSWERS[question])
        call(builder, places)
    for variable in (*_ANSWERS.values(), DIMENSIONS):
        builder.variable(variable, "internal", "i32 0")
    return builder.define(DRIVER)


def host_machine(level: int = 3) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=cpu, features=features, opt=level
    )


def jit(module: Any, machine: Any) -> Any:
    """Compiles a module, and returns the engine that holds its code.

    LLVM turns some instructions into calls of the compiler's library. The JIT would crash on one
    that it cannot find, so this looks for them first.
    """
    with suppress(OSError):
        ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
    code = machine.emit_object(module)
    helpers = {x.decode() for x in re.findall(rb"__[a-z]+[hsdtxb][fi]\d(?=\0)", code)}
    if missing := sorted(name for name in helpers if not hasattr(ctypes.CDLL(None), name)):
        raise Unsupported(f"this kernel needs {', '.join(missing)} on host: install a newer libgcc")
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.set_object_cache(getbuffer_func=lambda _: code)  # or it would compile it again
    engine.finalize_object()
    return engine


class HostBuffer(Buffer):
    def __init__(self, nbytes: int, margin: int) -> None:
        super().__init__(nbytes, margin)
        size = nbytes + 2 * margin
        mapping = mmap.mmap(-1, size + 2 * _FENCE, mmap.MAP_PRIVATE)
        whole = np.frombuffer(mapping, np.uint8)
        protect = ctypes.CDLL(None).mprotect
        protect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
        for start in (0, _FENCE + size + (-size) % mmap.PAGESIZE):
            protect(whole.ctypes.data + start, len(whole[start : start + _FENCE]), 0)
        self._memory = whole[_FENCE : _FENCE + size]
        self.address: int = self._memory.ctypes.data + margin

    def _write(self, data: Array, position: int) -> None:
        self._memory[position : position + len(data)] = data

    def _read(self, data: Array, position: int) -> None:
        data[:] = self._memory[position : position + len(data)]


class HostKernel(LoadedKernel):
    largest_group = 4096

    def __init__(self, kernel: Source) -> None:
        entry = Entry(kernel)
        self.name, self.parameters = kernel.name, entry.parameters
        self.required_group = entry.required_group
        # LLVM vectorises no loop that calls a body of --all-ops, so inlining it only costs time.
        attributes = Metadata(entry.module).attributes
        ours = (f for name, f in entry.module.defined.items() if name.startswith("softfloat_"))
        scalars = [function for function in ours if NO_FLOAT in attributes(function)]
        for function in scalars:
            if len(function.body) > _SMALL:
                entry.verified.get_function(function.name).add_function_attribute("noinline")
        machine, driver = host_machine(1 if scalars else 3), partial(_driver, len(self.parameters))
        module = retargeted(entry, kernel.name, machine, _PLATFORM, driver)
        # The first round removes what keeps the loop from being vectorised.
        for level in (1,) if scalars else (3, 3):
            optimise(module, machine, level)
        self._engine = jit(module, machine)
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (1 + len(self.parameters)))
        self._function = prototype(self._engine.get_function_address(DRIVER))

    def _launch(self, arguments: Sequence[Argument], grid: Grid) -> float:
        fields = np.array([*grid.global_size, *grid.local_size, grid.dimensions], np.int32)
        places = [_in_memory(argument) for argument in arguments]
        start = time.perf_counter()
        self._function(fields.ctypes.data, *(place.address for place in places))
        return time.perf_counter() - start


def _in_memory(argument: Argument) -> HostBuffer:
    if isinstance(argument, Local):
        return HostBuffer(argument.nbytes, 0)
    if isinstance(argument, bytes):
        buffer = HostBuffer(len(argument), 0)
        buffer.write(np.frombuffer(argument, np.uint8))
        return buffer
    assert isinstance(argument, HostBuffer)
    return argument


class Host(Device):
    is_64_bit = True
    largest_buffer = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE

    @staticmethod
    def units() -> list[Unit]:
        return [
            Unit(f"{llvm.get_host_cpu_name()}, by LLVM {llvm.llvm_version_info[0]}'s JIT", False)
        ]

    def load(self, kernel: Source) -> LoadedKernel:
        return HostKernel(kernel)

    def _buffer(self, nbytes: int, margin: int) -> Buffer:
        return HostBuffer(nbytes, margin)


class ModelDevice(Host):
    """The host as `compare` uses it to compute the expected results."""


DEVICE = Host
