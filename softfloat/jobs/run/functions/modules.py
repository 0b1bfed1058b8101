"""One function of an LLVM module, and only what it needs, for this processor."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen import llvm_tools
from softfloat.codegen.ir import mangling
from softfloat.devices.host import host_machine, jit
from softfloat.errors import SoftfloatError
from softfloat.jobs.run.functions.base import Computed, UserFunction
from softfloat.jobs.run.functions.loop import CONVENTIONS, CallLoop, Convention
from softfloat.model.models import Model
from softfloat.system.files import read_whole

_ENTRY = "softfloat.function"
_OLD_TARGET = re.compile(
    r'^target .*| "(?:target-cpu|target-features|tune-cpu)"="[^"]*"|,? addrspace\(\d+\)'
    r'|(?<= )(?:spir_func|ptx_device) |(c?"[^"]*")',
    re.MULTILINE,
)
_OTHER_TARGETS = ("llvm.amdgcn.", "llvm.r600.", "llvm.nvvm.", "llvm.spv.")


@dataclass(frozen=True)
class _Extracted(UserFunction):
    name: str
    text: str
    convention: Convention
    file: str | None = None

    def load(self, model: Model, flags: bool) -> Callable[..., Computed]:
        """With no passes of our own, since the module is what is being checked."""
        module, machine = llvm_tools.parse(self.text, self.name), host_machine()
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        engine = jit(module, machine)
        return CallLoop(
            model, engine.get_function_address(_ENTRY), self.convention, flags, owner=engine
        )


def extract(path: str, symbol: str, model: Model) -> UserFunction:
    """An OpenCL builtin may go by its plain name."""
    module, name = _read(path), f"{path}:{symbol}"
    defined = {f.name: f for f in module.functions if not f.is_declaration}
    overloads = (
        function
        for mangled, function in defined.items()
        if mangling.demangle(mangled) == (symbol, model.operation.operand, 1)
    )
    candidates = [defined[symbol]] if symbol in defined else list(overloads)
    if not candidates:
        raise SoftfloatError(f"{path} defines no function {symbol} for {model.operation.operand}")
    function = candidates[0]
    convention = _convention(function, model, name)

    # New names keep LLVM from taking a function for libm's, or calling it for an instruction.
    for number, value in enumerate([*defined.values(), *module.global_variables]):
        if not value.is_declaration and not value.name.startswith("llvm."):
            value.name, value.linkage = f"given.{number}", "internal"
    function.name, function.linkage = _ENTRY, "external"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_symbols_pass()
    options = llvm.create_pipeline_tuning_options()
    passes.run(module, llvm.create_pass_builder(host_machine(), options))
    _require_resolved(module, name)
    return _Extracted(name, _OLD_TARGET.sub(lambda m: m[1] or "", str(module)), convention, path)


def _read(path: str) -> Any:
    data = read_whole(path, llvm_tools.MAX_MODULE)
    if llvm_tools.is_bitcode(data):
        with suppress(RuntimeError):  # far quicker than by way of text
            return llvm.parse_bitcode(data)
    return llvm_tools.parse(llvm_tools.text_of(data, path)[0], path)


def _convention(function: Any, model: Model, name: str) -> Convention:
    inputs, (result, *others) = model.operation.signature
    found = re.sub(r" addrspace\(\d+\)", "", str(function.global_value_type))
    wanted: dict[str, Convention] = {}
    for convention in CONVENTIONS:
        parameters = [convention.type_of(fmt) for _, fmt in inputs] + ["ptr" for _ in others]
        spelled = f"{convention.type_of(result.format)} ({', '.join(parameters)})"
        wanted.setdefault(spelled, convention)
    if found not in wanted:
        choices = " or ".join(wanted)
        raise SoftfloatError(f"{name} is {found}, but {model.operation} needs {choices}")
    return wanted[found]


def _require_resolved(module: Any, name: str) -> None:
    process = ctypes.CDLL(None)
    missing = [
        value.name
        for value in (*module.functions, *module.global_variables)
        if value.is_declaration
        and (
            value.name.startswith(_OTHER_TARGETS)
            or not (value.name.startswith("llvm.") or hasattr(process, value.name))
        )
    ]
    if missing:
        raise SoftfloatError(
            f"{name} needs {', '.join(missing[:12])}, which neither the module nor C's library has"
        )
