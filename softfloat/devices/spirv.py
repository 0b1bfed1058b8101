"""What the vulkan device needs to know of a SPIR-V module, and clspv's part in making one."""

from __future__ import annotations

import shutil
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from softfloat.devices.kernel import Kernel
from softfloat.devices.retarget import inspect
from softfloat.errors import SoftfloatError
from softfloat.operations import Operation

MAGIC = 0x07230203
_HEADER_WORDS = 5
_KERNEL_CAPABILITY, _LOCAL_SIZE = 6, 17
_ARRAY_STRIDE, _BINDING, _DESCRIPTOR_SET, _LINKAGE = 6, 33, 34, 41
_UNIFORM_CONSTANT, _PUSH_CONSTANT = 0, 9


class Op(IntEnum):
    EXTENSION = 10
    EXT_INST_IMPORT = 11
    EXT_INST = 12
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    VARIABLE = 59
    DECORATE = 71


class Shader:
    def __init__(self, data: bytes, name: str) -> None:
        if len(data) % 4 or data[:4] != MAGIC.to_bytes(4, "little"):
            raise SoftfloatError(f"{name} is not SPIR-V")
        self._name = name
        self._words: list[int] = np.frombuffer(data, "<u4").tolist()
        self._by_op: defaultdict[int, list[list[int]]] = defaultdict(list)
        for op, operands in self._instructions():
            self._by_op[op].append(operands)

    def _instructions(self) -> Iterator[tuple[int, list[int]]]:
        at = _HEADER_WORDS
        while at < len(self._words):
            length, op = divmod(self._words[at], 1 << 16)
            if length < 1 + 2 * (
                op in (Op.ENTRY_POINT, Op.EXECUTION_MODE, Op.DECORATE)
            ) or at + length > len(self._words):
                raise SoftfloatError(f"{self._name} is damaged or truncated at byte {4 * at}")
            yield op, self._words[at + 1 : at + length]
            at += length

    @property
    def capabilities(self) -> set[int]:
        return {word for operands in self._by_op[Op.CAPABILITY] for word in operands}

    @property
    def is_for_opencl(self) -> bool:
        return _KERNEL_CAPABILITY in self.capabilities

    @property
    def entries(self) -> list[str]:
        return [_string(operands[2:]) for operands in self._by_op[Op.ENTRY_POINT]]

    def local_size(self, entry: str) -> int | None:
        """None if specialization constant 0 sets it, as clspv arranges."""
        function = self._by_op[Op.ENTRY_POINT][self.entries.index(entry)][1]
        modes = self._by_op[Op.EXECUTION_MODE]
        return next((mode[2] for mode in modes if mode[:2] == [function, _LOCAL_SIZE]), None)

    def _decorations(self, kind: int) -> dict[int, int]:
        return {d[0]: d[-1] for d in self._by_op[Op.DECORATE] if d[1] == kind}

    def bindings(self) -> dict[int, int | None]:
        """The bytes in each bound buffer's elements. An unused parameter has no binding."""
        variables = {v[1]: v for v in self._by_op[Op.VARIABLE]}
        scalars = any(v[2] in (_UNIFORM_CONSTANT, _PUSH_CONSTANT) for v in variables.values())
        if scalars or any(self._decorations(_DESCRIPTOR_SET).values()):
            raise SoftfloatError(
                f"{self._name} takes parameters other than buffers in descriptor set 0"
            )
        if self._decorations(_LINKAGE):
            raise SoftfloatError(f"{self._name} has unresolved symbols")
        pointees = {pointer[0]: pointer[2] for pointer in self._by_op[Op.TYPE_POINTER]}
        members = {struct[0]: struct[-1] for struct in self._by_op[Op.TYPE_STRUCT]}
        strides = self._decorations(_ARRAY_STRIDE)
        found: defaultdict[int, set[int | None]] = defaultdict(set)
        for variable, binding in self._decorations(_BINDING).items():
            found[binding].add(strides.get(members.get(pointees[variables[variable][0]], 0)))
        # Kernels of one module share binding numbers, and may disagree about them.
        return {
            binding: sizes.pop() if len(sizes) == 1 else None for binding, sizes in found.items()
        }

    def without_reflection(self) -> bytes:
        """clspv's notes need an extension that drivers may lack."""
        imports = self._by_op[Op.EXT_INST_IMPORT]
        notes = {
            operands[0] for operands in imports if _string(operands[1:]).startswith("NonSemantic.")
        }
        words = self._words[:_HEADER_WORDS]
        for op, operands in self._instructions():
            if not (
                (op == Op.EXTENSION and _string(operands) == "SPV_KHR_non_semantic_info")
                or (op == Op.EXT_INST_IMPORT and operands[0] in notes)
                or (op == Op.EXT_INST and operands[2] in notes)
            ):
                words += [len(operands) + 1 << 16 | op, *operands]
        return np.array(words, "<u4").tobytes()


def to_shader(kernel: Kernel, operation: Operation) -> Shader:
    if kernel.form == "spv" and not (shader := Shader(kernel.data, kernel.name)).is_for_opencl:
        return shader
    if kernel.form == "ptx":
        kernel.as_ir()  # which says why not
    if (clspv := shutil.which("clspv")) is None:
        raise SoftfloatError(
            f"clspv is needed to compile {kernel.name} for Vulkan, and is not on PATH"
        )
    command = [clspv, *["-long-vector"] * (operation.lanes > 4)]
    if kernel.form == "cl":
        return Shader(kernel.compiled(command, "cl"), kernel.name)
    text = kernel.as_ir()
    module, _ = inspect(kernel, text, operation)
    architecture = "spir64" if module.triple.startswith("spir64") else "spir"
    command += ["-x", "ir", f"-arch={architecture}"]
    return Shader(
        kernel.compiled(command, "ll", text.encode(errors="surrogateescape")), kernel.name
    )


def _string(words: list[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode(errors="replace")
