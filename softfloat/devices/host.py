"""Runs kernels on this processor through llvmlite's JIT, as `host` and as the model's device."""

from __future__ import annotations

import copy
import ctypes
import math
import mmap
import os
import platform
import threading
import time
from collections.abc import Sequence
from functools import cache, cached_property, partial

import llvmlite.binding as llvm
import numpy as np

from softfloat.codegen.builtins.stand_ins import Platform
from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.metadata import Metadata
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import Type
from softfloat.codegen.printers.llvm_bodies import NO_FLOAT
from softfloat.devices import host_driver
from softfloat.devices.base import (
    Argument,
    Buffer,
    Device,
    ImageBuffer,
    LoadedKernel,
    Local,
    Tail,
    Unit,
)
from softfloat.devices.entry import Entry
from softfloat.devices.grid import Grid
from softfloat.devices.host_checks import BODY_PREFIX, Checks
from softfloat.devices.host_images import HostImage
from softfloat.devices.jit import host_machine, jit
from softfloat.devices.retarget import DRIVER, optimise, retargeted
from softfloat.errors import SoftfloatError
from softfloat.spec.formats import Array
from softfloat.spec.images import Sampler

_FENCE = 64 << 20  # of address space on each side of a buffer, where any access is a crash
_SMALL = 16  # instructions: a function this short is always worth inlining
_STACK = 1 << 20  # bytes for each work-item of a kernel with barriers
_LONG_DOUBLE = {"x86_64": "x86_fp80", "aarch64": "fp128"}.get(platform.machine(), "double")
_PLATFORM = Platform(host_driver.query, host_driver.barrier, long_double=Type(_LONG_DOUBLE))
# These promises are untrue of a function during which a check stops, or other work-items run.
_UNTRUE_WITH_CHECKS = ("willreturn", "speculatable")
_UNTRUE_WITH_BARRIERS = ("noalias", "norecurse", "nosync", "nocallback")


class HostBuffer(Buffer):
    """Memory of this process, between two wide regions in which any access is a crash."""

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
    """A kernel that the JIT has compiled, inside the driver that runs it over a range.

    Unless it `may_alias`, LLVM is told that its buffers do not overlap, so that loops vectorise.
    """

    largest_group = 4096
    _is_backwards = False

    def __init__(self, kernel: Source, is_model: bool = False, may_alias: bool = False) -> None:
        entry = Entry(kernel)
        self._source, self._is_model, self._may_alias = kernel, is_model, may_alias
        self.name, self.parameters = kernel.name, entry.parameters
        self.required_group = entry.required_group
        checks = Checks(entry.module, entry.name, kernel.name)
        self._errors, self._has_barriers = checks.errors, checks.has_barriers
        ignored = list(syntax.RELAXATIONS if is_model else ()) + ["noalias"] * may_alias
        if checks.errors:
            entry.verified = llvm_tools.parse(checks.text(), kernel.name)
            ignored += _UNTRUE_WITH_CHECKS + (_UNTRUE_WITH_BARRIERS if checks.has_barriers else ())
        has_scalar_bodies = _keep_bodies_apart(entry, optimises=not is_model)
        machine = host_machine(1 if has_scalar_bodies else 3)
        needs = host_driver.Needs(checks.has_barriers, may_alias, is_reversible=is_model)
        driver = partial(host_driver.driver, self.parameters, needs)
        own = _PLATFORM._replace(is_model=is_model)
        module = retargeted(entry, kernel.name, machine, own, driver, checks.functions, ignored)
        # The first round removes what keeps the loop from being vectorised.
        for level in (1,) if has_scalar_bodies else (3, 3):
            optimise(module, machine, level)
        self._engine = jit(module, machine)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * (2 + len(self.parameters)))
        self._function = prototype(self._engine.get_function_address(DRIVER))

    def backwards(self) -> HostKernel:
        """Returns the model's kernel with its work-items in the opposite order."""
        assert self._is_model
        other = copy.copy(self)
        other._is_backwards = True
        return other

    @cached_property
    def _for_aliases(self) -> HostKernel:
        return HostKernel(self._source, self._is_model, may_alias=True)

    def _launch(self, arguments: Sequence[Argument], grid: Grid) -> float:
        if not self._may_alias and any(isinstance(argument, Tail) for argument in arguments):
            return self._for_aliases._launch(arguments, grid)
        sizes = *grid.global_size, *grid.local_size, grid.dimensions, *grid.offset
        fields = np.array([*sizes, self._is_backwards], "i4")
        places = [_in_memory(argument) for argument in arguments]
        states = self._coroutines(math.prod(grid.local_size)) if self._has_barriers else np.empty(0)
        start = time.perf_counter()
        error = self._function(fields.ctypes.data, states.ctypes.data, *map(_address, places))
        if error:
            raise SoftfloatError(self._errors[error])
        return time.perf_counter() - start

    def _coroutines(self, count: int) -> Array:
        """Returns the states of that many new coroutines."""
        function = self._engine.get_function_address(host_driver.COROUTINE)
        stacks = [_stack(threading.get_ident(), number).address for number in range(count)]
        return host_driver.new_coroutines(function, stacks, _STACK)


@cache
def _stack(thread: int, number: int) -> HostBuffer:
    """Returns a work-item's stack. Kernels share them, since a process may have few mappings."""
    return HostBuffer(_STACK, 0)


def _keep_bodies_apart(entry: Entry, optimises: bool) -> bool:
    """Keeps the long bodies of --all-ops from being inlined, and tells whether it has any bodies.

    LLVM vectorises no loop that calls such a body, so inlining it only costs time. Unless it
    `optimises` them, they compile two to four times as fast, and run about a third slower.
    """
    attributes = Metadata(entry.module).attributes
    ours = (f for name, f in entry.module.defined.items() if name.startswith(BODY_PREFIX))
    scalars = [function for function in ours if NO_FLOAT in attributes(function)]
    for function in scalars:
        if len(function.body) > _SMALL and "alwaysinline" not in attributes(function):
            body = entry.verified.get_function(function.name)
            body.add_function_attribute("noinline")
            # LLVM's unoptimised code for x86 flushes a subnormal bfloat that it passes.
            if not (optimises or "bfloat" in function.header.rest):
                body.add_function_attribute("optnone")
    return bool(scalars)


def _in_memory(argument: Argument) -> Buffer | Tail | HostImage | Sampler | None:
    """Returns the memory through which the driver takes an argument."""
    if isinstance(argument, Local):
        return HostBuffer(argument.nbytes, 0)
    if isinstance(argument, bytes):
        buffer = HostBuffer(len(argument), 0)
        buffer.write(np.frombuffer(argument, np.uint8))
        return buffer
    if isinstance(argument, ImageBuffer):
        return HostImage(argument.layout, argument.texels)
    return argument


def _address(place: Buffer | Tail | HostImage | Sampler | None) -> int:
    if isinstance(place, Tail):
        return _address(place.buffer) + place.offset
    if isinstance(place, Sampler):
        return place.bits
    return place.address if isinstance(place, HostBuffer | HostImage) else 0


class Host(Device):
    """This processor, with the C library's mathematical functions."""

    is_64_bit = True
    largest_buffer = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE

    @staticmethod
    def units() -> list[Unit]:
        return [
            Unit(f"{llvm.get_host_cpu_name()}, by LLVM {llvm.llvm_version_info[0]}'s JIT", False)
        ]

    def version(self) -> str:
        return f"{platform.libc_ver()} {llvm.get_host_cpu_features().flatten()}"

    def load(self, kernel: Source) -> LoadedKernel:
        return HostKernel(kernel)

    def _buffer(self, nbytes: int, margin: int) -> Buffer:
        return HostBuffer(nbytes, margin)


class ModelDevice(Host):
    """The host as `compare` uses it to compute the expected results.

    Each builtin that is left in a kernel gets the model's body, and fast-math flags and float
    attributes are ignored.
    """

    def load(self, kernel: Source) -> LoadedKernel:
        return HostKernel(kernel, is_model=True, may_alias=True)


DEVICE = Host
