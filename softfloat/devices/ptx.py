"""PTX for the cuda device. This needs no NVIDIA software, but for functions such as exp."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from softfloat.codegen.ir.source import Source
from softfloat.devices import builtins
from softfloat.devices.base import Unsupported
from softfloat.devices.entry import Entry
from softfloat.devices.grid import Sizes
from softfloat.devices.parameters import BUFFER, LOCAL, SCALAR, Parameter
from softfloat.devices.retarget import DIMENSIONS, optimise, retargeted
from softfloat.errors import SoftfloatError

LOCAL_ALIGNMENT = 128  # the largest vector's
_OLDEST_GPU = "sm_60"  # the driver compiles it for any later one


class Ptx(NamedTuple):
    text: str
    entry: str
    parameters: Sequence[Parameter]  # local memory is passed as a 32-bit offset
    required_group: Sizes | None = None


def _query(name: str, axis: str) -> str:
    def read(query: str, result: str) -> str:
        register = builtins.NVVM_REGISTERS[query]
        return f"%{result} = call i32 @llvm.nvvm.read.ptx.sreg.{register}.{axis}()"

    if name in builtins.NVVM_REGISTERS:
        return read(name, axis)
    lines = [read(query, f"{query}.{axis}") for query in builtins.NVVM_REGISTERS]
    if name == "global_size":
        return "\n".join([*lines, f"%{axis} = mul i32 %num_groups.{axis}, %local_size.{axis}"])
    lines.append(f"%before.{axis} = mul i32 %group_id.{axis}, %local_size.{axis}")
    return "\n".join([*lines, f"%{axis} = add i32 %before.{axis}, %local_id.{axis}"])


_TARGET = builtins.Target(_query, library="__nv_", barrier="call void @llvm.nvvm.barrier0()")


def _driver(parameters: Sequence[Parameter]) -> str:
    declared, lines = [], []
    for i, parameter in enumerate(parameters):
        if parameter.kind == LOCAL:
            declared.append(f"i32 %offset{i}")
            lines += [
                f"%local{i} = getelementptr i8, ptr addrspace(3) @softfloat_local, i32 %offset{i}",
                f"%p{i} = addrspacecast ptr addrspace(3) %local{i} to ptr",
            ]
        elif parameter.kind == SCALAR and parameter.dtype is not None:
            declared.append(f"ptr byval([{parameter.dtype.itemsize} x i8]) align 16 %p{i}")
        else:
            declared.append(f"ptr %p{i}")
    return "\n".join(
        [
            f"@softfloat_local = external addrspace(3) global [0 x i8], align {LOCAL_ALIGNMENT}",
            f"@{DIMENSIONS} = addrspace(1) externally_initialized global i32 1",
            f"define ptx_kernel void @k({', '.join(declared)}) {{",
            *lines,
            "{call}\nret void\n}",
        ]
    )


def to_ptx(kernel: Source) -> Ptx:
    if kernel.form == "ptx":
        return _inspected(kernel)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
        cpu=_OLDEST_GPU, opt=3
    )
    entry = Entry(kernel)
    parameters, group = entry.parameters, entry.required_group
    module = retargeted(entry, kernel.name, machine, _TARGET, _driver(parameters))
    if needed := [f.name for f in module.functions if f.name.startswith(_TARGET.library)]:
        _link_libdevice(module, f"{kernel.name} needs {', '.join(needed)}")
    optimise(module, machine)
    return Ptx(machine.emit_assembly(module), "k", parameters, group)


def _link_libdevice(module: Any, need: str) -> None:
    try:
        from cuda.pathfinder import find_bitcode_lib

        path = Path(find_bitcode_lib("device"))
    except (ImportError, RuntimeError):
        raise Unsupported(
            f"{need}, from CUDA's libdevice: install the toolkit, or pip install nvidia-nvvm"
        ) from None
    library = llvm.parse_bitcode(path.read_bytes(), module._context)
    library.triple, library.data_layout = module.triple, module.data_layout
    module.link_in(library)
    for function in module.functions:
        if not function.is_declaration and function.name != "k":
            function.linkage = "internal"


def _inspected(kernel: Source) -> Ptx:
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
