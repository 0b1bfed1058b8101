"""PTX for the cuda device. This needs no NVIDIA software."""

from __future__ import annotations

import re

import llvmlite.binding as llvm

from softfloat.devices.kernel import Kernel
from softfloat.devices.retarget import retargeted
from softfloat.devices.signature import Parameter, require_fit
from softfloat.errors import SoftfloatError
from softfloat.operations import Operation

_OLDEST_GPU = "sm_60"  # the driver compiles it for any later one
_GLOBAL_ID = """\
  %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %before = mul i32 %block, %size
  %along = add i32 %before, %thread
  %across = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  %is_first = icmp eq i32 %dimension, 0
  %id = select i1 %is_first, i32 %along, i32 %across"""
_DRIVER = """
define ptx_kernel void @k(ptr %out, ptr %a, ptr %b, ptr %c) {
  {call}
  ret void
}
"""


def to_ptx(kernel: Kernel, operation: Operation) -> tuple[str, str]:
    """The PTX, and the name of its entry."""
    if kernel.form == "ptx":
        return kernel.text, _inspect(kernel, operation)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
        cpu=_OLDEST_GPU, opt=3
    )
    return machine.emit_assembly(retargeted(kernel, operation, machine, _GLOBAL_ID, _DRIVER)), "k"


def _inspect(kernel: Kernel, operation: Operation) -> str:
    text = re.sub(r"//.*|/\*(?s:.*?)\*/", "", kernel.text)
    entries = dict(re.findall(r"\.entry\s+([\w$%]+)\s*\(([^)]*)\)", text))
    entry = kernel.choose_entry(list(entries))
    types = re.findall(r"\.param\s+(?:\.align\s+\d+\s+)?(\.\w+)", entries[entry])
    require_fit(kernel, operation, [Parameter(kind in (".u64", ".b64"), kind) for kind in types])
    externals = re.findall(r"\.extern\s+\.func\s*(?:\([^)]*\))?\s*([\w$%]+)", text)
    if missing := [
        name for name in externals if name not in ("vprintf", "malloc", "free", "__assertfail")
    ]:
        raise SoftfloatError(f"{kernel.name} has unresolved symbols: {', '.join(missing)}")
    return entry
