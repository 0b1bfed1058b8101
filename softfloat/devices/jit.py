"""Compiles LLVM modules for this processor, with llvmlite's JIT."""

from __future__ import annotations

import ctypes
import re
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm

from softfloat.devices.base import Unsupported


def host_machine(level: int = 3) -> Any:
    """Returns llvmlite's target machine for this processor, at that level of optimisation."""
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
