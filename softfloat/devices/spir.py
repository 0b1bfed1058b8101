"""LLVM IR in the forms that OpenCL drivers read: bitcode of an older LLVM, or SPIR-V."""

from __future__ import annotations

import re
from typing import Any

import llvmlite.binding as llvm

from softfloat.codegen import llvm_tools
from softfloat.devices.retarget import strip

_OLDEST = 15
_HINTS = (
    r"(?:captures|range|nofpclass|memory|initializes|denormal_fpenv)\((?:[^()]|\([^()]*\))*\)"
    r"|nneg|disjoint|samesign|writable|dead_on_\w+|nocreateundeforpoison|nodivergencesource"
)
_DROPPED = re.compile(
    rf'("[^"]*")| (?:{_HINTS})(?![\w.:])'
    r"|(?<![\w.%@])(getelementptr(?: inbounds)?|trunc)(?: nusw| nuw| nsw)+"
    r"|(?<![\w.%@])(fpext|fptrunc)(?: fast| nnan| ninf| nsz| arcp| contract| afn| reassoc)+"
)


def is_old(bitcode: bytes) -> bool:
    return (llvm_tools.bitcode_version(bitcode) or 0) <= _OLDEST


def can_assemble() -> bool:
    return llvm_tools.can_assemble(_OLDEST)


def as_bitcode(text: str, module: Any) -> bytes:
    """A driver reads no bitcode newer than its own LLVM's."""
    version = llvm_tools.text_version(text)
    if version == _OLDEST or not can_assemble():
        return llvm_tools.assemble(text, version)
    return llvm_tools.assemble(_respelled(module), _OLDEST)


def as_spirv(module: Any) -> bytes:
    """By LLVM's own back end."""
    _strip_debug_information(module)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module.triple = "spirv64" if module.triple.startswith("spir64") else "spirv32"
    machine = llvm.Target.from_triple(module.triple).create_target_machine(
        opt=0, codemodel="default"
    )
    return bytes(machine.emit_object(module))


def _strip_debug_information(module: Any) -> None:
    values = (*module.functions, *module.global_variables)
    names = [value.name for value in values]
    strip(module)
    for value, name in zip(values, names, strict=True):  # PoCL knows local arrays by their names
        value.name = name


def _respelled(module: Any) -> str:
    """For the oldest LLVM, without the hints that only permit optimisations."""
    _strip_debug_information(module)
    text = re.sub(r"(?m)^.*@llvm\.lifetime\..*\n", "", str(module))
    text = _DROPPED.sub(r"\1\2\3", text)
    text = re.sub(r"(?m)^(attributes #\d+ = \{) \}", r"\1 nounwind }", text)
    return re.sub(r"(?m)^.*\bsplat \(.*", lambda line: _without_splats(line[0]), text)


def _without_splats(line: str) -> str:
    """The type of `splat (float 2.0)` is the last vector type before it."""

    def listed(splat: re.Match[str]) -> str:
        lanes = int(re.findall(r"<(\d+) x ", line[: splat.start()])[-1])
        return f"<{', '.join([splat[1]] * lanes)}>"

    return re.sub(r"\bsplat \(([^()]*)\)", listed, line)
