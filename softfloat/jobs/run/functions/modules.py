"""Compiles one function of an LLVM module, and only what it needs, for this processor."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.mangling import Demangled, demangle
from softfloat.devices import retarget
from softfloat.devices.jit import host_machine, jit
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions.base import Computed, UserFunction, has_c_name
from softfloat.jobs.run.functions.loop import CallLoop, Convention, conventions
from softfloat.model.models import Model
from softfloat.system.files import read_whole


@dataclass(frozen=True)
class _Extracted(UserFunction):
    """This is a function of an LLVM module, with only what it needs."""

    text: str
    convention: Convention

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        """Compiles it with no passes of our own, since the module is what is being checked."""
        machine = host_machine()
        engine = jit(retarget.for_machine(self.text, self.name, machine), machine)
        return CallLoop(
            model, engine.get_function_address(retarget.MOVED), self.convention, flags, owner=engine
        )


def extract(path: str, symbol: str, model: Model) -> UserFunction:
    """Returns a function of a module. An OpenCL builtin may go by its plain name."""
    module, name = _read(path), f"{path}:{symbol}"
    defined = {f.name: f for f in module.functions if not f.is_declaration}
    overloads = (
        function
        for mangled, function in defined.items()
        if demangle(mangled) == Demangled(symbol, model.operation.operand)
    )
    candidates = [defined[symbol]] if symbol in defined else list(overloads)
    if not candidates:
        raise SoftfloatError(f"{path} defines no function {symbol} for {model.operation.operand}")
    function = candidates[0]
    convention = _convention(function, model, name)
    moved = retarget.extracted(module, function.name, lambda space: 0)
    if missing := retarget.unresolved(moved, partial(hasattr, ctypes.CDLL(None))):
        raise SoftfloatError(
            f"{name} needs {', '.join(missing[:12])}, which neither the module nor C's library has"
        )
    return _Extracted(name, path, str(moved), convention, is_c=has_c_name(function.name))


def _read(path: str) -> Any:
    data = read_whole(path, llvm_tools.MAX_MODULE)
    if (
        llvm_tools.is_bitcode(data)
        and (llvm_tools.bitcode_version(data) or 0) <= llvm_tools.VERSION
    ):
        with suppress(RuntimeError):  # far quicker than by way of text
            return llvm.parse_bitcode(data)
    return llvm_tools.parse(llvm_tools.text_of(data, path)[0], path)


def _convention(function: Any, model: Model, name: str) -> Convention:
    signature = model.operation.signature
    types = [
        function.global_value_type.get_function_return(),
        *(x.type for x in function.arguments),
    ]
    returned, *given = ("ptr" if kind.is_pointer else str(kind) for kind in types)
    found = f"{returned} ({', '.join(given)})"
    wanted: dict[str, Convention] = {}
    for convention in conventions(signature):
        wanted.setdefault(convention.prototype(signature, convention.type_of, "ptr"), convention)
    if found not in wanted:
        choices = " or ".join(wanted)
        raise SoftfloatError(f"{name} is {found}, but {model.operation} needs {choices}")
    return wanted[found]
