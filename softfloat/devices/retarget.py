"""Moves one function of a module, with all that it needs, to a target that LLVM compiles for."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen.builtins import native
from softfloat.codegen.builtins.spellings import meaning_of, plain_name
from softfloat.codegen.builtins.stand_ins import Platform
from softfloat.codegen.builtins.table import BUILTINS
from softfloat.codegen.ir import llvm_tools, syntax
from softfloat.codegen.ir.builder import Builder, Callee
from softfloat.codegen.ir.llvm_tools.dialects import strip
from softfloat.codegen.ir.module import KERNEL_CONVENTIONS, Module
from softfloat.codegen.ir.types import METADATA, VOID, Value, pointer, type_of
from softfloat.codegen.rewriter.bodies import BodyLibrary, Request
from softfloat.codegen.rewriter.options import Options
from softfloat.codegen.rewriter.scanner import Abi
from softfloat.devices.base import Unsupported
from softfloat.devices.entry import Entry
from softfloat.devices.parameters import BUFFER, IMAGE, LOCAL, SAMPLER, SCALAR
from softfloat.errors import SoftfloatError

MOVED = "softfloat.moved"  # the function's name in the new module
DRIVER = "k"  # the function that a device launches, which calls a moved kernel
_OF_THE_OLD_TARGET = (
    *(*KERNEL_CONVENTIONS, "spir_func", "ptx_device"),
    *('"target-cpu"', '"target-features"', '"tune-cpu"'),
)
_GPU_INTRINSICS = ("llvm.amdgcn.", "llvm.r600.", "llvm.spv.", "llvm.nvvm.")
_HANDLE = 'target("spirv.'  # starts the types of events, images and samplers, from clang 17 on
_METADATA_ARGUMENT = re.compile(r', metadata !"[^"]*"')

# Writes the kernel's call into a driver. It takes a pointer to each buffer, to each piece of local
# memory, and to each scalar's bytes.
KernelCall = Callable[[Builder, Sequence[Value]], None]


def extracted(verified: Any, function: str, space: Callable[[int], int] | None = None) -> Module:
    """Returns one function of llvmlite's module and what it uses, for no target in particular.

    That module is used up. `space` gives the new address space for each old one.
    """
    moved = verified.get_function(function)
    # New names keep LLVM from taking a function for libm's, or calling it for an instruction.
    for number, value in enumerate([*verified.functions, *verified.global_variables]):
        if not value.is_declaration:
            value.name, value.linkage = f"given.{number}", "internal"
    moved.name, moved.linkage = MOVED, "external"
    strip(verified, unused=True)
    module = Module.parse(str(verified)).without(_OF_THE_OLD_TARGET)
    module = module.replaced({s: [] for s in module.statements if s.opcode == "target"})
    return module.respelled(partial(_in_spaces, space), ["addrspace"]) if space else module


def for_machine(text: str, name: str, machine: Any) -> Any:
    """Returns llvmlite's module of an extracted function, for that machine."""
    verified = llvm_tools.parse(text, name)
    verified.triple, verified.data_layout = machine.triple, str(machine.target_data)
    return verified


def unresolved(module: Module, is_supplied: Callable[[str], bool]) -> list[str]:
    """Returns the symbols that an extracted module declares, and its new target lacks."""
    external = sorted(module.functions.keys() - module.defined.keys())
    variables = (s for name, s in module.named.items() if name[:1] == "@")
    external += [syntax.unquoted(s.name) for s in variables if s.opcode.startswith("extern")]
    return [
        name
        for name in external
        if (name.startswith(_GPU_INTRINSICS) or not name.startswith("llvm."))
        and not is_supplied(name)
    ]


def retargeted(
    entry: Entry,
    name: str,
    machine: Any,
    platform: Platform,
    driver: Callable[[KernelCall], Callee],
    supplied: Mapping[str, Callee] = {},
    ignored: Collection[str] = (),
) -> Any:
    """Returns llvmlite's module of a kernel, with stand-ins for its builtins, inside a driver.

    `supplied` defines further symbols, and the `ignored` flags and attributes are removed.
    """
    is_cuda = "nvptx" in machine.triple
    for parameter in entry.parameters:
        if parameter.kind in (IMAGE, SAMPLER) and is_cuda:
            raise Unsupported(f"{name} takes {parameter.kind}: use the device vulkan or opencl")
        if parameter.kind not in (BUFFER, LOCAL, SCALAR, IMAGE, SAMPLER):
            raise Unsupported(f"{name} takes {parameter.kind}, which softfloat cannot pass")
    moves_spaces = is_cuda and entry.verified.triple.startswith("spir")
    module = extracted(entry.verified, entry.name, _cuda_space if moves_spaces else None)
    # The work-item functions will read memory, so calls of them may no longer claim not to.
    module = module.without(["memory", *ignored]).respelled(_with_plain_handles, [_HANDLE])
    stand_ins = _stand_ins(module, platform, machine.triple)
    stand_ins |= {symbol: x for symbol, x in supplied.items() if symbol in module.functions}
    missing = unresolved(module, lambda x: x in stand_ins or (is_cuda and "llvm.nvvm." in x))
    if missing:
        raise Unsupported(
            f"{name} has unresolved symbols: {', '.join(dict.fromkeys(map(plain_name, missing)))}. "
            "This device supplies the builtins of OpenCL C 1.2; "
            "--rewrite supplies other spellings of the modelled ones"
        )
    if is_cuda:  # a kernel that calls libdevice by name must get NVIDIA's code, and not ours
        stand_ins = {x: own for x, own in stand_ins.items() if not x.startswith(platform.library)}
    call = partial(_call, module.functions[MOVED].signature.operands)
    module = _redirected(module, stand_ins)
    verified = for_machine(str(module.extended([*stand_ins.values(), driver(call)])), name, machine)
    verified.get_function(MOVED).linkage = "internal"
    return verified


def _with_plain_handles(items: list[str]) -> list[str]:
    """Respells the types of handles as pointers, since only SPIR-V's back end knows those types."""
    return [str(pointer()) if item.startswith(_HANDLE) else item for item in items]


def _stand_ins(module: Module, platform: Platform, triple: str) -> dict[str, Callee]:
    """Returns a function to take the place of each declared builtin.

    That is its native form, or else the model's body. The model's device prefers the body, so that
    it takes no value from a library even at a site that the rewriter has left unhandled.
    """
    bodies, found = BodyLibrary(triple, module.symbols, Options(), ()), {}
    for number, (symbol, function) in enumerate(module.functions.items()):
        meaning, takes_body = meaning_of(symbol), symbol.startswith("_Z")
        if stand_in := native.stand_in(function, f"stand_in.{number}", platform):
            found[symbol] = stand_in
            takes_body = bool(platform.is_model and meaning and BUILTINS[meaning.function].stand_in)
        if meaning and takes_body:
            kinds = tuple(x.type for x in function.signature.operands if x.type != METADATA)
            request = Request(meaning, function.signature.type or VOID, kinds, Abi())
            if meaning.operand_type in (None, *kinds[:1]):
                with suppress(SoftfloatError):  # it keeps its native form, or stays unresolved
                    found[symbol] = bodies.completed(bodies.supply(request))
    return found


def _redirected(module: Module, stand_ins: Mapping[str, Callee]) -> Module:
    """Returns the module with calls of the stand-ins, and without the builtins' declarations."""
    names = {f"@{symbol}": f"@{x.name}" for symbol, x in stand_ins.items()}
    constrained = (s for s in module.statements if "@llvm.experimental.constrained" in s.rest)
    changes = {
        call: [call.with_text(_METADATA_ARGUMENT.sub("", call.opcode + call.rest))]
        for call in constrained
        if names.keys() & call.uses
    }
    changes |= {module.functions[symbol].header: [] for symbol in stand_ins}
    return module.replaced(changes).renamed(names)


def _call(parameters: Sequence[Value], builder: Builder, places: Sequence[Value]) -> None:
    """Writes the call of the moved kernel, as a `KernelCall` does."""
    arguments = []
    for (kind, _, attributes), place in zip(parameters, places, strict=True):
        if kind.address_space is None:
            argument = builder.load(kind, place, ", align 1")
        else:
            argument = builder.cast("addrspacecast", place, kind)
        passing = tuple(x for x in attributes if x.startswith(("signext", "zeroext", "byval")))
        arguments.append(argument._replace(attributes=passing))
    builder.call(Callee(MOVED, VOID), arguments, "alwaysinline")


def _cuda_space(space: int) -> int:
    """Makes SPIR's constant memory global, and its generic pointers NVPTX's."""
    return {2: 1, 4: 0}.get(space, space)


def _in_spaces(space: Callable[[int], int], items: list[str]) -> list[str]:
    """Respells each address space, and then any cast that no longer changes one."""
    respelled = []
    for item in items:
        opening, inside, _ = syntax.opened(item)
        if opening.endswith("addrspace("):  # of a pointer type, a variable or an alloca
            new = space(int(inside))
            item = str(pointer(new)) if item.startswith("ptr") else f"addrspace({new})"
        elif opening == "addrspacecast (" and _casts_to_itself(syntax.items(inside)):
            item = f"bitcast ({inside})"
        respelled.append(item)
    if items[:1] == ["addrspacecast"] and _casts_to_itself(respelled[1:]):
        respelled[0] = "bitcast"
    return respelled


def _casts_to_itself(operands: list[str]) -> bool:
    return type_of(operands[0]) == type_of(operands[operands.index("to") + 1])


def optimise(verified: Any, machine: Any, level: int = 3) -> None:
    """Runs LLVM's usual passes for that level on llvmlite's module."""
    tuning = llvm.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = level > 0
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(verified, builder)
