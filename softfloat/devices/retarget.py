"""Turns an OpenCL kernel's IR into a module for a target that LLVM compiles for directly."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen import llvm_tools
from softfloat.codegen.rewriter.lexer import keywords
from softfloat.devices import builtins
from softfloat.devices.base import Unsupported
from softfloat.devices.entry import KERNEL_CONVENTIONS, Entry, by_value
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR

DIMENSIONS = "softfloat_dimensions"  # a global, which the driver defines


def retargeted(entry: Entry, name: str, machine: Any, target: builtins.Target, driver: str) -> Any:
    """A module whose one public function is the driver's, named `k`. It uses `entry` up.

    In `driver`, {call} calls the kernel. There %p0, %p1 and so on point to each buffer, to each
    piece of local memory, and to each scalar's bytes.
    """
    module, call = entry.module, _call(entry, name)
    is_spir, supplied, symbols = module.triple.startswith("spir"), {}, set()
    for number, value in enumerate([*module.functions, *module.global_variables]):
        if not value.is_declaration:
            value.name, value.linkage = f"given.{number}", "internal"
        elif value.is_function and (found := _builtin(value, f"supplied.{number}", target)):
            value.name = f"supplied.{number}"
            supplied[value.name] = found[0]
            symbols |= found[1]
    entry.function.name = "softfloat.kernel"
    declared = {function.name for function in module.functions}
    library = {re.findall(r"@(\w+)", line)[0]: line for line in sorted(symbols)}
    parts = [
        _plain(str(module)),
        *supplied.values(),
        *(line for symbol, line in library.items() if symbol not in declared),
        driver.replace("{call}", call),
    ]
    text = "\n".join(parts)
    module = llvm_tools.parse(_in_cuda_spaces(text) if is_spir and target.barrier else text, name)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)

    strip(module, unused=True)
    own = ("softfloat_local", "llvm.nvvm.") if "nvptx" in machine.triple else ()
    _require_resolved(module, name, lambda symbol: symbol in library or symbol.startswith(own))
    return module


def _require_resolved(module: Any, name: str, is_known: Callable[[str], bool]) -> None:
    generic = re.compile(r"llvm\.(?!amdgcn\.|r600\.|spv\.|nvvm\.)")
    missing = [
        builtins.builtin_name(value.name)[0] or value.name
        for value in (*module.functions, *module.global_variables)
        if value.is_declaration and not generic.match(value.name) and not is_known(value.name)
    ]
    if missing:
        raise Unsupported(
            f"{name} has unresolved symbols: {', '.join(dict.fromkeys(missing))}. "
            "This device supplies only the work-item functions and simple builtins; "
            "--rewrite supplies the modelled ones"
        )


def strip(module: Any, unused: bool = False) -> None:
    """Removes debug information and internal names, and on request all that nothing uses."""
    passes = llvm.create_new_module_pass_manager()
    if unused:
        passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_symbols_pass()
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))


def optimise(module: Any, machine: Any, level: int = 3) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = level > 0
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def _call(entry: Entry, name: str) -> str:
    lines, arguments = [], []
    pairs = zip(entry.parameters, entry.function.arguments, strict=True)
    for i, (parameter, argument) in enumerate(pairs):
        if parameter.kind not in (BUFFER, LOCAL, SCALAR):
            raise Unsupported(f"{name} takes {parameter.kind}, which softfloat cannot pass")
        kind = str(argument.type)
        if argument.type.is_pointer:
            cast = "bitcast" if kind == "ptr" else "addrspacecast"
            lines.append(f"%argument{i} = {cast} ptr %p{i} to {kind}")
        else:
            kind = kind.partition(" = type")[0]
            lines.append(f"%argument{i} = load {kind}, ptr %p{i}, align 1")
        passing = [a.decode() for a in argument.attributes if a in (b"signext", b"zeroext")]
        if struct := by_value(argument):
            passing.append(f"byval({struct})")
        arguments.append(" ".join([kind, *passing, f"%argument{i}"]))
    return "\n  ".join(
        [*lines, f"call void @softfloat.kernel({', '.join(arguments)}) alwaysinline"]
    )


def _builtin(function: Any, name: str, target: builtins.Target) -> tuple[str, set[str]] | None:
    result = str(function.global_value_type.get_function_return())
    types = [str(argument.type) for argument in function.arguments]
    return builtins.definition(function.name, name, result, types, target)


def _plain(text: str) -> str:
    """Without the old target's calling conventions and features, or the supplied declarations."""
    pieces, position = [], 0
    for match in keywords(text, [*KERNEL_CONVENTIONS, "spir_func"]):
        pieces.append(text[position : match.start()])
        position = match.end()
    unwanted = r'^target .*|^declare .*@supplied\.\d+\(.*| "(target-cpu|target-features)"="[^"]*"'
    text = re.sub(unwanted, "", "".join([*pieces, text[position:]]), flags=re.MULTILINE)
    # The work-item functions now read memory, so calls of them may no longer claim not to.
    return re.sub(r"^(attributes .*) memory\([^)]*\)", r"\1 nounwind", text, flags=re.MULTILINE)


def _in_cuda_spaces(text: str) -> str:
    """SPIR's constant memory becomes global, and its generic pointers become NVPTX's."""
    text = text.replace("addrspace(2)", "addrspace(1)").replace(" addrspace(4)", "")
    return re.sub(r"addrspacecast( \(?ptr [^ ]+ to ptr(?! addrspace))", r"bitcast\1", text)
