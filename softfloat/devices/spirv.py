"""What the vulkan device needs to know of a SPIR-V module."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from softfloat.errors import SoftfloatError

MAGIC = 0x07230203
_HEADER_WORDS = 5
_KERNEL_CAPABILITY, _LOCAL_SIZE, _KERNEL_NOTE = 6, 17, 1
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
    CONSTANT = 43
    FUNCTION = 54
    VARIABLE = 59
    ACCESS_CHAIN = 65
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
        function = self._function(entry)
        modes = self._by_op[Op.EXECUTION_MODE]
        return next((mode[2] for mode in modes if mode[:2] == [function, _LOCAL_SIZE]), None)

    def _decorations(self, kind: int) -> dict[int, int]:
        return {d[0]: d[-1] for d in self._by_op[Op.DECORATE] if d[1] == kind}

    def bindings(self, entry: str) -> dict[int, int | None]:
        """The bytes in the elements of each buffer that the entry reaches into."""
        function, inside, reached = self._function(entry), False, set()
        for op, operands in self._instructions():
            inside = operands[1] == function if op == Op.FUNCTION else inside
            if op == Op.ACCESS_CHAIN and (inside or len(self.entries) == 1):
                reached.add(operands[2])
        variables = {v[1]: v for v in self._by_op[Op.VARIABLE] if v[1] in reached}
        sets, bindings = self._decorations(_DESCRIPTOR_SET), self._decorations(_BINDING)
        if any(
            v[2] in (_UNIFORM_CONSTANT, _PUSH_CONSTANT) or sets.get(v[1])
            for v in variables.values()
        ):
            raise SoftfloatError(f"{self._name} takes parameters other than buffers in set 0")
        if self._decorations(_LINKAGE):
            raise SoftfloatError(f"{self._name} has unresolved symbols")
        pointees = {pointer[0]: pointer[2] for pointer in self._by_op[Op.TYPE_POINTER]}
        members = {struct[0]: struct[-1] for struct in self._by_op[Op.TYPE_STRUCT]}
        strides = self._decorations(_ARRAY_STRIDE)
        return {
            bindings[name]: strides.get(members.get(pointees[variable[0]], 0))
            for name, variable in variables.items()
            if name in bindings
        }

    def parameter_count(self, entry: str) -> int | None:
        """Only clspv's notes tell it, since an unused parameter leaves no binding."""
        constants = {constant[1]: constant[2] for constant in self._by_op[Op.CONSTANT]}
        notes = (
            note for note in self._by_op[Op.EXT_INST] if note[2] in self._notes and len(note) > 6
        )
        return next(
            (constants.get(n[6]) for n in notes if n[3:5] == [_KERNEL_NOTE, self._function(entry)]),
            None,
        )

    def _function(self, entry: str) -> int:
        return self._by_op[Op.ENTRY_POINT][self.entries.index(entry)][1]

    @property
    def _notes(self) -> set[int]:
        imports = self._by_op[Op.EXT_INST_IMPORT]
        return {name for name, *text in imports if _string(text).startswith("NonSemantic.")}

    def without_reflection(self) -> bytes:
        """clspv's notes need an extension that drivers may lack."""
        notes, words = self._notes, self._words[:_HEADER_WORDS]
        for op, operands in self._instructions():
            if not (
                (op == Op.EXTENSION and _string(operands) == "SPV_KHR_non_semantic_info")
                or (op == Op.EXT_INST_IMPORT and operands[0] in notes)
                or (op == Op.EXT_INST and operands[2] in notes)
            ):
                words += [len(operands) + 1 << 16 | op, *operands]
        return np.array(words, "<u4").tobytes()


def _string(words: list[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode(errors="replace")
