"""Turns an OpenCL kernel's IR into a module for a target that LLVM compiles for directly."""

from __future__ import annotations

import re
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen import llvm_tools
from softfloat.codegen.rewriter.lexer import keywords
from softfloat.devices.kernel import Kernel
from softfloat.devices.signature import KERNEL_CONVENTIONS, NAMES, fitting_entry
from softfloat.errors import SoftfloatError
from softfloat.operations import Operation

ENTRY = "softfloat_kernel"
_GLOBAL_IDS = ("_Z13get_global_idj", "_Z33__spirv_BuiltInGlobalInvocationIdi")


def retargeted(
    kernel: Kernel, operation: Operation, machine: Any, global_id: str, driver: str
) -> Any:
    """An optimised module whose one public function is the driver's, named `k`.

    `global_id` is IR that makes the i32 %id from %dimension. In `driver`, {call} calls the kernel
    on %out, %a, %b and %c.
    """
    module, entry = fitting_entry(kernel, kernel.as_ir(), operation)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "internal"
        if value.name == "k":
            value.name = "k.given"
    entry.name, entry.linkage = ENTRY, "external"
    supplied = _supply_global_ids(module, global_id)
    _refuse_unresolved(kernel, module, machine)

    pointers = [str(argument.type) for argument in entry.arguments]
    names = NAMES[: len(pointers)]
    casts = [
        f"%{n}.cast = {'bitcast' if p == 'ptr' else 'addrspacecast'} ptr %{n} to {p}"
        for p, n in zip(pointers, names, strict=True)
    ]
    arguments = ", ".join(f"{p} %{n}.cast" for p, n in zip(pointers, names, strict=True))
    call = "\n  ".join([*casts, f"call void @{ENTRY}({arguments}) alwaysinline"])
    module = llvm_tools.parse(
        _plain(str(module)) + supplied + driver.replace("{call}", call), kernel.name
    )
    for function in module.functions:
        if not function.is_declaration and function.name != "k":
            function.linkage = "internal"
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for _ in range(2):  # the first round removes what keeps the host's loop from being vectorised
        optimise(module, machine)
    return module


def optimise(module: Any, machine: Any, level: int = 3) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = level > 0
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def _supply_global_ids(module: Any, global_id: str) -> str:
    """Definitions for the declarations of get_global_id, which become `softfloat.id.*`."""
    supplied = ""
    for function in module.functions:
        if function.is_declaration and function.name in _GLOBAL_IDS:
            size = str(function.global_value_type).split()[0]
            function.name = f"softfloat.id.{function.name}"
            widen = "bitcast" if size == "i32" else "zext"
            supplied += (
                f"define {size} @{function.name}(i32 %dimension) alwaysinline {{\n{global_id}\n"
                f"  %sized = {widen} i32 %id to {size}\n  ret {size} %sized\n}}\n"
            )
    return supplied


def _refuse_unresolved(kernel: Kernel, module: Any, machine: Any) -> None:
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    foreign = ("llvm.amdgcn.", "llvm.r600.", "llvm.spv.") + ("llvm.nvvm.",) * (
        "nvptx" not in machine.triple
    )
    missing = [
        value.name
        for value in (*module.functions, *module.global_variables)
        if value.is_declaration
        and (
            value.name.startswith(foreign) or not value.name.startswith(("llvm.", "softfloat.id."))
        )
    ]
    if missing:
        raise SoftfloatError(
            f"{kernel.name} has unresolved symbols: {', '.join(missing)}. This device supplies "
            "only get_global_id; --rewrite supplies fmod, fma and the saturating builtins"
        )


def _plain(text: str) -> str:
    """Without the old target's calling conventions and features, or the supplied declarations."""
    pieces, position = [], 0
    for match in keywords(text, [*KERNEL_CONVENTIONS, "spir_func"]):
        pieces.append(text[position : match.start()])
        position = match.end()
    unwanted = r'^target .*|^declare .*@softfloat\.id\..*| "(target-cpu|target-features)"="[^"]*"'
    text = re.sub(unwanted, "", "".join([*pieces, text[position:]]), flags=re.MULTILINE)
    # get_global_id now reads memory, so calls of it may no longer claim not to.
    return re.sub(r"^(attributes .*) memory\([^)]*\)", r"\1 nounwind", text, flags=re.MULTILINE)
