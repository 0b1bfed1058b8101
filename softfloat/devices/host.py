"""This processor, through llvmlite's JIT. Work-items run one after another, so with no barriers."""

from __future__ import annotations

import ctypes
import mmap
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.ir.source import Source
from softfloat.devices import builtins
from softfloat.devices.base import Argument, Buffer, Device, LoadedKernel, Local, Unit, Unsupported
from softfloat.devices.entry import Entry
from softfloat.devices.grid import Grid
from softfloat.devices.retarget import DIMENSIONS, optimise, retargeted
from softfloat.spec.formats import Array

_FENCE = 64 << 20  # of address space on each side of a buffer, where any access is a crash
_TARGET = builtins.Target(lambda name, axis: f"%{axis} = load i32, ptr @{name}.{axis}", library="")


def _driver(parameters: int) -> str:
    """The function `k`. Its first argument holds the fields of a `Grid`, in order."""
    names = [f"{query}.{axis}" for query in builtins.QUERIES for axis in "xyz"]
    lines = [
        *(f"@{name} = internal global i32 0" for name in names),
        f"@{DIMENSIONS} = internal addrspace(1) global i32 0",
        f"define void @k(ptr %grid{''.join(f', ptr noalias %p{i}' for i in range(parameters))}) {{",
        "start:",
    ]
    fields = [f"{size}.{axis}" for size in ("global_size", "local_size") for axis in "xyz"]
    for i, field in enumerate([*fields, "dimensions"]):
        lines += [
            f"%at{i} = getelementptr i32, ptr %grid, i32 {i}",
            f"%{field} = load i32, ptr %at{i}, !range !{{i32 1, i32 -2147483648}}",
        ]
    lines += [f"store i32 %dimensions, ptr addrspace(1) @{DIMENSIONS}", "br label %loop.z"]
    for axis, outer, inner in (
        ("z", "start", "loop.y"),
        ("y", "loop.z", "loop.x"),
        ("x", "loop.y", "item"),
    ):
        lines += [
            f"loop.{axis}:",
            f"%global_id.{axis} = phi i32 [0, %{outer}], [%next.{axis}, %end.{axis}]",
            f"%local_id.{axis} = urem i32 %global_id.{axis}, %local_size.{axis}",
            f"%group_id.{axis} = udiv i32 %global_id.{axis}, %local_size.{axis}",
            f"%num_groups.{axis} = udiv i32 %global_size.{axis}, %local_size.{axis}",
            f"br label %{inner}",
        ]
    lines += ["item:", *(f"store i32 %{name}, ptr @{name}" for name in names), "{call}"]
    lines.append("br label %end.x")
    for axis, after in (("x", "end.y"), ("y", "end.z"), ("z", "done")):
        lines += [
            f"end.{axis}:",
            f"%next.{axis} = add nuw nsw i32 %global_id.{axis}, 1",
            f"%more.{axis} = icmp ult i32 %next.{axis}, %global_size.{axis}",
            f"br i1 %more.{axis}, label %loop.{axis}, label %{after}",
        ]
    return "\n".join([*lines, "done:", "ret void", "}"])


def host_machine(level: int = 3) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    return llvm.Target.from_default_triple().create_target_machine(
        cpu=cpu, features=features, opt=level
    )


def jit(module: Any, machine: Any) -> Any:
    """LLVM turns some instructions into calls of the compiler's library, and the JIT would crash
    on one that it cannot find."""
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
        for start in (0, _FENCE + size + -size % mmap.PAGESIZE):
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
        # LLVM vectorises no loop that calls such a function, so inlining it only costs time.
        text, scalars = re.subn(
            r"(?m)^(define .* noimplicitfloat)$", r"\1 noinline", kernel.as_ir()
        )
        entry, machine = Entry(kernel, text), host_machine(1 if scalars else 3)
        self.name, self.parameters = kernel.name, entry.parameters
        self.required_group = entry.required_group
        module = retargeted(entry, kernel.name, machine, _TARGET, _driver(len(self.parameters)))
        # The first round removes what keeps the loop from being vectorised.
        for level in (1,) if scalars else (3, 3):
            optimise(module, machine, level)
        self._engine = jit(module, machine)
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * (1 + len(self.parameters)))
        self._function = prototype(self._engine.get_function_address("k"))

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


DEVICE = Host
