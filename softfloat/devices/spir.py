"""LLVM IR in the forms that OpenCL drivers read: bitcode of an older LLVM, or SPIR-V."""

from __future__ import annotations

import re
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen.ir import llvm_tools
from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.llvm_tools import dialects
from softfloat.codegen.ir.llvm_tools.passes import Passes
from softfloat.codegen.ir.mangling import demangle
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module, ParsedFunction
from softfloat.codegen.ir.types import Type

# PoCL's library lacks the SPIR names of some builtins, and has the same functions under others.
_POCL_NAMES = {
    r"((?:read_|write_)?mem_fence)": r"_cl_\1",
    r"atom_(\w+)": r"atomic_\1",
    r"half_(divide|recip)": r"native_\1",
    r"half_(\w+)": r"\1",
}
_LOCAL_VARIABLE = re.compile(r"^(@\S+) = [\w ]*addrspace\(3\) global", re.MULTILINE)
_WITH_GENERIC_OUTPUT = re.compile(r"_Z\d(sincos|frexp|modf|fract|remquo|lgamma_r)\w*PU3AS4")


def with_pocl_names(text: str) -> str:
    """Returns LLVM text that calls each builtin by a name that PoCL can link."""
    text = _without_generic_outputs(text)
    if not re.search(r"@_Z\d+(\w*mem_fence|atom_|half_|wait_group)", text):
        return text
    module = Module.parse(text)
    declared = module.functions.keys() - module.defined.keys()
    symbols = {old: new for old in declared if (new := _pocl_symbol(old))}
    repeated = (module.functions[old].header for old, new in symbols.items() if new in declared)
    module = module.replaced({header: [] for header in repeated})
    return str(module.renamed({f"@{old}": f"@{new}" for old, new in symbols.items()}))


def with_local_variables_in_kernels(text: str, name: str) -> str:
    """Inlines what asks for it, if a function that is no kernel uses a variable in local memory.

    PoCL gives each workgroup its own variable only where the kernel itself names it. In any other
    function it is one variable, for which the workgroups on PoCL's threads would race.
    """
    if not (variables := _LOCAL_VARIABLE.findall(text)):
        return text
    functions = Module.parse(text).defined.values()
    others = (x for x in functions if not KERNEL_CONVENTIONS.intersection(x.signature.words))
    used = {use for function in others for s in function.body if "@" in s.rest for use in s.uses}
    if used.isdisjoint(variables):
        return text
    passes = Passes(name, llvm_tools.text_version(text))
    return str(passes.in_own_dialect(Module.parse(passes.run(text, "always-inline"))))


def _without_generic_outputs(text: str) -> str:
    """Defines each builtin that stores through a generic pointer, since PoCL's library has none."""
    if not _WITH_GENERIC_OUTPUT.search(text):
        return text
    module = Module.parse(text)
    missing = [
        function
        for symbol, function in module.functions.items()
        if symbol not in module.defined and _WITH_GENERIC_OUTPUT.match(symbol)
    ]
    module = module.replaced({function.header: [] for function in missing})
    return str(module.extended(map(_through_private_memory, missing)))


def _through_private_memory(builtin: ParsedFunction) -> Callee:
    """Writes a builtin such as sincos, which calls its own form for a private pointer."""
    builder, signature = Builder(), builtin.signature
    *inputs, output = (builder.parameter(x.type) for x in signature.operands)
    result, convention = inputs[0].type, "spir_func" if "spir_func" in signature.words else ""
    stored = result.of_integers(32) if builtin.name.endswith("i") else result
    slot = builder.emit(Type(output.type.element.replace(" addrspace(4)", "")), f"alloca {stored}")
    arguments = [*inputs, slot]
    symbol = builtin.name.replace("PU3AS4", "P")
    own = builder.call(declared(symbol, result, [x.type for x in arguments], convention), arguments)
    builder.store(builder.load(stored, slot), output)
    return builder.define(builtin.name, own, convention, "internal")


def _pocl_symbol(symbol: str) -> str | None:
    """Returns PoCL's symbol for a builtin, if that is not the builtin's own."""
    name = demangled.name if (demangled := demangle(symbol)) else ""
    if name == "wait_group_events":  # only its form for a private pointer links, not a generic one
        return symbol.replace("PU3AS4", "P") if "PU3AS4" in symbol else None
    for pattern, template in _POCL_NAMES.items():
        if match := re.fullmatch(pattern, name):
            new = match.expand(template)
            return symbol.replace(f"{len(name)}{name}", f"{len(new)}{new}", 1)
    return None


def is_old(bitcode: bytes) -> bool:
    """Tells whether bitcode is old enough for every driver to read it as it is."""
    return (llvm_tools.bitcode_version(bitcode) or 0) <= dialects.OLDEST


def can_assemble() -> bool:
    """Tells whether the oldest LLVM's assembler is on PATH."""
    return llvm_tools.can_assemble(dialects.OLDEST)


def as_bitcode(text: str, module: Any) -> bytes:
    """Returns bitcode of the oldest LLVM, since a driver reads none newer than its own LLVM's."""
    version = llvm_tools.text_version(text)
    if version == dialects.OLDEST or not can_assemble():
        return llvm_tools.assemble(text, version and min(version, llvm_tools.VERSION))
    return llvm_tools.assemble(dialects.as_oldest(module), dialects.OLDEST)


def as_spirv(module: Any) -> bytes:
    """Returns OpenCL's SPIR-V for a module, from LLVM's own back end."""
    dialects.strip_debug_information(module)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module.triple = "spirv64" if module.triple.startswith("spir64") else "spirv32"
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        opt=0, codemodel="default"
    )
    return bytes(machine.emit_object(module))
