"""Compiles a kernel to PTX. Only functions such as exp need NVIDIA's software for that."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from softfloat.codegen.builtins.stand_ins import DIMENSIONS, Platform
from softfloat.codegen.builtins.table import NVVM_REGISTERS
from softfloat.codegen.ir.builder import Builder, Callee, declared
from softfloat.codegen.ir.source import Source
from softfloat.codegen.ir.types import BYTE, INT, VOID, Value, pointer
from softfloat.devices.base import Unsupported
from softfloat.devices.entry import Entry
from softfloat.devices.grid import Sizes
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter
from softfloat.devices.retarget import DRIVER, KernelCall, optimise, retargeted
from softfloat.errors import SoftfloatError

LOCAL_ALIGNMENT = 128  # the largest vector's
_LOCAL_MEMORY = Value(pointer(3), "@softfloat_local")
OFFSET = Value(pointer(4), "@softfloat_offset")  # the global offset, in constant memory
_OLDEST_GPU = "sm_60"  # the driver compiles it for any later one


class Ptx(NamedTuple):
    """A kernel as PTX, with what is needed to launch it."""

    text: str
    entry: str
    parameters: Sequence[Parameter]  # local memory is passed as a 32-bit offset
    required_group: Sizes | None = None


def _query(builder: Builder, name: str, axis: str) -> Value:
    """Computes the answer of a work-item function from NVIDIA's special registers."""

    def read(query: str) -> Value:
        register = f"llvm.nvvm.read.ptx.sreg.{NVVM_REGISTERS[query]}.{axis}"
        return builder.call(declared(register, INT, []), [])

    if name in NVVM_REGISTERS:
        return read(name)
    if name == "global_size":
        return builder.binary("mul", read("num_groups"), read("local_size"))
    offset = builder.load(INT, builder.address(INT, OFFSET, "xyz".index(axis)))
    if name == "global_offset":
        return offset
    before = builder.binary("mul", read("group_id"), read("local_size"))
    return builder.binary("add", builder.binary("add", before, read("local_id")), offset)


def _barrier(builder: Builder) -> Value:
    return builder.call(declared("llvm.nvvm.barrier0", VOID, []), [])


_PLATFORM = Platform(_query, _barrier, library="__nv_")


def _driver(parameters: Sequence[Parameter], call: KernelCall) -> Callee:
    """Writes the kernel that CUDA launches. It takes each piece of local memory as an offset."""
    builder, places = Builder(), []
    for parameter in parameters:
        if parameter.kind == LOCAL:
            piece = builder.address(BYTE, _LOCAL_MEMORY, builder.parameter(INT))
            places.append(builder.cast("addrspacecast", piece, pointer()))
        elif parameter.kind == SCALAR and parameter.dtype is not None:
            copy = f"byval([{parameter.dtype.itemsize} x i8]) align 16"
            places.append(builder.parameter(pointer(), copy))
        else:
            places.append(builder.parameter(pointer()))
    call(builder, places)
    builder.variable(_LOCAL_MEMORY, "external", f"[0 x i8], align {LOCAL_ALIGNMENT}")
    builder.variable(DIMENSIONS, "", "i32 1", "externally_initialized global")
    builder.variable(OFFSET, "", "[3 x i32] zeroinitializer", "externally_initialized global")
    return builder.define(DRIVER, convention="ptx_kernel")


def to_ptx(kernel: Source) -> Ptx:
    """Compiles a kernel with LLVM's NVPTX back end, unless it is PTX already."""
    if kernel.form == "ptx":
        return _inspected(kernel)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
        cpu=_OLDEST_GPU, opt=3
    )
    entry = Entry(kernel)
    parameters, group = entry.parameters, entry.required_group
    module = retargeted(entry, kernel.name, machine, _PLATFORM, partial(_driver, parameters))
    if needed := [f.name for f in module.functions if f.name.startswith(_PLATFORM.library)]:
        _link_libdevice(module, f"{kernel.name} needs {', '.join(needed)}")
    optimise(module, machine)
    return Ptx(machine.emit_assembly(module), DRIVER, parameters, group)


def _link_libdevice(module: Any, need: str) -> None:
    """Links CUDA's mathematical functions into a module. `need` says why, if they are missing."""
    try:
        from cuda.pathfinder import find_bitcode_lib

        path = Path(find_bitcode_lib("device"))
    except (ImportError, RuntimeError):
        raise Unsupported(
            f"{need}, from CUDA's libdevice: install the toolkit, or pip install nvidia-nvvm"
        ) from None
    # CUDA's compilers may fuse libdevice's products and sums, and its accuracy counts on that.
    text = str(llvm.parse_bitcode(path.read_bytes(), module._context))
    text = re.sub(r"= (fadd|fsub|fmul) ", r"= \1 contract ", text)
    library = llvm.parse_assembly(text, module._context)
    library.triple, library.data_layout = module.triple, module.data_layout
    module.link_in(library)
    for function in module.functions:
        if not function.is_declaration and function.name != DRIVER:
            function.linkage = "internal"


def _inspected(kernel: Source) -> Ptx:
    """Returns a user's own PTX, with the parameters that its entry declares."""
    text = re.sub(r"//.*|/\*(?s:.*?)\*/", "", kernel.text)
    entries = dict(re.findall(r"\.entry\s+([\w$%]+)\s*\(([^)]*)\)", text))
    entry = kernel.choose_entry(list(entries))
    types = re.findall(r"\.param\s+(?:\.align\s+\d+\s+)?(\.\w+)", entries[entry])
    externals = re.findall(r"\.extern\s+\.func\s*(?:\([^)]*\))?\s*([\w$%]+)", text)
    if missing := [
        name for name in externals if name not in ("vprintf", "malloc", "free", "__assertfail")
    ]:
        raise SoftfloatError(f"{kernel.name} has unresolved symbols: {', '.join(missing)}")
    parameters = [Parameter(BUFFER if t in (".u64", ".b64") else SCALAR, t) for t in types]
    return Ptx(kernel.text, entry, parameters)
