"""This processor, through llvmlite's JIT."""

from __future__ import annotations

import ctypes
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm

from softfloat.devices.base import Device, Launch, Unit
from softfloat.devices.kernel import Kernel
from softfloat.devices.retarget import retargeted
from softfloat.devices.signature import NAMES
from softfloat.errors import SoftfloatError
from softfloat.formats import Array
from softfloat.operations import Operation

_GLOBAL_ID = """\
  %current = load i64, ptr @softfloat.item
  %narrow = trunc nuw nsw i64 %current to i32
  %is_first = icmp eq i32 %dimension, 0
  %id = select i1 %is_first, i32 %narrow, i32 0"""
_DRIVER = """
@softfloat.item = internal global i64 0
define void @k(i32 %items, ptr noalias %out, ptr noalias %a, ptr noalias %b, ptr noalias %c) {
start:
  %few = and i32 %items, 2147483647
  %count = zext i32 %few to i64
  br label %test
test:
  %i = phi i64 [0, %start], [%next, %item]
  %more = icmp ult i64 %i, %count
  br i1 %more, label %item, label %done
item:
  store i64 %i, ptr @softfloat.item
  {call}
  %next = add nuw nsw i64 %i, 1
  br label %test
done:
  ret void
}
"""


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
    helpers = set(re.findall(r"\b__[a-z]+[hsdtxb][fi]\d\b", machine.emit_assembly(module.clone())))
    if missing := sorted(name for name in helpers if not hasattr(ctypes.CDLL(None), name)):
        raise SoftfloatError(
            f"this kernel needs {', '.join(missing)} on host: install libgcc 12 or later"
        )
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


class Host(Device):
    @staticmethod
    def units() -> list[Unit]:
        return [
            Unit(f"{llvm.get_host_cpu_name()}, by LLVM {llvm.llvm_version_info[0]}'s JIT", False)
        ]

    def load(self, kernel: Kernel, operation: Operation) -> Launch:
        machine = host_machine()
        engine = jit(retargeted(kernel, operation, machine, _GLOBAL_ID, _DRIVER), machine)
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_int, *[ctypes.c_void_p] * len(NAMES))

        def launch(items: int, out: Array, operands: Sequence[Array]) -> float:
            function = prototype(engine.get_function_address("k"))
            addresses = [array.ctypes.data for array in (out, *operands)]
            start = time.perf_counter()
            function(items, *addresses)
            return time.perf_counter() - start

        return launch


DEVICE = Host
